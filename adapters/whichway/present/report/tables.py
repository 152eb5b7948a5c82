"""The tables that the page has no section of its own for, such as a plugin's."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whichway.data.arrow import from_arrow
from whichway.present.listings import Column, Listing
from whichway.present.wording import number_text
from whichway.results.record import PRIVATE
from whichway.results.result import Result

IN_OWN_SECTIONS = ("sites", "genes", "directions", "regions", "points")
MOST_ROWS = 1_000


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
