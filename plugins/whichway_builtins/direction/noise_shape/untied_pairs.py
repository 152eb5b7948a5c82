"""A block as batches of complete pairs, whose ties are spread before covariates come out.

Afterwards would be too late: adjusting leaves rounded values on a lattice, but no longer equal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichway_builtins.direction.noise_shape.untie import take, untie, varies
from whichway_core import Covariates, Floats, Ints, Mask
from whichway_numerics.residuals import Regression

FEWEST_TO_UNTIE = 4
# Enough rows to share each call's fixed cost, and few enough for the processor's cache.
BATCH_CELLS = 48_000


@dataclass(frozen=True)
class UntiedPairs:
    """Some `rows` of a block, as (rows × n) values; `seen` places them among all the samples."""

    rows: Ints
    x: Floats
    y: Floats
    seen: Mask
    regression: Regression | None

    def adjust(self, values: Floats, spread: bool = False) -> Floats:
        """The residuals of (rows × n) values on the covariates, which may also set their spread."""
        if self.regression is None:
            return values
        residuals = self.regression.scaled_residuals if spread else self.regression.residuals
        if self.regression.weights is None:
            return residuals(values)
        padded = np.zeros(self.seen.shape)
        padded[self.seen] = values.ravel()
        return residuals(padded)[self.seen].reshape(values.shape)

    def take(self, rows: Ints) -> "UntiedPairs":
        regression, seen = self.regression, self.seen[rows]
        if regression is not None and regression.weights is not None:
            regression = Regression(regression.basis, 1.0 * seen)
        return UntiedPairs(self.rows[rows], self.x[rows], self.y[rows], seen, regression)

    @cached_property
    def adjusted(self) -> tuple[Floats, Floats]:
        return self.adjust(self.x), self.adjust(self.y)


def untied_pairs(xs: Floats, y: Floats, covariates: Covariates) -> Iterator[UntiedPairs]:
    """The rows of `xs` (rows × samples, NaN where missing) that are finite and vary, as y does.

    `y` is one complete row, or one for each row of `xs`.
    """
    if covariates:
        # Sums over samples then run in one order, whatever order the samples came in.
        _, stratum = np.unique(covariates.values, axis=0, return_inverse=True)
        order = np.argsort(stratum)
        xs, y = xs[:, order], y[..., order]
        stratum, covariates = stratum[order], covariates.take(order)
    y, observed = np.broadcast_to(y, xs.shape), ~np.isnan(xs)
    usable = varies(xs, observed) & varies(y, observed) & ~(np.isinf(xs) | np.isinf(y)).any(axis=1)
    counts = observed.sum(axis=1) * usable
    for count in np.unique(counts[counts >= FEWEST_TO_UNTIE]):
        alike, size = np.flatnonzero(counts == count), max(BATCH_CELLS // count, 1)
        for rows in np.split(alike, range(size, len(alike), size)):
            seen, regression = observed[rows], None
            first, second = _observed(xs[rows], seen), _observed(y[rows], seen)
            context = _observed(stratum, seen).astype(np.intp) if covariates else 0
            first, second = untie(first, second, context)
            if covariates:
                within = np.lexsort((first + second, np.asarray(context)), axis=1)
                first, second = take(first, within), take(second, within)
                regression = Regression(covariates.smooth, None if seen.all() else 1.0 * seen)
            yield UntiedPairs(rows, first, second, seen, regression)


def _observed(values: Floats | Ints, seen: Mask) -> Floats:
    return np.broadcast_to(values, seen.shape)[seen].reshape(len(seen), -1).astype(np.float64)
