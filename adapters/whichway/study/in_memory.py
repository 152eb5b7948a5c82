"""What `ww.load` is handed in place of files, as DataFrames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from whichway.io.text.spelling import names_samples
from whichway.io.text.tables import find_column
from whichway_core import InputError

NEW_IDS = "sample"


def as_frame(given: Any) -> pd.DataFrame | None:
    """A table of pandas, xarray, Arrow or Polars, or a dict of columns. None for anything else."""
    if hasattr(given, "to_pandas"):
        given = given.to_pandas()
    if isinstance(given, Mapping):
        is_table = "path" not in given and all(np.ndim(one) == 1 for one in given.values())
        return (
            pd.DataFrame(dict(given))
            if is_table and len(set(map(len, given.values()))) == 1
            else None
        )
    if isinstance(given, pd.Series):
        return given.to_frame()
    return given if isinstance(given, pd.DataFrame) else None


def is_array(given: Any) -> bool:
    return isinstance(given, np.ndarray) and given.dtype.kind in "fiu"


def labelled(
    values: np.ndarray, table: pd.DataFrame | None, sites: Any, keys: dict[str, dict[str, Any]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An array and its sample table, both with ids. `keys` gains what says how to join them.

    An array has no ids of its own, so its samples are the table's rows, in their order.
    """
    if values.ndim != 2 or table is None:
        raise InputError(
            "An array must be sites × samples, and come with a DataFrame that has a row for each "
            "sample, in the same order. To join by id, give a DataFrame with the samples' ids."
        )
    values = _sites_in_rows(values, len(table), sites, keys["methylation"].get("sites_in"))
    sites = [f"site{row + 1}" for row in range(len(values))] if sites is None else list(sites)
    if not (isinstance(table.index, pd.RangeIndex) or table.index.name in table.columns):
        table = table.reset_index(names=table.index.name or "_" * (NEW_IDS in table) + NEW_IDS)
    names = list(map(str, table.columns))
    if given := keys["samples"].get("id"):
        column = find_column(names, given, where="The sample table")
    elif not (column := next((n for n in names if names_samples(n) and table[n].is_unique), "")):
        column = "_" * (NEW_IDS in table) + NEW_IDS
        table = table.assign(**{column: [f"sample{row + 1}" for row in range(len(table))]})
    keys["samples"]["id"], keys["methylation"]["sites_in"] = column, "rows"
    ids = pd.Index(sites, name="site")
    return pd.DataFrame(values, ids, table[column].to_numpy(), copy=False), table


def _sites_in_rows(values: np.ndarray, samples: int, sites: Any, stated: str | None) -> np.ndarray:
    fitting = {
        way: turned
        for way, turned in (("rows", values), ("columns", values.T))
        if turned.shape[1] == samples and stated in (None, way)
        if sites is None or len(sites) == len(turned)
    }
    if len(fitting) > 1:
        raise InputError('The array is square. Say sites_in="rows" or sites_in="columns".')
    if not fitting:
        wanted = f"{samples:,} samples" + ("" if sites is None else f" and {len(sites):,} sites")
        raise InputError(f"The array's shape, {values.shape}, does not fit the {wanted}.")
    return next(iter(fitting.values()))
