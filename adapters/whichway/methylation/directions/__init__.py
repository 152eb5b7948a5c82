"""The direction stage: is each hit a cause, a consequence or a bystander?

sources      the genotype files and the phenotypes' instruments, checked
hits         each term's chosen sites, with their places
nearby       ancestry (`ancestry`), and each hit's own variants (`variants`, `screening`)
score        a phenotype's polygenic score, from a GWAS and the genotypes
inquiry      what the evidence is told about a term
jobs         every kind of evidence, and the papers' `statistics`, a few hits at a time
published    the evidence of summary statistics, which needs no sample's values
verdicts     the engine's rule, for sites, for genes and for a term's hits together (`pooling`)
account      the facts: what was weighed, and what would help
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.arrow import to_arrow
from whichway.facts.directions import AllHits, GenotypesOpened
from whichway.methylation.directions import account
from whichway.methylation.directions.hits import Hits, chosen_rows
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.jobs import gather_findings
from whichway.methylation.directions.nearby import open_nearby
from whichway.methylation.directions.pooling import Pool
from whichway.methylation.directions.published import add_published, open_studies
from whichway.methylation.directions.score import build_scores
from whichway.methylation.directions.sources import open_sources
from whichway.methylation.directions.verdicts import (
    gene_verdicts,
    is_refuted,
    overall_verdict,
    site_verdicts,
)
from whichway.methylation.scan import Scan, Tested
from whichway.results.term_table import StoredPiece, TermTable
from whichway_core import Array, Columns, Ints, Needs, Output

__all__ = ["call_directions", "foresee_directions"]


def foresee_directions(scan: Scan) -> Output:
    genotypes = open_sources(scan.plan, scan.cohort, scan.designs).genotypes
    open_studies(scan, genotypes)
    return Output(facts=[GenotypesOpened(description=genotypes.describe())] if genotypes else [])


def call_directions(scan: Scan) -> Output:
    """Give each chosen site, and each gene, a verdict."""
    plan, tested = scan.plan.directions, scan.tested
    chosen = {term: chosen_rows(scan, tested, term) for term in scan.phenotypes}
    if plan is None:
        nothing = site_verdicts((), None, 0)
        empty = ((term, _labelled(tested, term, rows, nothing)) for term, rows in chosen.items())
        return Output({"directions": TermTable.best_first(empty)})

    sources = open_sources(scan.plan, scan.cohort, tested.designs)
    hits = [Hits.of(scan, tested, one.phenotype, chosen[one.phenotype]) for one in tested.designs]
    is_wanted = any(Needs.INSTRUMENTS_Y in one.needs for one in plan.evidence)
    scores = build_scores(
        scan, sources, [t for t, rows in chosen.items() if is_wanted and len(rows)]
    )
    with open_nearby(scan, sources.genotypes, hits) as nearby:
        inquiries = [
            Inquiry.of(scan, design, sources, nearby, scores.get(design.phenotype))
            for design in tested.designs
        ]
        pools = [Pool(tested.links, *term) for term in zip(inquiries, hits, strict=True)]
        findings = gather_findings(scan, tested, inquiries, hits, pools, nearby)

    facts = add_published(scan, sources.genotypes, hits, findings)
    facts += account.of_scores(scores)
    of_sites, of_genes = {}, {}
    for inquiry, its_hits, pool, its_findings in zip(inquiries, hits, pools, findings, strict=True):
        term, rows = inquiry.design.phenotype, its_hits.rows
        sites = site_verdicts(plan.evidence, its_findings, len(rows), inquiry)
        of_sites[term] = _labelled(tested, term, rows, sites)
        refuted = is_refuted(inquiry, its_findings)
        verdicts = gene_verdicts(plan.evidence, tested.links, rows, sites, pool, refuted)
        genes = scan.tables["genes"].table(term)
        order = pc.index_in(genes["gene"], to_arrow(tested.links.names))
        for name, column in verdicts.items():
            genes = genes.append_column(name, to_arrow(column).take(order))
        of_genes[term] = [StoredPiece.of(genes)]
        if overall := overall_verdict(plan.evidence, pool, refuted):
            facts.append(AllHits(term=term, verdict=overall))
        if len(rows):
            facts += account.of_term(scan, inquiry, sites, nearby)
    pooled = any(np.any(pool.sizes) for pool in pools)
    factors = any(design.covariates.hidden for design in tested.designs)
    facts += account.of_stage(scan, findings, nearby, pooled=pooled, factors=factors)
    tables = {"directions": TermTable.best_first(of_sites.items()), "genes": TermTable(of_genes)}
    return Output(tables, facts)


def _labelled(
    tested: Tested, term: str, rows: Ints, columns: Columns
) -> dict[str, Array | pa.Array]:
    labels = tested.sites.take(term, rows, ["site", "log10_p"])
    return {"site": labels["site"], **columns, **labels, **tested.links.places(rows)}
