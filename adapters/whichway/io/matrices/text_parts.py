"""Parts of a text matrix whose rows are sites: whole lines, parsed by whoever reads them."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.loci import positions
from whichway.data.matrix import Rows
from whichway.data.notation import missing_words
from whichway.io.matrices.recipe import Recipe
from whichway.io.text.cells import Cells, Dialect, split_cells
from whichway.io.text.files import open_lines, reading
from whichway_core import Array, InputError, Ints

_SLICE_BYTES = 1 << 22
"""Parsed at a time, so that the intermediate arrays stay in the processor's cache."""
_WIDE = 64
"""With fewer columns, parsing every line in bulk is quicker than finding the ids one by one."""
_ID_BYTES = 300
"""How far into a line its id is sought."""


@dataclass(frozen=True, eq=False)
class TextPart:
    """`fetch` gives the lines. `first_line` may count through a huge file, for a message."""

    dialect: Dialect
    recipe: Recipe
    fetch: Callable[[], bytes] = bytes
    first_line: Callable[[], int] = int

    def carrying(self, first_line: int, data: bytes) -> Self:
        """With lines from a stream that cannot be entered midway."""
        return replace(self, fetch=partial(bytes, data), first_line=partial(int, first_line))

    def spanning(self, start: int, stop: int) -> Self:
        """With the lines that start in these bytes of a plain file."""
        at = self.dialect.path.absolute(), start  # A worker may run in another folder.
        return replace(self, fetch=partial(_lines_at, *at, stop), first_line=partial(_line_at, *at))

    def read(self, rows: Ints | None = None) -> Rows:
        if rows is None:
            return self._parse(self.fetch())
        lines = list(islice(self._lines(), rows[-1] + 1 if len(rows) else 0))
        return self._parse(b"".join(lines[row] for row in rows))

    def read_where(self, choose: Callable[[Array], Ints]) -> Rows:
        """Only the lines whose ids are chosen. The others are cut no further than their ids."""
        separator, (column, *position) = self.dialect.separator.encode(), self.recipe.site_columns
        if len(self.dialect.names) >= _WIDE and not position and separator != b" ":
            with suppress(InputError, IndexError, UnicodeError):  # A full read names the line.
                lines = list(self._lines())
                starts = [bytes(one[:_ID_BYTES]).split(separator, column + 1)[:-1] for one in lines]
                if not any(cell.count(b'"') % 2 for cells in starts for cell in cells):
                    ids = np.array([row[column].decode().strip('" \t') for row in starts], object)
                    return self._parse(b"".join(lines[row] for row in choose(ids)))
        rows = self.read()
        return rows.take(choose(rows.sites))

    def _lines(self) -> Iterator[memoryview]:
        for line in _slices(self.fetch(), 0):
            is_plain = bytes(line[:2]).removeprefix(b'"')[:1].isalnum()
            if is_plain or not self.dialect.is_filler(str(line, "utf-8")):
                yield line

    def _parse(self, data: bytes) -> Rows:
        with suppress(InputError):  # Lines are counted only below, when a message needs them.
            if pieces := [self._rows(bytes(lines), 1) for lines in _slices(data, _SLICE_BYTES)]:
                return Rows.join(pieces)
        return self._rows(data, self.first_line() if data else 1)

    def _rows(self, data: bytes, first_line: int) -> Rows:
        cells, recipe = split_cells(data, self.dialect, first_line), self.recipe
        missing = missing_words(recipe.options.missing)
        raw = cells.numbers(recipe.columns, missing, recipe.decimal_comma)
        return recipe.apply(ids_in(cells, recipe.site_columns, "site"), raw)


def _slices(data: bytes, size: int) -> Iterator[memoryview]:
    """`size` bytes and the rest of the line that they end in, again and again, uncopied."""
    whole, stop = memoryview(data), 0
    while (start := stop) < len(data):
        stop = data.find(b"\n", start + size) + 1 or len(data)
        yield whole[start:stop]


def ids_in(cells: Cells, columns: tuple[int, ...], kind: str) -> Array:
    """A column's cells, or a chromosome and a position joined by a colon, as an object array."""
    ids, *position = (cells.text(column) for column in columns)
    if (row := pc.index(ids, "").as_py()) >= 0:
        raise InputError(f"{cells.place(row)}: this row has no {kind} id. Add it, or drop the row.")
    if position:
        written = position[0].to_pandas().set_axis(cells.lines)
        numbers = positions(
            written.rename(cells.dialect.names[columns[1]]), str(cells.dialect.path)
        )
        ids = pc.binary_join_element_wise(ids, pa.array(numbers).cast("string").fill_null(""), ":")
    return np.asarray(ids.to_numpy(zero_copy_only=False), dtype=object)


def _lines_at(path: Path, start: int, stop: int) -> bytes:
    with reading(path), path.open("rb") as stream:
        if stream.seek(0, io.SEEK_END) < stop:
            raise InputError(f"{path} became shorter while it was read. Run again.")
        # Each end moves on to where a line starts.
        stop, start = (stream.seek(at - 1) + len(stream.readline()) for at in (stop, start))
        return stream.read(stop - start)


def _line_at(path: Path, offset: int) -> int:
    with open_lines(path) as lines:
        while (left := offset - lines.offset) > 0 and lines.read(min(left - 1, 1 << 24)):
            pass
        return lines.number
