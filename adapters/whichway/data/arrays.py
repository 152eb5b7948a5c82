"""A matrix over xarray data, in memory or lazy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from pandas.api.types import infer_dtype

from whichway.data.matrix import DEPTH, PART_CELLS, Rows, order_by_id
from whichway_core import Array, Floats, InputError, Ints

if TYPE_CHECKING:
    import xarray as xr


_MOST_SITES_A_PART = 100_000


def sites_per_part(sample_count: int) -> int:
    return max(1, min(_MOST_SITES_A_PART, PART_CELLS // max(1, sample_count)))


def as_ids(labels: Any) -> Array:
    """Labels of any type as an object array of str."""
    labels = np.asarray(labels)
    if labels.dtype.kind in "TU" or infer_dtype(labels, skipna=False) == "string":
        return cast(Array, labels.astype(object, copy=False))
    if labels.dtype.kind == "S":
        labels = np.char.decode(labels)
    return np.fromiter(map(str, labels.tolist()), object, len(labels))


def as_floats(values: Array) -> Floats:
    """C-contiguous values, float32 if they were and otherwise float64; no copy if they are."""
    return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)


def as_rows(sites: Any, values: Array, depths: Array | None = None) -> Rows:
    """Rows from arrays of any type. A depth may be missing only where the value is."""
    rows = Rows(as_ids(sites), as_floats(values))
    if depths is None:
        return rows
    unknown = ~(depths >= 1)
    if (lacking := (unknown & ~np.isnan(rows.values)).any(axis=1)).any():
        raise InputError(
            f"The site {rows.sites[lacking.argmax()]!r} has a value whose {DEPTH} is 0 or missing. "
            "Give every value its number of reads, and make values without reads missing."
        )
    counts = depths if depths.dtype.kind == "u" else np.where(unknown, 0, depths)
    return replace(rows, depths=counts.astype(np.uint32, order="C", copy=False))


@dataclass(frozen=True, eq=False)
class ArrayPart:
    """`values` and `depths` are (sites × samples) views, dask arrays or lazy xarray Variables.

    With an `order`, their columns are read in that order.
    """

    sites: Array
    values: Any
    depths: Any = None
    order: Ints | None = None

    def read(self, rows: Ints | None = None) -> Rows:
        layers = (each for each in (self.sites, self.values, self.depths) if each is not None)
        arrays = (_computed(each if rows is None else each[rows]) for each in layers)
        read = as_rows(*arrays)
        if self.order is None:
            return read.without_infinities()
        from whichway.data.reordering import take_samples

        values, has_infinite = take_samples(read.values, self.order)
        depths = None if read.depths is None else read.depths.take(self.order, axis=1)
        read = Rows(read.sites, values, depths=depths)
        return read.without_infinities() if has_infinite else read

    def read_where(self, choose: Callable[[Array], Ints]) -> Rows:
        return self.read(choose(as_ids(self.sites)))


class ArrayMatrix:
    """A DataArray with dimensions `site` and `sample`, in either order, and perhaps its depths.

    Sample i of the matrix is sample `order[i]` of the array. That is the order of the analysis,
    since sorting the samples while reading them saves a sweep over the values.
    """

    sequential = False

    def __init__(
        self,
        data: "xr.DataArray",
        name: str = "the methylation array",
        depth: "xr.DataArray | None" = None,
    ) -> None:
        layers = [_by_site(data, name), *([] if depth is None else [_by_site(depth, DEPTH)])]
        self.name = name
        ids = as_ids(data["sample"].values)
        self.order = order_by_id(ids)
        self.samples: list[str] = ids[self.order].tolist()
        self._sites = data["site"].values
        # Asking a file-backed variable for `.data` would load all of it.
        self._layers = [each.data if each.chunks or each._in_memory else each for each in layers]
        variable = layers[0]
        chunks = variable.chunks[0] if variable.chunks else (len(self._sites),)
        wanted = sites_per_part(len(self.samples))
        # Each cut through a lazy chunk computes that chunk once more.
        self._edges = part_edges(chunks, wanted, 8 * wanted if variable.chunks else wanted)

    @property
    def part_count(self) -> int:
        return len(self._edges) - 1

    def parts(self) -> Iterator[ArrayPart]:
        order = None if (np.diff(self.order) == 1).all() else self.order
        for start, stop in pairwise(self._edges):
            values, *depths = (_culled(layer[start:stop]) for layer in self._layers)
            yield ArrayPart(self._sites[start:stop], values, depths[0] if depths else None, order)


def _by_site(data: "xr.DataArray", name: str) -> "xr.Variable":
    if set(data.dims) != {"site", "sample"}:
        raise InputError(
            f"{name} must have the dimensions 'site' and 'sample', not {data.dims}. "
            "Name them with .rename()."
        )
    if data.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold numbers, not {data.dtype}. Use .astype(float).")
    return data.variable.transpose("site", "sample")


def _computed(layer: Any) -> Array:
    # This already runs inside a task, which must not wait for further tasks.
    is_lazy = not isinstance(layer, np.ndarray)
    return np.asarray(layer.compute(scheduler="synchronous") if is_lazy else layer)


def part_edges(chunks: Sequence[int], wanted: int, longest: int) -> list[int]:
    """Join chunks up to `wanted` sites, and cut those of more than `longest`."""
    edges = [0]
    stop = 0
    for chunk in chunks:
        start, stop = stop, stop + chunk
        if stop - edges[-1] > wanted and start > edges[-1]:
            edges.append(start)
        edges.extend(range(edges[-1] + longest, stop, longest))
    return [*edges, stop] if stop else edges


def _culled(values: Any) -> Any:
    """A slice of a dask array drags the whole graph along until it is optimised."""
    if not type(values).__module__.startswith("dask"):
        return values
    from dask.base import optimize

    return optimize(values)[0]
