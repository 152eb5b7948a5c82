"""Tell whether a text matrix was cut short in its last number."""

from whichway.data.notation import is_number
from whichway.io.text.layout import Layout, split_line
from whichway_core import InputError

TAIL_BYTES = 1 << 16


def require_whole_ending(tail: bytes, layout: Layout) -> None:
    """`tail` holds the last rows that have been read."""
    if tail and not tail.endswith((b"\n", b"\r")) and _ends_midway(tail[-TAIL_BYTES:], layout):
        raise InputError(
            f"{layout.path} looks cut short: its last line has no line break, and its last number "
            "is shorter than the others. Copy it again or, if it is whole, add a line break."
        )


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
