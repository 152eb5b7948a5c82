"""The parts of a gene that `regions` can choose, by a manifest's labels or by position."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from whichway_core import InputError
from whichway_core.errors import suggest

REGIONS = ("promoter", "upstream", "body", "downstream")
# Illumina's labels; EPIC v2 numbers the exons where earlier arrays said 1stExon and Body.
GROUPS = {
    "promoter": r"tss200|tss1500|5utr|1stexon|exon1",
    "upstream": r"tss200|tss1500",
    "1stexon": r"exon1",
    "body": r"exonbnd|exon(?!1$)\d+",
}


def choose(wanted: Sequence[str], labels: Iterable[str], where: str) -> list[str]:
    """The labels that the wanted regions mean, by name or as a group."""
    known = [label for label in labels if label]
    chosen = []
    for region in wanted:
        name = _folded(region)
        pattern = f"{name}|{GROUPS.get(name, name)}"
        meant = [label for label in known if re.fullmatch(pattern, _folded(label))]
        if not meant:
            hint = suggest(region, sorted({*known, "promoter"} - {name}))
            raise InputError(f"{where} has no region {region!r}. {hint}")
        chosen += meant
    return list(dict.fromkeys(chosen))


def _folded(label: str) -> str:
    return re.sub(r"[^a-z0-9]", "", label.lower()).replace("promoters", "promoter")


def windows(spans: pd.DataFrame, flank: int, regions: Sequence[str], where: str) -> pd.DataFrame:
    """`chr start end gene` of where a site counts for a gene; one gene's windows never overlap.

    `spans` has `chr start end strand gene line` for each transcript.
    """
    chosen = choose(regions, REGIONS, where)
    if not chosen:
        return _merged(spans.assign(start=spans["start"] - flank, end=spans["end"] + flank))
    if chosen != ["body"] and flank == 0:
        raise InputError(f"{where}: with flank = 0 only the region 'body' has any length.")
    if chosen != ["body"] and len(unstranded := spans[~spans["strand"].isin(["+", "-"])]):
        raise InputError(
            f"{where}, line {unstranded['line'].iloc[0]}: {unstranded['gene'].iloc[0]!r} has no "
            "strand, so where it starts is unknown. Use a file with + or - for every gene "
            "(column 6 in BED), or leave out `regions`."
        )
    forward = spans["strand"] != "-"
    step = np.where(forward, 1, -1)
    first = spans["start"].where(forward, spans["end"])
    last = spans["end"].where(forward, spans["start"])
    bounds = {
        "promoter": (first - flank, first + flank),
        "upstream": (first - step * flank, first - step),
        "body": (first, last),
        "downstream": (last + step, last + step * flank),
    }
    pieces = [
        spans.assign(start=np.minimum(*bounds[region]), end=np.maximum(*bounds[region]))
        for region in chosen
    ]
    return _merged(pd.concat(pieces, ignore_index=True))


def _merged(intervals: pd.DataFrame) -> pd.DataFrame:
    """A run of a gene's intervals ends where the next starts beyond the reach of all before."""
    ordered = intervals.sort_values(["chr", "gene", "start"], ignore_index=True)
    gene = ordered.groupby(["chr", "gene"]).ngroup()
    reach = ordered["end"].groupby(gene).cummax().groupby(gene).shift()
    run = (~(ordered["start"] <= reach)).cumsum()
    merged = ordered.groupby(run)[["chr", "start", "gene"]].first()
    return merged.assign(end=ordered["end"].groupby(run).max()).reset_index(drop=True)
