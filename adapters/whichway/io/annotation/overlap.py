"""Which genes' intervals hold each position. All coordinates are 1-based and inclusive."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from whichway.io.annotation.regions import choose
from whichway_core import InputError, Ints

REGIONS = ("promoter", "upstream", "body", "downstream")


def windows(spans: pd.DataFrame, flank: int, regions: Sequence[str], where: str) -> pd.DataFrame:
    """`chr start end gene` of where a site counts for a gene; one gene's never overlap.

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
    ordered = intervals.sort_values(["chr", "gene", "start"], ignore_index=True)
    gene = ordered.groupby(["chr", "gene"]).ngroup()
    reach = ordered["end"].groupby(gene).cummax().groupby(gene).shift()
    run = (~(ordered["start"] <= reach)).cumsum()
    merged = ordered.groupby(run)[["chr", "start", "gene"]].first()
    return merged.assign(end=ordered["end"].groupby(run).max()).reset_index(drop=True)


def overlaps(loci: pd.DataFrame, intervals: pd.DataFrame) -> tuple[Ints, Ints]:
    """The row in `loci` (`chr pos`) and the row in `intervals` of every pair that overlaps."""
    pos = loci["pos"].to_numpy(np.int64, na_value=np.iinfo(np.int64).max)
    starts, ends = intervals["start"].to_numpy(), intervals["end"].to_numpy()
    on_chromosome = intervals.groupby("chr").indices
    sites, holders = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for name, found in loci.groupby("chr").indices.items():
        rows, here = np.asarray(found), np.asarray(on_chromosome.get(name, []), np.intp)
        ordered = rows[np.argsort(pos[rows], kind="stable")]
        first = np.searchsorted(pos[ordered], starts[here])
        counts = np.searchsorted(pos[ordered], ends[here], "right") - first
        offsets = np.repeat(first - (np.cumsum(counts) - counts), counts)
        sites.append(ordered[offsets + np.arange(counts.sum())])
        holders.append(np.repeat(here, counts))
    return np.concatenate(sites), np.concatenate(holders)
