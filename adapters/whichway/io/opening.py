"""Open a methylation matrix in any format."""

import glob
import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.fields import files_matching
from whichway.data.matrix import PART_CELLS
from whichway.data.notation import missing_numbers
from whichway.io.matrices import delimited, frames
from whichway.io.matrices.options import MatrixOptions
from whichway.io.matrices.scale import Screen, detect_scale, refuse_totals
from whichway.io.matrices.source import Request, Source, changed_parts, require_within_limits
from whichway.io.matrices.stacking import genes_named_by, stack
from whichway.io.sequencing import layouts, merging
from whichway.io.text.files import container_of, is_text, suffix_of
from whichway.io.text.loaded import LOADED, load_frame, with_row_names
from whichway.io.text.spelling import name_key, names_an_index, names_samples
from whichway_core import InputError
from whichway_core.errors import examples

_DEFAULTS = MatrixOptions()
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".rds")
_ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenedMatrix(Source):
    """A `Matrix`, with what was understood of its files. Repeated sample ids are kept."""

    name: str
    files: list[Path]
    record: dict[str, Any]


def open_matrix(
    path: Path | Sequence[Path],
    *,
    sample_ids: Collection[str] | None = None,
    id_names: Collection[str] = (),
    options: MatrixOptions = _DEFAULTS,
    scratch: Callable[[], Path] | None = None,
    portable: bool = False,
    spool: Path | None = None,
    threads: int = 1,
    sample_table: Path | None = None,
    frame: pd.DataFrame | None = None,
) -> OpenedMatrix:
    """Open a file or store, or several matrices or files of calls, as a folder, pattern or list.

    `sample_ids` may hold more than the samples' ids, and `id_names` names the sample table's
    columns that they come from. What cannot be read by block, here or (if `portable`) by a
    cluster's workers, is stored once as Zarr in the folder that `scratch` gives. Without
    `scratch`, reading such parts may need a nameless temporary file, made in `spool`.
    The `sample_table` is none of several matrices, though it lies among them. A `frame` stands in
    for the file, and `path` then only names it.
    """
    if not (paths := list(map(Path, [path] if isinstance(path, str | Path) else path))):
        raise InputError("The list of methylation files is empty.")
    name = str(paths[0]) + (f" and {len(paths) - 1:,} more" if paths[1:] else "")
    files = paths if frame is not None else [file for each in paths for file in _expand(each)]
    if sample_table and files[1:]:
        files = [file for file in files if file.resolve() != sample_table.resolve()]
    require_within_limits(name, files=len(files))
    keys = frozenset(name_key(column) for column in id_names if not names_an_index(column))
    folder: Callable[[], Path | None] = scratch or (lambda: spool)
    request = Request(files[0], frozenset(sample_ids or ()), options, folder, keys, threads)
    if frame is None:
        source = _open(files, request)
    else:
        source = frames.open_frame(with_row_names(frame), request, "DataFrame")
    require_within_limits(name, samples=len(source.samples), sites=source.site_count)
    if not len(source.samples) or not source.site_count:
        raise InputError(f"{name} holds no {'sites' if len(source.samples) else 'samples'}.")
    refuse_totals(source.samples, name)
    # R's t() puts the row numbers in the header, and the ids among the sites.
    id_rows = (row for row in source.preview.sites if name_key(row) in keys or names_samples(row))
    is_numbered = all(sample.removeprefix("X").isdigit() for sample in source.samples)
    if is_numbered and "sample_column" not in source.details and (row := next(id_rows, None)):
        raise InputError(f"{name}: the row {row!r} seems to hold sample ids. Make it the header.")
    in_table = np.array(list(map(request.is_sample, source.samples)))
    checked = np.flatnonzero(in_table | ~in_table.any())
    screen = Screen(name, source.samples, missing_numbers(options.missing), checked)
    given = options.scale or source.scale
    scale = given or detect_scale(screen(source.preview), screen)
    screen = replace(screen, scale=scale, is_given=bool(given))
    record = {
        "format": source.format,
        "orientation": "sites in rows",
        "scale": scale,
        "samples": len(source.samples),
        "estimated_sites": source.site_count,
        "columns_left_out": {},
        **source.details,
    }
    source = replace(source, pieces=changed_parts({source: screen}), preview=screen(source.preview))
    opened = OpenedMatrix(**vars(source), name=name, files=files, record=record)
    large = source.site_count * len(source.samples) > PART_CELLS
    if scratch and source.sequential and (portable or (source.rearranged and large)):
        return _stored(opened, request, scratch())
    return opened


def _is_store(path: Path) -> bool:
    return any((path / marker).is_file() for marker in _ZARR_MARKERS)


def _expand(path: Path) -> list[Path]:
    if path.is_dir() and not _is_store(path):
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
        if found := layouts.calls_among(entries):
            return found
        # Other folders of tables hold all sorts, so only those named for genes are taken.
        tables = [entry for entry in entries if suffix_of(entry) in _TABLE_SUFFIXES]
        if tables[1:] and genes_named_by(tables):
            return tables
        raise InputError(
            f"{path} is neither a Zarr store nor a folder of methylation calls or genes. It holds "
            f"{examples(entry.name for entry in entries) or 'nothing'}. Name a file or a pattern."
        )
    if path.exists() or not glob.has_magic(str(path)):
        return [path]
    fixed = next(parent for parent in path.parents if parent.is_dir())
    if found := files_matching(path.relative_to(fixed), fixed):
        return found
    raise InputError(f"No file matches {path}. Check the pattern.")


def _open(files: list[Path], request: Request) -> Source:
    path = files[0]
    kind = "zarr" if _is_store(path) else container_of(path)
    if kind != "zarr" and is_text(path) and layouts.holds_calls(path):
        return merging.open_sequencing(files, request)
    if files[1:]:
        sources = {file: _open([file], replace(request, path=file)) for file in files}
        return stack(sources, one_scale=request.options.scale is not None)
    if kind in ("zarr", "netcdf"):
        from whichway.io.matrices.stores import open_store  # xarray is slow to import.

        return open_store(request)
    if kind == "parquet":
        return frames.open_parquet(request)
    if kind in LOADED:
        return frames.open_frame(load_frame(path), request, LOADED[kind])
    return delimited.open_delimited(request)


def _stored(opened: OpenedMatrix, request: Request, folder: Path) -> OpenedMatrix:
    from whichway.io.matrices import store_writing, stores

    found = ((file.resolve(), file.stat()) for file in opened.files)
    stats = [(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in found]
    identity = (stores.FORMAT_VERSION, stats, request.options, opened.samples, opened.record)
    target = folder / f"matrix-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.zarr"
    if not target.exists():
        store_writing.write_store(opened, opened.record, target)
    store = stores.open_store(replace(request, path=target, options=_DEFAULTS))
    return replace(opened, pieces=store.pieces)
