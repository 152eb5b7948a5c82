"""From a list of hits to what published studies say of them. No individual data is needed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway.engine.verdict import ask_some
from whichway.facts.directions import SummariesUsed
from whichway.genetics.loci import loci_of
from whichway.genetics.mqtls import VARIANT, match_gwas, open_mqtls, oriented, windows_around
from whichway.genetics.studies import Studies
from whichway_core import Columns, Evidence, Fact, Question

NO_POSITION = "no position for the site"
PLACING = {NO_POSITION: "the site's position"}


@dataclass(frozen=True, eq=False)
class HitList:
    """One term's hits.

    Parameters
    ----------
    gwas
        The GWAS's name in `[gwas]`.
    table
        `site`; `chr` and `pos`, "" and 0 if unknown; and the slope's `t` and `n`, or NaN. For
        case status, `t` is positive if cases are higher.
    case_share
        For case status, the share of the samples that are cases.
    contrast
        For case status, what was taken for cases − controls.
    """

    gwas: str
    table: pd.DataFrame
    case_share: float | None = None
    contrast: str = ""

    @property
    def placed(self) -> pd.DataFrame:
        """Those with a position, by their row, with the slope in standard deviations."""
        hits = self.table.reset_index(drop=True).query("chr != ''")
        se = 1 / np.sqrt(hits["n"] + hits["t"] ** 2)
        return hits.assign(
            site=hits["site"].astype("str"), correlation=hits["t"] * se, correlation_se=se
        )


def ask_summaries(
    studies: Studies, evidence: Sequence[Evidence], terms: Mapping[str, HitList]
) -> tuple[dict[str, list[Columns]], list[Fact]]:
    """For each term, what `ask` gives for each kind of evidence; and what was matched."""
    placed = {term: hits.placed for term, hits in terms.items()}
    claims, said = {}, list[Fact]()
    with open_mqtls(studies, pd.concat(placed.values()).drop_duplicates("site")) as mqtls:
        for term, hits in terms.items():
            gwas = studies.gwas[hits.gwas]
            loci, overlap = loci_of(mqtls, gwas, placed[term], hits.case_share)
            question = Question.of_loci(loci, placed[term]["site"].to_numpy(object))
            lacks = np.where(hits.table["chr"] == "", NO_POSITION, "")
            claims[term] = [ask_some(one, question, lacks, PLACING) for one in evidence]
            used = SummariesUsed(
                term=term,
                mqtl=studies.mqtl.files[0].path.name,
                gwas=gwas.files[0].path.name,
                panel=studies.panel.files[0].path.name if studies.panel else "",
                window=studies.options.window,
                hits=len(hits.table),
                served=sum(len(locus.distances) > 0 for locus in loci),
                overlap=overlap,
                contrast=hits.contrast,
            )
            said.append(used)
    return claims, said


def preview(studies: Studies) -> Iterator[str]:
    """Lines for `whichway check`. It has no hits yet, so the file's first mQTLs stand in."""
    yield f"mQTLs from {studies.mqtl.describe()}"
    variants = oriented(studies.mqtl.start).drop_duplicates(VARIANT).query("pos > 0")
    for name, gwas in studies.gwas.items():
        yield f"GWAS of {name} from {gwas.describe()}"
        if studies.mqtl.needs_directory or (gwas.needs_directory and studies.panel):
            yield "Its variants are matched through the genotypes, once the hits are known"
            continue
        found = match_gwas(studies.mqtl, variants, gwas, windows_around(variants, 0))[1]
        yield (
            f"Of the first {len(variants):,} variants of the mQTLs, it has {len(found.left):,} "
            f"({len(found.left) / len(variants):.0%}), on {found.strand}"
        )
    panel = studies.panel.files[0].path if studies.panel else "the publisher's clumps, if any"
    yield f"Linkage from {panel}"
