"""Genes, sites, regions and verdicts as tables of text, for every kind of display."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from whichway.present import wording
from whichway.results.view import View
from whichway_core import Array, Columns, Floats, Ints, Mask

NAME_SEPARATOR = ", "
BRIEF = ("Gene", "Site", "p", "q", "Sites", "Effect", "Pattern", "Direction")


@dataclass(frozen=True)
class Column:
    """A cell of "names" or of "phrases" may hold several, and a search finds each."""

    heading: str
    kind: Literal["names", "phrases", "text", "number", "p"]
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
    listing = site_listing(best, best.tested, view.found["sites_tested"])
    return replace(listing.only(BRIEF), significant=sites)


def gene_listing(view: View, count: int) -> Listing:
    """A gene has its lead site's pattern, and its mark, since that site dominates its p-value."""
    rows = view.best_genes(count)
    genes = {name: column[rows] for name, column in view.genes.items()}
    leads = view.rows_of(genes["lead_site"])
    columns = [
        Column("Gene", "names", list(map(str, genes["gene"]))),
        Column("p", "p", _marked(view, genes["log10_p"], leads)),
        Column("q", "p", probabilities(genes["q"])),
        Column("Sites", "number", list(map(str, genes["n_sites"].tolist()))),
        Column("Lead site", "names", list(map(str, genes["lead_site"]))),
        Column("Pattern", "text", _patterns(view, leads, genes["q"] <= view.alpha)),
        _direction_column(view, genes),
    ]
    found = view.found
    return Listing("gene", columns, found["genes_significant"], found["genes_tested"], "genes.tsv")


def site_listing(view: View, rows: Ints, total: int) -> Listing:
    sites = {name: column[rows] for name, column in view.sites.items()}
    places = zip(sites.get("chr", ()), sites.get("pos", ()), strict=True)
    has_others = len(view.result.main_phenotypes) > 1
    has_own_p = wording.sees_shapes(view.design)
    columns = [
        Column("Site", "names", list(map(str, sites["site"]))),
        gene_column(sites),
        Column("p", "p", _marked(view, sites["log10_p"], rows)),
        Column("q", "p", probabilities(sites["q"])),
        Column("Study q", "p", probabilities(sites["q_study"]) if has_others else []),
        Column("Effect", "number", _numbers(sites["effect"])),
        Column("Linear p", "p", probabilities(sites["p_linear"]) if has_own_p else []),
        Column("Pattern", "text", _patterns(view, rows, view.significant[rows])),
        _direction_column(view, _verdicts_of(view, sites["site"])),
        Column("Position", "text", [f"{c}:{p:.0f}" if c and p >= 0 else "" for c, p in places]),
    ]
    return Listing("site", columns, int(view.significant[rows].sum()), total, "sites.tsv")


def region_listing(view: View, count: int) -> Listing | None:
    if not view.regions:
        return None
    regions = {name: column[:count] for name, column in view.regions.items()}
    places = zip(regions["chr"], regions["start"], regions["end"], strict=True)
    columns = [
        Column("Region", "names", [f"{name}:{start}-{end}" for name, start, end in places]),
        gene_column(regions),
        Column("p", "p", [wording.p_text(value) for value in regions["log10_p"].tolist()]),
        Column("q", "p", probabilities(regions["q"])),
        Column("Sites", "number", list(map(str, regions["n_sites"].tolist()))),
        Column("Effect", "number", _numbers(regions["effect"])),
    ]
    hits, total = view.found["regions_significant"], len(view.regions["q"])
    return Listing("region", columns, hits, total, "regions.tsv")


def direction_listing(view: View, count: int) -> Listing:
    """The sites with an answer come first, and count as the hits."""
    every = _verdicts_of(view, view.directions["site"])
    answered = (every["call"] != wording.UNDETERMINED) | (every["leans"] + every["ruled_out"] != "")
    judged = np.flatnonzero(every["call"] != "")
    rows = judged[np.argsort(~answered[judged], kind="stable")][:count]
    sites = {name: column[rows] for name, column in (every | view.directions).items()}
    ends = (sites.get(f"causal_effect{end}", ()) for end in ("", "_low", "_high"))
    effects = list(map(wording.estimate_text, *ends))
    units = sites.get("causal_effect_unit", [""] * len(effects))
    heading = "Causal effect"
    if len(distinct := set(units) - {""}) == 1:
        heading += f": {distinct.pop()}"
    else:
        effects = [
            f"{one}: {unit}" if unit else one for one, unit in zip(effects, units, strict=True)
        ]
    variants = zip(
        sites.get("variant", ()), np.isfinite(sites.get("variant_observed", [])), strict=False
    )
    columns = [
        Column("Site", "names", list(map(str, sites["site"]))),
        gene_column(sites),
        _direction_column(view, sites),
        Column("Evidence", "text", [wording.basis_text(basis) for basis in sites["basis"]]),
        Column("Reason", "phrases", sites["reason"].tolist()),
        Column("Variant", "names", [name if weighed else "" for name, weighed in variants]),
        Column(heading, "number", effects),
        Column("To settle it", "text", list(sites.get("to_settle", ()))),
    ]
    return Listing("site", columns, int(answered[judged].sum()), len(judged), "directions.tsv")


def probabilities(p: Floats) -> list[str]:
    distinct, which = np.unique(p, return_inverse=True)
    texts = [wording.probability_text(value) for value in distinct.tolist()]
    return [texts[index] for index in which.tolist()]


def _numbers(values: Floats) -> list[str]:
    return [wording.number_text(value) for value in values.tolist()]


def gene_column(table: Columns) -> Column:
    cells = [(names or "").replace(";", NAME_SEPARATOR) for names in table.get("genes", ())]
    return Column("Genes", "names", cells)


def _patterns(view: View, rows: Ints, significant: Mask) -> list[str]:
    """Only for hits: the pattern of noise means nothing."""
    patterns: list[str] = np.where(significant, view.sites["pattern"][rows], "").tolist()
    return patterns


def _verdicts_of(view: View, sites: Array) -> Columns:
    return {name: view.direction_of(sites, name) for name in (*wording.GRADES, "basis")}


def _direction_column(view: View, table: Columns) -> Column:
    texts = wording.verdict_texts(table, view.phenotype)
    return Column("Direction", "text", texts)


def _marked(view: View, log10_p: Floats, rows: Ints) -> list[str]:
    flags = view.sites["p_flag"][rows] if "p_flag" in view.sites else [""] * len(rows)
    return [
        wording.p_text(value) + wording.MARKS.get(flag, "")
        for value, flag in zip(log10_p.tolist(), flags, strict=True)
    ]
