"""Parts of a text matrix whose rows are sites: whole lines, parsed by whoever reads them."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.loci import positions
from whichway.data.matrix import Rows
from whichway.data.notation import missing_words
from whichway.io.matrices.recipe import Recipe
from whichway.io.text.cells import Cells, Dialect, split_cells
from whichway.io.text.files import open_lines, reading
from whichway.io.text.layout import split_line
from whichway_core import Array, InputError, Ints

Choice = Callable[[Array], Ints]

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
            lines = list(islice(self._lines(data), rows[-1] + 1 if len(rows) else 0))
            data = b"".join(lines[row] for row in rows)

        def line_at(offset: int) -> int:
            return first_line() + data.count(b"\n", 0, offset)

        return Rows.join(
            [
                self._rows(split_cells(data[start:stop], self.dialect, partial(line_at, start)))
                for start, stop in _slices(data)
            ]
        )

    def _rows(self, cells: Cells) -> Rows:
        missing = missing_words(self.recipe.options.missing)
        raw = cells.numbers(self.recipe.columns, self.names, missing, self.decimal_comma)
        return self.recipe.apply(ids_in(cells, self.site_columns, "site"), raw)

    def parse_where(self, data: bytes, first_line: Callable[[], int], choose: Choice) -> Rows:
        """Only the lines whose ids are chosen. The others are cut no further than their ids."""
        separator, (column, *position) = self.dialect.separator, self.site_columns
        if not position and separator != " ":
            lines = list(self._lines(data))
            with suppress(InputError, IndexError):  # The whole part then gives the fault's line.
                cells = [line.split(separator.encode(), column + 1)[: column + 1] for line in lines]
                if not any(cell.count(b'"') % 2 for row in cells for cell in row):
                    ids = [split_line(row[column].decode(), separator)[0] for row in cells]
                    chosen = b"".join(lines[row] for row in choose(np.array(ids, object)))
                    return self.parse(chosen, first_line)
        rows = self.parse(data, first_line)
        return rows.take(choose(rows.sites))

    def _lines(self, data: bytes) -> Iterator[bytes]:
        for line in io.BytesIO(data):
            if line[:2].removeprefix(b'"')[:1].isalnum() or not self.dialect.is_filler(
                line.decode()
            ):
                yield line


def ids_in(cells: Cells, columns: tuple[int, ...], kind: str) -> Array:
    """A column's cells, or a chromosome and a position joined by a colon, as an object array."""
    ids, *position = (cells.text(column) for column in columns)
    if (row := pc.index(ids, "").as_py()) >= 0:
        raise InputError(f"{cells.place(row)}: this row has no {kind} id. Add it, or drop the row.")
    if position and not pc.all(pc.ascii_is_decimal(position[0])).as_py():  # R writes 1e+05.
        written = position[0].to_pandas().set_axis(cells.first_line() + cells.lines)
        position = [pa.array(positions(written, str(cells.path))).cast(pa.string()).fill_null("")]
    ids = pc.binary_join_element_wise(ids, *position, ":") if position else ids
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
        return self.parser.parse(self._data(), cache(self._first_line), rows)

    def read_where(self, choose: Choice) -> Rows:
        return self.parser.parse_where(self._data(), cache(self._first_line), choose)

    def _data(self) -> bytes:
        with reading(self.location), self.location.open("rb") as stream:
            stream.seek(self.start)
            data = stream.read(self.stop - self.start)
        if len(data) < self.stop - self.start:
            raise InputError(f"{self.location} became shorter while it was read. Run again.")
        return data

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

    def read_where(self, choose: Choice) -> Rows:
        return self.parser.parse_where(self.data, lambda: self.first_line, choose)
