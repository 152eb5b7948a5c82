"""Testing one part of the matrix against several terms."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from whichway.data.matrix import Part, Rows
from whichway.data.p_values import as_p
from whichway.design.designs import FEWEST_SAMPLES
from whichway.engine.blocks import apart_from, as_block, blaming, for_samples, run_plugin
from whichway.engine.passes import Batch
from whichway.engine.plan import SiteTest
from whichway.methylation.scan import Scan
from whichway.methylation.slope_guard import FOR_THE_GUARD, SlopeGuards, widened_se, with_own_se
from whichway.results.columns import FROM_PLUGINS, LEADING, PLACES
from whichway_core import Array, Block, Columns, PluginError, Procedure, Scorer
from whichway_core.arrays import gather_columns
from whichway_core.offers import offers

# Large enough for Python's share of the work to be small. Kernels fetch their rows ahead.
BLOCK_CELLS, MOST_SITES_A_BLOCK = 2_000_000, 10_000
MOST_MISSING = 0.5
OURS = {*LEADING, *PLACES} - {*FROM_PLUGINS}

Bound: TypeAlias = Callable[[Block, Array | None], Columns]
"""From a block, and any read depths, to a test's columns."""


class PartTask(ABC):
    """Gives each test's columns for a part. It may be called from many threads.

    It binds its plugins on first use, in each process that it reaches.
    """

    def __init__(
        self, tests: Sequence[SiteTest], samples: Array, scale: str | None, seed: int, threads: int
    ) -> None:
        self.tests, self.samples, self.scale = tests, samples, scale
        self.seed, self.threads = seed, threads
        self._lock = threading.Lock()
        self._bound: list[Bound] = []

    @classmethod
    def of(cls, scan: Scan, tests: Sequence[SiteTest]) -> Self:
        cohort, threads = scan.cohort, scan.passes.runner.threads
        return cls(tests, cohort.sample_ids, cohort.scale, scan.plan.settings.seed, threads)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.tests, self.samples, self.scale, self.seed, self.threads)

    def __call__(self, part: Part) -> Batch:
        return self.test(part.read())

    def test(self, rows: Rows) -> Batch:
        with self._lock:
            self._bound = self._bound or self.bind()
        pieces: list[list[tuple[slice, Columns]]] = [[] for _ in self.tests]
        for span, numbers, block, depths in self._blocks(rows):
            for number in numbers:
                pieces[number].append((span, self._bound[number](block, depths)))
        columns = [gather_columns(found, len(rows.sites)) for found in pieces]
        return Batch(rows.sites, columns, rows.dropped)

    @abstractmethod
    def bind(self) -> list[Bound]:
        """A function for each test."""

    def _blocks(self, rows: Rows) -> Iterator[tuple[slice, list[int], Block, Array | None]]:
        """Tests of the same samples share a block and its work, which is freed after them."""
        by_samples = defaultdict(list)
        for number, test in enumerate(self.tests):
            by_samples[test.design.samples.tobytes()].append(number)
        whole = as_block(rows, self.samples, self.seed)
        # A site with gaps has a Gram matrix of its own.
        grams = (test.design.covariates.values.shape[1] ** 2 for test in self.tests)
        step = min(max(BLOCK_CELLS // max(len(self.samples), *grams), 1), MOST_SITES_A_BLOCK)
        for span in (slice(start, start + step) for start in range(0, len(whole), step)):
            for numbers in by_samples.values():
                samples = self.tests[numbers[0]].design.samples
                depths = None if rows.depths is None else rows.depths[span].take(samples, 1)
                yield span, numbers, for_samples(whole.take(span), samples), depths


def as_tested(test: SiteTest, block: Block, depths: Array | None, scale: str | None) -> Block:
    """A proportion from fewer reads scatters more, and depth may follow the phenotype.

    A test of means needs only equal variances; a test of any shape needs equal distributions.
    """
    if depths is None or not test.allows_for_depth(scale):
        return block
    from whichway.data.read_depth import even_variances, level_depths

    covariates, percent = test.design.covariates, scale == "percent"

    def levelled() -> Block:
        if test.sees_means_only:
            values = even_variances(block.values, depths, covariates.plain, percent=percent)
        else:
            values = level_depths(
                block.values, depths, block.keys, covariates.plain, percent=percent
            )
        values.flags.writeable = False
        return block.with_values(values)

    return block.shared(("levelled", test.sees_means_only, covariates.fingerprint), levelled)


class Survey(PartTask):
    """What statistics that borrow strength from all sites need to know of each."""

    def bind(self) -> list[Bound]:
        return [self._survey(test) for test in self.tests]

    def _survey(self, test: SiteTest) -> Bound:
        statistic: Any = test.method.statistic
        with blaming(test.method.label):
            survey = statistic.survey(test.design.y, test.design.covariates)

        def surveyed(block: Block, depths: Array | None) -> Columns:
            seen = as_tested(test, block, depths, self.scale)
            with blaming(test.method.label):
                columns: Columns = survey(seen)
            return columns

        return surveyed


class Association(PartTask):
    """The columns of the site table that one part alone decides."""

    def __call__(self, part: Part) -> Batch:
        batch = super().__call__(part)
        _ = batch.table  # Made now, as the thread that collects batches has no core of its own.
        return batch

    def bind(self) -> list[Bound]:
        procedures: dict[int, Procedure] = {}
        for first, test in enumerate(self.tests):
            if first not in procedures:  # Tests by one method may share work, such as a null.
                alike = [n for n, other in enumerate(self.tests) if other.method == test.method]
                problems = [self.tests[n].design.problem(self.seed, self.threads) for n in alike]
                with blaming(test.method.label):
                    procedures.update(zip(alike, test.method.bind_many(problems), strict=True))
        return [
            _BoundTest(test, procedures[number], self.scale)
            for number, test in enumerate(self.tests)
        ]


class _BoundTest:
    def __init__(self, test: SiteTest, procedure: Procedure, scale: str | None) -> None:
        self.test, self.procedure, self.scale = test, procedure, scale
        self.effects: Scorer = test.effects.bind(test.design.y, test.design.covariates)
        self.guards = SlopeGuards(test, partial(as_tested, scale=scale))

    def __call__(self, block: Block, depths: Array | None) -> Columns:
        seen = as_tested(self.test, block, depths, self.scale)
        fit = self.effects(block).details
        n, note = fit["n"], fit["note"]
        note[n < FEWEST_SAMPLES] = "too few samples"
        mostly_missing = n < (1 - MOST_MISSING) * len(self.test.design.samples)
        note[mostly_missing] = "mostly missing"
        usable = ~mostly_missing
        if self.test.design.is_untestable:
            note[:], usable[:] = "confounded with a batch", False
        # A statistic that borrows strength can test sites that are too small to test alone.
        if not offers(self.test.method.statistic).tuned:
            usable &= ~np.isnan(fit["log_p"]) & (n >= FEWEST_SAMPLES)
        rows = np.flatnonzero(usable)
        tested = self._tested(seen if usable.all() else seen.take(rows), fit)
        if "note" in tested:
            note[rows] = tested.pop("note")
        failed = rows[np.isnan(tested["log_p"])]
        note[failed[note[failed] == ""]] = "the statistic is not defined"
        columns = tested if usable.all() else gather_columns([(rows, tested)], len(block))
        if "pattern" not in columns:
            columns["pattern"] = np.full(len(block), "", object)
        kept = np.where(usable, 1.0, np.nan)
        fit = with_own_se(fit, columns)
        log_p, without = self.guards(fit, columns, block, depths)
        columns = {name: column for name, column in columns.items() if name not in FOR_THE_GUARD}
        p_linear = kept * as_p(log_p)
        return {
            **columns,
            "n": n.astype(np.int32),
            "effect": kept * fit["effect"],
            "se": kept * widened_se(fit, log_p),
            "p_linear": p_linear,
            "p_without_factors": p_linear if without is None else kept * as_p(without),
            "note": note,
        }

    def _tested(self, block: Block, fit: Columns) -> Columns:
        """`statistic`, `log_p` and the plugins' details."""
        method = self.test.method
        if not len(block):
            return {"statistic": np.empty(0), "log_p": np.empty(0)}
        columns = run_plugin(self.procedure, block, method.label, self.test.design.phenotype)
        if "log_p" not in columns:
            raise PluginError(
                f"{method.label} gives no p-value, which a scan needs. Choose a test as its "
                "inference."
            )
        if method.statistic == self.test.effects:  # Its details are in the table already.
            columns = {n: c for n, c in columns.items() if n == "log_p" or n not in fit}
        estimate = columns.pop("estimate")
        return {"statistic": estimate, **apart_from(OURS, columns, method.statistic.name)}
