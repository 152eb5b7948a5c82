"""Read any small or medium table as text cells."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from whichway.io.text.cells import split_cells
from whichway.io.text.files import container_of
from whichway.io.text.layout import find_layout
from whichway.io.text.loaded import LOADED, cell_texts, load_frame, with_levels
from whichway.io.text.spelling import name_key
from whichway_core import InputError
from whichway_core.errors import examples, suggest

MOST_TABLE_CELLS = 500_000_000
_BLOCK_BYTES = 1 << 21
_POSITION = re.compile(r" \(column \d+\)$")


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
    layout = replace(find_layout(path, [*expect, *(columns or ())], sheet), multiline=True)
    kept, pieces = _kept(layout.names, columns), []
    for first_line, block in layout.blocks(_BLOCK_BYTES) if layout.head else [(1, b"")]:
        if first_line * len(kept) > MOST_TABLE_CELLS:
            raise InputError(
                f"{path} has more than {MOST_TABLE_CELLS:,} cells, the limit for a table of "
                "samples or genes. Is it the methylation matrix?"
            )
        cells = split_cells(block, layout, first_line)
        pieces.append(pa.table({"line": cells.lines} | {str(at): cells.text(at) for at in kept}))
    table = pa.concat_tables(pieces).to_pandas(use_threads=False).set_index("line")
    return _named(table.set_axis(kept, axis="columns"), layout.names)


def cells_of(frame: pd.DataFrame, columns: Collection[str] | None, factors: bool) -> pd.DataFrame:
    """As `read_table`, for a table that is loaded already."""
    names = [str(name).strip() for name in frame.columns]
    as_cells = with_levels if factors else cell_texts
    table = pd.DataFrame({i: as_cells(frame.iloc[:, i]) for i in _kept(names, columns)})
    return _named(table.set_axis(pd.RangeIndex(1, len(table) + 1, name="line")), names)


def read_header(path: Path, *, expect: Collection[str] = (), sheet: str | None = None) -> list[str]:
    """The column names as the file spells them, without reading all of a text file."""
    is_loaded = container_of(path) in LOADED
    return list(read_table(path).columns if is_loaded else find_layout(path, expect, sheet).names)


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


def labels_of(names: Sequence[str]) -> list[str]:
    """What users and messages call the columns: one without a name is "column 3"."""
    return [name or f"column {number}" for number, name in enumerate(names, 1)]


def _kept(names: Sequence[str], columns: Collection[str] | None) -> list[int]:
    wanted = {name_key(name) for name in columns or ()}
    return [i for i, n in enumerate(labels_of(names)) if columns is None or name_key(n) in wanted]


def _named(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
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
