"""Sites taken apart into a fit and exchangeable residuals, and put together again."""

from typing import NamedTuple

import numpy as np

from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.projection import projection_of
from whichway_core import Covariates, Floats, Ints
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import centred


class Decomposition(NamedTuple):
    """Rows as `fit` + `scale` × `residuals`. The residuals are NaN where a row has gaps."""

    fit: Floats
    scale: Floats
    residuals: Floats


class FreedmanLane:
    """Under the null, residuals over their predicted spread may be permuted."""

    def __init__(self, covariates: Covariates) -> None:
        self.covariates = covariates
        self.adjusts = bool(covariates) or covariates.noise is not None
        # With one slope both within and between groups, the residuals would mix their variances.
        self.grouping = covariates.grouping if self.adjusts else None
        if self.grouping:
            self.split = self.grouping.split(covariates.smooth)
            self.projection = projection_of(covariates)

    def decomposed(self, values: Floats) -> Decomposition:
        if not self.adjusts:
            return Decomposition(np.zeros(values.shape), np.ones(values.shape), values)
        if self.grouping:
            return self._in_groups(values, self.grouping)
        observed = ~np.isnan(values)
        regression = self.covariates.regression(None if observed.all() else 1.0 * observed)
        fit = regression.fit(values)
        scale = regression.scale(values - fit)
        regained = _regained(observed.sum(axis=1, keepdims=True), self.covariates.smooth.shape[1])
        return Decomposition(fit, scale, regained * (values - fit) / scale)

    def rebuilt(self, parts: Decomposition, rows: Ints, shuffled: Floats) -> Floats:
        """These rows of the parts, with the `shuffled` residuals in place of their own."""
        if not self.adjusts:
            return shuffled
        if self.grouping:  # The statistic's own refit has no slopes between groups.
            shuffled = self._split_residuals(shuffled)
        values: Floats = parts.fit[rows] + parts.scale[rows] * shuffled
        return values

    def _in_groups(self, values: Floats, grouping: Grouping) -> Decomposition:
        observed, spread = ~np.isnan(values), np.nanstd(values, axis=1, keepdims=True)
        scale = np.broadcast_to(np.where(spread > 0, spread, 1), values.shape)
        residuals = self._split_residuals(np.where(observed, centred(values) / scale, np.nan))
        counts = grouping.sums(1.0 * observed.T).T
        means = grouping.sums(np.nan_to_num(residuals).T).T / np.maximum(counts, 1)
        means = means[:, grouping.codes]
        samples, groups = (np.count_nonzero(one, 1, keepdims=True) for one in (observed, counts))
        between = _regained(groups, self.split.between.shape[1]) * means
        within = _regained(samples - groups, self.split.within.shape[1]) * (residuals - means)
        return Decomposition(values - scale * residuals, scale, between + within)

    def _split_residuals(self, values: Floats) -> Floats:
        ordering = order_rows(values, np.zeros(len(values), np.uint64))
        filled = np.where(np.isnan(values), 0, values).astype(np.float32)
        return self.projection.residuals(filled, ordering)


def _regained(dimension: Ints, lost: int) -> Floats:
    """The refit shrinks permuted residuals a second time; this factor undoes the first."""
    factor: Floats = np.sqrt(dimension / np.maximum(dimension - lost, 1))
    return factor
