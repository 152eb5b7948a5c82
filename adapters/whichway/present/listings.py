"""Genes, sites, regions and verdicts as tables of text, for every kind of display."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from whichway.data.p_values import effect_interval
from whichway.present import wording
from whichway.results.findings import ARROWS
from whichway.results.view import View
from whichway_core import Array, Columns, Floats, Ints, Mask

NAME_SEPARATOR = ", "
BRIEF = ("Gene", "Site", "p", "q", "Sites", "Effect", "Pattern", "Direction")
EFFECTS = dict(zip(ARROWS, ("causal_effect", "reverse_effect"), strict=True))
RATIOS = ("odds ratio", "hazard ratio")
CellKind = Literal["names", "place", "phrases", "text", "number", "p"]


@dataclass(frozen=True)
class Column:
    """A cell of "names" or of "phrases" may hold several, and a search finds each.

    A "place" is a position or a stretch, which a search for any overlapping one finds.
    """

    heading: str
    kind: CellKind
    cells: list[str]


@dataclass(frozen=True)
class Listing:
    """Best first. The first `significant` rows are hits; `file` has all `total` rows."""

    noun: str
    columns: list[Column]
    significant: int
    total: int
    file: str

    def __post_init__(self) -> None:
        first, *others = self.columns
        self.columns[:] = [first, *(column for column in others if any(column.cells))]

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    @property
    def footnotes(self) -> list[str]:
        """What the marks in these rows mean."""
        marks = {cell[-1:] for one in self.columns if one.kind == "p" for cell in one.cells}
        return [f"{mark} {note}" for mark, note in wording.FOOTNOTES.items() if mark in marks]

    def row(self, rank: int) -> dict[str, str]:
        return {column.heading: column.cells[rank] for column in self.columns}

    def rows(self, count: int | None = None) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells[:count] for column in self.columns), strict=True))

    def only(self, headings: Collection[str], count: int | None = None) -> Self:
        """These columns of the first rows."""
        kept = (one for one in self.columns if one.heading in headings)
        return replace(self, columns=[replace(one, cells=one.cells[:count]) for one in kept])


def best_listing(view: View, most: int, if_none: int) -> Listing:
    """In brief: significant genes or, failing that, sites; with no hit at all, the best few."""
    genes, sites = view.found["genes_significant"], view.found["sites_significant"]
    if genes or (view.found["genes_tested"] and not sites):
        count = min(genes, most) or if_none
        return gene_listing(view.of_best_genes(count), count).only(BRIEF)
    best = view.of_best_sites(min(sites, most) or if_none)
    listing = site_listing(best, best.tested, view.found["sites_tested"], intervals=False)
    return replace(listing.only(BRIEF), significant=sites)


def gene_listing(view: View, count: int) -> Listing:
    """A gene has its lead site's effect, pattern and mark, since that site rules its p-value."""
    rows = view.best_genes(count)
    genes = {name: column[rows] for name, column in view.genes.items()}
    leads = view.rows_of(genes["lead_site"])
    columns = [
        Column("Gene", "names", list(map(str, genes["gene"]))),
        Column("p", "p", _marked(view, genes["log10_p"], leads)),
        Column("q", "p", probabilities(genes["q"])),
        Column("Sites", "number", list(map(str, genes["n_sites"].tolist()))),
        Column("Lead site", "names", list(map(str, genes["lead_site"]))),
        Column("Effect", "number", _numbers(view.sites["effect"][leads])),
        Column("Pattern", "text", _patterns(view, leads, genes["q"] <= view.alpha)),
        Column("Direction", "text", wording.verdict_texts(genes, view.phenotype)),
    ]
    found = view.found
    return Listing("gene", columns, found["genes_significant"], found["genes_tested"], "genes.tsv")


def site_listing(view: View, rows: Ints, total: int, *, intervals: bool = True) -> Listing:
    sites = {name: column[rows] for name, column in view.sites.items()}
    effect = Column("Effect", "number", _numbers(sites["effect"]))
    if intervals:
        ends = effect_interval(sites["effect"], sites["se"], sites["p_linear"])
        effect = _estimates("Effect (95% interval)", sites["effect"], *ends)
    columns = [
        Column("Site", "names", list(map(str, sites["site"]))),
        gene_column(sites),
        Column("p", "p", _marked(view, sites["log10_p"], rows)),
        Column("q", "p", probabilities(sites["q"])),
        effect,
        *_of_hits(view, sites["site"]),
        Column("Pattern", "text", _patterns(view, rows, view.significant[rows])),
        direction_column(view, sites["site"]),
        place_column(sites),
    ]
    return Listing("site", columns, int(view.significant[rows].sum()), total, "sites.tsv")


def _of_hits(view: View, sites: Array) -> list[Column]:
    """What only a hit has: a ratio, the sensitivity analyses that it holds in, and its sets."""
    if not (hits := view.table("hits")):
        return []
    rows = pd.DataFrame(hits).set_index("site").reindex(sites)
    ends, ratio = (rows[f"outcome_{end}"] for end in ("effect", "low", "high")), ratio_name(hits)
    texts = rows.reindex(columns=["holds_in", "known"]).astype(object).fillna("")
    return [
        *([_estimates(f"{ratio.capitalize()} per SD", *ends)] if ratio else []),
        Column("Holds in", "text", list(texts["holds_in"])),
        Column("Known for", "names", list(map(names_text, texts["known"]))),
    ]


def ratio_name(hits: Columns) -> str:
    """Of what their outcomes are, where those are ratios."""
    return next((one for one in RATIOS if hits["outcome_unit"][0].startswith(one)), "")


def _estimates(heading: str, *ends: Iterable[float]) -> Column:
    return Column(heading, "number", list(map(wording.estimate_text, *ends)))


def region_listing(view: View, count: int) -> Listing | None:
    if not view.regions:
        return None
    regions = {name: column[:count] for name, column in view.regions.items()}
    places = zip(regions["chr"], regions["start"], regions["end"], strict=True)
    columns = [
        Column("Region", "place", [f"{name}:{start}-{end}" for name, start, end in places]),
        gene_column(regions),
        Column("p", "p", [wording.p_text(value) for value in regions["log10_p"].tolist()]),
        Column("q", "p", probabilities(regions["q"])),
        Column("Sites", "number", list(map(str, regions["n_sites"].tolist()))),
        Column("Effect", "number", _numbers(regions["effect"])),
    ]
    hits, total = view.found["regions_significant"], len(view.regions["q"])
    return Listing("region", columns, hits, total, "regions.tsv")


def direction_listing(view: View, rows: Ints, count: int, *, answered: bool) -> Listing:
    """The first of these rows of the verdicts."""
    sites = {name: column[rows[:count]] for name, column in view.directions.items()}
    effects = [
        arrow_effect(dict(zip(sites, cells, strict=True)))
        for cells in zip(*sites.values(), strict=True)
    ]
    columns = [
        Column("Site", "names", list(map(str, sites["site"]))),
        gene_column(sites),
        direction_column(view, sites["site"][: count * answered]),
        Column("Reason", "phrases", sites["reason"].tolist()),
        Column("To settle it", "phrases", list(sites.get("to_settle", ()))),
        Column("Effect along the arrow", "phrases", effects),
    ]
    return Listing("hit", columns, 0, len(rows), "directions.tsv")


def arrow_effect(cells: Mapping[str, Any]) -> str:
    """For a row of the verdicts: the size of its arrow, where the evidence for that gave one."""
    name = EFFECTS.get(cells.get("leans") or cells["call"], "")
    bases = cells.get("basis", "").split("; ")
    if name not in cells or not any(f"{one}_observed" in cells for one in bases):
        return ""
    size = wording.estimate_text(*(cells.get(name + end, np.nan) for end in ("", "_low", "_high")))
    return size and f"{cells.get(f'{name}_unit') or 'per unit'}: {size}"


def probabilities(p: Floats) -> list[str]:
    distinct, which = np.unique(p, return_inverse=True)
    texts = [wording.probability_text(value) for value in distinct.tolist()]
    return [texts[index] for index in which.tolist()]


def _numbers(values: Floats) -> list[str]:
    return [wording.number_text(value) for value in values.tolist()]


def gene_column(table: Columns) -> Column:
    return Column("Genes", "names", list(map(names_text, table.get("genes", ()))))


def place_column(table: Columns) -> Column:
    places = zip(table.get("chr", ()), table.get("pos", ()), strict=False)
    return Column("Position", "place", [f"{c}:{p:.0f}" if c and p >= 0 else "" for c, p in places])


def names_text(names: str | None) -> str:
    return (names or "").replace("; ", ";").replace(";", NAME_SEPARATOR)


def _patterns(view: View, rows: Ints, significant: Mask) -> list[str]:
    """Only for hits: the pattern of noise means nothing."""
    patterns: list[str] = np.where(significant, view.sites["pattern"][rows], "").tolist()
    return patterns


def direction_column(view: View, sites: Array) -> Column:
    grades = {name: view.direction_of(sites, name) for name in wording.GRADES}
    return Column("Direction", "text", wording.verdict_texts(grades, view.phenotype))


def _marked(view: View, log10_p: Floats, rows: Ints) -> list[str]:
    flags = view.sites["p_flag"][rows] if "p_flag" in view.sites else [""] * len(rows)
    return [
        wording.p_text(value) + wording.MARKS.get(flag, "")
        for value, flag in zip(log10_p.tolist(), flags, strict=True)
    ]
