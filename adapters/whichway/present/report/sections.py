"""What the page shows for each phenotype, within a budget of time and size."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from whichway.present import wording
from whichway.present.listings import Listing, gene_listing, number_text, site_listing
from whichway.present.report.figures import HALF, THIRD, TWO_THIRDS, Image, drawing, image
from whichway.results.result import Result
from whichway.results.view import View
from whichway_core import Array, Ints

# For all phenotypes together. They keep the page under 10 MB.
GENE_ROWS = 60_000
SITE_ROWS = 4_000
IMAGE_BYTES = 5_500_000
PLOTTED_PHENOTYPES = 20
CARDS_IN_A_ROW = 3


@dataclass(frozen=True)
class Allowance:
    """Each phenotype's share of the page."""

    gene_rows: int
    site_rows: int
    site_plots: int
    dpi: int

    @classmethod
    def among(cls, phenotypes: int) -> Self:
        rows_of_plots = 3 if phenotypes == 1 else 2 if phenotypes <= 4 else 1
        return cls(
            gene_rows=(GENE_ROWS if phenotypes <= 4 else GENE_ROWS // 2) // phenotypes or 1,
            site_rows=SITE_ROWS // phenotypes or 1,
            site_plots=CARDS_IN_A_ROW * rows_of_plots,
            dpi=170 if phenotypes <= 4 else 130 if phenotypes <= 10 else 100,
        )


@dataclass(frozen=True)
class Card:
    """A plot with its row of a listing. `statistics` are (name, estimate, interval, note)."""

    image: Image
    cells: dict[str, str]
    significant: bool
    statistics: list[tuple[str, str, str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    name: str
    found: dict[str, Any]
    design: dict[str, Any]
    headlines: list[str]
    cautions: list[str]
    omissions: list[str]
    explained: list[dict[str, Any]]
    genes: Listing
    sites: Listing
    missed: Listing
    images: dict[str, Image]
    gene_cards: list[Card]
    site_cards: list[Card]

    @property
    def image_bytes(self) -> int:
        cards = (card.image for card in (*self.gene_cards, *self.site_cards))
        return sum(len(one.source) for one in (*self.images.values(), *cards))


def sections(result: Result) -> list[Section]:
    """The phenotypes with the most hits get their plots first."""
    names = result.phenotypes
    by_hits = sorted(names, key=lambda name: -result.findings[name]["sites_significant"])
    allowance, made, spent = Allowance.among(len(names)), {}, 0
    with drawing(allowance.dpi):
        for rank, name in enumerate(by_hits):
            plotted = rank < PLOTTED_PHENOTYPES and spent < IMAGE_BYTES
            made[name] = _section(View.of(result, name), allowance, plotted)
            spent += made[name].image_bytes
    return [made[name] for name in names]


def _section(view: View, allowance: Allowance, plotted: bool) -> Section:
    result, name, found = view.result, view.phenotype, view.found
    plotted = plotted and found["sites_tested"] > 0
    genes = gene_listing(view, allowance.gene_rows)
    missed = view.best_sites(allowance.site_rows // 4 + 1, view.missed_by_linear)
    return Section(
        name,
        found,
        view.design,
        wording.headlines(result, name),
        wording.cautions(result, name),
        wording.omissions(result, name),
        result.record.get("inflation_explained", {}).get(name, []),
        genes,
        site_listing(view, view.best_sites(allowance.site_rows), found["sites_tested"]),
        site_listing(view, missed, found["sites_missed_by_linear"]),
        _images(view) if plotted else {},
        _gene_cards(view, genes) if plotted else [],
        _site_cards(view, allowance.site_plots) if plotted else [],
    )


def _images(view: View) -> dict[str, Image]:
    """Only the plots that could show something."""
    from whichway.present import plots

    several = len(view.tested) > 1
    is_linear = view.result.record["settings"]["statistic"]["name"] == "linear"
    sizes = view.genes["n_sites"][~np.isnan(view.genes["log10_p"])]
    return {
        plot.__name__: image(size, plot, view.result, view.phenotype)
        for plot, size, wanted in (
            (plots.qq, (THIRD[0], TWO_THIRDS[1]), several),
            (plots.manhattan, TWO_THIRDS, several),
            (plots.linear_comparison, HALF, several and not is_linear),
            (plots.gene_size, THIRD, len(sizes) > 2 and np.ptp(sizes) > 0),
        )
        if wanted
    }


def _gene_cards(view: View, genes: Listing) -> list[Card]:
    """The best significant genes with more than one site or, failing that, the best such gene."""
    from whichway.present import plots

    rows = view.best_genes(len(genes))
    ranks = np.flatnonzero(view.genes["n_sites"][rows] > 1)
    # Overlapping genes would repeat one picture.
    ranks = ranks[~pd.Index(view.genes["lead_site"][rows[ranks]]).duplicated()][:CARDS_IN_A_ROW]
    ranks = ranks[: max(np.sum(ranks < genes.significant), 1)]
    return [
        Card(
            image(THIRD, plots.gene, view.result, view.genes["gene"][rows[rank]], view.phenotype),
            genes.row(rank),
            rank < genes.significant,
        )
        for rank in ranks.tolist()
    ]


def _site_cards(view: View, count: int) -> list[Card]:
    from whichway.present import plots

    rows = _varied(view, np.asarray(view.points["site"].unique(), object), count)
    listing = site_listing(view, rows, len(rows))
    return [
        Card(
            image(THIRD, plots.site, view.result, site, view.phenotype),
            listing.row(rank),
            rank < listing.significant,
            _statistics(view, site),
        )
        for rank, site in enumerate(view.sites["site"][rows])
    ]


def _varied(view: View, sites: Array, count: int) -> Ints:
    """Significant sites, best first; a gene's second site waits until each gene has had one."""
    rows = view.rows_of(sites)
    hits = int(view.significant[rows].sum())
    if not hits:
        return rows[:CARDS_IN_A_ROW]
    genes = view.genes_of(sites[:hits])
    turns = [genes[:rank].count(names) if names else 0 for rank, names in enumerate(genes)]
    return rows[np.sort(np.argsort(turns, kind="stable")[:count])]


def _statistics(view: View, site: str) -> list[tuple[str, str, str, str]]:
    """Numbers only: the call alone is ever shown as an arrow."""
    rows = np.flatnonzero(view.directions["site"] == site)
    if not len(rows):
        return []
    cells = {name: column[rows[0]] for name, column in view.directions.items()}
    statistics = []
    for name in (column.removesuffix("_low") for column in cells if column.endswith("_low")):
        if name in cells and (estimate := number_text(cells[name])):
            low, high = (number_text(cells[f"{name}_{end}"]) for end in ("low", "high"))
            notes = (cells.get(f"{name}_{kind}") for kind in ("assumptions", "note"))
            note = "; ".join(str(text) for text in notes if text)
            statistics.append((name, estimate, f"{low} to {high}" if low else "", note))
    return statistics
