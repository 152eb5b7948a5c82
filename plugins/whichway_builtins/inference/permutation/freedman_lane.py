"""Sites taken apart into a fit and exchangeable residuals, and scored with those reordered."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias, TypeGuard

import numpy as np

from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.projection import projection_of
from whichway_core import Array, Block, Floats, Ints, Kind, Mask, PairStatistic, Problem, Statistic
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import Regression, centred

# In mean absolute residuals: 2.4 standard deviations of normal ones.
HUBER_BOUND, HUBER_STEPS = 3, 2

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
            return self._in_groups(values, self.grouping, score)
        fit = regression.fit(values)
        scale = regression.scale(values - fit)
        # Huber's steps. An outlier that pulled the fit and the spread towards itself would be
        # shuffled at half its size, and the null's tail would be too short.
        for _ in range(HUBER_STEPS):
            most = HUBER_BOUND * scale * np.nanmean(np.abs(values - fit), axis=1, keepdims=True)
            clipped = (values - fit).clip(-most, most)
            fit, scale = fit + regression.fit(clipped), regression.scale(clipped)
        regained = _regained(observed.sum(axis=1, keepdims=True), regression.basis.shape[1])
        residuals = regained * (values - fit) / scale
        return residuals, lambda sites, shuffled: score(sites, fit[sites] + scale[sites] * shuffled)

    def _as_sites(self, block: Block, sites: Ints, values: Floats) -> Floats:
        copies = Block(values, block.sites[sites], block.samples, block.keys[sites])
        return self.scorer(copies).estimate

    def _in_groups(self, values: Floats, grouping: Grouping, score: Score) -> tuple[Floats, Score]:
        observed, spread = ~np.isnan(values), np.nanstd(values, axis=1, keepdims=True)
        # The projection reads only the gaps from an ordering, and a site's copies share those.
        gaps = order_rows(values, np.zeros(len(values), np.uint64))
        scale = np.where(spread > 0, spread, 1)

        def projected(sites: Ints, rows: Floats) -> Floats:
            own = replace(gaps, samples=gaps.samples[sites], observed=gaps.observed[sites])
            return self.projection.residuals(np.where(observed[sites], rows, 0).astype("f4"), own)

        residuals = projected(np.arange(len(values)), centred(values) / scale)
        means, counts = grouping.observed_means(residuals)
        means = means[:, grouping.codes]
        samples, groups = (np.count_nonzero(one, 1, keepdims=True) for one in (observed, counts))
        between = _regained(groups, self.split.between.shape[1]) * means
        within = _regained(samples - groups, self.split.within.shape[1]) * (residuals - means)
        fit = values - scale * residuals

        def rebuilt(sites: Ints, shuffled: Floats) -> Floats:
            # Projected again, since the statistic's own refit has no slopes between groups.
            return score(sites, fit[sites] + scale[sites] * projected(sites, shuffled))

        return between + within, rebuilt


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
    estimates, y = np.empty(len(sites)), np.broadcast_to(y, observed.shape)
    counts = np.count_nonzero(seen := observed[sites], axis=1)
    for count in set(counts.tolist()):
        rows = np.flatnonzero(counts == count)
        pair = (one[seen[rows]].reshape(-1, count) for one in (x[rows], y[sites[rows]]))
        estimates[rows] = statistic.score(*pair).estimate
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
