"""The direction stage: is each hit a cause, a consequence or a bystander?

sources      genotypes, published studies and the phenotypes' instruments, checked
hits         each term's chosen sites, with their places
nearby       ancestry (`ancestry`), and each hit's own variants (`variants`, `screening`)
score        a phenotype's polygenic score, from a GWAS and the genotypes
inquiry      what the evidence is told about a term
findings     what it says of the term's hits, singly and pooled
jobs         the evidence and the papers' statistics, a few hits at a time
verdicts     the engine's rule, for sites, for genes and for a term's hits together
account      the facts: what was weighed, and what would help
"""

import pyarrow.compute as pc

from whichway.data.arrow import to_arrow
from whichway.facts.directions import GenotypesOpened
from whichway.methylation.directions import account
from whichway.methylation.directions.findings import Findings
from whichway.methylation.directions.hits import Hits
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.jobs import ask_cohort, ask_published
from whichway.methylation.directions.nearby import open_nearby
from whichway.methylation.directions.score import build_scores
from whichway.methylation.directions.sources import open_sources
from whichway.methylation.directions.verdicts import blank_verdicts, gene_verdicts, site_verdicts
from whichway.methylation.scan import Scan
from whichway.results.term_table import TermTable
from whichway_core import Columns, Needs, Output

__all__ = ["call_directions", "foresee_directions"]


def foresee_directions(scan: Scan) -> Output:
    genotypes = open_sources(scan).genotypes
    return Output(facts=[GenotypesOpened(description=genotypes.describe())] if genotypes else [])


def call_directions(scan: Scan) -> Output:
    """Give each chosen site, and each gene, a verdict."""
    plan, tested = scan.plan.directions, scan.tested
    hits = {term: Hits.of(scan, term) for term in scan.phenotypes}

    def labelled(term: str, columns: Columns) -> tuple[str, Columns]:
        labels = tested.sites.take(term, hits[term].rows, ["site", "log10_p"])
        places = tested.links.places(hits[term].rows)
        return term, {"site": labels["site"], **columns, **labels, **places}

    if plan is None:
        empty = (labelled(term, blank_verdicts(0)) for term in hits)
        return Output({"directions": TermTable.best_first(empty)})

    sources = open_sources(scan)
    is_wanted = any(Needs.INSTRUMENTS_Y in one.needs for one in plan.evidence)
    scores = build_scores(scan, sources, [t for t in hits if is_wanted and len(hits[t].rows)])
    with open_nearby(scan, sources.genotypes, list(hits.values())) as nearby:
        found = {}
        for term, design in zip(hits, tested.designs, strict=True):
            inquiry = Inquiry.of(scan, design, sources, nearby, scores.get(term))
            found[term] = Findings(plan.evidence, inquiry, hits[term], tested.links)
        ask_cohort(scan, found, nearby)
    facts = ask_published(scan, sources, found)
    sites = {term: site_verdicts(findings) for term, findings in found.items()}
    facts += account.of_stage(scan, sources, scores, found, sites, nearby)

    genes, names = scan.tables["genes"], to_arrow(tested.links.names)

    def of_genes(term: str) -> Columns:
        order = pc.index_in(to_arrow(genes.column(term, "gene")), names)
        verdicts = gene_verdicts(found[term], sites[term])
        return {name: to_arrow(column).take(order) for name, column in verdicts.items()}

    directions = TermTable.best_first(labelled(*one) for one in sites.items())
    return Output({"directions": directions, "genes": genes.with_columns(of_genes)}, facts)
