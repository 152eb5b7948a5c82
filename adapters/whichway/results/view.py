"""One phenotype of a result as plain arrays, for plots and listings, in bounded memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.design.record import DesignRecord
from whichway.results.findings import Findings
from whichway.results.ranking import best_first
from whichway.results.record import Record
from whichway.results.result import Result
from whichway.results.term_table import TermTable
from whichway_core import Array, Columns, Floats, InputError, Ints, Mask
from whichway_core.errors import examples, suggest

ALL_OF_THE_BEST = 10_000
"""Beyond this rank, ever fewer sites are kept: as many for each tenfold step in rank."""

_latest: WeakKeyDictionary[Result, tuple[str, "_Tables"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _Tables:
    rows: Ints
    sites: Columns
    genes: Columns
    directions: Columns
    quantiles: dict[str, tuple[Ints, Floats]]


@dataclass(frozen=True, eq=False)
class View:
    """`genes` and `directions` are whole, best first. `sites` may be thinned.

    It holds the matrix's `rows`, in order: the best sites, each gene's lead site, and enough of
    the rest to fill a plot. Counts therefore come from `found`. `quantiles` gives, for `log10_p`
    and `p_linear`, some ranks from 1 among all tested sites, with the values there.
    """

    result: Result
    phenotype: str
    rows: Ints
    sites: Columns
    genes: Columns
    directions: Columns
    quantiles: dict[str, tuple[Ints, Floats]]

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
        if result not in _latest or _latest[result][0] != name:  # Plots come term by term.
            _latest[result] = name, _read(result, name)
        return cls(result, name, **vars(_latest[result][1]))

    def of_gene(self, gene: str) -> Self:
        """With all the sites of this gene, and no others."""
        links = self.result.site_links
        if not len(found := np.flatnonzero(links.names == gene)):
            raise InputError(f"The result has no gene {gene!r}. {suggest(gene, links.names)}")
        return self.of_rows(links.sites_of(int(found[0])))

    def of_rows(self, rows: Ints) -> Self:
        """With just these rows of the matrix."""
        sites = self.result.tables["sites"].take(self.phenotype, rows)
        rest = self.genes, self.directions, self.quantiles
        return type(self)(self.result, self.phenotype, rows, sites, *rest)

    @property
    def record(self) -> Record:
        return self.result.record

    @property
    def found(self) -> Findings:
        return self.result.findings[self.phenotype]

    @property
    def design(self) -> DesignRecord:
        return self.record["phenotypes"][self.phenotype]

    @property
    def alpha(self) -> float:
        return float(self.record["settings"]["alpha"])

    @cached_property
    def tested(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.sites["log10_p"]))

    @cached_property
    def significant(self) -> Mask:
        return self.sites["q"] <= self.alpha

    @cached_property
    def significant_if_linear(self) -> Mask:
        found = self.found
        hits = found["sites_significant"] - found["sites_missed_by_linear"]
        if "q_linear" in self.sites:
            return self.sites["q_linear"] <= self.alpha
        # A folder in format 1 has the number of linear hits, but not their q-values.
        ranks, values = self.quantiles["p_linear"]
        passing = values[ranks <= hits + found["sites_only_linear"]]
        return np.asarray(self.sites["p_linear"] <= passing.max(initial=-1))

    @cached_property
    def missed_by_linear(self) -> Mask:
        return self.significant & ~self.significant_if_linear

    @cached_property
    def points(self) -> pd.DataFrame:
        return self.result.points[self.result.points["phenotype"] == self.phenotype]

    def best_sites(self, count: int, among: Mask | None = None) -> Ints:
        return best_first(
            self.sites, self.tested if among is None else np.flatnonzero(among), count
        )

    def best_genes(self, count: int) -> Ints:
        return np.arange(min(count, self.found["genes_tested"]))

    def rows_of(self, sites: Array) -> Ints:
        """Where these ids stand in `sites`."""
        rows: Ints = self._site_index.get_indexer(pd.Index(sites, dtype=object))
        return rows

    def direction_of(self, sites: Array, column: str) -> Array:
        """A column of the direction table, empty for the sites that are not in it."""
        values = self.directions[column]
        rows = self._direction_index.get_indexer(pd.Index(sites, dtype=object))
        blank = np.array([""], object) if values.dtype == object else np.array([np.nan])
        found: Array = np.concatenate([values, blank])[rows]
        return found

    def genes_of(self, sites: Array) -> list[list[str]]:
        names: list[list[str]] = self.result.site_links.genes_of(
            self.rows[self.rows_of(sites)]
        ).to_pylist()
        return names

    @cached_property
    def _site_index(self) -> pd.Index:
        return pd.Index(self.sites["site"], dtype=object)

    @cached_property
    def _direction_index(self) -> pd.Index:
        return pd.Index(self.directions["site"], dtype=object)


def _read(result: Result, term: str) -> _Tables:
    sites = result.tables["sites"]
    genes, directions = (result.tables[name].take(term) for name in ("genes", "directions"))
    kept, quantiles = [], {}
    for name in ("log10_p", "p_linear"):
        values = sites.column(term, name)
        ranks = _thinned_ranks(int(np.count_nonzero(~np.isnan(values))))
        kept.append(np.argsort(values)[ranks - 1])
        quantiles[name] = ranks, values[kept[-1]]
        del values
    if sites.length(term) <= ALL_OF_THE_BEST:
        rows = np.arange(sites.length(term))
    else:
        named = [*genes["lead_site"], *result.points["site"].unique()]
        rows = np.unique(np.concatenate([*kept, _rows_named(sites, term, named)]))
    return _Tables(rows, sites.take(term, rows), genes, directions, quantiles)


def _thinned_ranks(count: int) -> Ints:
    if count <= ALL_OF_THE_BEST:
        return np.arange(1, count + 1)
    steps = int(ALL_OF_THE_BEST * np.log(count / ALL_OF_THE_BEST)) + 2
    later = np.geomspace(ALL_OF_THE_BEST, count, steps).round().astype(np.intp)
    return np.union1d(np.arange(1, ALL_OF_THE_BEST), later)


def _rows_named(sites: TermTable, term: str, names: list[str]) -> Ints:
    wanted = pa.array(names, pa.string())
    found = (pc.is_in(table["site"], wanted).to_numpy() for table in sites.tables(term, ["site"]))
    return np.flatnonzero(np.concatenate(list(found)))
