"""Read a table of samples, and give its columns a type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.io.samples.ids import fold
from whichway.io.samples.series_matrix import read_characteristics
from whichway.io.text import spelling
from whichway.io.text.tables import read_table
from whichway_core import InputError

SENTRIX_COLUMN = "Sentrix"
_CUT_SHORT = re.compile(r"\d([.,]\d{1,5})?E\+1\d")
"""How Excel saves a slide's 12-digit number."""
_SENTRIX_PARTS = (
    ("sentrixid", "sentrixposition"),
    ("sentrixbarcodea", "sentrixpositiona"),
    ("sentrixbarcode", "sentrixposition"),
    ("slide", "array"),
)


def read_samples(
    path: Path, *, expect: Collection[str] = (), sheet: str | None = None
) -> pd.DataFrame:
    """Text cells as from `read_table`, one row a sample.

    A GEO series matrix gives its samples' characteristics. A table with an array's slide and
    position gains the column `Sentrix`, which joins them as IDAT names and matrices do.
    """
    path = Path(path)
    table = read_characteristics(path)
    if table is None:
        table = read_table(path, expect=expect, sheet=sheet)
    if table.empty:
        raise InputError(f"{path} has a header but no samples under it.")
    return _with_sentrix_id(table)


def _with_sentrix_id(table: pd.DataFrame) -> pd.DataFrame:
    columns = {spelling.name_key(name): name for name in table.columns}
    for slide, position in _SENTRIX_PARTS:
        if slide in columns and position in columns and SENTRIX_COLUMN not in table:
            slides, positions = (
                table[columns[slide]].str.removesuffix(".0"),
                table[columns[position]],
            )
            ids = (slides + "_" + positions).where((slides != "") & (positions != ""), "")
            # A second column with the same ids would make the choice of id column ambiguous.
            if not any(ids.equals(table[name]) for name in table.columns):
                return table.assign(**{SENTRIX_COLUMN: ids})
    return table


def typed_column(
    cells: pd.Series,
    *,
    where: str,
    missing: Collection[str | float] = (),
    categorical: bool = False,
) -> pd.Series:
    """Float64 with NaN if the cells are numbers, and otherwise (or on request) categorical.

    `where` names the file in messages; the index gives lines and the series' name the column.
    """
    words, codes = spelling.missing_words(missing), spelling.missing_numbers(missing)
    counts = Counter(cells.tolist())
    if "+" in counts:
        words -= {"-"}  # Here it is a test result.
    present = [cell for cell in counts if cell.strip().lower() not in words]
    numbers = {c: spelling.to_number(c) for c in present if spelling.is_number(c.strip())}
    coded = {cell for cell, number in numbers.items() if number in codes}
    present = [cell for cell in present if cell not in coded]
    numbers = {cell: number for cell, number in numbers.items() if cell not in coded}
    if not categorical:
        strays = [cell for cell in present if cell not in numbers]
        if not strays:
            _require_clear_numbers(cells, numbers, where)
            return cells.map(numbers).astype(np.float64)
        _refuse_if_numeric(cells, present, strays, counts, where)
    elif len(numbers) == len(present) and (cut := next(filter(_CUT_SHORT.fullmatch, present), "")):
        raise InputError(
            f"{_place(cells, cut, where)}: a spreadsheet has rounded the label {cut!r}, so "
            "different labels may now be equal. Use the original file, or save the column as text."
        )
    return _categories(cells, present, counts)


def _place(cells: pd.Series, cell: str, where: str) -> str:
    row = cells.index[cells == cell][0]
    named = cells.name is None or repr(cells.name) in where
    column = "" if named else f", column {cells.name!r}"
    return f"{where}{column}, {cells.index.name or 'line'} {row}"


def _require_clear_numbers(cells: pd.Series, numbers: dict[str, float], where: str) -> None:
    commas = [cell for cell in numbers if "," in cell]
    points = [cell for cell in numbers if "." in cell]
    if commas and points:
        rare, usual = sorted((commas, points), key=len)
        raise InputError(
            f"{_place(cells, rare[0], where)}: {rare[0]!r} stands among numbers written like "
            f"{usual[0]!r}. Use one decimal mark, and no thousands separators."
        )
    proven = any(spelling.proves_decimal_comma(cell.strip()) for cell in commas)
    if doubtful := commas[0] if commas and not proven else spelling.thousands_point(numbers):
        raise InputError(
            f"{_place(cells, doubtful, where)}: {doubtful!r} could be "
            f"{re.sub('[.,]', '', doubtful)} or {doubtful.replace(',', '.')}. Write the column "
            "without thousands separators, or give this number a fourth decimal, 0."
        )
    for cell, number in numbers.items():
        if np.isinf(number):
            raise InputError(
                f"{_place(cells, cell, where)}: {cell!r} is not a finite number. Correct it, or "
                f'add missing = ["{cell}"].'
            )


def _refuse_if_numeric(
    cells: pd.Series, present: list[str], strays: list[str], counts: Counter[str], where: str
) -> None:
    """Numbers beside a few words are a damaged measurement, not categories."""
    numeric = [cell for cell in present if spelling.is_almost_a_number(cell.strip())]
    words = set(present).difference(numeric)
    numeric_share = sum(counts[cell] for cell in numeric) / sum(counts[cell] for cell in present)
    if numeric_share >= 0.5 or len(numeric) > len(words):
        cell = strays[0]
        raise InputError(
            f"{_place(cells, cell, where)}: {cell!r} is not a number, in a column of numbers. "
            f'Correct it, or add missing = ["{cell}"] if it stands for a missing value. If the '
            "column holds categories, list it under categorical."
        )


def _categories(cells: pd.Series, present: list[str], counts: Counter[str]) -> pd.Series:
    """Each level takes its commonest spelling; numbers sort by value and words by letter."""

    def key(cell: str) -> tuple[float, str]:
        # 1 and 1.0 are one level, but codes such as 1.1 and 1.10, or 01 and 1, are not.
        text = fold("".join(unicodedata.normalize("NFKC", cell).split())).removesuffix(".")
        text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)
        return spelling.to_number(text) if spelling.is_number(text) else np.inf, text

    levels: dict[tuple[float, str], str] = {}
    for cell in sorted(present, key=lambda cell: (-counts[cell], cell)):
        levels.setdefault(key(cell), " ".join(cell.split()))
    named = cells.map({cell: levels[key(cell)] for cell in present})
    return named.astype(pd.CategoricalDtype([levels[level] for level in sorted(levels)]))
