"""Parts of a text matrix whose rows are sites: whole lines, parsed by whoever reads them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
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
from whichway_core import Array, InputError, Ints

_SLICE_BYTES = 1 << 22
"""Parsed at a time, so that the intermediate arrays stay in the processor's cache."""
_HEAD_BYTES = 300
"""Of a line, in which its id is sought."""


@dataclass(frozen=True, eq=False)
class TextPart:
    """`fetch` gives the lines. `first_line` may count through a huge file, for a message."""

    dialect: Dialect
    recipe: Recipe
    decimal_comma: bool
    fetch: Callable[[], bytes] = bytes
    first_line: Callable[[], int] = int

    def carrying(self, first_line: int, data: bytes) -> "TextPart":
        """With lines from a stream that cannot be entered midway."""
        return replace(self, fetch=partial(bytes, data), first_line=partial(int, first_line))

    def spanning(self, start: int, stop: int) -> "TextPart":
        """With these bytes of a plain file. A worker may run in another folder."""
        at = self.dialect.path.absolute(), start
        return replace(self, fetch=partial(_bytes_at, *at, stop), first_line=partial(_line_at, *at))

    def read(self, rows: Ints | None = None) -> Rows:
        if rows is None:
            return self._parse(self.fetch())
        lines = list(islice(self._lines(), rows[-1] + 1 if len(rows) else 0))
        return self._parse(b"".join(lines[row] for row in rows))

    def read_where(self, choose: Callable[[Array], Ints]) -> Rows:
        """Only the lines whose ids are chosen. The others are cut no further than their ids."""
        separator, (column, *position) = self.dialect.separator.encode(), self.recipe.site_columns
        with suppress(InputError, IndexError, UnicodeError):  # The whole part names the line.
            lines = list(self._lines())
            starts = [bytes(line[:_HEAD_BYTES]).split(separator, column + 1)[:-1] for line in lines]
            cut_in_quotes = any(cell.count(b'"') % 2 for cells in starts for cell in cells)
            if not (position or separator == b" " or cut_in_quotes):
                ids = np.array([cells[column].decode().strip('" \t') for cells in starts], object)
                return self._parse(b"".join(lines[row] for row in choose(ids)))
        rows = self.read()
        return rows.take(choose(rows.sites))

    def _lines(self) -> Iterator[memoryview]:
        data, stop = self.fetch(), 0
        whole = memoryview(data)
        while (start := stop) < len(data):
            stop = data.find(b"\n", start) + 1 or len(data)
            is_plain = data[start : start + 2].removeprefix(b'"')[:1].isalnum()
            if is_plain or not self.dialect.is_filler(data[start:stop].decode()):
                yield whole[start:stop]

    def _parse(self, data: bytes) -> Rows:
        recipe, first_line = self.recipe, cache(self.first_line)
        missing = missing_words(recipe.options.missing)
        pieces: list[Rows] = []
        start = 0

        def line_at_start() -> int:
            return first_line() + data.count(b"\n", 0, start)

        while start < len(data) or not pieces:
            stop = data.find(b"\n", start + _SLICE_BYTES) + 1 or len(data)
            cells = split_cells(data[start:stop], self.dialect, line_at_start)
            raw = cells.numbers(recipe.columns, missing, self.decimal_comma)
            pieces.append(recipe.apply(ids_in(cells, recipe.site_columns, "site"), raw))
            start = stop
        return Rows.join(pieces)


def ids_in(cells: Cells, columns: tuple[int, ...], kind: str) -> Array:
    """A column's cells, or a chromosome and a position joined by a colon, as an object array."""
    ids, *position = (cells.text(column) for column in columns)
    if (row := pc.index(ids, "").as_py()) >= 0:
        raise InputError(f"{cells.place(row)}: this row has no {kind} id. Add it, or drop the row.")
    if position and not pc.all(pc.ascii_is_decimal(position[0])).as_py():  # R writes 1e+05.
        written = position[0].to_pandas().set_axis(cells.first_line() + cells.lines)
        numbers = pa.array(positions(written, str(cells.dialect.path)))
        position = [numbers.cast(pa.string()).fill_null("")]
    ids = pc.binary_join_element_wise(ids, *position, ":") if position else ids
    return np.asarray(ids.to_numpy(zero_copy_only=False), dtype=object)


def _bytes_at(path: Path, start: int, stop: int) -> bytes:
    with reading(path), path.open("rb") as stream:
        stream.seek(start)
        if len(data := stream.read(stop - start)) < stop - start:
            raise InputError(f"{path} became shorter while it was read. Run again.")
        return data


def _line_at(path: Path, offset: int) -> int:
    with open_lines(path) as lines:
        while (left := offset - lines.offset) > 0 and lines.read(min(left - 1, 1 << 24)):
            pass
        return lines.number
