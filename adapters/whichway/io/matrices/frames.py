"""A matrix that a library has loaded as a data frame, such as R's `.rds`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.data import notation
from whichway.data.arrays import ArrayPart, as_floats, sites_per_part
from whichway.data.matrix import Rows
from whichway.io.matrices import axes
from whichway.io.matrices.columns import ColumnPlan, plan_columns
from whichway.io.matrices.source import Request, Source
from whichway.io.text.loaded import cell_texts
from whichway_core import Array, Floats, InputError, Ints

HEAD_ROWS = 40
PREVIEW_ROWS = 300


def head_of(frame: pd.DataFrame, request: Request) -> axes.Head:
    cells = frame.head(HEAD_ROWS).to_numpy(dtype=object, na_value="").tolist()
    rows = [[str(cell).strip().removesuffix(".0") for cell in row] for row in cells]
    return axes.Head(request, [str(name).strip() for name in frame.columns], rows)


def ids_of(columns: pd.DataFrame, path: Path, first_row: int = 0) -> Array:
    """A column's cells, or those of two joined by a colon."""
    first, *others = (cell_texts(column) for _, column in columns.items())
    if (empty := (first == "").to_numpy()).any():
        raise InputError(f"{path}, row {first_row + empty.argmax() + 1:,}: this row has no id.")
    return np.asarray(first + ":" + others[0] if others else first, dtype=object)


def numbers_of(columns: pd.DataFrame, request: Request, first_row: int = 0) -> Floats:
    """(rows × columns); float32 only if every column is."""
    dtypes = list(columns.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
        values = as_floats(columns.to_numpy())
        # R's NA is a signalling NaN, at which NumPy's arithmetic would warn.
        return np.where(np.isnan(values), np.nan, values)
    converted = (_column_numbers(column, request, first_row) for _, column in columns.items())
    return np.column_stack(list(converted))


def _column_numbers(column: pd.Series, request: Request, first_row: int) -> Floats:
    if column.dtype.kind in "fiu":
        return column.to_numpy(np.float64, na_value=np.nan)
    missing = notation.missing_words(request.options.missing)
    cells = ["" if cell.lower() in missing else cell for cell in cell_texts(column)]
    for row, cell in enumerate(cells, first_row + 1):
        if cell and not notation.is_number(cell):
            place = f"{request.path}, row {row:,}, column {column.name!r}"
            raise InputError(f"{place}: {notation.not_a_number(cell)}")
    return np.array([notation.to_number(cell or "nan") for cell in cells])


@dataclass(frozen=True, eq=False)
class FramePart:
    frame: pd.DataFrame
    plan: ColumnPlan
    request: Request
    first_row: int

    def read(self, rows: Ints | None = None) -> Rows:
        frame = self.frame if rows is None else self.frame.iloc[rows]
        ids = frame.iloc[:, list(self.plan.site_columns)]
        raw = numbers_of(frame.iloc[:, self.plan.recipe.columns], self.request, self.first_row)
        return self.plan.recipe.apply(ids_of(ids, self.request.path, self.first_row), raw)


def open_frame(frame: pd.DataFrame, request: Request, kind: str) -> Source:
    head = head_of(frame, request)
    if axes.orientation(head) == "columns":
        return _sites_in_columns(frame, head, kind)
    plan, request = plan_columns(head), request.for_parts()
    step = sites_per_part(len(plan.samples))
    starts = range(0, len(frame), step)
    parts = [FramePart(frame.iloc[at : at + step], plan, request, at) for at in starts]
    preview = FramePart(frame.head(PREVIEW_ROWS), plan, request, 0).read()
    source = Source(kind, plan.samples, parts.__iter__, len(parts), len(frame), preview)
    return plan.describe(source)


def _sites_in_columns(frame: pd.DataFrame, head: axes.Head, kind: str) -> Source:
    id_column, kept, about = axes.site_positions(head)
    samples = ids_of(frame.iloc[:, [id_column]], head.request.path).tolist()
    sites, step = np.array(head.names, object)[kept], sites_per_part(len(samples))
    values = numbers_of(frame.iloc[:, kept], head.request).T
    starts = range(0, len(sites), step)
    parts = [ArrayPart(sites[at : at + step], values[at : at + step]) for at in starts]
    preview = Rows(sites[:PREVIEW_ROWS], values[:PREVIEW_ROWS])
    return Source(kind, samples, parts.__iter__, len(parts), len(sites), preview, **about)
