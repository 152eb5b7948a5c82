"""The direction stage: is each hit a cause, a consequence or a bystander?

sources      the genotype files and the phenotypes' instruments, checked
hits         each term's chosen sites, with their places
nearby       ancestry (`ancestry`), and a variant for each hit (`variants`, `screening`)
inquiry      what the evidence is told about a term
jobs         every kind of evidence, and the papers' `statistics`, a few hits at a time
verdicts     the engine's rule, for sites, for genes and for a term's hits together (`pooling`)
account      the methods' sentences, and notes on what would help (in the `words` of a scan)
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whichway.methylation.directions import account
from whichway.methylation.directions.hits import Hits, chosen_rows
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.jobs import gather_findings
from whichway.methylation.directions.nearby import open_nearby
from whichway.methylation.directions.pooling import Pool
from whichway.methylation.directions.sources import open_sources
from whichway.methylation.directions.verdicts import (
    gene_verdicts,
    overall_verdict,
    site_verdicts,
)
from whichway.methylation.scan import Scan, Tested
from whichway_core import Array, Columns, Ints

__all__ = ["Directions", "call_directions", "chosen_rows", "open_sources"]


@dataclass(frozen=True, eq=False)
class Directions:
    """For one term: the columns of its chosen sites, `site` first, and of all its genes."""

    sites: dict[str, Array | pa.Array]
    genes: Columns


def call_directions(scan: Scan, tested: Tested, chosen: dict[str, Ints]) -> dict[str, Directions]:
    """Give each chosen site, and each gene, a verdict.

    Parameters
    ----------
    scan, tested
        The scan, after its site tests.
    chosen
        Each term's `chosen_rows`.

    Returns
    -------
    Each term's columns for the tables of directions and of genes.
    """
    plan = scan.plan.directions
    if plan is None:
        nothing = site_verdicts((), None, 0)
        return {
            term: Directions(_labelled(tested, term, rows, nothing), {})
            for term, rows in chosen.items()
        }

    sources = open_sources(scan.plan, scan.cohort, tested.designs)
    hits = [Hits.of(scan, tested, one.phenotype, chosen[one.phenotype]) for one in tested.designs]
    with open_nearby(scan, sources.genotypes, hits) as nearby:
        inquiries = [Inquiry.of(scan, design, sources, nearby) for design in tested.designs]
        pools = [Pool(tested.links, *term) for term in zip(inquiries, hits, strict=True)]
        findings = gather_findings(scan, tested, inquiries, hits, pools, nearby)

    found = {}
    for inquiry, its_hits, pool, its_findings in zip(inquiries, hits, pools, findings, strict=True):
        design, rows = inquiry.design, its_hits.rows
        sites = site_verdicts(plan.evidence, its_findings, len(rows), inquiry)
        genes = gene_verdicts(plan.evidence, tested.links, rows, sites, pool)
        if overall := overall_verdict(plan.evidence, pool):
            design.record["verdict"] = overall
        if len(rows):
            account.of_term(scan, inquiry, sites, nearby)
        labelled = _labelled(tested, design.phenotype, rows, sites)
        found[design.phenotype] = Directions(labelled, genes)
    pooled = any(np.any(pool.sizes) for pool in pools)
    factors = any(design.covariates.hidden for design in tested.designs)
    account.of_stage(scan, findings, nearby, pooled=pooled, factors=factors)
    return found


def _labelled(
    tested: Tested, term: str, rows: Ints, columns: Columns
) -> dict[str, Array | pa.Array]:
    labels = tested.sites.take(term, rows, ["site", "log10_p"])
    return {"site": labels["site"], **columns, **labels, **tested.links.places(rows)}
