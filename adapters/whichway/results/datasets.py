"""Long tables as xarray Datasets over (site or gene) × phenotype."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr

from whichway.data.arrow import from_arrow, to_arrow, words_from_arrow
from whichway.results.columns import PLACES
from whichway.results.term_table import MOST_ROWS_IN_MEMORY, TermTable
from whichway_core import Array, Columns
from whichway_core.arrays import gather_columns


def site_dataset(table: TermTable, ids: Array | None = None) -> xr.Dataset:
    """Every term has every site. A large table's variables are dask arrays."""
    terms = list(table.pieces)
    shape = (len(terms), table.length(terms[0]))
    names = [name for name in table.names[2:] if name not in PLACES]
    if shape[0] * shape[1] > MOST_ROWS_IN_MEMORY:
        columns = {name: _lazy(table, name, shape[1]) for name in names}
    else:
        long = pa.concat_tables(table.table(term, names=names) for term in terms)
        columns = {name: _loaded(long[name]).reshape(shape) for name in names}
    places = {}
    if "pos" in table:
        found = table.table(terms[0], names=["chr", "pos"])
        places = {name: _loaded(found[name]) for name in found.column_names}
    labels = table.column(terms[0], "site") if ids is None else ids
    return _dataset("site", labels, terms, columns, places)


def _loaded(column: pa.ChunkedArray) -> Array:
    if column.type == pa.string():
        return words_from_arrow(column)
    return np.require(from_arrow(column), requirements="W")


def _lazy(table: TermTable, name: str, length: int) -> Any:
    import dask.array as da
    from dask.delayed import delayed

    kind = table.schema.field(name).type
    is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind)
    dtype = (kind.to_pandas_dtype() if name == "n" else float) if is_number else object

    def read(term: str) -> Array:
        return table.column(term, name).astype(dtype, copy=False)

    task = delayed(read, pure=False)
    return da.stack([da.from_delayed(task(term), (length,), dtype) for term in table.pieces])


def sparse_dataset(table: TermTable, order: Array | None) -> xr.Dataset:
    """For a table whose terms may each list other labels: these come in `order`, or sorted."""
    terms = list(table.pieces)
    long = pa.concat_tables(table.table(term) for term in terms)
    dimension = long.column_names[0]
    labels = pc.unique(long[dimension]).sort()
    if order is not None:
        labels = to_arrow(order).filter(pc.is_in(to_arrow(order), labels))
    rows = pc.index_in(long[dimension], labels).to_numpy()
    cells = np.repeat(np.arange(len(terms)), [table.length(term) for term in terms])
    columns = {name: from_arrow(long[name]) for name in long.column_names[2:] if name != "genes"}
    first = np.unique(rows, return_index=True)[1]
    positions = {name: columns.pop(name)[first] for name in PLACES if name in columns}
    shape = (len(terms), len(labels))
    flat = gather_columns([(cells * len(labels) + rows, columns)], shape[0] * shape[1])
    wide = {name: column.reshape(shape) for name, column in flat.items()}
    return _dataset(dimension, from_arrow(labels), terms, wide, positions)


def _dataset(
    dimension: str, labels: Array, terms: Sequence[str], columns: Columns, positions: Columns
) -> xr.Dataset:
    """(terms × labels) columns as a Dataset over labels × phenotype, without copying."""
    dimensions = (dimension, "phenotype")
    # The fast path keeps xarray from inspecting every string in search of dates.
    variables = {
        name: xr.Variable(dimensions, column.T, fastpath=True) for name, column in columns.items()
    }
    coordinates: dict[str, Any] = {
        dimension: pd.Index(labels, dtype=object),
        "phenotype": pd.Index(terms, dtype=object),
    }
    for name, column in positions.items():
        values = column.astype(float) if name == "pos" else column
        coordinates[name] = xr.Variable((dimension,), values, fastpath=True)
    return xr.Dataset(variables, coordinates)
