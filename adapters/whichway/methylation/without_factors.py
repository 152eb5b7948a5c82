"""What the hidden factors did to the findings, so that nothing they take out is hidden."""

import numpy as np
import pyarrow as pa

from whichway.facts import structure as facts
from whichway.methylation.scan import Scan
from whichway.results.inflation import deflation
from whichway_core import Fact, Output

MOST_LISTED = 1_000
"""For each term; the table of sites has all the rest."""
FEWEST_FURTHER = 10
"""A few sites cross the threshold with any change of model."""
NOMINAL = 0.05
LISTED = ("site", "phenotype", "genes", "p_without_factors", "q_without_factors", "p_linear", "q")


def compare_without_factors(scan: Scan) -> Output:
    """The sites that are significant only without the factors, and cautions for either way."""
    sites, alpha = scan.tested.sites, scan.plan.settings.association.alpha
    listed, said = [], list[Fact]()
    for design in scan.designs:
        term = design.phenotype
        if not (design.covariates.hidden or design.covariates.grouping):
            continue
        if low := deflation(sites.column(term, "log10_p") * np.log(10), len(design.samples)):
            said.append(facts.Deflated(term=term, inflation=low))
        if not design.covariates.hidden:
            continue
        hits, linear = (sites.column(term, name) <= alpha for name in ("q", "q_linear"))
        p_without, count = sites.column(term, "p_without_factors"), int(hits.sum())
        further = np.flatnonzero((p_without <= alpha) & ~(hits | linear))  # No q is below its p.
        q_without = sites.take(term, further, ["q_without_factors"])["q_without_factors"]
        further = further[q_without <= alpha]
        if len(further) > max(count, FEWEST_FURTHER):
            said.append(facts.MostlyWithoutFactors(term=term, further=len(further), hits=count))
        if needy := int(np.sum(hits & linear & (p_without > NOMINAL))):
            said.append(facts.HitsNeedFactors(term=term, count=needy, hits=count))
        if len(further):
            best = further[np.argsort(p_without[further], kind="stable")[:MOST_LISTED]]
            listed.append(sites.table(term, best, [name for name in LISTED if name in sites]))
    return Output({"without_factors": pa.concat_tables(listed)} if listed else {}, said)
