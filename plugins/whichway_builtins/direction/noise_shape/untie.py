"""A block as batches of complete, continuous pairs, whichever variable and sample come first.

Ties are spread before covariates come out. Afterwards would be too late: adjusting leaves rounded
values on a lattice, but no longer equal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichway_builtins.numerics.rounding import SortedRows, spread_ties
from whichway_core import Covariates, Floats, Ints, Mask
from whichway_numerics.residuals import Regression

TAIL = 0.02
# In widths of the central 96%: far enough out to leave ordinary long tails as they are.
FENCE = 2.0
# In distances from the median to the 5th or 95th percentile: 4.5 standard deviations if Gaussian.
OUTLYING = 2.75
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
    usable = (
        _varies(xs, observed) & _varies(y, observed) & ~(np.isinf(xs) | np.isinf(y)).any(axis=1)
    )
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


def take(values: Floats, order: Ints) -> Floats:
    """Each row in its own order."""
    return np.asarray(values.take(order + order.shape[1] * np.arange(len(order))[:, None]))


def put(ordered: Floats, order: Ints) -> Floats:
    """Undo `take`. One row of `ordered` serves every row of `order`."""
    values = np.empty(order.shape)
    values.ravel()[order + order.shape[1] * np.arange(len(order))[:, None]] = ordered
    return values


def _varies(values: Floats, observed: Mask) -> Mask:
    """Whether each row holds two different values where it is observed."""
    lowest = values.min(axis=1, where=observed, initial=np.inf)
    differs: Mask = lowest < values.max(axis=1, where=observed, initial=-np.inf)
    return differs


def untie(x: Floats, y: Floats, context: Ints | int = 0) -> tuple[Floats, Floats]:
    """Rows of both, centred and scaled, with ties spread out and wild values drawn in."""
    first, second = SortedRows(x), SortedRows(y)
    if first.tied or second.tied:
        first, second = map(SortedRows, spread_ties(first, second, context))
    return first.unsort(_draw_in(first.ordered)), second.unsort(_draw_in(second.ordered))


def is_outlier(values: Floats) -> Mask:
    """Values in the outermost 2% of a side that lie far beyond the rest of it."""
    n = values.shape[1]
    ordered, tail, shoulder = np.sort(values), int(TAIL * n), n // 20
    middle = _median(ordered)
    low, high = (
        middle + OUTLYING * (ordered[:, [rank]] - middle) for rank in (shoulder, -1 - shoulder)
    )
    low, high = np.minimum(low, ordered[:, [tail]]), np.maximum(high, ordered[:, [-1 - tail]])
    outlier: Mask = (values < low) | (values > high)
    return outlier


def _median(ordered: Floats) -> Floats:
    n = ordered.shape[1]
    return (ordered[:, [n // 2]] + ordered[:, [(n - 1) // 2]]) / 2


def _draw_in(ordered: Floats) -> Floats:
    """Sorted rows, centred and scaled by their bulk. Past a fence, distance counts by its log.

    The order stays, but a wild value can no longer stretch a spline over empty space.
    """
    tail = int(TAIL * ordered.shape[1])
    bulk = ordered[:, [-1 - tail]] - ordered[:, [tail]]
    whole = ordered[:, -1:] - ordered[:, :1]
    scaled = (ordered - _median(ordered)) / np.where(bulk > 0, bulk, whole)
    inside = np.clip(scaled, scaled[:, [tail]] - FENCE, scaled[:, [-1 - tail]] + FENCE)
    beyond = scaled - inside
    drawn_in: Floats = inside + np.sign(beyond) * np.log1p(np.abs(beyond))
    return drawn_in
