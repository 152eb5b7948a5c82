"""The small plots of a phenotype's best genes, regions and sites, each with its numbers."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from markupsafe import Markup

from whichway.present.charts import genome, scatter
from whichway.present.listings import Listing, site_listing
from whichway.present.report.svg import as_svg
from whichway.present.wording import estimate_text, plugin_title
from whichway.results.view import View

IN_A_ROW = 3


@dataclass(frozen=True)
class Card:
    """A plot with its row of a listing. `statistics` are (title, estimate, note)."""

    picture: Markup
    cells: dict[str, str]
    significant: bool = True
    statistics: list[tuple[str, str, str]] = field(default_factory=list)


def gene_cards(view: View, genes: Listing) -> list[Card]:
    """The best significant genes with more than one site."""
    ranks = np.flatnonzero(view.genes["n_sites"][: min(genes.significant, len(genes))] > 1)
    # Overlapping genes would repeat one picture.
    ranks = ranks[~pd.Index(view.genes["lead_site"][ranks]).duplicated()][:IN_A_ROW]
    return [
        Card(as_svg(genome.gene(view, name), f"The sites of {name}", 140), genes.row(rank))
        for rank, name in zip(ranks.tolist(), view.genes["gene"][ranks], strict=True)
    ]


def region_cards(view: View, regions: Listing) -> list[Card]:
    return [
        Card(as_svg(genome.region(view, rank), "Effects along a region", 140), regions.row(rank))
        for rank in range(min(regions.significant, IN_A_ROW))
    ]


def site_cards(view: View, count: int) -> list[Card]:
    """Hits, best first; a gene's second site waits until each gene has had one."""
    top = view.of_sites(view.points["site"].unique())
    hits = top.of_rows(top.rows[top.significant])
    genes = list(hits.sites.get("genes", [""] * len(hits.rows)))
    turns = [genes[:rank].count(names) if names else 0 for rank, names in enumerate(genes)]
    chosen = hits.rows[np.sort(np.argsort(turns, kind="stable")[:count])]
    shown = view.of_rows(chosen if len(chosen) else top.rows[:IN_A_ROW])
    listing = site_listing(shown)
    return [
        Card(
            as_svg(scatter.site(view, site), f"{site} against {view.phenotype}", 160),
            listing.row(rank),
            rank < listing.significant,
            _statistics(view, site),
        )
        for rank, site in enumerate(shown.sites["site"])
    ]


def _statistics(view: View, site: str) -> list[tuple[str, str, str]]:
    """The direction statistics, as numbers: only the call is ever shown as an arrow."""
    cells = {name: column[0] for name, column in view.look_up("directions", [site]).items()}
    statistics = []
    for name in (one for one in cells if one in view.record["plugins"]):
        ends = [cells[end] for end in (f"{name}_low", f"{name}_high") if end in cells]
        if len(ends) == 2 and (estimate := estimate_text(cells[name], *ends)):
            notes = filter(None, (cells.get(f"{name}_{kind}") for kind in ("assumptions", "note")))
            title = plugin_title(view.record, name)
            statistics.append((title, estimate, "; ".join(map(str, notes))))
    return statistics
