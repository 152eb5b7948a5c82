"""Testing one part of the matrix against every phenotype."""

import threading
import timeit
from collections.abc import Sequence
from functools import partial

import numpy as np

from whichway.data.matrix import Part, Rows
from whichway.design.designs import FEWEST_SAMPLES, Design
from whichway.engine.blocks import as_block, blaming, for_samples, run_plugin
from whichway.engine.plan import Plan
from whichway.engine.stages import Batch
from whichway.results.significance import as_p
from whichway_core import Array, Block, Columns, Ints, PluginError, Procedure, Scorer
from whichway_core.arrays import gather_columns

# Small enough to stay in the processor's cache while every phenotype takes its turn.
BLOCK_CELLS = 500_000
MOST_MISSING = 0.5
PILOT_SECONDS = 2.0
NULL_SECONDS = 0.02
PILOT_SITES = 2_048


class Association:
    """Callable from many threads. It binds its plugins on first use, in each process it reaches."""

    def __init__(self, plan: Plan, designs: Sequence[Design], samples: Array, threads: int) -> None:
        self.plan, self.designs, self.samples, self.threads = plan, designs, samples, threads
        self._lock = threading.Lock()
        self._bound: list[tuple[Scorer, Procedure]] = []

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.plan, self.designs, self.samples, self.threads)

    def __call__(self, part: Part) -> Batch:
        return self.test(part.read())

    def test(self, rows: Rows) -> Batch:
        count = len(rows.sites)
        whole = as_block(rows, self.samples, self.plan.settings.seed)
        pieces: list[list[tuple[slice, Columns]]] = [[] for _ in self.designs]
        step = max(BLOCK_CELLS // len(self.samples), 1)
        for span in (slice(start, start + step) for start in range(0, count, step)):
            block = whole.take(span)
            for design, bound, found in zip(self.designs, self._bind(), pieces, strict=True):
                found.append((span, self._test(for_samples(block, design.samples), design, *bound)))
        return Batch(rows.sites, [gather_columns(found, count) for found in pieces], rows.dropped)

    def seconds_per_site(self, rows: Rows) -> float:
        """Time ever more of these sites, until a few slow hits among them cannot mislead."""
        order, done, spent = np.random.default_rng(0).permutation(len(rows.sites)), 0, 0.0

        def seconds(some: Ints) -> float:
            return timeit.timeit(
                partial(self.test, Rows(rows.sites[some], rows.values[some])), number=1
            )

        seconds(order[:1])  # Compiles, and draws the start of the null.
        while done < min(len(order), PILOT_SITES) and spent < PILOT_SECONDS:
            some = order[done : max(4 * done, 8)]
            once = seconds(some)
            # A site may have needed more of a shared null, which is then there for all.
            spent += min(once, seconds(some)) if once > NULL_SECONDS else once
            done += len(some)
        return spent / max(done, 1)

    def _bind(self) -> list[tuple[Scorer, Procedure]]:
        with self._lock:
            if not self._bound:
                method = self.plan.association
                problems = [d.problem(self.plan.settings.seed, self.threads) for d in self.designs]
                with blaming(method.label):
                    if bind_many := getattr(method.inference, "bind_many", None):
                        procedures = bind_many(method.statistic, problems)
                    else:
                        procedures = [method.inference.bind(method.statistic, p) for p in problems]
                linear = [self.plan.linear.bind(p.y, p.covariates) for p in problems]
                self._bound = list(zip(linear, procedures, strict=True))
        return self._bound

    def _test(self, block: Block, design: Design, linear: Scorer, procedure: Procedure) -> Columns:
        fit = linear(block).details
        n, note = fit["n"], fit["note"]
        note[n < FEWEST_SAMPLES] = "too few samples"
        note[mostly_missing := n < (1 - MOST_MISSING) * len(design.samples)] = "mostly missing"
        usable = ~(np.isnan(fit["log_p"]) | mostly_missing | (n < FEWEST_SAMPLES))
        rows = np.flatnonzero(usable)
        tested: Columns = {"estimate": np.empty(0), "log_p": np.empty(0)}
        if len(rows):
            label = self.plan.association.label
            chosen = block if usable.all() else block.take(rows)
            tested = run_plugin(procedure, chosen, label, design.phenotype)
            if "log_p" not in tested:
                raise PluginError(
                    f"{label} gives no p-value, which a scan needs. Try 'permutation'."
                )
        failed = np.isnan(tested["log_p"])
        if "note" in tested:
            note[rows] = tested["note"]
        unexplained = rows[failed][note[rows[failed]] == ""]
        note[unexplained] = "the statistic is not defined"
        columns = tested if usable.all() else gather_columns([(rows, tested)], len(block))
        kept = np.where(usable, 1.0, np.nan)
        return columns | {
            "n": n,
            "effect": kept * fit["effect"],
            "se": kept * fit["se"],
            "p_linear": kept * as_p(fit["log_p"]),
            "note": note,
        }
