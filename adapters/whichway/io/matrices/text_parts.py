"""Parts of a text matrix whose rows are sites: whole lines, parsed by whoever reads them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from whichway.data.matrix import Rows
from whichway.io.matrices.recipe import Recipe
from whichway.io.matrices.source import join_rows
from whichway.io.text.cells import Cells, Dialect, split_cells
from whichway.io.text.files import open_lines, reading
from whichway.io.text.spelling import missing_words
from whichway_core import Array, InputError, Ints

_SLICE_BYTES = 1 << 21
"""Parsed at a time, so that the intermediate arrays stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class RowParser:
    dialect: Dialect
    names: list[str]
    site_columns: tuple[int, ...]
    recipe: Recipe
    decimal_comma: bool

    def parse(self, data: bytes, first_line: Callable[[], int], rows: Ints | None = None) -> Rows:
        if rows is not None:
            data = self._only(data, rows)

        def line_at(offset: int) -> int:
            return first_line() + data.count(b"\n", 0, offset)

        return join_rows(
            [
                self._rows(split_cells(data[start:stop], self.dialect, partial(line_at, start)))
                for start, stop in _slices(data)
            ]
        )

    def _rows(self, cells: Cells) -> Rows:
        missing = missing_words(self.recipe.options.missing)
        raw = cells.numbers(self.recipe.columns, self.names, missing, self.decimal_comma)
        return Rows(ids_in(cells, self.site_columns, "site"), *self.recipe.apply(raw))

    def _only(self, data: bytes, rows: Ints) -> bytes:
        lines: list[tuple[int, int]] = []
        start = 0
        while start < len(data) and len(rows) and len(lines) <= rows[-1]:
            stop = data.find(b"\n", start) + 1 or len(data)
            first = data[start : start + 2].removeprefix(b'"')[:1]
            if first.isalnum() or not self.dialect.is_filler(data[start:stop].decode()):
                lines.append((start, stop))
            start = stop
        return b"".join(data[slice(*lines[row])] for row in rows)


def ids_in(cells: Cells, columns: tuple[int, ...], kind: str) -> Array:
    """A column's cells, or those of two joined by a colon, as an object array."""
    pieces = [cells.text(column) for column in columns]
    if (row := pc.index(pieces[0], "").as_py()) >= 0:
        raise InputError(f"{cells.place(row)}: this row has no {kind} id. Add it, or drop the row.")
    ids = pc.binary_join_element_wise(*pieces, ":") if len(pieces) > 1 else pieces[0]
    return np.asarray(ids.to_numpy(zero_copy_only=False), dtype=object)


def _slices(data: bytes) -> Iterator[tuple[int, int]]:
    start, stop = 0, -1
    while stop < len(data):
        stop = data.find(b"\n", start + _SLICE_BYTES) + 1 or len(data)
        yield start, stop
        start = stop


@dataclass(frozen=True, eq=False)
class ByteRange:
    """Lines of a plain file. `location` is absolute, for a worker that runs in another folder."""

    parser: RowParser
    location: Path
    start: int
    stop: int

    def read(self, rows: Ints | None = None) -> Rows:
        with reading(self.location), self.location.open("rb") as stream:
            stream.seek(self.start)
            data = stream.read(self.stop - self.start)
        if len(data) < self.stop - self.start:
            raise InputError(f"{self.location} became shorter while it was read. Run again.")
        return self.parser.parse(data, cache(self._first_line), rows)

    def _first_line(self) -> int:
        with open_lines(self.location) as lines:
            while (left := self.start - lines.offset) > 0 and lines.read(min(left - 1, 1 << 24)):
                pass
            return lines.number


@dataclass(frozen=True, eq=False)
class CarriedLines:
    """Lines from a stream that cannot be entered midway."""

    parser: RowParser
    data: bytes
    first_line: int

    def read(self, rows: Ints | None = None) -> Rows:
        return self.parser.parse(self.data, lambda: self.first_line, rows)
