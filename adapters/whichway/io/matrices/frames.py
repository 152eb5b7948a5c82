"""A matrix that a library has loaded as a data frame, such as R's `.rds`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.data.arrays import ArrayPart, as_floats, sites_per_part
from whichway.data.matrix import Rows
from whichway.data.notation import missing_words
from whichway.io.matrices import axes
from whichway.io.matrices.columns import plan_columns
from whichway.io.matrices.options import MatrixOptions
from whichway.io.matrices.recipe import Recipe
from whichway.io.matrices.source import Request, Source
from whichway.io.text.cells import as_numbers
from whichway.io.text.loaded import cell_texts
from whichway_core import Array, Floats, InputError, Ints

PREVIEW_ROWS = 300


def head_of(frame: pd.DataFrame, request: Request) -> axes.Head:
    cells = frame.head(axes.HEAD_ROWS).to_numpy(dtype=object, na_value="").tolist()
    rows = [[str(cell).strip().removesuffix(".0") for cell in row] for row in cells]
    return axes.Head(request, [str(name).strip() for name in frame.columns], rows)


def ids_of(columns: pd.DataFrame, path: Path, above: int = 0) -> Array:
    """A column's cells, or those of two joined by a colon."""
    first, *others = (cell_texts(column) for _, column in columns.items())
    if (empty := (first == "").to_numpy()).any():
        raise InputError(f"{path}, row {above + empty.argmax() + 1:,}: this row has no id.")
    return np.asarray(first + ":" + others[0] if others else first, dtype=object)


def numbers_of(columns: pd.DataFrame, path: Path, options: MatrixOptions, above: int = 0) -> Floats:
    """(rows × columns); float32 only if every column is. `above` counts the file's earlier rows."""

    def converted(column: pd.Series) -> Floats:
        if column.dtype.kind in "fiu":
            return column.to_numpy(np.float64, na_value=np.nan)
        cells = pa.array(cell_texts(column).str.replace(",", "."))
        where, missing = f"{path}, column {column.name!r}, row", missing_words(options.missing)
        return as_numbers(cells, missing, lambda row: f"{where} {above + row + 1:,}")

    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in columns.dtypes):
        values = as_floats(columns.to_numpy())
        # R's NA is a signalling NaN, at which NumPy's arithmetic would warn.
        return np.where(np.isnan(values), np.nan, values)
    return np.column_stack([converted(column) for _, column in columns.items()])


@dataclass(frozen=True, eq=False)
class FramePart:
    """`fetch` gives the rows that follow the file's first `above`."""

    path: Path
    recipe: Recipe
    fetch: Callable[[], pd.DataFrame]
    above: int = 0

    def read(self, rows: Ints | None = None) -> Rows:
        frame, recipe = self.fetch() if rows is None else self.fetch().iloc[rows], self.recipe
        ids = ids_of(frame.iloc[:, list(recipe.site_columns)], self.path, self.above)
        raw = numbers_of(frame.iloc[:, recipe.columns], self.path, recipe.options, self.above)
        return recipe.apply(ids, raw)


def open_frame(frame: pd.DataFrame, request: Request, kind: str) -> Source:
    head = head_of(frame, request)
    if axes.orientation(head) == "columns":
        return _sites_in_columns(frame, head, kind)
    recipe, samples, details = plan_columns(head)
    step, part = sites_per_part(len(samples)), partial(FramePart, request.path, recipe)
    starts = range(0, len(frame), step)
    parts = [part(partial(pd.DataFrame, frame.iloc[at : at + step]), at) for at in starts]
    preview = part(partial(frame.head, PREVIEW_ROWS)).read()
    return Source(kind, samples, parts.__iter__, len(frame), preview, details, recipe.scale)


def _sites_in_columns(frame: pd.DataFrame, head: axes.Head, kind: str) -> Source:
    id_column, kept, details = axes.site_positions(head)
    samples = ids_of(frame.iloc[:, [id_column]], head.request.path).tolist()
    sites, step = np.array(head.names, object)[kept], sites_per_part(len(samples))
    values = numbers_of(frame.iloc[:, kept], head.request.path, head.request.options).T
    starts = range(0, len(sites), step)
    parts = [ArrayPart(sites[at : at + step], values[at : at + step]) for at in starts]
    preview = Rows(sites[:PREVIEW_ROWS], values[:PREVIEW_ROWS])
    return Source(kind, samples, parts.__iter__, len(sites), preview, details)
