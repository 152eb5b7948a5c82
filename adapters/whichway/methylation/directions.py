"""The direction stage: a guarded call and every direction statistic for the chosen sites."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whichway.data.matrix import Rows
from whichway.design.designs import Design
from whichway.engine.blocks import as_block, blaming, for_samples, run_plugin
from whichway.engine.plan import Method, Plan
from whichway.engine.stages import Batch
from whichway_core import Array, Block, Columns, Ints, Mask
from whichway_core.registry import accepts

CELLS_PER_JOB = 128_000
CELLS_PER_INTERVAL_JOB = 8_000
CALLS = {"x_to_y": "site_to_phenotype", "y_to_x": "phenotype_to_site"}


def in_site_terms(name: str) -> str:
    for general, particular in CALLS.items():
        name = name.replace(general, particular)
    return name


@dataclass(frozen=True, eq=False)
class DirectionJob:
    phenotype: int
    rows: Rows
    with_intervals: bool


@dataclass(frozen=True, eq=False)
class Selection:
    """(phenotypes × sites) masks: which sites get a call, and which get intervals too."""

    called: Mask
    with_intervals: Mask

    @classmethod
    def of(cls, plan: Plan, sites: Array, results: Columns) -> "Selection":
        settings = plan.settings
        limit = {"none": -1, "significant": settings.alpha, "all": 1}[settings.direction_sites]
        called = results["q"] <= limit
        with_intervals = np.zeros_like(called)
        for phenotype, mask in enumerate(called):
            top = strongest(results, phenotype, sites, np.flatnonzero(mask), settings.intervals)
            with_intervals[phenotype, top] = True
        return cls(called, with_intervals)

    def split(self, positions: Ints, samples: int) -> Iterator[tuple[int, Ints, bool]]:
        """Jobs over these sites, small enough to keep every core busy: (phenotype, rows, ...)."""
        for phenotype, called in enumerate(self.called[:, positions]):
            slow = self.with_intervals[phenotype, positions]
            for intervals, cells in ((True, CELLS_PER_INTERVAL_JOB), (False, CELLS_PER_JOB)):
                rows, step = np.flatnonzero(called & (slow == intervals)), max(cells // samples, 1)
                for start in range(0, len(rows), step):
                    yield phenotype, rows[start : start + step], intervals


def strongest(results: Columns, phenotype: int, sites: Array, among: Ints, count: int) -> Ints:
    """The `count` best of these tested sites, best first, whatever the order of the matrix."""
    log_p = results["log_p"][phenotype]
    if len(among) > count:
        among = among[log_p[among] <= np.partition(log_p[among], count)[count]]
    keys = (sites[among], -results["estimate"][phenotype, among], log_p[among])
    return among[np.lexsort(keys)[:count]]


@dataclass(frozen=True, eq=False)
class Direction:
    plan: Plan
    designs: Sequence[Design]
    samples: Array
    in_percent: bool

    def __call__(self, job: DirectionJob) -> Batch:
        assert self.plan.call
        design = self.designs[job.phenotype]
        block = for_samples(
            as_block(job.rows, self.samples, self.plan.settings.seed), design.samples
        )
        # The call checks a proportion on its logit scale too, and knows one by its range.
        proportions = block.with_values(block.values / 100) if self.in_percent else block
        verdict = self._run(self.plan.call, proportions, design, infer=True)
        verdict["call"] = np.array([in_site_terms(call) for call in verdict["call"]], object)
        own = verdict.pop("estimate")
        columns = {"call": verdict["call"], "reason": verdict["reason"]}
        columns |= {in_site_terms(name): column for name, column in verdict.items()}
        for method, prefix in zip(
            self.plan.directions, column_prefixes(self.plan.directions), strict=True
        ):
            if not accepts(method.statistic, design.y.kind):
                found = {
                    "estimate": np.full(len(block), np.nan),
                    "note": np.full(len(block), f"{design.y.kind} phenotype", object),
                }
            elif method.statistic == self.plan.call.statistic and not job.with_intervals:
                found = {"estimate": own}
            else:
                found = self._run(method, block, design, infer=job.with_intervals)
            columns[prefix] = found.pop("estimate")
            blank = np.full(len(block), np.nan)
            for name, column in ({"low": blank, "high": blank} | found).items():
                columns[f"{prefix}_{in_site_terms(name)}"] = column
        return Batch(job.rows.sites, [columns], {})

    def _run(self, method: Method, block: Block, design: Design, *, infer: bool) -> Columns:
        with blaming(method.label):
            procedure = method.bind(design.problem(self.plan.settings.seed), infer=infer)
        return run_plugin(procedure, block, method.label, design.phenotype)


def column_prefixes(methods: Sequence[Method]) -> list[str]:
    """Each statistic's name, numbered from its second use with other options."""
    names = [method.statistic.name for method in methods]
    return [
        f"{name}_{repeats + 1}" if (repeats := names[:index].count(name)) else name
        for index, name in enumerate(names)
    ]


def control_errors(calls: Array) -> dict[str, Any]:
    """Wrong calls among those made for a phenotype that methylation cannot cause.

    The interval is Clopper and Pearson's, at 95%.
    """
    wrong = int(np.sum(calls == CALLS["x_to_y"]))
    made = wrong + int(np.sum(calls == CALLS["y_to_x"]))
    low = high = None
    if made:
        from statsmodels.stats.proportion import proportion_confint

        low, high = map(float, proportion_confint(wrong, made, method="beta"))
    return {
        "sites": int(np.sum(calls != "")),
        "calls": made,
        "wrong": wrong,
        "rate": wrong / made if made else None,
        "low": low,
        "high": high,
    }
