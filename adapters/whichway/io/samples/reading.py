"""Read a table of samples as text cells."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from whichway.data.notation import proves_decimal_comma
from whichway.design.column_types import DECIMAL_COMMA
from whichway.io.samples.series_matrix import read_characteristics
from whichway.io.text.loaded import with_row_names
from whichway.io.text.spelling import present
from whichway.io.text.tables import cells_of, read_table
from whichway_core import InputError

_SLIDE = ("Sentrix_ID", "SentrixBarcode_A", "SentrixBarcode", "Slide")
_POSITION = ("Sentrix_Position", "SentrixPosition_A", "Array")


def read_samples(
    path: Path,
    *,
    expect: Collection[str] = (),
    sheet: str | None = None,
    frame: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Text cells as from `read_table`, one row a sample.

    A GEO series matrix gives its samples' characteristics. A table with an array's slide and
    position gains the column `Sentrix`, which joins them as IDAT names and matrices do. A `frame`
    stands in for the file, and `path` then only names it.
    """
    if frame is not None:
        table = cells_of(with_row_names(frame), None, factors=True)
    elif (described := read_characteristics(Path(path))) is not None:
        table = described
    else:
        table = read_table(path, expect=expect, sheet=sheet, factors=True)
    if table.empty:
        raise InputError(f"{path} has a header but no samples under it.")
    # Each column takes this along, and then a point in it may part thousands.
    table.attrs[DECIMAL_COMMA] = any(map(proves_decimal_comma, table.head(20).to_numpy().ravel()))
    parts = [name for names in (_SLIDE, _POSITION) for name in present(table.columns, names)[:1]]
    if len(parts) < 2 or "Sentrix" in table:
        return table
    slides, positions = (table[name].astype("str").str.removesuffix(".0") for name in parts)
    ids = (slides + "_" + positions).where((slides != "") & (positions != ""), "")
    # A second column with the same ids would make the choice of id column ambiguous.
    is_new = not any((ids == table[name].astype("str")).all() for name in table.columns)
    return table.assign(Sentrix=ids) if is_new else table
