"""Find a table in a text file: its separator, its header, and where its rows start and end."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from whichway.data.notation import is_number
from whichway.io.text.cells import SEPARATORS, Dialect, is_comment, split_line, whole_row
from whichway.io.text.files import Lines, decode, open_lines
from whichway.io.text.spelling import name_key
from whichway_core import InputError

HEAD_LINES = 300
HEAD_BYTES = 1 << 20
FEWEST_LONG_LINES = 4
SERIES_MATRIX_START = b"!series_matrix_table_begin"

_TABLE_START = re.compile(
    rb'"?(\[(data|assay|sample methylation profile)\]|!(series_matrix|platform)_table_begin)', re.I
)
_NOT_A_DECIMAL_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_EXCEL_HINT = re.compile(r'"?sep=.?"?\s*')
_QUOTED = re.compile(r'"(?:\\"|[^"])*?"')
_NEXT_SECTION = re.compile(rb'\n"?(\[[\w ]+\]|!\w+_table_end)')


class TextRow(NamedTuple):
    """A line's number, the byte offset at which it starts, and its stripped cells."""

    line: int
    offset: int
    cells: list[str]


@dataclass(frozen=True, kw_only=True)
class Layout(Dialect):
    """`names` has one entry for each cell of a row, "" where the header has none."""

    sheet: str | None
    section: str
    """The marker that the table follows, such as "[data]", or ""."""
    head: list[TextRow]
    """The first rows under the header, unchecked."""
    header_line: int = 0

    @property
    def is_series_matrix(self) -> bool:
        return self.section == SERIES_MATRIX_START.decode()

    def with_header(self, position: int) -> Self:
        """Take one of the first rows as the header instead."""
        header, head = self.head[position], self.head[position + 1 :]
        names = _names(header, head, self.path)
        return replace(self, header_line=header.line, names=names, head=head)

    def blocks(self, size: int) -> Iterator[tuple[int, bytes]]:
        """The table's rows as `line_blocks` gives them."""
        with open_lines(self.path, self.sheet) as lines:
            yield from self.blocks_in(lines, size)

    def blocks_in(self, lines: Lines, size: int) -> Iterator[tuple[int, bytes]]:
        lines.skip_to(self.head[0].line)
        while (number := lines.number) and (block := lines.read(size)):
            if size and b'"' in block and block.count(b'"') % 2:
                block += lines.read(size // 16)  # A quoted cell may go on in the next lines.
            if self.section and (end := _NEXT_SECTION.search(b"\n" + block)):
                if end.start():
                    yield number, block[: end.start()]
                return
            yield number, block
        if self.is_series_matrix:
            raise InputError(
                f"{self.path} is cut short: it lacks its last line, !series_matrix_table_end. "
                "Download it again."
            )


def find_layout(path: Path, expect: Collection[str], sheet: str | None) -> Layout:
    """Reads the first lines. `expect` holds names that the header is likely to have."""
    with open_lines(path, sheet) as lines:
        section, head = _read_head(lines)
    texts = [text for _, _, text in head if not is_comment(text)]
    if not texts:
        raise InputError(f"{path} holds no table: it has only blank lines and comments.")
    separator = _find_separator(texts)
    rows = [TextRow(line, offset, split_line(text, separator)) for line, offset, text in head]
    rows = [row for row in rows if any(row.cells)] or rows
    layout = Layout(path, separator, [], sheet=sheet, section=section, head=rows)
    named = _named_header(rows, expect)
    return layout.with_header(_first_full_row(rows) if named is None else named)


def _read_head(lines: Lines) -> tuple[str, list[tuple[int, int, str]]]:
    section, size = "", 0
    head: list[tuple[int, int, str]] = []
    while len(head) < HEAD_LINES and (size < HEAD_BYTES or _long_lines(head) < FEWEST_LONG_LINES):
        number, offset = lines.number, lines.offset
        if not (raw := lines.read()):
            break
        raw = raw.removeprefix(b"\xef\xbb\xbf")
        if not section and (marker := _TABLE_START.match(raw)):
            section, size, head = marker[1].decode().lower(), 0, []
        elif section and raw.lstrip(b'"').startswith((b"[", b"!")):
            break
        elif raw.strip() and not raw.lstrip(b'"').startswith(b"!"):
            more = (decode(line, lines.path, lines.number - 1) for line in iter(lines.read, b""))
            *start, last = whole_row(decode(raw, lines.path, number), more)
            text = " ".join([*map(str.rstrip, start), last])
            if not _EXCEL_HINT.fullmatch(text):
                head.append((number, offset, text))
                size += len(raw)
    return section, head


def _long_lines(head: list[tuple[int, int, str]]) -> int:
    """How many lines are rows rather than titles. Even of the widest table, a few are needed."""
    return sum(len(text) > len(head[-1][2]) / 10 for _, _, text in head)


def _find_separator(texts: list[str]) -> str:
    """The one that cuts most lines into the same number of cells."""
    texts = [_QUOTED.sub("q", text) for text in texts[:60]]
    agreement = {}
    for separator in SEPARATORS + " ":
        widths = [len(text.split(separator.strip(" ") or None)) for text in texts]
        counts = Counter(width for width in widths if width > 1)
        usual = max(counts, key=counts.__getitem__, default=0)
        agreement[separator] = (counts[usual] + 0.5 * (counts.total() - counts[usual])) / len(texts)
    commas_are_decimal = not any(map(_NOT_A_DECIMAL_COMMA.search, texts[len(texts) // 2 :]))
    if commas_are_decimal and agreement[" "] > agreement[","]:
        agreement[","] = 0
    best = max(SEPARATORS, key=agreement.__getitem__)
    if agreement[best] > 0.5 or agreement[best] >= agreement[" "] > 0:
        return best
    # Spaces also occur inside cells, so they come last. With none, there is one column.
    return " " if agreement[" "] > 0.6 else best if agreement[best] > 0.25 else "\t"


def _named_header(records: list[TextRow], expect: Collection[str]) -> int | None:
    """The whole row with most of the expected names, if any has one."""
    wanted, width = {name_key(name) for name in expect} - {""}, _usual_width(records)
    rows = [record.cells for record in records[:50]] if wanted else []
    hits = [len(wanted & set(map(name_key, row))) * _looks_full(row, width) for row in rows]
    found = [position for position, count in enumerate(hits) if count]
    return max(found, key=lambda at: (hits[at], len(rows[at]) >= width), default=None)


def _first_full_row(records: list[TextRow]) -> int:
    """The position of the header: the first row that is neither a comment nor a title."""
    width = _usual_width(records)
    has_numbers = [any(is_number(c) or c == "NA" for c in row.cells[1:200]) for row in records]
    for position, (row, below) in enumerate(pairwise(record.cells for record in records)):
        is_atop_values = has_numbers[position + 1] and not is_comment(below[0])
        # A header may start with #, as in `#chrom`, if it is whole and the values follow it.
        if is_comment(row[0]) and not (is_atop_values and len(row) >= width > 1):
            continue
        # R's header lacks a cell. Any other short row is a title, unless all the table is words.
        if len(row) < width and not is_atop_values and (any(has_numbers) or len(row) == 1):
            continue
        names_a_lone_column = len(row) == 1 and width == 2
        if _looks_full(row, width) or names_a_lone_column:
            return position
    return next((i for i, record in enumerate(records) if not is_comment(record.cells[0])), 0)


def _looks_full(cells: list[str], width: int) -> bool:
    filled = sum(map(bool, cells))
    return len(cells) >= width - 1 and (filled > width / 2 or any(cells[width - 1 :]))


def _usual_width(records: list[TextRow]) -> int:
    """How many cells the rows have, without columns at the end that are always empty."""
    width = commonest_length(records)
    rows = [record.cells for record in records if len(record.cells) == width]
    while width > 1 and not any(cells[width - 1] for cells in rows):
        width -= 1
    return width


def commonest_length(records: list[TextRow]) -> int:
    rows = [record for record in records if not is_comment(record.cells[0])] or records
    return Counter(len(record.cells) for record in reversed(rows)).most_common(1)[0][0]


def _names(header: TextRow, rows: list[TextRow], path: Path) -> list[str]:
    """One for each cell of a row. R writes no header cell above its row names."""
    names = [header.cells[0].removeprefix("#").strip() or header.cells[0], *header.cells[1:]]
    while len(names) > 1 and not names[-1]:
        names.pop()
    if not rows:
        return names
    length = commonest_length(rows)
    usual = [row.cells for row in rows if len(row.cells) == length]
    beyond = [any(cells[len(names) :]) for cells in usual]
    if names[0] and any(beyond) and not any(any(cells[len(names) + 1 :]) for cells in usual):
        if length == len(header.cells) + 1 and len(usual) > 0.9 * len(rows) - 1:
            names.insert(0, "")
        elif length == len(header.cells) and all(names) and sum(beyond) > 0.8 * len(usual):
            raise InputError(
                f"{path}, line {header.line:,}: the last column has no name, so the header may "
                "lie one cell too far left, as after R's write.table and a spreadsheet. Name that "
                "column, or insert a first header cell."
            )
    if length == len(header.cells) or not any(any(cells[len(names) :]) for cells in usual):
        names += [""] * (length - len(names))
    return names
