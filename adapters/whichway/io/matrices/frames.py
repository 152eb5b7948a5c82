"""A matrix that a library reads as data frames: Parquet by row group, the others whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from whichway.data.arrays import ArrayPart, as_floats, part_edges, sites_per_part
from whichway.data.matrix import PART_CELLS, Part, Rows
from whichway.data.notation import missing_words
from whichway.io.matrices import axes
from whichway.io.matrices.columns import plan_columns
from whichway.io.matrices.options import MatrixOptions
from whichway.io.matrices.recipe import Recipe
from whichway.io.matrices.source import PREVIEW_ROWS, Request, Source, require_within_limits
from whichway.io.matrices.transposing import transposed_parts
from whichway.io.text.cells import as_numbers
from whichway.io.text.files import parsing
from whichway.io.text.loaded import cell_texts
from whichway_core import Array, Floats, InputError, Ints

_LARGEST_GROUP_CELLS = 4 * PART_CELLS


@dataclass(frozen=True, eq=False)
class FramePart:
    """`fetch` gives the rows that follow the file's first `above`."""

    path: Path
    recipe: Recipe
    fetch: Callable[[], pd.DataFrame]
    above: int = 0

    def read(self, rows: Ints | None = None) -> Rows:
        frame, recipe = self.fetch() if rows is None else self.fetch().iloc[rows], self.recipe
        ids = _ids(frame.iloc[:, list(recipe.site_columns)], self.path, self.above)
        raw = _numbers(frame.iloc[:, recipe.columns], self.path, recipe.options, self.above)
        return recipe.apply(ids, raw)


def open_frame(frame: pd.DataFrame, request: Request, kind: str) -> Source:
    path, parts = request.path, list[Part]()
    if axes.orientation(head := _head(frame, request)) == "rows":
        (recipe, samples, details), part = plan_columns(head), partial(FramePart, path)
        for at in range(0, len(frame), step := sites_per_part(len(samples))):
            parts.append(part(recipe, partial(pd.DataFrame, frame.iloc[at : at + step]), at))
        preview = part(recipe, partial(frame.head, PREVIEW_ROWS)).read()
        return Source(kind, samples, parts, len(frame), preview, details, recipe.scale)
    id_column, kept, details = axes.site_positions(head)
    samples, sites = _ids(frame.iloc[:, [id_column]], path).tolist(), np.array(head.names, object)
    rows = Rows(sites[kept], _numbers(frame.iloc[:, kept], path, request.options).T)
    for at in range(0, len(kept), step := sites_per_part(len(samples))):
        parts.append(ArrayPart(rows.sites[at : at + step], rows.values[at : at + step]))
    return Source(kind, samples, parts, len(kept), rows.take(slice(PREVIEW_ROWS)), details)


def open_parquet(request: Request) -> Source:
    path, unbuffered = request.path, partial(pq.ParquetFile, buffer_size=1 << 16, pre_buffer=False)
    with parsing(path, "Parquet"), unbuffered(path) as file:
        require_within_limits(path, columns=file.metadata.num_columns)
        if not (count := file.metadata.num_rows):
            raise InputError(f"{path} has columns but no rows.")
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        # A few columns at a time, since reading a long one takes megabytes of buffers.
        names, step = file.schema_arrow.names, max(50, _LARGEST_GROUP_CELLS // max(1, sizes[0]))
        groups = (names[at : at + step] for at in range(0, len(names), step))
        batches = (next(file.iter_batches(PREVIEW_ROWS, columns=group)) for group in groups)
        first = pd.concat(map(_frame, batches), axis="columns")
        if axes.orientation(head := _head(first, request)) == "columns":
            return open_frame(_frame(file.read()), request, "Parquet")
    recipe, samples, details = plan_columns(head)
    part, by_columns = (
        partial(FramePart, path, recipe),
        partial(_by_columns, names, recipe, request),
    )
    preview = part(first.copy).read()
    source = Source("Parquet", samples, by_columns, count, preview, details, recipe.scale)
    if max(sizes) * len(names) > _LARGEST_GROUP_CELLS:
        return source
    starts, fetch = [0, *accumulate(sizes)], partial(_row_groups, path.absolute())
    edges = pairwise(part_edges(sizes, PART_CELLS // len(names), count))
    parts = [part(partial(fetch, range(starts.index(a), starts.index(b))), a) for a, b in edges]
    return replace(source, pieces=[*parts])


def _row_groups(path: Path, groups: range) -> pd.DataFrame:
    with parsing(path, "Parquet"), pq.ParquetFile(path) as file:
        return _frame(file.read_row_groups(groups, use_threads=False))


def _by_columns(names: list[str], recipe: Recipe, request: Request) -> Iterator[Part]:
    """A huge row group can be read in flat memory only column by column."""

    def read(positions: Ints) -> pd.DataFrame:
        with parsing(request.path, "Parquet"):
            return _frame(file.read([names[position] for position in positions]))

    def by_sample() -> Iterator[Floats]:
        for at in range(0, len(recipe.columns), step := max(1, 2 * PART_CELLS // len(sites))):
            yield _numbers(read(recipe.columns[at : at + step]), request.path, request.options).T

    with pq.ParquetFile(request.path) as file:
        sites = _ids(read(np.array(recipe.site_columns)), request.path)
        for rows in transposed_parts(sites, by_sample, request.spool):
            yield recipe.apply(rows.sites, rows.values)


def _frame(table: pa.Table) -> pd.DataFrame:
    """A stored pandas index is a column like any other."""
    return pd.DataFrame(table.to_pandas(ignore_metadata=True, use_threads=False))


def _head(frame: pd.DataFrame, request: Request) -> axes.Head:
    cells = frame.head(axes.HEAD_ROWS).to_numpy(dtype=object, na_value="").tolist()
    rows = [[str(cell).strip().removesuffix(".0") for cell in row] for row in cells]
    return axes.Head(request, [str(name).strip() for name in frame.columns], rows)


def _ids(columns: pd.DataFrame, path: Path, above: int = 0) -> Array:
    """A column's cells, or those of two joined by a colon."""
    first, *others = (cell_texts(column) for _, column in columns.items())
    if (empty := (first == "").to_numpy()).any():
        raise InputError(f"{path}, row {above + empty.argmax() + 1:,}: this row has no id.")
    return np.asarray(first + ":" + others[0] if others else first, dtype=object)


def _numbers(columns: pd.DataFrame, path: Path, options: MatrixOptions, above: int = 0) -> Floats:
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
