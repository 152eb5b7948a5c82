"""Read a table of samples as text cells."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from whichway.data.notation import proves_decimal_comma
from whichway.design.column_types import DECIMAL_COMMA
from whichway.io.samples.series_matrix import read_characteristics
from whichway.io.text.spelling import name_key
from whichway.io.text.tables import read_table
from whichway_core import InputError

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
    if (table := read_characteristics(Path(path))) is None:
        table = read_table(path, expect=expect, sheet=sheet, factors=True)
    if table.empty:
        raise InputError(f"{path} has a header but no samples under it.")
    # Each column takes this along, and then a point in it may part thousands.
    table.attrs[DECIMAL_COMMA] = any(map(proves_decimal_comma, table.head(20).to_numpy().ravel()))
    columns = {name_key(name): name for name in table.columns}
    for slide, position in _SENTRIX_PARTS:
        if slide in columns and position in columns and "Sentrix" not in table:
            slides, positions = (table[columns[part]].astype("str") for part in (slide, position))
            slides = slides.str.removesuffix(".0")
            ids = (slides + "_" + positions).where((slides != "") & (positions != ""), "")
            # A second column with the same ids would make the choice of id column ambiguous.
            if not any((ids == table[name].astype("str")).all() for name in table.columns):
                return table.assign(Sentrix=ids)
    return table
