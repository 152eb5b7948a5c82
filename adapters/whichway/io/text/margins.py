"""Rows of units and totals, which would count as samples where no matrix is joined by id."""

import math
from collections.abc import Collection, Sequence

import pandas as pd

from whichway.data import notation
from whichway.io.text.spelling import is_summary
from whichway_core import InputError

_LAST_ROWS = 10
_FEWEST_TERMS = 5


def without_units(cells: pd.DataFrame, missing: Collection[str]) -> pd.DataFrame:
    """Drops a first row that has units, and no number, atop the columns of numbers.

    Words are units if they are in brackets or differ; one word throughout may mean "unknown".
    """
    absent = notation.missing_words(missing)

    def present(column: pd.Series) -> list[str]:
        return [cell for cell in column if cell.lower() not in absent]

    tops = []
    for _, column in cells.items():
        if (below := present(column.iloc[1:])) and all(map(notation.is_number, below)):
            tops += present(column.iloc[:1])
    worded = len(set(tops)) > 1 or any(top.startswith(("(", "[")) for top in tops)
    are_units = worded and not any(map(notation.is_almost_a_number, tops))
    return cells.iloc[1:] if are_units else cells


def refuse_summary_rows(cells: pd.DataFrame, used: Sequence[str], *, where: str) -> None:
    """One of the last rows that is labelled as a total or mean, or that adds up those above."""
    for row in range(max(0, len(cells) - _LAST_ROWS), len(cells)):
        if not any(cells[name].iloc[row] for name in used):
            continue
        labelled = any(
            is_summary(cell) and (cells[name] == cell).sum() == 1
            for name, cell in cells.iloc[row].items()
        )
        numeric = [name for name in used if notation.is_number(cells[name].iloc[row])]
        if labelled or (numeric and all(_ends_in_sum(cells[n].iloc[: row + 1]) for n in numeric)):
            raise InputError(
                f"{where}, {cells.index.name} {cells.index[row]}: this row sums up the others, and "
                "would count as a sample. Remove it, and any others like it."
            )


def _ends_in_sum(column: pd.Series) -> bool:
    """Within rounding. A last value inside the others' range may equal their sum by chance."""
    *terms, last = (notation.to_number(cell) for cell in column if notation.is_number(cell))
    stands_out = sum(map(bool, terms)) >= _FEWEST_TERMS and not min(terms) <= last <= max(terms)
    return stands_out and math.isclose(last, sum(terms), rel_tol=1e-3)
