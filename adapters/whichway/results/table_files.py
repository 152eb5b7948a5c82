"""Writing a table as Parquet and as text, piece by piece.

The text loads whole in pandas and in R's `read.table`, `read.delim` and `fread`, and a spreadsheet
runs none of it.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whichway.results.atomic import atomically

FORMULA = r"^(\s*[=+\-@])"
"""A spreadsheet runs a cell that starts like this."""
NEEDS_QUOTES = r"""[\s"'#]|^$"""
"""`read.table` splits at any white space, quotes with either mark, and stops at #."""
EMPTY_CELL = '""'
"""Quoted, since `read.table` takes two tabs for one."""
SIGNS = "signs"
"""Cells such as +-+ are put in brackets: most would otherwise be marked as formulas."""
ROWS_A_THREAD = 2**13


def write_table(
    pieces: Iterator[pa.Table], stem: Path, *, with_tsv: bool = False, threads: int = 1
) -> None:
    """To `stem` with the suffix .parquet, and perhaps .tsv. Each piece makes one row group."""
    first = next(pieces)
    repeating = [name for name in first.column_names[1:] if first[name].type == pa.string()]
    with ExitStack() as files:
        path = files.enter_context(atomically(stem.with_suffix(".parquet")))
        parquet = files.enter_context(
            pq.ParquetWriter(path, first.schema, use_dictionary=repeating)
        )
        if with_tsv:
            append = files.enter_context(_tsv(stem.with_suffix(".tsv"), first.schema, threads))
        for piece in chain([first], pieces):
            parquet.write_table(piece, max(len(piece), 1))
            if with_tsv:
                append(piece)


def write_tsv(table: pa.Table, path: Path) -> None:
    """As text alone."""
    with _tsv(path, table.schema, threads=1) as append:
        append(table)


@contextmanager
def _tsv(path: Path, schema: pa.Schema, threads: int) -> Iterator[Callable[[pa.Table], None]]:
    def append(table: pa.Table) -> None:
        slices = (table.slice(at, ROWS_A_THREAD) for at in range(0, len(table), ROWS_A_THREAD))
        file.writelines(pool.map(_lines, slices))

    with (
        atomically(path) as partial,
        partial.open("wb") as file,
        ThreadPoolExecutor(threads) as pool,
    ):
        file.write(("\t".join(_cells(pa.array(schema.names)).to_pylist()) + "\n").encode())
        yield append


def _lines(table: pa.Table) -> pa.Buffer:
    if (at := table.schema.get_field_index(SIGNS)) >= 0 and table[at].type == pa.string():
        table = table.set_column(at, SIGNS, pc.binary_join_element_wise("[", table[at], "]", ""))
    columns = (_cells(column.combine_chunks()) for column in table.columns)
    rows = pc.binary_join_element_wise(
        *columns, "\t", null_handling="replace", null_replacement=EMPTY_CELL
    )
    lines = pc.binary_join_element_wise(rows, "", "\n")
    _, offsets, text = lines.buffers()
    return text.slice(0, np.frombuffer(offsets, np.int32)[len(lines)])


def _cells(column: pa.Array) -> pa.Array:
    if column.type == pa.bool_():  # R takes no other spelling for logical.
        return pc.if_else(column, "TRUE", "FALSE")
    if pa.types.is_primitive(column.type):
        return column.cast(pa.string())
    encoded = column.cast(pa.string()).dictionary_encode()
    texts = encoded.dictionary
    if pc.any(pc.match_substring_regex(texts, f"{FORMULA}|{NEEDS_QUOTES}")).as_py():
        texts = pc.replace_substring_regex(texts, FORMULA, r"'\1")
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(pc.match_substring_regex(texts, NEEDS_QUOTES), quoted, texts)
    return texts.take(encoded.indices)
