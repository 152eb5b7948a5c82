"""A matrix or table that a library has loaded as a data frame: R's `.rds`, or some Parquet."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.data.arrays import ArrayPart, as_floats, sites_per_part
from whichway.data.matrix import Part, Rows
from whichway.io.matrices import axes
from whichway.io.matrices.columns import Plan, plan_columns
from whichway.io.matrices.source import Request, Source
from whichway.io.text import spelling
from whichway.io.text.files import missing_extra, parsing
from whichway_core import Array, Floats, InputError, Ints

HEAD_ROWS = 40
PREVIEW_ROWS = 300


def read_rds(path: Path) -> pd.DataFrame:
    """A matrix or data frame, with any row names as its first column."""
    try:
        import rdata
    except ImportError:
        raise missing_extra(path, "rds") from None
    import xarray as xr

    advice = "In R, save a matrix or data frame, as in saveRDS(getBeta(x), ...)."
    with parsing(path, "R data", advice), warnings.catch_warnings(action="ignore"):
        loaded: object = rdata.read_rds(path, default_encoding="utf-8")
    if isinstance(loaded, pd.DataFrame):
        return with_index_as_column(loaded)
    if isinstance(loaded, xr.DataArray) and loaded.ndim == len(loaded.coords) == 2:
        return with_index_as_column(pd.DataFrame(loaded.to_pandas()).rename_axis(index=None))
    if isinstance(loaded, xr.DataArray | np.ndarray) and loaded.ndim == 2:
        raise InputError(f"{path} holds a matrix that lacks row or column names. Set its dimnames.")
    raise InputError(f"{path} holds neither a matrix nor a data frame. {advice}")


def with_index_as_column(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return frame
    names = [name or "" for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def as_text(column: pd.Series) -> pd.Series:
    """Stripped cells, "" where missing; whole numbers lose their `.0`, since they may be ids."""
    text = column.astype(object).astype("str").where(column.notna(), "")
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text.str.strip()


def head_of(frame: pd.DataFrame, request: Request) -> axes.Head:
    cells = frame.head(HEAD_ROWS).to_numpy(dtype=object, na_value="").tolist()
    rows = [[str(cell).strip().removesuffix(".0") for cell in row] for row in cells]
    return axes.Head(request, [str(name).strip() for name in frame.columns], rows)


def ids_of(columns: pd.DataFrame, path: Path, first_row: int = 0) -> Array:
    """A column's cells, or those of two joined by a colon."""
    first, *others = (as_text(column) for _, column in columns.items())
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
    missing = spelling.missing_words(request.options.missing)
    numbers = np.full(len(column), np.nan)
    for row, cell in enumerate(as_text(column)):
        if cell.lower() in missing:
            continue
        if not spelling.is_number(cell):
            raise InputError(
                f"{request.path}, row {first_row + row + 1:,}, column {column.name!r}: "
                + spelling.not_a_number(cell)
            )
        numbers[row] = spelling.to_number(cell)
    return numbers


@dataclass(frozen=True, eq=False)
class FramePart:
    frame: pd.DataFrame
    plan: Plan
    request: Request
    first_row: int

    def read(self, rows: Ints | None = None) -> Rows:
        frame = self.frame if rows is None else self.frame.iloc[rows]
        ids = frame.iloc[:, list(self.plan.site_columns)]
        raw = numbers_of(frame.iloc[:, self.plan.recipe.columns], self.request, self.first_row)
        return Rows(ids_of(ids, self.request.path, self.first_row), *self.plan.recipe.apply(raw))


def open_frame(frame: pd.DataFrame, request: Request, kind: str) -> Source:
    head = head_of(frame, request)
    if axes.orientation(head) == "columns":
        return _sites_in_columns(frame, head, kind)
    plan, request = plan_columns(head), request.for_parts()
    step = sites_per_part(len(plan.samples))
    starts = range(0, len(frame), step)

    def parts() -> Iterator[Part]:
        return (FramePart(frame.iloc[at : at + step], plan, request, at) for at in starts)

    preview = FramePart(frame.head(PREVIEW_ROWS), plan, request, 0).read()
    return plan.describe(Source(kind, plan.samples, parts, len(starts), len(frame), preview))


def _sites_in_columns(frame: pd.DataFrame, head: axes.Head, kind: str) -> Source:
    id_column, kept, left_out = axes.site_positions(head)
    samples = ids_of(frame.iloc[:, [id_column]], head.request.path).tolist()
    sites = np.array(head.names, dtype=object)[kept]
    values = numbers_of(frame.iloc[:, kept], head.request).T
    step = sites_per_part(len(samples))
    starts = range(0, len(sites), step)

    def parts() -> Iterator[Part]:
        return (ArrayPart(sites[at : at + step], values[at : at + step]) for at in starts)

    preview = Rows(sites[:PREVIEW_ROWS], values[:PREVIEW_ROWS])
    return Source(
        kind, samples, parts, len(starts), len(sites), preview, "columns", left_out=left_out
    )
