"""Sites taken apart into a fit and exchangeable residuals, and scored with those reordered."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias, TypeGuard

import numpy as np

from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.projection import projection_of
from whichway_core import Array, Block, Floats, Ints, Kind, Mask, PairStatistic, Problem, Statistic
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import Regression, centred

Score: TypeAlias = Callable[[Ints, Array], Floats]
"""The statistics of copies of some of a block's sites, given a row for each copy."""


class FreedmanLane:
    """Under the null, residuals over their predicted spread may be permuted."""

    def __init__(self, statistic: Statistic, problem: Problem) -> None:
        self.statistic, self.y, self.covariates = statistic, problem.y, problem.covariates
        self.scorer = statistic.bind(self.y, self.covariates)
        self.adjusts = bool(self.covariates) or self.covariates.noise is not None
        # With one slope both within and between groups, the residuals would mix their variances.
        self.grouping = self.covariates.grouping if self.adjusts else None
        if self.grouping:
            self.split = self.grouping.split(self.covariates.smooth)
            self.projection = projection_of(self.covariates)

    def taken_apart(self, block: Block) -> tuple[Floats, Score]:
        """The residuals, NaN in the gaps, and the score of sites rebuilt from other residuals."""
        values, observed = block.values.astype(float), ~np.isnan(block.values)
        score: Score = partial(self._as_sites, block)
        if not self.adjusts:
            return values, score
        regression = self.covariates.regression(None if observed.all() else 1.0 * observed)
        if _is_plain(statistic := self.statistic):
            y = self.y.values[None]
            y = statistic.adjust(y, regression) if self.y.kind is Kind.CONTINUOUS else y
            score = partial(_as_pairs, statistic, regression, y, observed)
        if self.grouping:
            fit, scale, residuals = self._in_groups(values, observed, self.grouping)
        else:
            fit = regression.fit(values)
            scale = regression.scale(values - fit)
            regained = _regained(observed.sum(axis=1, keepdims=True), regression.basis.shape[1])
            residuals = regained * (values - fit) / scale

        def rebuilt(sites: Ints, shuffled: Floats) -> Floats:
            if self.grouping:  # The statistic's own refit has no slopes between groups.
                shuffled = self._split_residuals(shuffled)
            return score(sites, fit[sites] + scale[sites] * shuffled)

        return residuals, rebuilt

    def _as_sites(self, block: Block, sites: Ints, values: Floats) -> Floats:
        copies = Block(values, block.sites[sites], block.samples, block.keys[sites])
        return self.scorer(copies).estimate

    def _in_groups(self, values: Floats, observed: Mask, grouping: Grouping) -> tuple[Floats, ...]:
        spread = np.nanstd(values, axis=1, keepdims=True)
        scale = np.where(spread > 0, spread, 1)
        residuals = self._split_residuals(np.where(observed, centred(values) / scale, np.nan))
        counts = grouping.sums(1.0 * observed.T).T
        means = grouping.sums(np.nan_to_num(residuals).T).T / np.maximum(counts, 1)
        means = means[:, grouping.codes]
        samples, groups = (np.count_nonzero(one, 1, keepdims=True) for one in (observed, counts))
        between = _regained(groups, self.split.between.shape[1]) * means
        within = _regained(samples - groups, self.split.within.shape[1]) * (residuals - means)
        return values - scale * residuals, scale, between + within

    def _split_residuals(self, values: Floats) -> Floats:
        ordering = order_rows(values, np.zeros(len(values), np.uint64))
        filled = np.where(np.isnan(values), 0, values).astype(np.float32)
        return self.projection.residuals(filled, ordering)


def _regained(dimension: Ints, lost: int) -> Floats:
    """The refit shrinks permuted residuals a second time; this factor undoes the first."""
    factor: Floats = np.sqrt(dimension / np.maximum(dimension - lost, 1))
    return factor


def _is_plain(statistic: Statistic) -> TypeGuard[PairStatistic]:
    """Whether all that it does with a site is `adjust` and then `score`."""
    steps = ("bind", "complete_pairs")
    return all(getattr(type(statistic), at, None) is getattr(PairStatistic, at) for at in steps)


def _as_pairs(
    statistic: PairStatistic, fits: Regression, y: Floats, observed: Mask, sites: Ints, x: Floats
) -> Floats:
    """As the statistic's scorer, but a site's copies share its adjusted y and its Gram matrix."""
    x = statistic.adjust(x, _Refit(fits, sites))
    if fits.weights is None:
        return statistic.score(x, y).estimate
    estimates, seen = np.empty(len(sites)), observed[sites]
    y, counts = np.broadcast_to(y, observed.shape)[sites], np.count_nonzero(seen, axis=1)
    for count in set(counts.tolist()):
        chosen = seen & (counts == count)[:, None]
        pair = (one[chosen].reshape(-1, count) for one in (x, y))
        estimates[counts == count] = statistic.score(*pair).estimate
    return estimates


class _Refit(Regression):
    """The regression of some sites, for their copies, by whole matrix products.

    Those round a row according to its place, but by far less than makes two statistics differ.
    """

    def __init__(self, fits: Regression, sites: Ints) -> None:
        self.basis, self.weights = fits.basis, None
        self.spread = fits.spread and _Refit(fits.spread, sites)
        if fits.weights is not None:
            self.weights = fits.weights[sites]
            self.inverse = fits.inverse[sites % len(fits.inverse)]  # One may serve all.

    def fit(self, values: Floats) -> Floats:
        if values.ndim > 2:
            return super().fit(values)
        if self.weights is None:
            return values @ self.basis @ self.basis.T
        products = np.where(self.weights, values, 0) @ self.basis
        return (products[:, None] @ self.inverse)[:, 0] @ self.basis.T
