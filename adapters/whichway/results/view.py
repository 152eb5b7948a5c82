"""One phenotype of a result as plain arrays, for plots and listings, in bounded memory."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.arrow import to_arrow
from whichway.data.loci import chromosomes
from whichway.data.p_values import effect_interval
from whichway.design.record import DesignRecord
from whichway.results.columns import GRADES, PLACES
from whichway.results.findings import Findings
from whichway.results.ranking import best_first, strongest
from whichway.results.record import Record
from whichway.results.result import Result
from whichway_core import Columns, Floats, InputError, Ints, Mask
from whichway_core.arrays import blank_column
from whichway_core.errors import examples, suggest

ALL_OF_THE_BEST = 10_000
"""Beyond this rank, ever fewer sites are kept: half as many for each doubling of the rank."""
QUANTILES = 2_000
SITE_COLUMNS = (
    *("site", "statistic", "p", "log10_p", "q", "effect", "se", "p_linear", "q_linear", "pattern"),
    *PLACES,
)


@dataclass(frozen=True, eq=False)
class Ranked:
    """Of one column: its `values` at some `ranks` from 1, and enough `rows` to fill a plot."""

    ranks: Ints
    values: Floats
    rows: Ints


@dataclass(frozen=True, eq=False)
class View:
    """Each table is read when it is first used. `genes` and `directions` are whole, best first.

    `sites` holds the matrix's `rows`: those that were `chosen`, or else the best sites and enough
    of the rest to fill a plot. Counts therefore come from `found`.
    """

    result: Result
    phenotype: str
    chosen: Ints | None = None
    _tables: dict[str, Columns] = field(default_factory=dict)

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
        rows = self._rows_where("site", lambda ids: pc.equal(pc.utf8_lower(ids), site.lower()))
        if not len(rows):
            raise InputError(f"The result has no site {site!r}.")
        return self.of_rows(rows[:1])

    def of_sites(self, sites: Any) -> Self:
        """With just the sites of these ids, in their order."""
        wanted = pa.array(np.asarray(sites, object), pa.string())
        rows = self._rows_where("site", lambda ids: pc.is_in(ids, wanted))
        ids = self.result.tables["sites"].table(self.phenotype, rows, ["site"])["site"]
        return self.of_rows(rows[pc.index_in(wanted, ids).to_numpy()])

    def of_gene(self, gene: str) -> Self:
        """With all the sites of this gene, and no others."""
        links = self.result.site_links
        found = np.flatnonzero(pc.equal(pc.utf8_lower(to_arrow(links.names)), gene.lower()))
        if not len(found):
            raise InputError(f"The result has no gene {gene!r}. {suggest(gene, links.names)}")
        return self.of_rows(links.sites_of(int(found[0])))

    def of_stretch(self, chromosome: str, start: int, end: int) -> Self:
        """With all the sites from `start` to `end`, and no others."""
        if "pos" not in self.result.tables["sites"]:
            raise InputError("Regions need the sites' positions, which this result lacks.")
        rows = self._rows_where(
            "pos", lambda pos: pc.and_(pc.greater_equal(pos, start), pc.less_equal(pos, end))
        )
        names = self.of_rows(rows).read("chr")["chr"]
        spelt = chromosomes(pd.Series([chromosome, *names], dtype="str")).to_numpy()
        return self.of_rows(rows[spelt[1:] == spelt[0]])

    def of_best_sites(self, count: int) -> Self:
        """With just the best sites, best first."""
        return self.of_rows(strongest(self.result.tables["sites"], self.phenotype, count))

    @property
    def regions(self) -> Columns:
        return self.table("regions")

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
        return np.unique(np.concatenate([one.rows for one in self.ranked.values()]))

    @cached_property
    def sites(self) -> Columns:
        return self.read(*SITE_COLUMNS)

    def read(self, *names: str) -> Columns:
        """Those of these columns that the sites have, at `rows`."""
        table = self.result.tables["sites"]
        return table.take(self.phenotype, self.rows, [name for name in names if name in table])

    def described(self) -> Columns:
        """`sites`, with their intervals and verdicts, and all that is known of the hits."""
        sites, ids = self.sites | self.read("phenotype", "p_flag"), self.sites["site"]
        low, high = effect_interval(sites["effect"], sites["se"], sites["p_linear"])
        pattern = np.where(self.significant, sites["pattern"], "")  # That of noise means nothing.
        sites |= {"effect_low": low, "effect_high": high, "pattern": pattern}
        return self.look_up("hits", ids) | self.look_up("directions", ids, GRADES) | sites

    @property
    def genes(self) -> Columns:
        return self._whole("genes")

    @property
    def directions(self) -> Columns:
        return self._whole("directions")

    def table(self, name: str) -> Columns:
        """Its rows of a table that a result may lack; with no rows, there are no columns."""
        table = self.result.tables.get(name)
        has_rows = table and self.phenotype in table.pieces and table.length(self.phenotype)
        return self._whole(name) if has_rows else {}

    def _whole(self, name: str) -> Columns:
        if name not in self._tables:
            self._tables[name] = self.result.tables[name].take(self.phenotype)
        return self._tables[name]

    def look_up(self, name: str, sites: Any, names: Collection[str] = ()) -> Columns:
        """These sites' rows of a table, blank where it has none: these columns, or all."""
        if not (table := self.table(name)):
            return {}
        rows = pd.Index(table["site"], dtype=object).get_indexer(pd.Index(sites, dtype=object))
        columns = {one: cells for one, cells in table.items() if one in names or not names}
        return {
            one: np.where(rows < 0, blank_column(cells, 1), cells[rows])
            for one, cells in columns.items()
        }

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
