"""Write any matrix as a Zarr store, in flat memory and all or nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import zarr

from whichway.data.arrays import sites_per_part
from whichway.data.matrix import DEPTH, Matrix, Rows
from whichway.data.site_ids import DuplicateCheck
from whichway.data.temporary import temporary_folder
from whichway.io.matrices.stores import FORMAT_VERSION, VARIABLE, VERSION_KEY
from whichway_core import Array, InputError

_COMPRESSOR: dict[str, Any] = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}


def write_store(
    matrix: Matrix,
    record: Mapping[str, Any],
    target: Path,
    sample_variables: pd.DataFrame | None = None,
    on_part: Callable[[], None] = lambda: None,
) -> tuple[int, dict[str, int]]:
    """`target` appears only once complete. Returns the number of sites, and what was masked."""
    require_free(target)
    about = {"sample": np.array(matrix.samples, dtype=object)}
    if sample_variables is not None:
        about |= {str(name): column.to_numpy() for name, column in sample_variables.items()}
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary_folder(target.parent) as folder:
            # Version 2 of Zarr's own format is the one that R's readers know too.
            group = zarr.create_group(unfinished := folder / "store", zarr_format=2)
            for name, column in about.items():
                _create(group, name, ["sample"], column, _COMPRESSOR).append(column)
            count, dropped = _write_sites(group, matrix, on_part)
            group.attrs.update({VERSION_KEY: FORMAT_VERSION, "scale": record["scale"]})
            group.attrs.update(dropped=dropped, source={"name": Path(matrix.name).name, **record})
            zarr.consolidate_metadata(unfinished, zarr_format=2)
            require_free(target)
            unfinished.rename(target)
    except OSError as error:
        raise InputError(f"{target} could not be written: {error.strerror or error}.") from None
    return count, dropped


def require_free(target: Path) -> None:
    if target.exists() or target.is_symlink():
        raise InputError(f"{target} already exists. Choose another name, or remove it first.")


def _create(group: zarr.Group, name: str, dimensions: list[str], like: Array, codec: Any) -> Any:
    """An empty array, whose chunks have the shape and type of `like`."""
    return group.create_array(
        name,
        shape=(0, *like.shape[1:]),
        chunks=like.shape,
        dtype=str if like.dtype.kind in "OUT" else like.dtype,
        fill_value=np.nan if like.dtype.kind == "f" else None,
        compressors=codec,
        attributes={"_ARRAY_DIMENSIONS": dimensions, "every_chunk_written": True},
        config={"write_empty_chunks": True},
    )


def _write_sites(
    group: zarr.Group, matrix: Matrix, on_part: Callable[[], None]
) -> tuple[int, dict[str, int]]:
    chunk = sites_per_part(len(matrix.samples))
    dropped: Counter[str] = Counter()
    duplicates = DuplicateCheck()
    arrays: dict[str, Any] = {}
    for rows in _whole_chunks(matrix, chunk, on_part):
        layers = {"site": rows.sites, VARIABLE: rows.values, DEPTH: rows.depths}
        for name, layer in ((name, layer) for name, layer in layers.items() if layer is not None):
            if name not in arrays:
                # An array's values shrink by a seventh, and then take far longer to read.
                codec = None if name == VARIABLE and rows.depths is None else _COMPRESSOR
                dimensions = ["site", "sample"][: layer.ndim]
                arrays[name] = _create(group, name, dimensions, layer[:chunk], codec)
            if name == VARIABLE and not np.can_cast(layer.dtype, arrays[name].dtype):
                raise InputError(f"{matrix.name} changes number type midway. Save it as float64.")
            arrays[name].append(layer)
        duplicates.add(rows.sites)
        dropped.update(rows.dropped)
    if (sites := arrays.get("site")) is None:
        raise InputError(f"{matrix.name} holds no sites.")
    starts = range(0, sites.shape[0], chunk)
    duplicates.refuse(matrix.name, lambda: (sites[at : at + chunk].astype(object) for at in starts))
    return sites.shape[0], dict(dropped)


def _whole_chunks(matrix: Matrix, chunk: int, on_part: Callable[[], None]) -> Iterator[Rows]:
    """Parts regrouped so that no chunk is written twice."""
    waiting: list[Rows] = []
    for part in matrix.parts():
        waiting.append(part.read())
        on_part()
        # At least one row waits, so that the `dropped` of a last, empty part is not lost.
        if (ready := (sum(len(rows.sites) for rows in waiting) - 1) // chunk * chunk) > 0:
            rows = Rows.join(waiting)
            yield replace(rows.take(slice(ready)), dropped=rows.dropped)
            waiting = [rows.take(slice(ready, None))]
    if any(len(rows.sites) for rows in waiting):
        yield Rows.join(waiting)
