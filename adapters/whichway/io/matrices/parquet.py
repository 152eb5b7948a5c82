"""A matrix in Parquet."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from whichway.data.matrix import PART_CELLS, Part, Rows
from whichway.io.matrices import axes, frames
from whichway.io.matrices.columns import ColumnPlan, plan_columns
from whichway.io.matrices.limits import require_within_limits
from whichway.io.matrices.source import LoadedPart, Request, Source
from whichway.io.matrices.transposing import transposed_parts
from whichway.io.text.files import parsing
from whichway_core import Floats, InputError, Ints

_LARGEST_GROUP_CELLS = 4 * PART_CELLS


@dataclass(frozen=True, eq=False)
class RowGroups:
    location: Path
    groups: list[int]
    first_row: int
    plan: ColumnPlan
    request: Request

    def read(self, rows: Ints | None = None) -> Rows:
        with parsing(self.request.path, "Parquet"), pq.ParquetFile(self.location) as file:
            frame = _frame(file.read_row_groups(self.groups, use_threads=False))
        return frames.FramePart(frame, self.plan, self.request, self.first_row).read(rows)


def open_parquet(request: Request) -> Source:
    path = request.path
    with (
        parsing(path, "Parquet"),
        pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file,
    ):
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
        parts = list(_row_groups(sizes, len(head.names), plan, request))
        return plan.describe(source(lambda: iter(parts), len(parts)))
    count = math.ceil(sum(sizes) * len(plan.recipe.columns) / PART_CELLS)
    by_columns = partial(_by_columns, list(first.columns), plan, head.request)
    return plan.describe(source(by_columns, count, sequential=True, rearranged=True))


def _frame(table: pa.Table) -> pd.DataFrame:
    """A stored pandas index is a column like any other."""
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, use_threads=False)
    return frame


def _first_rows(file: pq.ParquetFile) -> pd.DataFrame:
    """A few columns at a time, since reading a long one takes megabytes of buffers."""
    names = file.schema_arrow.names
    if file.metadata.row_group(0).num_rows * len(names) <= _LARGEST_GROUP_CELLS:
        return _frame(next(file.iter_batches(frames.PREVIEW_ROWS)))
    step = max(50, _LARGEST_GROUP_CELLS // file.metadata.row_group(0).num_rows)
    batches = (
        next(file.iter_batches(frames.PREVIEW_ROWS, [0], names[start : start + step]))
        for start in range(0, len(names), step)
    )
    return pd.concat(map(_frame, batches), axis="columns")


def _row_groups(sizes: list[int], width: int, plan: ColumnPlan, request: Request) -> Iterator[Part]:
    groups: list[int] = []
    first_row = rows = 0
    for group, size in enumerate(sizes):
        groups.append(group)
        rows += size
        if rows * width >= PART_CELLS / 2 or group == len(sizes) - 1:
            yield RowGroups(request.path.absolute(), groups, first_row, plan, request)
            groups, first_row, rows = [], first_row + rows, 0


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
