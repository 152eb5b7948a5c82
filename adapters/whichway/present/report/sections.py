"""What the page shows of each phenotype, within a budget of time and size."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from whichway.present import listings, overview
from whichway.present.charts import diagnostics, genome, scatter
from whichway.present.effects import effect_meaning
from whichway.present.listings import Listing, cells_of, listing
from whichway.present.report import cards
from whichway.present.report.samples import samples_of
from whichway.present.report.svg import as_svg
from whichway.present.report.verdicts import verdicts_of
from whichway.present.summary import MOST_IN_FULL, account_of, cautions_of
from whichway.present.wording import sees_shapes
from whichway.results.inflation import OVERALL
from whichway.results.result import Result
from whichway.results.view import View

# For all sections together. They keep the page under 10 MB.
MOST_SECTIONS = 12
GENE_ROWS = 30_000
SITE_ROWS = 4_000
MOST_CARDS = 9

REGIONS = ("Region", "Genes", "p", "q", "Sites", "Effect")
SETS = ("Set", "Description", "p", "q", "Members", "Leading members")
UNADJUSTED = ("Site", "Genes", "p, without factors", "q, without", "q, with")


def sections(result: Result) -> tuple[list[dict[str, Any]], list[str]]:
    """For all of a few phenotypes, and of many the best that have hits.

    With the one list of names that their `further_genes` refer to.
    """
    names, genes = result.main_phenotypes, dict[str, int]()
    if len(names) > MOST_SECTIONS:
        names = overview.with_hits(result)[:MOST_SECTIONS]
    return [_section(View(result, name), len(names), genes) for name in names], list(genes)


def _section(view: View, among: int, gene_numbers: dict[str, int]) -> dict[str, Any]:
    """`account` is there unless the top of the page has it."""
    site_rows = SITE_ROWS // among
    genes = listings.gene_listing(view, listings.gene_rows(view, GENE_ROWS // among))
    regions = _stored(view, "region", "regions", REGIONS, site_rows // 8)
    return {
        "name": view.phenotype,
        "found": view.found,
        "design": view.design,
        "account": account_of(view) if len(view.result.main_phenotypes) > MOST_IN_FULL else None,
        "has_cautions": bool(cautions_of(view)),
        "effect_meaning": effect_meaning(view),
        "has_groups": scatter.has_groups(view),
        "is_adjusted": scatter.is_adjusted(view),
        "genes": genes,
        "further_genes": _further_genes(view, len(genes), gene_numbers),
        "sites": listings.site_listing(view.of_best_sites(site_rows)),
        "regions": regions,
        "verdicts": verdicts_of(view, site_rows // 2, MOST_CARDS if among <= MOST_IN_FULL else 3),
        "sets": _stored(view, "set", "sets", SETS, site_rows // 4),
        "without_factors": _stored(view, "site", "without_factors", UNADJUSTED, site_rows // 4),
        "samples": samples_of(view),
        "missed": _missed(view, site_rows // 4) if sees_shapes(view.design) else None,
        "pictures": _pictures(view),
        "gene_cards": cards.gene_cards(view, genes),
        "region_cards": cards.region_cards(view, regions),
        "site_cards": cards.site_cards(view, cards.IN_A_ROW * (2 if among == 1 else 1)),
    }


def _stored(view: View, noun: str, table: str, headings: tuple[str, ...], count: int) -> Listing:
    rows = view.table(table)
    hits = int(np.sum(rows["q"] <= view.alpha)) if rows else 0
    return listing(noun, rows, headings, hits, count=count, table=table)


def _further_genes(view: View, listed: int, numbers: dict[str, int]) -> list[tuple[Any, ...]]:
    """The genes beyond the table's cut, so that a search still finds them.

    To save space they come in runs that share the text of p and q, and as numbers for names.
    """
    rows = {name: cells[listed : view.found["genes_tested"]] for name, cells in view.genes.items()}
    genes = [numbers.setdefault(name, len(numbers)) for name in rows["gene"]]
    cells = zip(cells_of(rows, "p"), cells_of(rows, "q"), genes, strict=True)
    return [(*texts, [one[2] for one in run]) for texts, run in groupby(cells, lambda one: one[:2])]


def _missed(view: View, count: int) -> Listing:
    """The hits that a linear scan lacks, but for those of an inflated pattern."""
    inflated, missed = view.found["inflated_patterns"], view.missed_by_linear
    doubted = pd.Index(view.sites["pattern"]).isin(inflated) | (OVERALL in inflated)
    best = view.of_rows(view.rows[view.best_sites(count, missed & ~doubted)])
    total = view.found["sites_missed_by_linear"] - int(np.sum(missed & doubted))
    return listings.site_listing(best, ("Site", "Genes", "p", "Pattern", "Linear p"), total)


def _pictures(view: View) -> dict[str, Markup]:
    """Only the plots that could show something."""
    several, name = view.found["sites_tested"] > 1, view.phenotype
    sizes = view.genes["n_sites"][: view.found["genes_tested"]]
    has_own_p = several and sees_shapes(view.design)
    return {
        chart.__name__: as_svg(chart(view), f"{description}, for {name}", 210)
        for chart, description, wanted in (
            (diagnostics.qq, "QQ plot", several),
            (genome.manhattan, "Manhattan plot", several),
            (diagnostics.linear_comparison, "P-values against linear ones", has_own_p),
            (diagnostics.gene_size, "Gene p-values by size", len(sizes) > 2 and np.ptp(sizes) > 0),
        )
        if wanted
    }
