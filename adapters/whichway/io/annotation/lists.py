"""Lists of probes or genes: one a line, several a line, or a column of a table."""

import re
from collections.abc import Sequence
from pathlib import Path

from whichway.io.annotation.columns import present
from whichway.io.annotation.lines import numbered_lines
from whichway.io.text.tables import read_header, read_table
from whichway_core import InputError


def read_list(source: Path | Sequence[str], headers: Sequence[str]) -> list[str]:
    """The names given, or those in a file; a table's come from a column named in `headers`."""
    if not isinstance(source, Path):
        return list(source)
    if present(read_header(source, expect=headers), headers):
        cells = _column(source, headers)
    else:
        cells = [line.partition("#")[0] for _, line in numbered_lines(source)]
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
