"""Long tables as xarray Datasets over (site or gene) × phenotype."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr
from xarray.core import indexing

from whichway.data.arrow import from_arrow, to_arrow, words_from_arrow
from whichway.results.columns import PLACES
from whichway.results.term_table import MOST_ROWS_IN_MEMORY, TermTable
from whichway_core import Array
from whichway_core.arrays import gather_columns

MOST_ROWS_READ_AT_ONCE = 50_000


def site_dataset(table: TermTable, ids: Array | None = None) -> xr.Dataset:
    """Every term has every site. A longer table's variables are read when they are first used."""
    terms = list(table.pieces)
    shape = (table.length(terms[0]), len(terms))
    rows = shape[0] * shape[1]
    is_lazy = MOST_ROWS_READ_AT_ONCE < rows <= MOST_ROWS_IN_MEMORY

    def variable(name: str) -> Any:
        kind = table.schema.field(name).type
        is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind)
        if rows > MOST_ROWS_IN_MEMORY:
            dtype = (kind.to_pandas_dtype() if name == "n" else float) if is_number else object
            return _in_dask(table, name, shape[0], dtype)
        read = partial(_read, table, terms, name)
        # Whole numbers become floats if they have gaps, which only reading them tells.
        if not is_lazy or not (pa.types.is_floating(kind) or kind == "string"):
            return read()
        return indexing.LazilyIndexedArray(_Unread(read, shape, kind.to_pandas_dtype()))

    columns = {name: variable(name) for name in table.names[2:] if name not in PLACES}
    places = {one: _read(table, terms[:1], one)[:, 0] for one in ("chr", "pos") if "pos" in table}
    labels = table.column(terms[0], "site") if ids is None else ids
    dataset = _dataset("site", labels, terms, columns, places)
    return xr.open_dataset(cast(Any, dataset), engine=_AsIs) if is_lazy else dataset


def _read(table: TermTable, terms: list[str], name: str) -> Array:
    column = pa.concat_tables(table.table(term, names=[name]) for term in terms)[name]
    values = words_from_arrow(column) if column.type == pa.string() else from_arrow(column)
    return np.require(values, requirements="W").reshape(len(terms), -1).T


class _Unread(xr.backends.BackendArray):
    """An array that is read whole when any of it is wanted, and then kept."""

    def __init__(self, read: Callable[[], Array], shape: tuple[int, int], dtype: Any) -> None:
        self.read, self.shape, self.dtype = read, shape, np.dtype(dtype)

    @cached_property
    def values(self) -> Array:
        return self.read()

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.values.__getitem__)


class _AsIs(xr.backends.BackendEntrypoint):
    """Only a dataset that xarray has opened lets its unread variables be assigned to."""

    def open_dataset(self, filename_or_obj: Any, *, drop_variables: Any = None) -> Any:
        return filename_or_obj


def _in_dask(table: TermTable, name: str, length: int, dtype: Any) -> Any:
    import dask.array as da
    from dask.delayed import delayed

    task = delayed(lambda term: table.column(term, name).astype(dtype, copy=False), pure=False)
    return da.stack([da.from_delayed(task(term), (length,), dtype) for term in table.pieces], 1)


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
    places = {name: columns.pop(name)[first] for name in PLACES if name in columns}
    flat = gather_columns([(rows * len(terms) + cells, columns)], len(labels) * len(terms))
    wide = {name: column.reshape(len(labels), len(terms)) for name, column in flat.items()}
    return _dataset(dimension, from_arrow(labels), terms, wide, places)


def _dataset(
    dimension: str, labels: Array, terms: list[str], columns: Any, places: Any
) -> xr.Dataset:
    """From (labels × terms) columns, without copying."""
    # The fast path keeps xarray from inspecting every string in search of dates.
    variable = partial(xr.Variable, fastpath=True)
    coordinates: dict[str, Any] = {
        dimension: pd.Index(labels, dtype=object),
        "phenotype": pd.Index(terms, dtype=object),
        **{n: variable(dimension, c.astype(float) if n == "pos" else c) for n, c in places.items()},
    }
    variables = {name: variable((dimension, "phenotype"), one) for name, one in columns.items()}
    return xr.Dataset(variables, coordinates)
