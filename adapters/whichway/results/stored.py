"""The files of a result folder: writing a result to them, and opening it again."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whichway.data.links import GeneSource, Links, link_sites
from whichway.results.atomic import atomically
from whichway.results.meta_result import MetaResult
from whichway.results.migration import migrated, migrated_meta, migrated_tables
from whichway.results.result import Result, Tables
from whichway.results.table_files import write_table
from whichway.results.term_table import MOST_ROWS_IN_MEMORY, WHOLE, StoredPiece, TermTable
from whichway_core import InputError

FORMAT_VERSION = 3
RECORD, META_RECORD = "run.json", "meta.json"
# For a scan and a meta-analysis: today's version, and how an earlier record is brought up to it.
FORMATS = {RECORD: (FORMAT_VERSION, migrated), META_RECORD: (2, migrated_meta)}
REPORT, METHODS = DOCUMENTS = "report.html", "methods.txt"
ESSENTIAL = ("sites", "genes", "directions", "points")
WITHOUT_TEXT = ("links", "points")


def result_files(
    tables: Iterable[str], record: str = RECORD, documents: Iterable[str] = DOCUMENTS
) -> list[str]:
    """The files of a folder with these tables. The last, the record, marks a finished run."""
    stems = dict.fromkeys([*tables, *["links"] * (record == RECORD)])
    text = [f"{stem}.tsv" for stem in stems if stem not in WITHOUT_TEXT]
    return [*text, *(f"{stem}.parquet" for stem in stems), *documents, record]


def recorded_files(record: Any, name: str = RECORD) -> list[str]:
    """Those that the run with this record wrote. Any other in its folder is the user's own."""
    tables = (one["file"] for one in record["tables"].values())
    return result_files(tables, name, record.get("documents", [REPORT]))


def table_writers(result: Tables, folder: Path, threads: int = 1) -> Iterator[Callable[[], None]]:
    """One job for each table. They release the GIL, and so can run side by side."""
    for name, table in result.tables.items():
        stem = folder / result.record["tables"][name]["file"]
        stem.parent.mkdir(exist_ok=True)
        pieces = chain.from_iterable(map(table.tables, table.pieces))
        yield partial(write_table, pieces, stem, with_tsv=name not in WITHOUT_TEXT, threads=threads)
    if isinstance(result, Result):
        yield partial(write_table, link_pieces(result), folder / "links")


def link_pieces(result: Result) -> Iterator[pa.Table]:
    start, links = 0, result.site_links
    # Links are stored gene after gene, and written site after site, each with its genes in order.
    weights = (
        None if links.weights is None else links.weights[np.argsort(links.sites, kind="stable")]
    )
    for ids in result.tables["sites"].tables(result.phenotypes[0], ["site"]):
        genes = links.genes_of(np.arange(start, start + len(ids)))
        piece = ids.take(pc.list_parent_indices(genes)).append_column("gene", genes.flatten())
        if weights is not None:
            own, weights = np.split(weights, [len(piece)])
            piece = piece.append_column("weight", pa.array(own))
        yield piece
        start += len(ids)


def write_text(text: str, path: Path) -> None:
    with atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_record(result: Tables, folder: Path) -> None:
    name = RECORD if isinstance(result, Result) else META_RECORD
    findings = {"findings": result.findings} if isinstance(result, Result) else {}
    record = {"format_version": FORMATS[name][0], **result.record, **findings}
    record["documents"] = DOCUMENTS
    write_text(json.dumps(record, indent=2, ensure_ascii=False, default=repr), folder / name)


def open_results(folder: str | PathLike[str]) -> Result | Any:
    """Open the result that `whichway run` or `whichway meta` left in a folder.

    Parameters
    ----------
    folder
        A result folder, of this or any earlier release.

    Returns
    -------
    A `Result` or a `MetaResult`. A table of over two million rows stays on disk, and is read as
    it is used.
    """
    path = Path(folder)
    is_meta = (path / META_RECORD).exists() and not (path / RECORD).exists()
    record = read_record(path, META_RECORD if is_meta else RECORD)
    terms = list(record["phenotypes"])
    with _readable(path):
        tables = {
            name: _open_table(_held(file), terms if about["by_term"] else [WHOLE])
            for name, about in record["tables"].items()
            # Only these are always there: a folder is shared without its private tables.
            if (file := path / f"{about['file']}.parquet").exists() or name in ESSENTIAL
        }
        if is_meta:
            return MetaResult(tables, record)
        links = _held(path / "links.parquet")
    tables = migrated_tables(tables, record)
    ids = partial(tables["sites"].table, terms[0], names=["site"])
    return Result(tables, record, partial(_read_links, links, ids), record.pop("findings"))


@contextmanager
def _readable(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid, KeyError) as error:
        raise InputError(
            f"{folder}: a table is missing or damaged ({error}). Run it again."
        ) from None


def open_sites(folder: Path, terms: list[str]) -> TermTable:
    """The site table alone, left on disk, for a reader of many folders."""
    with _readable(folder):
        return _open_table(folder / "sites.parquet", terms)


def _held(path: Path) -> pa.Buffer | pa.NativeFile:
    """A small file's bytes, or a large one held open: a later run may replace either."""
    is_small = pq.read_metadata(path).num_rows <= MOST_ROWS_IN_MEMORY
    return pa.py_buffer(path.read_bytes()) if is_small else _OpenFile(str(path.resolve()))


class _OpenFile(pa.OSFile):  # type: ignore[misc]
    """Another process, such as a Dask worker, opens it again, unless it has been replaced."""

    def __init__(self, path: str) -> None:
        status = Path(path).stat()
        self.location, self.stamp = path, (status.st_size, status.st_mtime_ns)

    def __reduce__(self) -> tuple[object, ...]:
        return _reopened, (self.location, self.stamp)


def _reopened(path: str, stamp: tuple[int, int]) -> _OpenFile:
    if (file := _OpenFile(path)).stamp != stamp:
        raise InputError(f"{path} has been replaced by a later run. Open the results again.")
    return file


def _open_table(file: Path | pa.Buffer | pa.NativeFile, terms: list[str]) -> TermTable:
    """Each row group holds rows of one term."""
    metadata = pq.read_metadata(file)
    schema = metadata.schema.to_arrow_schema()
    pieces = {term: [StoredPiece.of(schema.empty_table())] for term in terms}
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        if group.num_rows:
            place = schema.get_field_index("phenotype")
            term = WHOLE if WHOLE in pieces else group.column(place).statistics.min
            pieces[term].append(StoredPiece(schema, group.num_rows, None, file, number, metadata))
    return TermTable(pieces)


def _read_links(file: pa.Buffer | pa.NativeFile, ids: Callable[[], pa.Table]) -> Links:
    source = GeneSource("links.parquet", lambda _: pq.ParquetFile(file).read().to_pandas())
    return link_sites(source, [ids()["site"].combine_chunks()], "sites.parquet")


def read_record(folder: Path, name: str = RECORD) -> Any:
    """run.json, or meta.json, in today's format."""
    try:
        record = json.loads((folder / name).read_bytes())
        stored = record.pop("format_version")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            f"{folder} holds no finished run: it has no readable {name}. "
            "`whichway run` starts or resumes one."
        ) from None
    newest, migrate = FORMATS[name]
    if stored > newest:
        raise InputError(f"{folder} is in result format {stored}. Upgrade whichway to open it.")
    return migrate(record, stored)
