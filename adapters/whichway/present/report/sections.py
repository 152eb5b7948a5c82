"""What the page shows of each phenotype, within a budget of time and size."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd
from markupsafe import Markup

from whichway.design.record import DesignRecord
from whichway.present import listings, overview, sentences
from whichway.present.charts import diagnostics, genome, scatter
from whichway.present.effects import effect_meaning
from whichway.present.listings import Column, Listing
from whichway.present.report import cards
from whichway.present.report.cards import Card
from whichway.present.report.samples import SamplesPart, samples_of
from whichway.present.report.svg import as_svg
from whichway.present.report.tables import built_in_listing
from whichway.present.report.verdicts import Verdicts, verdicts_of
from whichway.present.summary import MOST_IN_FULL, Account, account_of
from whichway.present.wording import p_text, sees_shapes
from whichway.results.findings import Findings
from whichway.results.inflation import OVERALL
from whichway.results.result import Result
from whichway.results.view import View

# For all sections together. They keep the page under 10 MB.
MOST_SECTIONS = 12
GENE_ROWS = 30_000
SITE_ROWS = 4_000
MOST_CARDS = 9

FurtherGenes = list[tuple[str, str, list[int]]]
"""Runs of genes that share the text of p and q, as numbers in the page's one list of names."""


@dataclass(frozen=True)
class TermSection:
    """`account` is there unless the top of the page has it. `words` may need explaining."""

    name: str
    found: Findings
    design: DesignRecord
    account: Account | None
    has_cautions: bool
    effect_meaning: str
    has_groups: bool
    is_adjusted: bool
    genes: Listing
    further_genes: FurtherGenes
    sites: Listing
    regions: Listing | None
    verdicts: Verdicts | None
    sets: Listing | None
    without_factors: Listing | None
    samples: SamplesPart
    missed: Listing | None
    pictures: dict[str, Markup]
    gene_cards: list[Card]
    region_cards: list[Card]
    site_cards: list[Card]

    @property
    def words(self) -> set[str]:
        tables = (self.verdicts.answered, self.verdicts.undetermined) if self.verdicts else ()
        reasons = (one for table in tables for one in table.columns if one.heading == "Reason")
        phrases = [text for card in self.site_cards for one in card.statistics for text in one]
        phrases += [text for column in reasons for text in column.cells]
        return {word for phrase in set(phrases) for word in phrase.split("; ")}


def featured(result: Result) -> list[str]:
    """The phenotypes that get a section: all of a few, and of many the best of those with hits."""
    if len(result.main_phenotypes) <= MOST_SECTIONS:
        return result.main_phenotypes
    return overview.with_hits(result)[:MOST_SECTIONS]


def sections(result: Result) -> tuple[list[TermSection], list[str]]:
    """With the names that `further_genes` refers to."""
    names, genes = featured(result), dict[str, int]()
    return [_section(View(result, name), len(names), genes) for name in names], list(genes)


def _section(view: View, among: int, gene_numbers: dict[str, int]) -> TermSection:
    site_rows = SITE_ROWS // among
    genes = listings.gene_listing(view, GENE_ROWS // among)
    regions = listings.region_listing(view, site_rows // 8)
    rows_of_cards = 2 if among == 1 else 1
    return TermSection(
        name=view.phenotype,
        found=view.found,
        design=view.design,
        account=account_of(view) if len(view.result.main_phenotypes) > MOST_IN_FULL else None,
        has_cautions=bool(sentences.cautions(view)),
        effect_meaning=effect_meaning(view),
        has_groups=scatter.has_groups(view),
        is_adjusted=scatter.is_adjusted(view),
        genes=genes,
        further_genes=_further_genes(view, len(genes), gene_numbers),
        sites=listings.site_listing(view, view.best_sites(site_rows), view.found["sites_tested"]),
        regions=regions,
        verdicts=verdicts_of(view, site_rows // 2, MOST_CARDS if among <= MOST_IN_FULL else 3),
        sets=built_in_listing(view, "sets", site_rows // 4),
        without_factors=built_in_listing(view, "without_factors", site_rows // 4),
        samples=samples_of(view),
        missed=_missed(view, site_rows // 4) if sees_shapes(view.design) else None,
        pictures=_pictures(view),
        gene_cards=cards.gene_cards(view, genes),
        region_cards=cards.region_cards(view, regions) if regions else [],
        site_cards=cards.site_cards(view, cards.IN_A_ROW * rows_of_cards),
    )


def _further_genes(view: View, listed: int, numbers: dict[str, int]) -> FurtherGenes:
    """The genes beyond the table's cut, in little space, so that a search still finds them."""
    rows = slice(listed, view.found["genes_tested"])
    p_texts = [p_text(value) for value in view.genes["log10_p"][rows].tolist()]
    texts = zip(p_texts, listings.probabilities(view.genes["q"][rows]), strict=True)
    genes = [numbers.setdefault(name, len(numbers)) for name in view.genes["gene"][rows]]
    runs = groupby(zip(texts, genes, strict=True), key=lambda pair: pair[0])
    return [(p, q, [gene for _, gene in run]) for (p, q), run in runs]


def _missed(view: View, count: int) -> Listing:
    """Without the sites that a caution doubts: those of an inflated pattern."""
    inflated, missed = view.found["inflated_patterns"], view.missed_by_linear
    doubted = pd.Index(view.sites["pattern"]).isin(inflated) | (OVERALL in inflated)
    rows = view.best_sites(count, missed & ~doubted)
    total = view.found["sites_missed_by_linear"] - int(np.sum(missed & doubted))
    listing = listings.site_listing(view, rows, total).only(("Site", "Genes", "p", "Pattern"))
    linear = Column("Linear p", "p", listings.probabilities(view.sites["p_linear"][rows]))
    return replace(listing, columns=[*listing.columns, linear])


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
