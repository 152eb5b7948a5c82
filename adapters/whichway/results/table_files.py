"""Writing a table as Parquet and as text, piece by piece."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from whichway.results.atomic import atomically

# A spreadsheet runs a cell that starts like this as a formula.
FORMULA = r"^(\s*[=+\-@])"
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
            path = files.enter_context(atomically(stem.with_suffix(".tsv")))
            text = files.enter_context(pa.OSFile(str(path), "wb"))
            text.write(("\t".join(first.column_names) + "\n").encode())
        for piece in chain([first], pieces):
            parquet.write_table(piece, max(len(piece), 1))
            if with_tsv:
                append_text(piece, text, threads)


def append_text(table: pa.Table, file: pa.NativeFile, threads: int = 1) -> None:
    """The rows, tab-separated, with no cell that a spreadsheet would run."""
    texts = [index for index, field in enumerate(table.schema) if field.type == pa.string()]
    needs_quotes = False
    for index in texts:
        distinct = pc.unique(table[index]) if index else table[index]
        needs_quotes |= bool(pc.any(pc.match_substring_regex(distinct, '["\t\r\n]')).as_py())
        if pc.any(pc.match_substring_regex(distinct, FORMULA)).as_py():
            inert = pc.replace_substring_regex(table[index], FORMULA, r"'\1")
            table = table.set_column(index, table.field(index), inert)
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter="\t", quoting_style="needed" if needs_quotes else "none"
    )

    def as_text(start: int) -> pa.Buffer:
        text = pa.BufferOutputStream()
        # In one chunk, since Arrow can write garbage for an empty one.
        pyarrow.csv.write_csv(table.slice(start, ROWS_A_THREAD).combine_chunks(), text, options)
        return text.getvalue()

    with ThreadPoolExecutor(threads) as pool:
        for text in pool.map(as_text, range(0, len(table), ROWS_A_THREAD)):
            file.write(text)
