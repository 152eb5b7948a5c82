"""One phenotype of a result as plain arrays, for plots and listings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from whichway.methylation.directions import strongest
from whichway.results.result import Result
from whichway_core import Array, Columns, InputError, Ints, Mask
from whichway_core.errors import examples, suggest


@dataclass(frozen=True, eq=False)
class View:
    """`sites`, `genes` and `directions` hold their labels and positions beside their columns."""

    result: Result
    phenotype: str
    sites: Columns
    genes: Columns
    directions: Columns

    @classmethod
    def of(cls, result: Result, phenotype: str | None) -> Self:
        """The phenotype may be left out where there is only one."""
        if not isinstance(result, Result):
            raise InputError(
                f"Give the result of ww.scan, ww.run or ww.open_results, not a "
                f"{type(result).__name__}."
            )
        names = result.phenotypes
        if phenotype is None and len(names) > 1:
            raise InputError(f"Say which phenotype: the result has {examples(names, 8)}.")
        name = names[0] if phenotype is None else phenotype
        if name not in names:
            raise InputError(f"The result has no phenotype {name!r}. {suggest(name, names)}")
        datasets = (result.sites, result.genes, result.directions)
        return cls(result, name, *(_columns(one, names.index(name)) for one in datasets))

    @property
    def found(self) -> dict[str, Any]:
        return self.result.findings[self.phenotype]

    @property
    def design(self) -> dict[str, Any]:
        design: dict[str, Any] = self.result.record["phenotypes"][self.phenotype]
        return design

    @property
    def alpha(self) -> float:
        return float(self.result.record["settings"]["alpha"])

    @cached_property
    def tested(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.sites["log10_p"]))

    @cached_property
    def significant(self) -> Mask:
        return self.sites["q"] <= self.alpha

    @cached_property
    def linear_limit(self) -> float:
        """The largest `p_linear` that passes the same correction, or −1 if none does."""
        found = self.found
        hits = found["sites_significant"] - found["sites_missed_by_linear"]
        hits += found["sites_only_linear"]
        return float(np.partition(self.sites["p_linear"], hits - 1)[hits - 1]) if hits else -1.0

    @cached_property
    def missed_by_linear(self) -> Mask:
        return self.significant & ~(self.sites["p_linear"] <= self.linear_limit)

    @cached_property
    def points(self) -> pd.DataFrame:
        return self.result.points[self.result.points["phenotype"] == self.phenotype]

    def best_sites(self, count: int, among: Mask | None = None) -> Ints:
        ranked = {"log_p": self.sites["log10_p"][None], "estimate": self.sites["statistic"][None]}
        rows = self.tested if among is None else np.flatnonzero(among)
        return strongest(ranked, 0, self.sites["site"], rows, count)

    def best_genes(self, count: int) -> Ints:
        order = np.argsort(self.genes["log10_p"], kind="stable")
        return order[: min(count, self.found["genes_tested"])]

    def rows_of(self, sites: Array) -> Ints:
        rows: Ints = self.result.sites.indexes["site"].get_indexer(pd.Index(sites, dtype=object))
        return rows

    def direction_of(self, sites: Array, column: str) -> Array:
        """A column of the direction table, empty for the sites that are not in it."""
        values = self.directions[column]
        rows = self.result.directions.indexes["site"].get_indexer(pd.Index(sites, dtype=object))
        blank = np.array([""], object) if values.dtype == object else np.array([np.nan])
        found: Array = np.concatenate([values, blank])[rows]
        return found

    def genes_of(self, sites: Array) -> list[list[str]]:
        links = self.result.links
        names: dict[str, list[str]] = {site: [] for site in sites}
        chosen = np.isin(links["site"].cat.codes, self.rows_of(sites))
        for site, gene in links[chosen].to_numpy():
            names[site].append(gene)
        return [names[site] for site in sites]


def _columns(dataset: xr.Dataset, phenotype: int) -> Columns:
    return {
        str(name): column.values[:, phenotype] if column.ndim == 2 else column.values
        for name, column in dataset.variables.items()
        if name != "phenotype"
    }
