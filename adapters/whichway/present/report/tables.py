"""Stored tables that go on the page as they are: some of our own, and any plugin's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from whichway.data.arrow import from_arrow
from whichway.present.listings import CellKind, Column, Listing, names_text
from whichway.present.wording import number_text, p_text, probability_text
from whichway.results.record import PRIVATE
from whichway.results.result import Result
from whichway.results.view import View

MOST_ROWS = 1_000


def _percent(share: float) -> str:
    return "" if np.isnan(share) else f"{share:.1%}"


# For each table: what a row is, and the heading, kind and spelling of each column that is shown.
BUILT_IN: dict[str, tuple[str, dict[str, tuple[str, CellKind, Callable[[Any], str]]]]] = {
    "sets": (
        "set",
        {
            "set": ("Set", "names", str),
            "description": ("Description", "phrases", lambda text: text or ""),
            "log10_p": ("p", "p", p_text),
            "q": ("q", "p", probability_text),
            "size": ("Members", "number", str),
            "leading": ("Leading members", "names", names_text),
        },
    ),
    "without_factors": (
        "site",
        {
            "site": ("Site", "names", str),
            "genes": ("Genes", "names", names_text),
            "p_without_factors": ("p, without factors", "p", probability_text),
            "q_without_factors": ("q, without", "p", probability_text),
            "q": ("q, with", "p", probability_text),
        },
    ),
    "factors": (
        "pattern",
        {
            "factor": ("Name", "text", lambda name: name.replace("_", " ")),
            "breadth": ("Sites that it moves", "number", _percent),
            "explains": ("Phenotype explained", "number", _percent),
            "resembles": ("Resembles", "text", lambda name: name or ""),
            "action": ("What was done", "text", str),
        },
    ),
}
IN_OWN_SECTIONS = ("sites", "genes", "directions", "regions", "points", "hits", "cohort", *BUILT_IN)


def built_in_listing(view: View, name: str, count: int = MOST_ROWS) -> Listing | None:
    if not (rows := view.table(name)):
        return None
    noun, shown = BUILT_IN[name]
    columns = [
        Column(heading, kind, list(map(text, rows[one][:count].tolist())))
        for one, (heading, kind, text) in shown.items()
        if one in rows
    ]
    hits = int(np.sum(rows["q"] <= view.alpha)) if "q" in rows else 0
    return Listing(noun, columns, hits, len(rows["phenotype"]), f"{name}.tsv")


@dataclass(frozen=True)
class FurtherTable:
    title: str
    description: str
    listing: Listing


def further_tables(result: Result) -> list[FurtherTable]:
    found = []
    for name, table in result.tables.items():
        about = result.record["tables"][name]
        if name not in IN_OWN_SECTIONS and not about["file"].startswith(f"{PRIVATE}/"):
            rows = table.whole()
            columns = [_column(one, rows[one][:MOST_ROWS]) for one in rows.column_names]
            words = result.record["plugins"].get(about["stage"])
            listing = Listing("row", columns, 0, len(rows), f"{name}.tsv")
            title = name.replace("_", " ").capitalize()
            found.append(FurtherTable(title, words["description"] if words else "", listing))
    return found


def _column(name: str, cells: pa.ChunkedArray) -> Column:
    if pa.types.is_floating(cells.type):
        return Column(name, "number", list(map(number_text, np.asarray(from_arrow(cells)))))
    texts = ["" if one is None else str(one) for one in cells.to_pylist()]
    return Column(name, "number" if pa.types.is_integer(cells.type) else "names", texts)
