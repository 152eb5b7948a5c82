"""Files without a header; and lists of probes or genes, as lines or as a column of a table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from whichway.io.text.files import decode, line_blocks
from whichway.io.text.spelling import present
from whichway.io.text.tables import read_header, read_table
from whichway_core import InputError


def text_lines(path: Path) -> Iterator["pd.Series[str]"]:
    """A few megabytes of lines at a time, stripped, and indexed by their numbers."""
    for first, block in line_blocks(path, 1 << 22):
        text = pd.Series(decode(block, path, first).split("\n"), dtype="str").str.strip()
        yield text.set_axis(text.index + first)


def read_list(source: Path | Sequence[str], headers: Sequence[str]) -> list[str]:
    """The names given, or those in a file; a table's come from a column named in `headers`."""
    if not isinstance(source, Path):
        return list(source)
    if present(read_header(source, expect=headers), headers):
        cells = _column(source, headers)
    else:
        cells = [line.partition("#")[0] for lines in text_lines(source) for line in lines]
    names = dict.fromkeys(name for cell in cells for name in re.findall(r"[^\s,;|\"']+", cell))
    if not names:
        raise InputError(f"{source} lists no names. Put one on each line.")
    return list(names)


def _column(path: Path, headers: Sequence[str]) -> list[str]:
    table = read_table(path, expect=headers)
    for name, cells in table.items():
        if set(cells.str.lower().unique()) == {"true", "false"}:
            raise InputError(
                f"{path}: column {name!r} marks rows TRUE or FALSE, but every row of a list "
                "counts. Save only the ids that you mean, one on each line."
            )
    return table[present(table.columns, headers)[0]].tolist()
