"""Cut lines of delimited text into cells, and read those as text or as numbers.

Regular lines are cut with NumPy and converted by Arrow where they lie, in row order and without
the GIL. Arrow's own CSV reader works by column, which is slower, and far slower on wide files.
Irregular lines go through the `csv` module first.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.notation import MISSING_WORDS
from whichway.io.text.files import decode
from whichway_core import Array, Floats, InputError, Ints, Mask

SEPARATORS = "\t;,|"
_NEWLINE, _QUOTE = b'\n"'
_UNIT_SEPARATOR = "\x1f"
_ARROW_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan)$"
_MAY_START_FILLER = np.frombuffer(b'#" \t\r\n,;|', np.uint8)
_MOST_LINES_A_ROW = 100


@dataclass(frozen=True)
class Dialect:
    """What is needed to cut a file's rows. Nameless cells at a row's end may be left off."""

    path: Path
    separator: str
    names: Sequence[str]
    multiline: bool = False
    """Whether a quoted cell may hold line breaks."""

    def is_filler(self, line: str) -> bool:
        """A blank line or a comment. A full row whose first cell starts with # is data."""
        if not is_comment(line):
            return not line.strip(f' \t\r\n"{self.separator}')
        cells = split_line(line, self.separator)
        return len(cells) != len(self.names) or sum(map(bool, cells)) <= max(1, len(cells) / 2)


def is_comment(line: str) -> bool:
    return line.lstrip('" ').startswith("#")


def separator_in(line: str) -> str:
    """For formats that prescribe tabs: a tab, or what a spreadsheet or typist put in its place."""
    found = re.search(r" *[,;|]| ", line.strip())
    return "\t" if "\t" in line or not found else found[0][-1]


def split_line(line: str, separator: str) -> list[str]:
    """The line's cells, stripped and unquoted."""
    line = line.strip() if separator == " " else line.rstrip("\r\n")
    if '"' not in line:
        return line.split() if separator == " " else [c.strip() for c in line.split(separator)]
    if line.replace('\\"', "").count('"') % 2 == 0:  # R's write.table escapes with a backslash.
        line = line.replace('\\"', '""')
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A wrong separator can make one huge cell of the line.
        return [line]
    return [cell.strip() for cell in cells]


def whole_row(line: str, more: Iterator[str], separators: str = SEPARATORS) -> list[str]:
    """The line, and those that follow for as long as a quoted cell holds line breaks."""
    lines, is_open = [line], line.count('"') % 2
    if is_open:  # An inch mark opens no cell.
        before = line.replace('""', "").rpartition('"')[0]
        is_open = before.rstrip(" ")[-1:] in separators.strip(" ")
    while is_open and len(lines) < _MOST_LINES_A_ROW and (line := next(more, "")):
        lines.append(line)
        is_open = line.count('"') % 2 == 0
    return lines


@dataclass(frozen=True, eq=False)
class Cells:
    """Cell (i, j) is `data[starts[i, j]:ends[i, j]]`, and row i is the file's line `lines[i]`."""

    dialect: Dialect
    data: bytes
    starts: Ints
    ends: Ints
    lines: Ints
    separator: str

    def place(self, row: int) -> str:
        return f"{self.dialect.path}, line {self.lines[row]:,}"

    def text(self, column: int) -> pa.Array:
        """One column's cells, stripped and unquoted."""
        starts, ends = self.starts[:, column], self.ends[:, column]
        cells = pc.utf8_trim_whitespace(_strings(self.data, starts, ends))
        if self.separator == _UNIT_SEPARATOR or not pc.any(pc.starts_with(cells, '"')).as_py():
            return cells
        inner = pc.utf8_slice_codeunits(cells, 1, -1)
        if pc.any(pc.match_substring(inner, '"')).as_py():  # Far quicker than the pattern.
            inner = pc.replace_substring_regex(inner, r'[\\"]"', '"')
        quoted = pc.and_(pc.starts_with(cells, '"'), pc.ends_with(cells, '"'))
        return pc.if_else(quoted, pc.utf8_trim_whitespace(inner), cells)

    def numbers(self, columns: Ints, missing: frozenset[str] | None, decimal_comma: bool) -> Floats:
        """(rows × columns) float64. `columns` increase; `missing` is as for `as_numbers`."""
        unbroken = columns[-1] - columns[0] + 1 == len(columns)
        chosen = slice(columns[0], columns[-1] + 1) if unbroken else columns
        starts, ends, data = self.starts[:, chosen], self.ends[:, chosen], self.data
        if not starts.size:
            return np.empty(starts.shape)
        if decimal_comma and self.separator != "," and b"," in data:
            data = data.replace(b",", b".")
        # Nearly all cells end in a digit, and need no more than a cast.
        plain = np.frombuffer(data, np.uint8)[ends - 1] - np.uint8(ord("0")) < 10
        try:
            cast = _spaced_strings(data, starts, ends, plain).cast(pa.float64())
            spaced: Array = np.frombuffer(cast.buffers()[1], np.float64, len(cast))
            values = spaced[::2].reshape(starts.shape).copy()
        except pa.ArrowInvalid:
            values, plain = np.empty(starts.shape), np.zeros(starts.shape, bool)
        if plain.all():
            return values
        odd = np.divmod(np.flatnonzero(~plain), plain.shape[1])
        cells, names = _strings(data, starts[odd], ends[odd]), self.dialect.names
        if decimal_comma and self.separator == ",":
            cells = pc.replace_substring(cells, ",", ".")
        rows, at = odd[0], columns[odd[1]]
        values[odd] = as_numbers(
            cells, missing, lambda cell: f"{self.place(rows[cell])}, column {names[at[cell]]!r}"
        )
        return values


def as_numbers(cells: pa.Array, missing: frozenset[str] | None, at: Callable[[int], str]) -> Floats:
    """Float64, NaN for the `missing` words. `at` says where a cell is, for a message.

    None stands for the usual words, in files for which the user cannot declare others.
    """
    cells = pc.utf8_trim(cells, ' \t\r"\xa0')
    absent = pc.is_in(pc.utf8_lower(cells), pa.array(sorted(missing or MISSING_WORDS), cells.type))
    # Detection p-values are often written `<1E-16`.
    tiny = pc.and_(pc.starts_with(cells, "<"), pc.match_substring(pc.ascii_lower(cells), "e-"))
    cells = pc.if_else(tiny, pc.utf8_ltrim(cells, "< "), pc.replace_substring(cells, "−", "-"))
    cells = pc.if_else(absent, None, cells)
    try:
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        readable = pc.match_substring_regex(cells, _ARROW_NUMBER, ignore_case=True)
        first = max(0, pc.index(readable, False).as_py())  # Arrow does not say which it was.
        cell = str(cells[first])[:40]
        fix = f' or, if it stands for a missing value, add missing = ["{cell}"]' * bool(missing)
        raise InputError(f"{at(first)}: {cell!r} is not a number. Correct it{fix}.") from None


def split_cells(data: bytes, dialect: Dialect, first_line: int) -> Cells:
    """Whole lines as cells, without blank lines and comments. A ragged row is refused."""
    if not data.endswith(b"\n"):
        data += b"\n"
    if not data.isascii():
        data = decode(data, dialect.path, first_line).encode()
    separator, width = dialect.separator, len(dialect.names)
    if (bounds := _cut(data, separator, width)) and not _has_filler(data, *bounds, dialect):
        return Cells(dialect, data, *bounds, first_line + np.arange(len(bounds[0])), separator)
    rows = dict(_regular_rows(data.decode(), dialect, first_line))
    bounds = _cut(data := "".join(rows.values()).encode(), _UNIT_SEPARATOR, width)
    assert bounds is not None
    return Cells(dialect, data, *bounds, np.fromiter(rows, np.int64), _UNIT_SEPARATOR)


def _cut(data: bytes, separator: str, width: int) -> tuple[Ints, Ints] | None:
    """Where each cell starts and ends, if every line has `width` of them."""
    text = np.frombuffer(data, np.uint8)
    breaks = text == _NEWLINE
    line_count = np.count_nonzero(breaks)
    breaks |= text == ord(separator)
    ends = np.flatnonzero(breaks).astype(np.int32)
    if len(ends) > line_count * width and separator != _UNIT_SEPARATOR:
        outside_quotes = np.searchsorted(np.flatnonzero(text == _QUOTE), ends) % 2 == 0
        ends = ends[outside_quotes]
    if len(ends) != line_count * width or (text[ends[width - 1 :: width]] != _NEWLINE).any():
        return None
    starts = np.zeros_like(ends)
    np.add(ends[:-1], 1, out=starts[1:])
    last = ends[width - 1 :: width]
    last -= text[last - 1] == ord("\r")
    return starts.reshape(-1, width), ends.reshape(-1, width)


def _has_filler(data: bytes, starts: Ints, ends: Ints, dialect: Dialect) -> bool:
    text = np.frombuffer(data, np.uint8)
    firsts = starts[:, 0] + (text[starts[:, 0]] == _QUOTE)
    suspects = np.flatnonzero(np.isin(text[firsts], _MAY_START_FILLER))
    return any(dialect.is_filler(data[starts[i, 0] : ends[i, -1]].decode()) for i in suspects)


def _regular_rows(text: str, dialect: Dialect, number: int) -> Iterator[tuple[int, str]]:
    """Each row's line number, and the row written again: unquoted, and as wide as the header."""
    lines = io.StringIO(text.replace(_UNIT_SEPARATOR, " ").replace("\r", ""))
    width, separator = len(dialect.names), dialect.separator
    named = next((at for at in range(width, 0, -1) if dialect.names[at - 1]), width)
    for line in lines:
        start, number = number, number + 1
        if dialect.is_filler(line):
            continue
        _, *more = whole_row(line, lines, separator) if dialect.multiline else [line]
        number += len(more)
        if any(piece.partition('"')[0].count(separator) >= max(1, width - 1) for piece in more):
            raise InputError(
                f"{dialect.path}, line {start:,}: a quotation mark opens a cell and is not closed. "
                "Close or remove it."
            )
        cells = split_line("".join([line, *more]).rstrip("\n").replace("\n", " "), separator)
        if len(cells) < named or any(cells[width:]):
            cause = "Is the file cut short, or a cell lost?"
            if len(cells) > width:
                cause = f"Does a cell hold an unquoted {separator!r}?"
            raise InputError(
                f"{dialect.path}, line {start:,}: this row has {len(cells):,} cells where "
                f"{width:,} are expected. {cause} Correct or remove the row."
            )
        yield start, _UNIT_SEPARATOR.join((cells + [""] * (width - named))[:width]) + "\n"


def _spaced_strings(data: bytes, starts: Ints, ends: Ints, valid: Mask | None = None) -> pa.Array:
    """The cells as the even entries of an Arrow array, uncopied; the odd ones span the gaps."""
    offsets = np.empty((*starts.shape, 2), np.int32)
    offsets[..., 0], offsets[..., 1] = starts, ends
    bits = None
    if valid is not None:
        pairs = valid.astype("<u2", order="C").view(np.uint8)
        bits = pa.py_buffer(np.packbits(pairs, bitorder="little"))
    buffers = pa.py_buffer(offsets), pa.py_buffer(data), bits
    return pa.StringArray.from_buffers(offsets.size - 1, *buffers)


def _strings(data: bytes, starts: Ints, ends: Ints) -> pa.Array:
    if not len(starts):
        return pa.array([], pa.string())
    return _spaced_strings(data, starts, ends).take(np.arange(0, 2 * len(starts), 2))
