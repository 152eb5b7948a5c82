"""The stage that combines the sites' results by gene."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from whichway.data.links import Links
from whichway.data.significance import Adjust, p_columns
from whichway.engine.combining import combined_log_p
from whichway.facts.association import Corrected, GenesCombined
from whichway.facts.plugins import PluginUsed
from whichway.methylation.scan import Scan
from whichway.results.term_table import TermTable
from whichway_core import Columns, Combiner, Fact, GroupedP, Ints, Output

LINKS_AT_ONCE = 2**20


def combine_genes(scan: Scan) -> Output:
    plan, links, options = scan.plan, scan.tested.links, scan.plan.settings.association
    genes = TermTable.best_first(
        (term, gene_columns(plan.combiner, options.adjust, scan.tested.parts, term, links))
        for term in scan.phenotypes
    )
    facts: list[Fact] = []
    if has_genes := bool(len(links)):
        combiner = PluginUsed.of("combiner", plan.combiner)
        facts += [combiner, GenesCombined(plugin=combiner, weighted=links.weights is not None)]
    facts.append(
        Corrected(
            adjust=options.adjust,
            alpha=options.alpha,
            has_genes=has_genes,
            analyses=sum(not design.term.sensitivity for design in scan.designs),
        )
    )
    return Output({"genes": genes}, facts)


def gene_columns(
    combiner: Combiner, adjust: Adjust, parts: TermTable, term: str, links: Links
) -> Columns:
    """One term's results, with a row for each of `links.names`."""
    genes = len(links.names)
    log_p, counts, leads = np.full(genes, np.nan), np.zeros(genes, np.int64), np.full(genes, -1)
    if genes:
        site_log_p = parts.column(term, "log_p")
        mid = parts.column(term, "log_mid_p") if "log_mid_p" in parts else site_log_p
        best = []
        for span in _whole_genes(links):
            rows, weights = (
                links.sites[span],
                None if links.weights is None else links.weights[span],
            )
            counted = ~np.isnan(site_log_p[rows]) & (True if weights is None else weights > 0)
            if not counted.any():
                continue
            gene, rows = links.genes[span][counted], rows[counted]
            linked, starts = site_log_p[rows], np.flatnonzero(np.diff(gene, prepend=-1))
            # Among several terms, only those with a discrete test have mid-p values.
            linked_mid = np.where(np.isnan(mid[rows]), linked, mid[rows])
            groups = GroupedP(
                linked, linked_mid, starts, None if weights is None else weights[counted]
            )
            log_p[gene[starts]] = combined_log_p(combiner, groups)
            counts[gene[starts]] = groups.sizes
            is_best = linked == np.repeat(np.minimum.reduceat(linked, starts), groups.sizes)
            best.append(np.stack([gene[is_best], rows[is_best]]))
        if best:
            leads = _leads(parts, term, np.hstack(best), leads)
    lead_sites = np.full(genes, "", object)
    lead_sites[leads >= 0] = parts.take(term, leads[leads >= 0], ["site"])["site"]
    return {
        "gene": links.names,
        "n_sites": counts,
        **p_columns(log_p, adjust),
        "lead_site": lead_sites,
    }


def _whole_genes(links: Links) -> Iterator[slice]:
    starts = np.unique(np.searchsorted(links.genes, links.genes[::LINKS_AT_ONCE]))
    return (slice(start, stop) for start, stop in pairwise([*starts, len(links)]))


def _leads(parts: TermTable, term: str, best: Ints, leads: Ints) -> Ints:
    """Among a gene's (gene, row) pairs of equal p, the largest statistic leads."""
    statistics = parts.take(term, best[1], ["statistic"])["statistic"]
    genes, rows = best[:, np.argsort(statistics, kind="stable")]
    leads[genes] = rows  # The largest is written last.
    return leads
