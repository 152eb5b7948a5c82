"""Files without a header; and lists of probes or genes, as lines or as a column of a table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from whichway.io.text.files import decode, line_blocks
from whichway.io.text.spelling import present
from whichway.io.text.tables import find_column, read_header, read_table
from whichway_core import InputError


def text_lines(path: Path, size: int = 1 << 22) -> Iterator["pd.Series[str]"]:
    """About `size` bytes of lines at a time, stripped, and indexed by their numbers."""
    for first, block in line_blocks(path, size):
        text = pd.Series(decode(block, path, first).split("\n"), dtype="str").str.strip()
        yield text.set_axis(text.index + first)


def read_list(source: Path | Sequence[str], headers: Sequence[str]) -> list[str]:
    """The names given, or those in a file; a table's come from a column named in `headers`."""
    if not isinstance(source, Path):
        return list(source)
    if named := present(read_header(source, expect=headers), headers):
        table = read_table(source, expect=headers)
        for name, column in table.items():
            if set(column.str.lower().unique()) == {"true", "false"}:
                raise InputError(
                    f"{source}: column {name!r} marks rows TRUE or FALSE, but every row of a list "
                    "counts. Save only the ids that you mean, one on each line."
                )
        cells = table[find_column(table.columns, named[0], where=str(source))].tolist()
    else:
        cells = [line.partition("#")[0] for lines in text_lines(source) for line in lines]
    names = dict.fromkeys(name for cell in cells for name in re.findall(r"[^\s,;|\"']+", cell))
    if not names:
        raise InputError(f"{source} lists no names. Put one on each line.")
    return list(names)
