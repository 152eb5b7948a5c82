"""The guard that makes `p_linear` valid where least squares is not.

Least squares is too bold where a skewed site meets a skewed phenotype or a few cases, and where
samples differ in their noise or depth. Each design has a test of a trend that holds there. The
least-squares p-value stands unless that test contradicts it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.special import stdtrit

from whichway.data.p_values import as_log_p, as_p
from whichway.engine.plan import SiteTest
from whichway_core import (
    Array,
    Block,
    Columns,
    Floats,
    InputError,
    Scorer,
)
from whichway_numerics.tails import log_p_of_f

# How much smaller than the trend's p least squares' may be. Two sound tests differ by this often.
SLACK = 3.0
# A trend's p below this leaves no doubt of a slope. Ranks cannot give p-values as small as least
# squares', so beyond it the trend's log p counts this many times, or strong hits would be capped.
SETTLED, HASTE = 1e-9, 4
# Without its factors, much of a matrix may be significant. Larger p-values get no second test.
WORTH_GUARDING = 0.01
# A p-value of 1 would need an infinite standard error.
LARGEST_RAISED = 0.5
# The detail in which a statistic gives its trend's p, where that is not its `log_p`.
LOG_P_TREND = "log_p_trend"
# Those in which it gives a standard error, where it knows least squares' to be of no use.
SE_TREND, FREEDOM_TREND = "se_trend", "freedom_trend"
FOR_THE_GUARD = (LOG_P_TREND, SE_TREND, FREEDOM_TREND)

AsTested: TypeAlias = Callable[[SiteTest, Block, Array | None], Block]
"""Gives a block as a test should see it, allowing for any read depths."""


def trend_in(columns: Columns) -> Floats:
    """The log p-value of the trend, from the details of a statistic that serves as a guard."""
    return columns[LOG_P_TREND if LOG_P_TREND in columns else "log_p"]


def with_own_se(fit: Columns, tested: Columns) -> Columns:
    """The fit, with any standard error that its guard gives: that of people's own slopes."""
    if SE_TREND not in tested:
        return fit
    given = ~np.isnan(tested[SE_TREND])
    se = np.where(given, tested[SE_TREND], fit["se"])
    freedom = np.where(given, tested[FREEDOM_TREND], fit["freedom"])
    log_p = log_p_of_f((fit["effect"] / se) ** 2, np.ones(len(se), int), freedom)
    return fit | {"se": se, "freedom": freedom, "log_p": log_p}


def guarded(log_p: Floats, log_p_trend: Floats) -> Floats:
    """Least squares' log p within the slack, the trend's at twice that, and a line between.

    Leaving a contradicted p its slack would triple the false hits where least squares is too bold
    at every site. A trend that could not be tested supports nothing.
    """
    trend = np.fmin(log_p_trend, np.log(LARGEST_RAISED))
    trend += (HASTE - 1) * np.minimum(trend - np.log(SETTLED), 0)
    with np.errstate(invalid="ignore"):
        beyond = trend - log_p - np.log(SLACK)
        return np.where(beyond > 0, np.minimum(log_p + 2 * beyond, trend), log_p)


class _Guard:
    """Runs a test's statistic, at only those sites whose p-value is in doubt."""

    def __init__(self, test: SiteTest, as_tested: AsTested) -> None:
        self.test, self.as_tested = test, as_tested

    @cached_property
    def _scorer(self) -> Scorer | None:
        try:
            return self.test.method.statistic.bind(self.test.design.y, self.test.design.covariates)
        except InputError:  # Such as a phenotype whose variance lies nearly all in one group.
            return None

    def __call__(self, log_p: Floats, known: Floats, block: Block, depths: Array | None) -> Floats:
        """`known` is the log p of any trend that has been tested already."""
        raised = guarded(log_p, known)
        if len(rows := np.flatnonzero(raised > log_p)) and self._scorer:
            own_depths = None if depths is None else depths[rows]
            found = self._scorer(self.as_tested(self.test, block.take(rows), own_depths))
            raised[rows] = guarded(log_p[rows], np.fmin(known[rows], trend_in(found.details)))
        return raised


class SlopeGuards:
    """The guards of a test's linear model, with its hidden factors and without them."""

    def __init__(self, test: SiteTest, as_tested: AsTested) -> None:
        self.guards = None
        self.is_own = test.is_own_guard
        if test.guard:
            if not self.is_own:
                test = test.using(test.guard)
            statistic = test.guard_without_factors or test.method.statistic
            without = test.without_factors().using(statistic)
            self.guards = _Guard(test, as_tested), _Guard(without, as_tested)

    def __call__(
        self, fit: Columns, tested: Columns, block: Block, depths: Array | None
    ) -> tuple[Floats, Floats | None]:
        """The `fit`'s `log_p`, and any `log_p_without_factors`, given the statistic's columns."""
        log_p, without = fit["log_p"], fit.get("log_p_without_factors")
        if not self.guards:
            return log_p, without
        if self.is_own:
            known = trend_in(tested)
            log_p = guarded(log_p, known)
        else:  # A trend that the statistic gives anyway clears nearly all sites, at no cost.
            known = as_log_p(tested.get("z_trend", np.zeros(len(block))))
            log_p = self.guards[0](log_p, known, block, depths)
        if without is not None:
            known = np.where(without < np.log(WORTH_GUARDING), known, without)
            without = self.guards[1](without, known, block, depths)
        return log_p, without


def widened_se(fit: Columns, log_p: Floats) -> Floats:
    """The standard error at which the fit's effect has the guarded p-value."""
    se, raised = fit["se"].copy(), np.flatnonzero(log_p > fit["log_p"])
    freedom = fit["freedom"][raised] if "freedom" in fit else np.inf
    t = -stdtrit(freedom, as_p(log_p[raised]) / 2)
    se[raised] = np.maximum(se[raised], np.abs(fit["effect"][raised]) / t)
    return se
