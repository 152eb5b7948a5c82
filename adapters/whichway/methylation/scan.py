"""What the stages of a scan work from."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from whichway.data.draws import Draw
from whichway.data.links import GeneSource, Links
from whichway.data.matrix import Matrix, Rows
from whichway.design.designs import Design
from whichway.engine.passes import Passes
from whichway.engine.plan import Plan, SiteTest
from whichway.results.ranking import strongest
from whichway.results.term_table import TermTable
from whichway_core import Array, Fact, InputError, Ints
from whichway_core.errors import examples

Value = TypeVar("Value")

MOST_VALUES_KEPT = 10_000_000
TOP_SITES = 12


@dataclass(frozen=True, eq=False)
class Cohort:
    """The data of a scan, joined.

    `samples` has a row for each of the matrix's samples, in its order. `whole` is the matrix
    before it was narrowed to any candidate genes. `site_ids` is given where it is at hand.
    `build` is the genome build of the sites' positions, where a file states it.
    """

    matrix: Matrix
    whole: Matrix
    samples: pd.DataFrame
    scale: str | None
    genes: GeneSource | None = None
    site_ids: Array | None = None
    has_depths: bool = False
    build: str | None = None
    estimated_sites: int | None = None

    @property
    def sample_ids(self) -> Array:
        return np.array(self.matrix.samples, object)


@dataclass(frozen=True, eq=False)
class Scan:
    """A scan as far as it has got, which each stage is given.

    A plugin's stage may rely on `phenotypes`, `samples`, `table` and `methylation`.
    """

    cohort: Cohort
    plan: Plan
    passes: Passes
    facts: tuple[Fact, ...] = ()
    designs: Sequence[Design] = ()
    tables: Mapping[str, TermTable] = field(default_factory=dict)
    site_tests: "Tested | None" = None
    checked: pd.DataFrame | None = None
    """For each of the cohort's samples: `flag`, `passed`, and any `female`, `person`, `cell_…`."""
    draws: dict[str, Draw] = field(default_factory=dict)
    """What the first pass has read, until the stage that wished for it has used it."""
    _remembered: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, name: Hashable, compute: Callable[[], Value]) -> Value:
        """Work that several stages need, or a stage and its `foresee`, done once in a run."""
        if name not in self._remembered:
            self._remembered[name] = compute()
        return cast(Value, self._remembered[name])

    @property
    def phenotypes(self) -> list[str]:
        """The terms' names, as the tables' column `phenotype` has them."""
        return [design.phenotype for design in self.designs]

    @property
    def samples(self) -> pd.DataFrame:
        """The sample table, by id."""
        return self.cohort.samples.copy()

    @property
    def tested(self) -> "Tested":
        assert self.site_tests, "This stage needs the table of sites."
        return self.site_tests

    def table(self, name: str) -> pd.DataFrame:
        """A table that an earlier stage gave."""
        frame: pd.DataFrame = self.tables[name].whole().to_pandas()
        return frame

    def methylation(self, sites: Iterable[str]) -> pd.DataFrame:
        """These sites' values, read again: sites × samples."""
        ids = pd.Index(self.tested.sites.column(self.phenotypes[0], "site"), dtype=object)
        wanted = pd.Index(list(sites), dtype=object)
        if len(unknown := wanted.difference(ids)):
            raise InputError(f"The scan has no site {examples(unknown)}.")
        rows = np.unique(ids.get_indexer(wanted))
        values = np.empty((len(rows), len(self.cohort.samples)))
        for found, read in self.tested.fetch(rows):
            values[np.searchsorted(rows, found)] = read.values
        return pd.DataFrame(values, ids[rows], self.cohort.samples.index).loc[wanted]


@dataclass(eq=False)
class Tested:
    """The sites' tests, and a way back to their values. Part i starts at row `edges[i]`."""

    matrix: Matrix
    passes: Passes
    alpha: float
    tests: Sequence[SiteTest]
    sites: TermTable
    links: Links
    edges: Ints
    parts: TermTable
    """What the tests gave, with the working columns that `sites` does not show."""
    _hits: dict[str, Ints] = field(default_factory=dict)
    _top: dict[str, Ints] = field(default_factory=dict)
    _expected: Ints | None = None
    _kept: list[tuple[Ints, Rows]] = field(default_factory=list)

    @property
    def designs(self) -> list[Design]:
        return [test.design for test in self.tests]

    def hits(self, term: str) -> Ints:
        """The rows of the term's significant sites, in the matrix's order."""
        if term not in self._hits:
            self._hits[term] = np.flatnonzero(self.sites.column(term, "q") <= self.alpha)
        return self._hits[term]

    def top(self, term: str) -> Ints:
        """The rows of its best few sites, best first."""
        if term not in self._top:
            self._top[term] = strongest(self.sites, term, TOP_SITES)
        return self._top[term]

    def expect(self, rows: Ints) -> None:
        """Have the next `fetch` read these rows too and keep them, if they fit in memory.

        One more reading of the matrix then serves several stages.
        """
        if len(rows) * len(self.matrix.samples) <= MOST_VALUES_KEPT:
            self._expected = rows

    def fetch(self, wanted: Ints) -> Iterator[tuple[Ints, Rows]]:
        """The sites at these increasing rows, a few at a time, each time with their rows."""
        if not len(wanted):
            return
        kept = [rows for rows, _ in self._kept]
        is_kept = kept and np.isin(wanted, np.concatenate(kept)).all()
        for rows, read in self._kept if is_kept else self._read(wanted):
            if len(chosen := _among(rows, wanted)):
                yield rows[chosen], read.take(chosen)

    def fetch_joined(self, wanted: Ints, fewest_values: int) -> Iterator[tuple[Ints, Rows]]:
        """As `fetch`, but each piece before the last holds at least this many values."""
        held: list[tuple[Ints, Rows]] = []

        def together() -> tuple[Ints, Rows]:
            rows, read = zip(*held, strict=True)
            held.clear()
            return np.concatenate(rows), Rows.join(read)

        for part in self.fetch(wanted):
            held.append(part)
            if sum(read.values.size for _, read in held) >= fewest_values:
                yield together()
        if held:
            yield together()

    def _read(self, wanted: Ints) -> Iterator[tuple[Ints, Rows]]:
        expected, self._expected = self._expected, None
        wanted = wanted if expected is None else np.union1d(wanted, expected)
        for rows, read in self.passes.fetch(self.matrix, self.edges, wanted):
            if expected is not None and len(chosen := _among(rows, expected)):
                self._kept.append((rows[chosen], read.take(chosen)))
            yield rows, read


def _among(rows: Ints, increasing: Ints) -> Ints:
    """The places of those rows that are also in the second array."""
    ends = np.searchsorted(increasing, rows, side="right")
    return np.flatnonzero(ends > np.searchsorted(increasing, rows))
