"""Read any small or medium table as text cells."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.data.notation import is_number
from whichway.io.text.cells import Dialect, split_cells
from whichway.io.text.files import Lines, container_of, open_lines
from whichway.io.text.layout import Layout, find_layout, split_line
from whichway.io.text.loaded import LOADED, cell_texts, load_frame, with_levels
from whichway.io.text.spelling import name_key
from whichway_core import InputError, Ints
from whichway_core.errors import examples, suggest

MOST_TABLE_CELLS = 500_000_000
TAIL_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 21
_POSITION = re.compile(r" \(column \d+\)$")
_NEXT_SECTION = re.compile(rb'\n"?(\[[\w ]+\]|!\w+_table_end)')


def read_table(
    path: Path,
    *,
    expect: Collection[str] = (),
    sheet: str | None = None,
    columns: Collection[str] | None = None,
    factors: bool = False,
) -> pd.DataFrame:
    """Stripped text cells, "" where empty, indexed by their line (or row) in the file.

    `expect` holds names that help to find the header, and `columns` the only ones to keep, if the
    file has them; both in any letter case. A column without a name is called "column 1", and
    different columns of one name "age (column 3)". With `factors`, those of R and the like stay
    categories.
    """
    if container_of(path := Path(path)) in LOADED:
        return cells_of(load_frame(path), columns, factors)
    layout = find_layout(path, [*expect, *(columns or ())], sheet)
    kept = _kept(layout.names, columns)
    dialect = Dialect(path, layout.separator, layout.names, multiline=True)
    numbers: list[Ints] = [np.empty(0, np.int64)]
    pieces: list[list[pa.Array]] = [[] for _ in kept]
    with open_lines(path, sheet) as lines:
        for first_line, block in table_blocks(lines, layout, _BLOCK_BYTES):
            cells = split_cells(block, dialect, partial(int, first_line))
            numbers.append(first_line + cells.lines)
            for piece, column in zip(pieces, kept, strict=True):
                piece.append(cells.text(column))
            if lines.number * len(kept) > MOST_TABLE_CELLS:
                raise InputError(
                    f"{path} has more than {MOST_TABLE_CELLS:,} cells, the limit for a table of "
                    "samples or genes. Is it the methylation matrix?"
                )
    index = pd.Index(np.concatenate(numbers), name="line")
    texts = (pa.chunked_array(piece, pa.string()).to_pandas().array for piece in pieces)
    return _named(pd.DataFrame(dict(zip(kept, texts, strict=True)), index=index), layout.names)


def cells_of(frame: pd.DataFrame, columns: Collection[str] | None, factors: bool) -> pd.DataFrame:
    """As `read_table`, for a table that is loaded already."""
    names = [str(name).strip() for name in frame.columns]
    as_cells = with_levels if factors else cell_texts
    table = pd.DataFrame({i: as_cells(frame.iloc[:, i]) for i in _kept(names, columns)})
    return _named(table.set_axis(pd.RangeIndex(1, len(table) + 1, name="line")), names)


def read_header(path: Path, *, expect: Collection[str] = (), sheet: str | None = None) -> list[str]:
    """The column names as the file spells them, without reading all of a text file."""
    is_loaded = container_of(path) in LOADED
    return list(read_table(path).columns) if is_loaded else find_layout(path, expect, sheet).names


def find_column(columns: Iterable[str], name: str, *, where: str) -> str:
    """The column of that name, or else the only one that differs just in case or spaces."""
    columns = list(columns)
    if name in columns:
        return name
    for key in (lambda text: text.strip().casefold(), name_key):
        near = [column for column in columns if key(_POSITION.sub("", column)) == key(name)]
        if len(near) == 1:
            return near[0]
        if near:
            raise InputError(f"{where}: {name!r} could be {examples(near)}. Name one exactly.")
    raise InputError(f"{where} has no column {name!r}. {suggest(name, columns)}")


def _kept(names: list[str], columns: Collection[str] | None) -> list[int]:
    wanted = {name_key(name) for name in columns or ()}
    labels = (name or f"column {i + 1}" for i, name in enumerate(names))
    return [i for i, label in enumerate(labels) if columns is None or name_key(label) in wanted]


def table_blocks(lines: Lines, layout: Layout, size: int) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole lines from the first row to the last, each with its first line's number."""
    if not layout.head:
        return
    lines.skip_to(first_line := layout.head[0].line)
    while block := lines.read(size):
        if size and b'"' in block and block.count(b'"') % 2:
            block += lines.read(size // 16)  # A quoted cell may go on in the next lines.
        if layout.section and (end := _NEXT_SECTION.search(b"\n" + block)):
            if end.start():
                yield first_line, block[: end.start()]
            return
        yield first_line, block
        first_line = lines.number
    if layout.is_series_matrix:
        raise InputError(
            f"{layout.path} is cut short: it lacks its last line, !series_matrix_table_end. "
            "Download it again."
        )


def require_whole_ending(tail: bytes, layout: Layout) -> None:
    """Refuse a last cell without a line break that is too short for its column and its row."""
    if tail.endswith((b"\n", b"\r")) or not tail or not layout.names[-1]:
        return
    lines = tail.decode(errors="replace").splitlines()[-30:]
    *above, row = (split_line(line, layout.separator) or [""] for line in lines)
    others = [cells[-1] for cells in above[1:]] + row[1:-1][-30:]
    lengths = [len(cell.lstrip("-")) for cell in others if is_number(cell)]
    if not row[0] or (row[-1] and not is_number(row[-1])) or "" in others or len(lengths) < 3:
        return
    fixed_width = min(lengths) == max(lengths) and len(lengths) >= 20
    if len(row[-1].lstrip("-")) < min(lengths) - (0 if fixed_width else 2):
        raise InputError(
            f"{layout.path} looks cut short: its last line has no line break, and its last number "
            "is shorter than the others. Copy it again or, if it is whole, add a line break."
        )


def _named(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Replace positions by unique names, dropping nameless empty columns and exact copies."""
    kept: dict[str, list[int]] = defaultdict(list)
    for position in map(int, table.columns):
        cells, namesakes = table[position], kept[names[position]]
        is_copy = bool(namesakes) and cells.equals(table[namesakes[0]])
        if not is_copy if names[position] else (cells != "").any():
            namesakes.append(position)
    labels = {
        at: f"column {at + 1}" if not name else f"{name} (column {at + 1})" if places[1:] else name
        for name, places in kept.items()
        for at in places
    }
    return table[sorted(labels)].rename(columns=labels)
