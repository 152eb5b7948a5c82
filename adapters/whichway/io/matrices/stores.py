"""A matrix in a Zarr store or a NetCDF file, read through xarray."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from whichway.data.arrays import as_floats, as_ids, as_rows, part_edges, sites_per_part
from whichway.data.matrix import DEPTH, Rows
from whichway.io.matrices import axes
from whichway.io.matrices.source import PREVIEW_ROWS, Request, Source, require_within_limits
from whichway.io.matrices.transposing import transposed_parts
from whichway.io.text.files import missing_extra, parsing
from whichway.io.text.spelling import name_key
from whichway_core import Floats, InputError, Ints
from whichway_core.errors import examples, suggest

FORMAT_VERSION = 1
VERSION_KEY = "whichway_format_version"
VARIABLE = "methylation"
# A chunk of ids may span many parts, each of which would decode it again. An array's ids fit.
MOST_IDS_HELD = 1_000_000


@dataclass(frozen=True, eq=False)
class StorePart:
    """`layers` are this part's lazy variables: the ids, the values and perhaps their depths."""

    path: Path
    kind: str
    layers: list[xr.Variable]
    dropped: dict[str, int]

    def read(self, rows: Ints | None = None) -> Rows:
        with parsing(self.path, self.kind):  # They are loaded first, as a lazy transpose is slow.
            blocks = [one.compute() for one in self.layers]
        arrays = (block.transpose(*blocks[0].dims, ...).values for block in blocks)
        chosen = (array if rows is None else array[rows] for array in arrays)
        return replace(as_rows(*chosen), dropped=self.dropped)


def open_store(request: Request) -> Source:
    path, engine = request.path, _engine(request.path)
    # Lazy, also in its ids: an index of 28 million sites would take gigabytes.
    keys: dict[str, Any] = {"cache": False, "create_default_indexes": False, "decode_times": False}
    if engine == "zarr":
        keys["consolidated"] = (path / ".zmetadata").exists()
    with parsing(path, kind := "Zarr" if engine == "zarr" else "NetCDF"):
        dataset = xr.open_dataset(path.absolute(), engine=engine, **keys)
        if (version := dataset.attrs.get(VERSION_KEY, FORMAT_VERSION)) != FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this whichway reads version "
                f"{FORMAT_VERSION}. Upgrade whichway, or convert the original file again."
            )
        name, variables = _variable(dataset, request), dataset.variables
        site, sample = _dimensions(dataset, name, request)
        require_within_limits(path, sites=dataset.sizes[site], samples=dataset.sizes[sample])
        samples, count = as_ids(variables[sample].values).tolist(), dataset.sizes[site]
        about = _sample_variables(dataset, sample, samples)
        ids = variables[site].compute() if count <= MOST_IDS_HELD else variables[site]
    own = dataset.attrs if VERSION_KEY in dataset.attrs else {}
    chunks = variables[name].encoding.get("preferred_chunks", {})
    has_depths = name != DEPTH and DEPTH in dataset and set(variables[DEPTH].dims) == {site, sample}
    layers = {one: variables[one] for one in [name, *[DEPTH] * has_depths]}
    for one, layer in layers.items() if own else ():
        _require_all_chunks(path, one, layer, chunks)
    wanted, chunk = sites_per_part(len(samples)), chunks.get(site, 1)

    def part(corner: dict[str, slice], dropped: dict[str, int]) -> StorePart:
        some = [one.isel(corner, missing_dims="ignore") for one in (ids, *layers.values())]
        return StorePart(path, kind, some, dropped)

    def by_sample(layer: xr.Variable) -> Iterator[Floats]:
        for at in range(0, len(samples), chunks[sample]):
            with parsing(path, kind):
                block = layer.isel({sample: slice(at, at + chunks[sample])}).load()
            yield as_floats(block.transpose(sample, site).values)

    def rearranged() -> Iterator[Rows]:
        sites = as_ids(ids.values)
        by_layer = (partial(by_sample, layer) for layer in layers.values())
        turned = (transposed_parts(sites, blocks, request.spool) for blocks in by_layer)
        for rows in zip(*turned, strict=True):
            yield as_rows(rows[0].sites, *(layer.values for layer in rows))

    # With chunks that each hold a few samples' sites, every part would decompress all of them.
    by_samples = chunk > 16 * wanted and chunks.get(sample, len(samples)) < len(samples)
    corner = {site: slice(PREVIEW_ROWS), sample: slice(chunks[sample] if by_samples else None)}
    orientation = "sites in rows" if variables[name].dims[0] == site else "sites in columns"
    details, preview = {"orientation": orientation, "variable": name}, part(corner, {}).read()
    source = Source(kind, samples, rearranged, count, preview, details, own.get("scale"), about)
    if by_samples:
        return source
    whole, dropped = chunk * max(1, wanted // chunk), dict(own.get("dropped", {}))
    sizes = [min(whole, count - at) for at in range(0, count, whole)]
    edges = pairwise(part_edges(sizes, wanted, 4 * wanted))
    return replace(
        source, pieces=[part({site: slice(a, b)}, {} if a else dropped) for a, b in edges]
    )


def _engine(path: Path) -> str:
    if path.is_dir():
        if (path / ".zarray").exists():
            raise InputError(f"{path} is one array of a Zarr store. Name the folder that holds it.")
        return "zarr"
    with path.open("rb") as stream:
        if stream.read(3) == b"CDF":
            return "scipy"
    if not (find_spec("h5netcdf") and find_spec("h5py")):
        raise missing_extra(path, "netcdf")
    return "h5netcdf"


def _require_all_chunks(path: Path, name: str, array: xr.Variable, chunks: dict[str, int]) -> None:
    """Zarr reads a lost chunk as missing values. `convert` writes every one."""
    if not (path / name / ".zarray").exists() or not array.attrs.get("every_chunk_written"):
        return
    expected = math.prod(math.ceil(size / chunks[str(dim)]) for dim, size in array.sizes.items())
    if (found := len(list((path / name).glob("[0-9]*")))) < expected:
        raise InputError(
            f"{path} is incomplete: it has {found:,} of its {expected:,} chunks. Copy or convert "
            "it again."
        )


def _variable(dataset: xr.Dataset, request: Request) -> str:
    tables = [
        str(name) for name, v in dataset.data_vars.items() if v.ndim == 2 and v.dtype.kind in "fiu"
    ]
    others = [name for name in tables if name != DEPTH]
    name = request.options.variable or (others[0] if len(others) == 1 else VARIABLE)
    if name not in tables:
        raise InputError(
            f"{request.path} has no two-dimensional array of numbers called {name!r}. Name one "
            f"with the option variable. {suggest(name, tables)}"
        )
    return name


def _dimensions(dataset: xr.Dataset, name: str, request: Request) -> tuple[str, str]:
    """Those of the sites and the samples: by name, or else by their ids."""
    first, second = dimensions = [str(dimension) for dimension in dataset[name].dims]
    if unlabelled := [dimension for dimension in dimensions if dimension not in dataset.variables]:
        raise InputError(
            f"{request.path}: the dimension {examples(unlabelled)} of {name!r} has no ids. Give it "
            "a coordinate, with assign_coords() in xarray."
        )
    keys = [name_key(dimension).removesuffix("id").removesuffix("s") for dimension in dimensions]
    if keys[0] == "site" or keys[1] == "sample":
        return first, second
    if keys[1] == "site" or keys[0] == "sample":
        return second, first
    down, across = (as_ids(dataset.variables[d][: axes.HEAD_ROWS].values) for d in dimensions)
    head = axes.Head(request, [first, *across], [[label] for label in down])
    return (first, second) if axes.orientation(head) == "rows" else (second, first)


def _sample_variables(dataset: xr.Dataset, sample: str, ids: list[str]) -> pd.DataFrame | None:
    columns = {
        str(name): as_ids(variable.values) if variable.dtype.kind == "S" else variable.values
        for name, variable in dataset.variables.items()
        if variable.dims == (sample,) and name != sample
    }
    return pd.DataFrame(columns, index=pd.Index(ids, name="sample")) if columns else None
