"""Rows of any table as text, for the terminal, a notebook and the report."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import Any, Literal, Self

import numpy as np

from whichway.present import wording
from whichway.present.wording import estimate_text, number_text, probability_text
from whichway.results.findings import ARROWS
from whichway.results.view import View
from whichway_core import Columns

NAME_SEPARATOR = ", "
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
    """Best first, without empty columns.

    The first `significant` rows are hits, and `file` has all `total` rows.
    """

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


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell)


def _names(names: str | None) -> str:
    return (names or "").replace("; ", ";").replace(";", NAME_SEPARATOR)


def _position(position: float, chromosome: str) -> str:
    return f"{chromosome}:{position:.0f}" if chromosome and position >= 0 else ""


def _marked(log10_p: float, flag: str) -> str:
    return wording.p_text(log10_p) + wording.MARKS.get(flag, "")


def _ratio(name: str, unit: str, *ends: float) -> str:
    return estimate_text(*ends) if unit.startswith(name) else ""


def _percent(share: float) -> str:
    return "" if np.isnan(share) else f"{share:.1%}"


OUTCOME = "outcome_unit outcome_effect outcome_low outcome_high"
# For each heading: its kind, what spells a cell, and the columns that this is given.
HEADINGS: dict[str, tuple[CellKind, Callable[..., str], str]] = {
    "Site": ("names", str, "site"),
    "Gene": ("names", str, "gene"),
    "Genes": ("names", _names, "genes"),
    "Region": ("place", "{}:{}-{}".format, "chr start end"),
    "Position": ("place", _position, "pos chr"),
    "p": ("p", _marked, "log10_p p_flag"),
    "q": ("p", probability_text, "q"),
    "Linear p": ("p", probability_text, "p_linear"),
    "Sites": ("number", str, "n_sites"),
    "Lead site": ("names", str, "lead_site"),
    "Effect": ("number", number_text, "effect"),
    "Effect (95% interval)": ("number", estimate_text, "effect effect_low effect_high"),
    "Odds ratio per SD": ("number", partial(_ratio, "odds ratio"), OUTCOME),
    "Hazard ratio per SD": ("number", partial(_ratio, "hazard ratio"), OUTCOME),
    "Holds in": ("text", _text, "holds_in"),
    "Known for": ("names", _names, "known"),
    "Pattern": ("text", _text, "pattern"),
    "Direction": ("text", wording.verdict_text, "call leans ruled_out phenotype"),
    "Reason": ("phrases", _text, "reason"),
    "To settle it": ("phrases", _text, "to_settle"),
    "Effect along the arrow": ("phrases", str, "arrow_effect"),
    # Sets.
    "Set": ("names", str, "set"),
    "Description": ("phrases", _text, "description"),
    "Members": ("number", str, "size"),
    "Leading members": ("names", _names, "leading"),
    # Hidden factors.
    "p, without factors": ("p", probability_text, "p_without_factors"),
    "q, without": ("p", probability_text, "q_without_factors"),
    "q, with": ("p", probability_text, "q"),
    "Name": ("text", lambda name: name.replace("_", " "), "factor"),
    "Sites that it moves": ("number", _percent, "breadth"),
    "Phenotype explained": ("number", _percent, "explains"),
    "Resembles": ("text", _text, "resembles"),
    "What was done": ("text", str, "action"),
    # A meta-analysis.
    "p, any sign": ("p", probability_text, "p_any"),
    "Replication": ("text", str, "replication"),
    "Strongest in": ("names", str, "lead_cohort"),
    "I², %": ("number", lambda value: number_text(round(value, 0)), "i2"),
    "Signs": ("text", lambda signs: "\u202f".join(signs.replace("-", "−")), "signs"),
}
SITES = (
    *("Site", "Genes", "p", "q", "Effect (95% interval)", "Odds ratio per SD"),
    *("Hazard ratio per SD", "Holds in", "Known for", "Pattern", "Direction", "Position"),
)
GENES = ("Gene", "p", "q", "Sites", "Lead site", "Effect", "Pattern", "Direction")
VERDICTS = ("Site", "Genes", "Direction", "Reason", "To settle it", "Effect along the arrow")


def cells_of(rows: Columns, heading: str, count: int | None = None) -> list[str]:
    """No cells without the heading's first column. Another that is lacking counts as blank."""
    _, spell, names = HEADINGS[heading]
    first, *others = (rows.get(name, np.empty(0))[:count].tolist() for name in names.split())
    return list(map(spell, first, *(cells or repeat("") for cells in others)))


def listing(
    noun: str,
    rows: Columns,
    headings: Iterable[str],
    significant: int = 0,
    *,
    count: int | None = None,
    total: int | None = None,
    table: str = "",
) -> Listing:
    """The first `count` rows, of a `total` that are in `table`: by default the noun's own."""
    columns = [Column(one, HEADINGS[one][0], cells_of(rows, one, count)) for one in headings]
    total = len(rows.get("phenotype", ())) if total is None else total
    return Listing(noun, columns, significant, total, f"{table or noun + 's'}.tsv")


def site_listing(view: View, headings: Iterable[str] = SITES, total: int | None = None) -> Listing:
    """Of the view's chosen sites."""
    total = view.found["sites_tested"] if total is None else total
    return listing("site", view.described(), headings, int(view.significant.sum()), total=total)


def gene_rows(view: View, count: int) -> Columns:
    """The best genes. Each has its lead site's effect, pattern and mark, as that site rules it."""
    count = min(count, view.found["genes_tested"])
    genes = {name: column[:count] for name, column in view.genes.items()}
    leads = view.of_sites(genes["lead_site"]).read("effect", "p_linear", "pattern", "p_flag")
    return genes | leads | {"pattern": np.where(genes["q"] <= view.alpha, leads["pattern"], "")}


def gene_listing(view: View, rows: Columns, headings: Iterable[str] = GENES) -> Listing:
    found = view.found
    return listing("gene", rows, headings, found["genes_significant"], total=found["genes_tested"])


def arrow_effect(cells: Mapping[str, Any]) -> str:
    """For a row of the verdicts: the size of its arrow, where the evidence for that gave one."""
    effects = dict(zip(ARROWS, ("causal_effect", "reverse_effect"), strict=True))
    name = effects.get(cells.get("leans") or cells["call"], "")
    bases = cells.get("basis", "").split("; ")
    if name not in cells or not any(f"{one}_observed" in cells for one in bases):
        return ""
    size = estimate_text(*(cells.get(name + end, np.nan) for end in ("", "_low", "_high")))
    return size and f"{cells.get(f'{name}_unit') or 'per unit'}: {size}"
