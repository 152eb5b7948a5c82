"""Data-splitting intervals, as in the paper on directed mutual information."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import stdtrit

from whichway_builtins.inference.levels import check_level
from whichway_builtins.inference.resamples import FEWEST_TO_RESAMPLE, independent_units
from whichway_builtins.numerics.replicates import without_replicates
from whichway_core import (
    About,
    Block,
    Columns,
    Floats,
    Ints,
    PairStatistic,
    PluginError,
    Problem,
    Procedure,
    Scorer,
    Statistic,
    Trait,
)
from whichway_core.offers import offers

FEWEST_TO_SPLIT = 200


@dataclass(frozen=True)
class Split:
    """An interval from fitting on each half of the samples and evaluating on the other.

    Groups stay whole, in the halves and in the standard error.

    The statistic's `cross_fit(x, y, half)` gives `terms` (rows × n), each from a fit to the half
    that its sample is not in. For each row it may add `below` and `above`, how far from the
    estimate a known bias may put the truth, and `note`, a reason to give no interval.
    """

    level: float = 0.95

    name: ClassVar[str] = "split"
    requires: ClassVar[Trait] = Trait.CROSS_FITTED
    about: ClassVar[About] = About(
        "An interval from fitting on each half of the samples and evaluating on the other.",
        "sample splitting",
        columns={"se": "The standard error, without the interval's allowance for bias."},
    )

    def __post_init__(self) -> None:
        check_level(self.name, self.level)

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        if not (isinstance(statistic, PairStatistic) and offers(statistic).cross_fit):
            raise PluginError(
                f"{statistic.name!r} is CROSS_FITTED, so it must derive from PairStatistic and "
                "define cross_fit(x, y, half)."
            )
        score = statistic.bind(problem.y, problem.covariates)
        return partial(self._infer, statistic, score, problem)

    def _infer(
        self, statistic: PairStatistic, score: Scorer, problem: Problem, block: Block
    ) -> Columns:
        scores = score(block)
        cross_fit: Any = offers(statistic).cross_fit
        se, low, high = np.full((3, len(block)), np.nan)
        reasons = np.full(len(block), f"fewer than {FEWEST_TO_SPLIT} samples", object)
        if offers(statistic).misled_by_repeats:
            values = without_replicates(block.values, problem.y.values, problem.covariates)
            block = block.with_values(values)
        for rows, x, y, units in _batches(statistic, problem, block):
            if units.max() + 1 < FEWEST_TO_RESAMPLE:
                reasons[rows] = f"fewer than {FEWEST_TO_RESAMPLE} independent groups"
                continue
            order = np.random.default_rng(problem.seed).permutation(units.max() + 1)
            fit = cross_fit(x, y, order[units] < len(order) // 2)
            se[rows], low[rows], high[rows] = self._interval(scores.estimate[rows], fit, units)
            reasons[rows] = fit.get("note", "")
        reasons[(reasons == "") & ~np.isfinite(low)] = "a half of the samples gave no value"
        withheld = reasons != ""
        se[withheld] = low[withheld] = high[withheld] = np.nan

        notes = np.array(scores.details.get("note", [""] * len(block)), dtype=object)
        explained = withheld & np.isfinite(scores.estimate)
        notes[explained] = "no interval: " + reasons[explained]
        low = np.maximum(low, offers(statistic).least)
        return {**scores.columns(), "se": se, "low": low, "high": high, "note": notes}

    def _interval(
        self, estimate: Floats, fit: Columns, units: Ints
    ) -> tuple[Floats, Floats, Floats]:
        terms, count = fit["terms"], units.max() + 1
        held_out = terms.mean(axis=1)
        totals = np.array([np.bincount(units, row) for row in terms - held_out[:, None]])
        se = totals.std(axis=1, ddof=1) * np.sqrt(count) / len(units)
        reach = stdtrit(count - 1, (1 + self.level) / 2) * se
        # Unless the statistic knows its bias, the truth may be where either fit puts it.
        below = fit.get("below", np.maximum(estimate - held_out, 0))
        above = fit.get("above", np.maximum(held_out - estimate, 0))
        return se, estimate - reach - below, estimate + reach + above


def _batches(
    statistic: PairStatistic, problem: Problem, block: Block
) -> Iterator[tuple[Ints, Floats, Floats, Ints]]:
    """Rows with enough samples, their x and y, and the independent unit of each sample."""
    covariates = problem.covariates
    for rows, x, y in statistic.complete_pairs(problem.y, covariates, block):
        if x.shape[1] < FEWEST_TO_SPLIT:
            continue
        if covariates.groups is None:
            yield rows, x, y, np.arange(x.shape[1])
            continue
        for row, own_x, own_y in zip(rows, x, np.broadcast_to(y, x.shape), strict=True):
            units = independent_units(np.flatnonzero(~np.isnan(block.values[row])), covariates)
            yield np.array([row]), own_x[None], own_y[None], units
