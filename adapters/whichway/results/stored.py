"""The files of a result folder: writing a result to them, and opening it again."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from whichway.results.atomic import atomically
from whichway.results.result import Result
from whichway.results.tables import (
    SITES_AT_ONCE,
    TABLES,
    from_arrow,
    link_frame,
    long_pieces,
    to_arrow,
    wide_dataset,
)
from whichway_core import InputError

FORMAT_VERSION = 1
RECORD = "run.json"
REPORT = "report.html"
FRAMES = ("links", "points")
# In the order that they are moved into place: run.json marks a finished run.
RESULT_FILES = (
    *(f"{name}.{kind}" for name in TABLES for kind in ("tsv", "parquet")),
    *(f"{name}.parquet" for name in FRAMES),
    REPORT,
    RECORD,
)
# A spreadsheet runs a cell that starts like this as a formula.
FORMULA = r"^(\s*[=+\-@])"


def table_writers(result: Result, folder: Path) -> Iterator[Callable[[], None]]:
    """One job for each table. They release the GIL, and so can run side by side."""
    for name in TABLES:
        yield partial(_write_table, long_pieces(result, name), folder / name, as_text=True)
    yield partial(_write_table, _link_pieces(result.links), folder / "links")
    points = pa.Table.from_pandas(result.points, preserve_index=False)
    yield partial(_write_table, iter([points]), folder / "points")


def _link_pieces(links: pd.DataFrame) -> Iterator[pa.Table]:
    for start in range(0, max(len(links), 1), SITES_AT_ONCE):
        piece = links.iloc[start : start + SITES_AT_ONCE]
        yield pa.table({name: to_arrow(column.to_numpy(object)) for name, column in piece.items()})


def write_text(text: str, path: Path) -> None:
    with atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_record(result: Result, folder: Path) -> None:
    record = {"format_version": FORMAT_VERSION, **result.record, "findings": result.findings}
    write_text(json.dumps(record, indent=2, ensure_ascii=False, default=repr), folder / RECORD)


def open_results(folder: str | PathLike[str]) -> Result:
    """The result that `whichway run` left in this folder."""
    path = Path(folder)
    record = _read_record(path)
    try:
        tables = {name: pq.read_table(path / f"{name}.parquet") for name in (*TABLES, *FRAMES)}
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(
            f"{path}: a table is missing or damaged ({error}). Run it again."
        ) from None
    phenotypes = list(record["phenotypes"])
    sites = wide_dataset(tables["sites"], phenotypes, None)
    genes = wide_dataset(
        tables["genes"], phenotypes, from_arrow(pc.unique(tables["genes"]["gene"]).sort())
    )
    labels = sites.indexes["site"], genes.indexes["gene"]
    linked_sites, linked_genes = (
        index.get_indexer(pd.Index(from_arrow(column), dtype=object))
        for index, column in zip(labels, tables["links"].columns, strict=True)
    )
    return Result(
        sites,
        genes,
        wide_dataset(tables["directions"], phenotypes, sites["site"].values),
        link_frame(linked_sites, linked_genes, *labels),
        tables["points"].to_pandas(),
        record,
    )


def _read_record(folder: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        stored = record.pop("format_version")
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{folder} holds no finished run: it has no readable {RECORD}. "
            "`whichway run` starts or resumes one."
        ) from None
    if stored > FORMAT_VERSION:
        raise InputError(f"{folder} is in result format {stored}. Upgrade whichway to open it.")
    record.pop("findings", None)
    return record


def _write_table(pieces: Iterator[pa.Table], stem: Path, as_text: bool = False) -> None:
    """Piece by piece, so that the table is never in memory twice."""
    first = next(pieces)
    repeating = [name for name in first.column_names[1:] if first[name].type == pa.string()]
    with ExitStack() as files:
        path = files.enter_context(atomically(stem.with_suffix(".parquet")))
        parquet = files.enter_context(
            pq.ParquetWriter(path, first.schema, use_dictionary=repeating)
        )
        if as_text:
            path = files.enter_context(atomically(stem.with_suffix(".tsv")))
            text = files.enter_context(pa.OSFile(str(path), "wb"))
            text.write(("\t".join(first.column_names) + "\n").encode())
        for piece in chain([first], pieces):
            parquet.write_table(piece)
            if as_text:
                _append_text(piece, text)


def _append_text(table: pa.Table, file: pa.NativeFile) -> None:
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
    pyarrow.csv.write_csv(table, file, options)
