"""Read a text matrix to the end of its table, and tell whether the file was cut short."""

from collections.abc import Iterator
from pathlib import Path

from whichway.io.text.files import LONGEST_LINE, Lines
from whichway.io.text.layout import SERIES_MATRIX_START, Layout, split_line
from whichway.io.text.spelling import is_number
from whichway_core import InputError

_SERIES_MATRIX_END = b"!series_matrix_table_end"
_TAIL_BYTES = 1 << 16


def table_blocks(lines: Lines, layout: Layout, size: int) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole lines from the first row to the last, each with its first line's number."""
    lines.skip_to(layout.head[0].line)
    before = b""
    while True:
        first_line = lines.number
        block = lines.read(size)
        finished = not block.endswith(b"\n") or _marker_in(block[-_TAIL_BYTES:], layout) >= 0
        if finished:
            block = block[: _table_end(before + block, layout, lines.path) - len(before)]
        if block:
            yield first_line, block
        if finished:
            return
        before = (before + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]


def plain_table_end(path: Path, layout: Layout) -> int:
    """The offset at which a plain file's rows end."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        start = stream.seek(max(layout.head[0].offset, size - _TAIL_BYTES))
        return start + _table_end(stream.read(LONGEST_LINE), layout, path)


def _marker_in(tail: bytes, layout: Layout) -> int:
    return tail.rfind(_SERIES_MATRIX_END) if is_series_matrix(layout) else -1


def is_series_matrix(layout: Layout) -> bool:
    return layout.section == SERIES_MATRIX_START.decode()


def _table_end(tail: bytes, layout: Layout, path: Path) -> int:
    if (marker := _marker_in(tail, layout)) >= 0:
        return tail.rfind(b"\n", 0, marker) + 1
    if is_series_matrix(layout):
        raise InputError(
            f"{path} is cut short: it lacks its last line, {_SERIES_MATRIX_END.decode()}. "
            "Download it again."
        )
    if tail and not tail.endswith((b"\n", b"\r")) and _ends_midway(tail[-_TAIL_BYTES:], layout):
        raise InputError(
            f"{path} looks cut short: its last line has no line break, and its last number is "
            "shorter than the others. Copy it again or, if it is whole, end it with a line break."
        )
    return len(tail)


def _ends_midway(tail: bytes, layout: Layout) -> bool:
    """Whether the last cell is too short for its column and its row, as none of theirs is."""
    lines = tail.decode(errors="replace").splitlines()[-30:]
    *above, row = (split_line(line, layout.separator) or [""] for line in lines)
    others = [cells[-1] for cells in above[1:]] + row[1:-1][-30:]
    if not row[0] or (row[-1] and not is_number(row[-1])) or "" in others:
        return False
    lengths = [len(cell.lstrip("-")) for cell in others if is_number(cell)]
    if len(lengths) < 3 or not layout.names[-1]:
        return False
    fixed_width = min(lengths) == max(lengths) and len(lengths) >= 20
    return len(row[-1].lstrip("-")) < (min(lengths) if fixed_width else min(lengths) - 2)
