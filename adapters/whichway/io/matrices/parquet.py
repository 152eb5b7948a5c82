"""A matrix in Parquet."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from whichway.data.arrays import part_edges
from whichway.data.matrix import PART_CELLS, Part
from whichway.io.matrices import axes, frames
from whichway.io.matrices.columns import plan_columns
from whichway.io.matrices.recipe import Recipe
from whichway.io.matrices.source import Request, Source, require_within_limits
from whichway.io.matrices.transposing import transposed_parts
from whichway.io.text.files import parsing
from whichway_core import Floats, InputError, Ints

_LARGEST_GROUP_CELLS = 4 * PART_CELLS


def open_parquet(request: Request) -> Source:
    path = request.path
    unbuffered = partial(pq.ParquetFile, buffer_size=1 << 16, pre_buffer=False)
    with parsing(path, "Parquet"), unbuffered(path) as file:
        metadata = file.metadata
        require_within_limits(path, columns=metadata.num_columns)
        if not metadata.num_rows:
            raise InputError(f"{path} has columns but no rows.")
        first = _first_rows(file)
        head = frames.head_of(first, request)
        if axes.orientation(head) == "columns":
            return frames.open_frame(_frame(file.read()), request, "Parquet")
    recipe, samples, details = plan_columns(head)
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    part, count = partial(frames.FramePart, path, recipe), sum(sizes)
    by_columns = partial(_by_columns, list(first.columns), recipe, request)
    preview = part(first.copy).read()
    source = Source("Parquet", samples, by_columns, count, preview, details, recipe.scale)
    if max(sizes) * len(head.names) > _LARGEST_GROUP_CELLS:
        return replace(source, sequential=True, rearranged=True)
    starts, fetch = [0, *accumulate(sizes)], partial(_row_groups, path.absolute())
    edges = pairwise(part_edges(sizes, PART_CELLS // len(head.names), count))
    parts = [part(partial(fetch, range(starts.index(a), starts.index(b))), a) for a, b in edges]
    return replace(source, parts=parts.__iter__, known_part_count=len(parts))


def _row_groups(path: Path, groups: range) -> pd.DataFrame:
    with parsing(path, "Parquet"), pq.ParquetFile(path) as file:
        return _frame(file.read_row_groups(groups, use_threads=False))


def _frame(table: pa.Table) -> pd.DataFrame:
    """A stored pandas index is a column like any other."""
    return pd.DataFrame(table.to_pandas(ignore_metadata=True, use_threads=False))


def _first_rows(file: pq.ParquetFile) -> pd.DataFrame:
    """A few columns at a time, since reading a long one takes megabytes of buffers."""
    names = file.schema_arrow.names
    step = max(50, _LARGEST_GROUP_CELLS // max(1, file.metadata.row_group(0).num_rows))
    groups = (names[start : start + step] for start in range(0, len(names), step))
    batches = (next(file.iter_batches(frames.PREVIEW_ROWS, columns=group)) for group in groups)
    return pd.concat(map(_frame, batches), axis="columns")


def _by_columns(names: list[str], recipe: Recipe, request: Request) -> Iterator[Part]:
    """A huge row group can be read in flat memory only column by column."""

    def read(positions: Ints) -> pd.DataFrame:
        with parsing(request.path, "Parquet"):
            return _frame(file.read([names[position] for position in positions]))

    def by_sample() -> Iterator[Floats]:
        step = max(1, 2 * PART_CELLS // len(sites))
        for start in range(0, len(recipe.columns), step):
            columns = read(recipe.columns[start : start + step])
            yield frames.numbers_of(columns, request.path, request.options).T

    with pq.ParquetFile(request.path) as file:
        sites = frames.ids_of(read(np.array(recipe.site_columns)), request.path)
        for rows in transposed_parts(sites, by_sample, request.spool):
            yield recipe.apply(rows.sites, rows.values)
