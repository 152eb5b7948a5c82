"""A matrix in Parquet."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from whichway.data.arrays import part_edges
from whichway.data.matrix import PART_CELLS, Part, Rows
from whichway.io.matrices import axes, frames
from whichway.io.matrices.columns import ColumnPlan, plan_columns
from whichway.io.matrices.source import LoadedPart, Request, Source, require_within_limits
from whichway.io.matrices.transposing import transposed_parts
from whichway.io.text.files import parsing
from whichway_core import Floats, InputError, Ints

_LARGEST_GROUP_CELLS = 4 * PART_CELLS


@dataclass(frozen=True, eq=False)
class RowGroups:
    location: Path
    groups: range
    first_row: int
    plan: ColumnPlan
    request: Request

    def read(self, rows: Ints | None = None) -> Rows:
        with parsing(self.request.path, "Parquet"), pq.ParquetFile(self.location) as file:
            frame = _frame(file.read_row_groups(self.groups, use_threads=False))
        return frames.FramePart(frame, self.plan, self.request, self.first_row).read(rows)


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
    plan, request = plan_columns(head), request.for_parts()
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    preview = frames.FramePart(first, plan, request, 0).read()
    source = partial(Source, "Parquet", plan.samples, site_count=sum(sizes), preview=preview)
    if max(sizes) * len(head.names) <= _LARGEST_GROUP_CELLS:
        starts = [0, *accumulate(sizes)]
        edges = part_edges(sizes, PART_CELLS // len(head.names), sum(sizes))
        parts = [
            RowGroups(path.absolute(), range(starts.index(a), starts.index(b)), a, plan, request)
            for a, b in pairwise(edges)
        ]
        return plan.describe(source(lambda: iter(parts), len(parts)))
    count = math.ceil(sum(sizes) * len(plan.recipe.columns) / PART_CELLS)
    by_columns = partial(_by_columns, list(first.columns), plan, head.request)
    return plan.describe(source(by_columns, count, sequential=True, rearranged=True))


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


def _by_columns(names: list[str], plan: ColumnPlan, request: Request) -> Iterator[Part]:
    """A huge row group can be read in flat memory only column by column."""

    def read(positions: Ints) -> pd.DataFrame:
        with parsing(request.path, "Parquet"):
            return _frame(file.read([names[position] for position in positions]))

    def by_sample() -> Iterator[Floats]:
        columns = plan.recipe.columns
        step = max(1, 2 * PART_CELLS // len(sites))
        for start in range(0, len(columns), step):
            yield frames.numbers_of(read(columns[start : start + step]), request).T

    with pq.ParquetFile(request.path) as file:
        sites = frames.ids_of(read(np.array(plan.site_columns)), request.path)
        for part in transposed_parts(sites, by_sample(), request.spool):
            yield LoadedPart(plan.recipe.apply(part.rows.sites, part.rows.values))
