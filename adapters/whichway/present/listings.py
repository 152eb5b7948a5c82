"""The best genes and sites as tables of text, for the report and notebooks."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from whichway.present import wording
from whichway.results.view import View
from whichway_core import Floats, Ints

MOST_GENES_NAMED = 3


@dataclass(frozen=True)
class Column:
    heading: str
    kind: Literal["text", "number", "p"]
    cells: list[str]


@dataclass(frozen=True)
class Listing:
    """Best first. The first `significant` rows are hits; `total` rows could have been listed."""

    noun: str
    columns: list[Column]
    significant: int
    total: int

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    @property
    def footnotes(self) -> list[str]:
        """What the marks in these rows mean."""
        marks = {cell[-1:] for one in self.columns if one.kind == "p" for cell in one.cells}
        return [f"{mark} {note}" for mark, note in wording.FOOTNOTES.items() if mark in marks]

    def row(self, rank: int) -> dict[str, str]:
        return {column.heading: column.cells[rank] for column in self.columns}

    def rows(self, count: int) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells[:count] for column in self.columns), strict=True))


def gene_listing(view: View, count: int) -> Listing:
    """A gene's p-value carries its lead site's mark, since that site dominates it."""
    rows = view.best_genes(count)
    genes = {name: column[rows] for name, column in view.genes.items()}
    leads = view.rows_of(genes["lead_site"])
    columns = [
        Column("Gene", "text", list(map(str, genes["gene"]))),
        Column("p", "p", _marked(view, genes["log10_p"], leads)),
        Column("q", "p", _small(genes["q"])),
        Column("Sites", "number", list(map(str, genes["n_sites"].tolist()))),
        Column("Lead site", "text", list(map(str, genes["lead_site"]))),
        Column("Lead's pattern", "text", view.sites["pattern"][leads].tolist()),
        Column("Lead's direction", "text", _calls(view, leads)),
    ]
    found = view.found
    return Listing("gene", _filled(columns), found["genes_significant"], found["genes_tested"])


def site_listing(view: View, rows: Ints, total: int) -> Listing:
    sites = {name: column[rows] for name, column in view.sites.items()}
    places = zip(sites.get("chr", ()), sites.get("pos", ()), strict=True)
    columns = [
        Column("Site", "text", list(map(str, sites["site"]))),
        Column("Genes", "text", [_few(names) for names in view.genes_of(sites["site"])]),
        Column("p", "p", _marked(view, sites["log10_p"], rows)),
        Column("q", "p", _small(sites["q"])),
        Column("Linear p", "p", _small(sites["p_linear"])),
        Column("Slope", "number", [number_text(effect) for effect in sites["effect"]]),
        Column("Pattern", "text", sites["pattern"].tolist()),
        Column("Direction", "text", _calls(view, rows)),
        Column("Reason", "text", view.direction_of(sites["site"], "reason").tolist()),
        Column("Position", "text", [f"{c}:{p:.0f}" if c and p >= 0 else "" for c, p in places]),
    ]
    return Listing("site", _filled(columns), int(view.significant[rows].sum()), total)


def number_text(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3g}"


def _filled(columns: list[Column]) -> list[Column]:
    return [columns[0], *(column for column in columns[1:] if any(column.cells))]


def _few(names: list[str]) -> str:
    more = len(names) - MOST_GENES_NAMED
    return ", ".join(names[:MOST_GENES_NAMED]) + (f" and {more} more" if more > 0 else "")


def _calls(view: View, rows: Ints) -> list[str]:
    calls = view.direction_of(view.sites["site"][rows], "call")
    texts = {call: wording.call_text(call, view.phenotype) for call in set(calls)}
    return [texts[call] for call in calls]


def _marked(view: View, log10_p: Floats, rows: Ints) -> list[str]:
    flags = view.sites["p_flag"][rows] if "p_flag" in view.sites else [""] * len(rows)
    return [
        wording.p_text(value) + wording.MARKS.get(flag, "")
        for value, flag in zip(log10_p.tolist(), flags, strict=True)
    ]


def _small(p: Floats) -> list[str]:
    distinct, which = np.unique(p, return_inverse=True)
    texts = [
        wording.p_text(-math.inf if value < wording.SMALLEST_SHOWN else math.log10(value))
        for value in distinct.tolist()
    ]
    return [texts[index] for index in which.tolist()]
