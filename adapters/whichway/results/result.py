"""What a scan found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa
import xarray as xr

from whichway_core import Array, Columns


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`sites`, `genes` and `directions` are Datasets over (site or gene) × phenotype.

    `links` lists each site with each of its genes, `points` holds the data behind the top sites,
    and `record` is what run.json holds.
    """

    sites: xr.Dataset
    genes: xr.Dataset
    directions: xr.Dataset
    links: pd.DataFrame
    points: pd.DataFrame
    record: dict[str, Any]

    @property
    def phenotypes(self) -> list[str]:
        return [str(name) for name in self.sites["phenotype"].values]

    @cached_property
    def findings(self) -> dict[str, dict[str, Any]]:
        """For each phenotype: counts of hits and calls, inflation, and the negative control."""
        from whichway.results.findings import findings

        return {phenotype: findings(self, phenotype) for phenotype in self.phenotypes}

    def __repr__(self) -> str:
        from whichway.present.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from whichway.present.display import as_html

        return as_html(self)

    def table(self, name: str) -> pd.DataFrame:
        """The table "sites", "genes" or "directions" in long form, as in the result folder."""
        from whichway.results.tables import long_pieces

        frame: pd.DataFrame = pa.concat_tables(long_pieces(self, name)).to_pandas()
        return frame


def as_dataset(
    dimension: str,
    labels: "Array | pd.Index",
    phenotypes: Sequence[str],
    columns: Columns,
    positions: Columns | None = None,
) -> xr.Dataset:
    """(phenotypes × labels) columns as a Dataset over labels × phenotype, without copying."""
    dimensions = (dimension, "phenotype")
    # The fast path keeps xarray from inspecting every string in search of dates.
    variables = {
        n: xr.Variable(dimensions, column.T, fastpath=True) for n, column in columns.items()
    }
    coordinates: dict[str, Any] = {
        dimension: pd.Index(labels, dtype=object),
        "phenotype": pd.Index(phenotypes, dtype=object),
    }
    for name, column in (positions or {}).items():
        coordinates[name] = xr.Variable((dimension,), column, fastpath=True)
    return xr.Dataset(variables, coordinates)
