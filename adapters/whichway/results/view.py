"""One phenotype of a result as plain arrays, for plots and listings, in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.loci import chromosomes
from whichway.design.record import DesignRecord
from whichway.results.findings import Findings
from whichway.results.ranking import best_first, strongest
from whichway.results.record import Record
from whichway.results.result import Result
from whichway_core import Array, Columns, Floats, InputError, Ints, Mask
from whichway_core.errors import examples, suggest

ALL_OF_THE_BEST = 10_000
"""Beyond this rank, ever fewer sites are kept: half as many for each doubling of the rank."""
QUANTILES = 2_000


@dataclass(frozen=True, eq=False)
class Ranked:
    """Of one column: its `values` at some `ranks` from 1, and enough `rows` to fill a plot."""

    ranks: Ints
    values: Floats
    rows: Ints


@dataclass(frozen=True, eq=False)
class View:
    """Each table is read when it is first used. `genes` and `directions` are whole, best first.

    `sites` holds the matrix's `rows`: those that were `chosen` or else the best sites, each
    gene's lead site, and enough of the rest to fill a plot. Counts therefore come from `found`.
    """

    result: Result
    phenotype: str
    chosen: Ints | None = None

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
        return cls(result, name)

    def of_rows(self, rows: Ints) -> Self:
        """With just these rows of the matrix."""
        return replace(self, chosen=rows)

    def of_site(self, site: str) -> Self:
        if not len(
            rows := self._rows_where("site", lambda ids: pc.equal(pc.utf8_lower(ids), site.lower()))
        ):
            raise InputError(f"The result has no site {site!r}.")
        return self.of_rows(rows[:1])

    def of_gene(self, gene: str) -> Self:
        """With all the sites of this gene, and no others."""
        links = self.result.site_links
        if not len(found := np.flatnonzero([name.upper() == gene.upper() for name in links.names])):
            raise InputError(f"The result has no gene {gene!r}. {suggest(gene, links.names)}")
        return self.of_rows(links.sites_of(int(found[0])))

    def of_stretch(self, chromosome: str, start: int, end: int) -> Self:
        """With all the sites from `start` to `end`, and no others."""
        if loci := self.result.site_links.loci:
            rows: Ints = np.flatnonzero((loci.positions >= start) & (loci.positions <= end))
            names = loci.columns(rows)["chr"].to_numpy(zero_copy_only=False)
        elif "pos" not in self.result.tables["sites"]:
            raise InputError("Regions need the sites' positions, which this result lacks.")
        else:  # A result folder has its positions in the table of sites alone.
            rows = self._rows_where(
                "pos", lambda pos: pc.and_(pc.greater_equal(pos, start), pc.less_equal(pos, end))
            )
            names = self.result.tables["sites"].take(self.phenotype, rows, ["chr"])["chr"]
        spelt = chromosomes(pd.Series([chromosome, *names], dtype="str")).to_numpy()
        return self.of_rows(rows[spelt[1:] == spelt[0]])

    def of_best_genes(self, count: int) -> Self:
        """With just the lead sites of the best genes."""
        return self.of_rows(self._rows_named([*self.genes["lead_site"][self.best_genes(count)]]))

    def of_best_sites(self, count: int) -> Self:
        """With just the best sites, best first."""
        return self.of_rows(strongest(self.result.tables["sites"], self.phenotype, count))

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
    def rows(self) -> Ints:
        if self.chosen is not None:
            return self.chosen
        if self.result.site_count <= ALL_OF_THE_BEST:
            return np.arange(self.result.site_count)
        named = self._rows_named([*self.genes["lead_site"], *self.points["site"].unique()])
        return np.unique(np.concatenate([named, *(one.rows for one in self.ranked.values())]))

    @cached_property
    def sites(self) -> Columns:
        return self.result.tables["sites"].take(self.phenotype, self.rows)

    @cached_property
    def genes(self) -> Columns:
        return self.result.tables["genes"].take(self.phenotype)

    @cached_property
    def directions(self) -> Columns:
        return self.result.tables["directions"].take(self.phenotype)

    @cached_property
    def regions(self) -> Columns:
        return self.table("regions")

    def table(self, name: str) -> Columns:
        """Its rows of a table that a result may lack; with no rows, there are no columns."""
        table = self.result.tables.get(name)
        has_rows = table and self.phenotype in table.pieces and table.length(self.phenotype)
        return table.take(self.phenotype) if table and has_rows else {}

    @cached_property
    def ranked(self) -> dict[str, Ranked]:
        """For `log10_p` and `p_linear`, among all tested sites."""
        sites = self.result.tables["sites"]
        return {name: _rank(sites.column(self.phenotype, name)) for name in ("log10_p", "p_linear")}

    @cached_property
    def points(self) -> pd.DataFrame:
        return self.result.points[self.result.points["phenotype"] == self.phenotype]

    @cached_property
    def tested(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.sites["log10_p"]))

    @cached_property
    def significant(self) -> Mask:
        return self.sites["q"] <= self.alpha

    @cached_property
    def significant_if_linear(self) -> Mask:
        return self.sites["q_linear"] <= self.alpha

    @cached_property
    def missed_by_linear(self) -> Mask:
        return self.significant & ~self.significant_if_linear

    def best_sites(self, count: int, among: Mask | None = None) -> Ints:
        """Places in `sites`, best first. They stop where the thinning starts."""
        whole = best_first(self.sites, self.tested, count if among is None else ALL_OF_THE_BEST)
        return whole if among is None else whole[among[whole]][:count]

    def best_genes(self, count: int) -> Ints:
        return np.arange(min(count, self.found["genes_tested"]))

    def rows_of(self, sites: Array) -> Ints:
        """Where these ids stand in `sites`; −1 for those that are not there."""
        rows: Ints = self._site_index.get_indexer(pd.Index(sites, dtype=object))
        return rows

    def direction_of(self, sites: Array, column: str) -> Array:
        """A column of the direction table, empty for the sites that are not in it."""
        if column not in self.directions:
            return np.full(len(sites), "", object)
        values = self.directions[column]
        rows = self._direction_index.get_indexer(pd.Index(sites, dtype=object))
        blank = np.array([""], object) if values.dtype == object else np.array([np.nan])
        found: Array = np.concatenate([values, blank])[rows]
        return found

    @cached_property
    def _site_index(self) -> pd.Index:
        return pd.Index(self.sites["site"], dtype=object)

    @cached_property
    def _direction_index(self) -> pd.Index:
        return pd.Index(self.directions["site"], dtype=object)

    def _rows_named(self, sites: list[str]) -> Ints:
        wanted = pa.array(sites, pa.string())
        return self._rows_where("site", lambda ids: pc.is_in(ids, wanted))

    def _rows_where(self, column: str, holds: Callable[[pa.ChunkedArray], pa.ChunkedArray]) -> Ints:
        tables = self.result.tables["sites"].tables(self.phenotype, [column])
        found = [holds(table[column]).fill_null(False).to_numpy() for table in tables]
        return np.flatnonzero(np.concatenate(found))


def _rank(values: Floats) -> Ranked:
    ordered = np.sort(values)
    count = int(np.searchsorted(ordered, np.nan))
    rows, step = [np.empty(0, np.intp)], 1
    while count and ALL_OF_THE_BEST * (step // 2) < count:
        some, limit = values[::step], ordered[min(ALL_OF_THE_BEST * step, count) - 1]
        ties = np.flatnonzero(some == limit)[:ALL_OF_THE_BEST]
        rows += [step * np.flatnonzero(some < limit), step * ties]
        step *= 2
    ranks = spaced_ranks(count, QUANTILES)
    return Ranked(ranks, ordered[ranks - 1], np.concatenate(rows))


def spaced_ranks(count: int, most: int) -> Ints:
    """From 1 to `count`: every one of the first, then ever fewer."""
    return np.unique(np.geomspace(1, max(count, 1), most).round().astype(np.intp))[:count]
