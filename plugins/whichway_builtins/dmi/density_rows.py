"""Which rows of a pair have a density, and taking covariates out of them without hiding ties."""

from collections.abc import Iterator

import numpy as np

from whichway_builtins.numerics.rounding import SortedRows, spread_ties
from whichway_core import Covariates, Floats, Ints, Mask
from whichway_numerics.basis import NEGLIGIBLE
from whichway_numerics.residuals import Regression

FEWEST_FOR_DENSITY = 20
FEWEST_DISTINCT = 10
CELLS_AT_ONCE = 2**15


def usable_rows(x: Floats, y: Floats) -> Iterator[tuple[Ints, SortedRows, SortedRows]]:
    """The rows that have a density, sorted, in batches that fit the processor's cache."""
    n = np.broadcast_to(y, x.shape).shape[1]  # It raises where the kernels would overrun y.
    if n < FEWEST_FOR_DENSITY:
        return
    finite = np.flatnonzero(np.isfinite(x).all(axis=1) & np.isfinite(y).all(axis=1))
    shared = SortedRows(y.astype(np.float64)) if len(y) == 1 and len(finite) else None

    def sort(rows: Ints) -> tuple[SortedRows, SortedRows]:
        sorted_x = SortedRows(x[rows].astype(np.float64, copy=False))
        return sorted_x, shared or SortedRows(y[rows].astype(np.float64, copy=False))

    size = max(CELLS_AT_ONCE // n, 1)
    for start in range(0, len(finite), size):
        rows = finite[start : start + size]
        sorted_x, sorted_y = sort(rows)
        usable = np.minimum(sorted_x.distinct, sorted_y.distinct) >= FEWEST_DISTINCT
        if usable.all():
            yield rows, sorted_x, sorted_y
        elif usable.any():
            yield rows[usable], *sort(rows[usable])


def adjusted_rows(
    x: Floats, y: Floats, observed: Mask, covariates: Covariates
) -> tuple[Floats, Floats, Mask]:
    """Adjusted x and y, and whether either had a point mass. A row with no density is left at 0.

    x and y hold the `observed` samples only. Ties are judged and spread first, since residuals
    would turn them into a comb of narrow spikes.
    """
    profile = np.unique(covariates.values, axis=0, return_inverse=True)[1].ravel()
    adjusted, mass = np.zeros((2, *x.shape)), np.zeros(len(x), bool)
    for rows, sorted_x, sorted_y in usable_rows(x, y):
        seen = observed[rows]
        regression = Regression(covariates.smooth, None if seen.all() else 1.0 * seen)
        context = np.broadcast_to(profile, seen.shape)[seen].reshape(len(rows), -1)
        untied = spread_ties(sorted_x, sorted_y, context)
        for side, given in enumerate((sorted_x, sorted_y)):
            residuals = regression.scaled_residuals(_widened(untied[side], seen))
            # Where the covariates leave only arithmetic error, spreading ties must not hide that.
            whole = _widened(given.values, seen)
            left = np.abs(regression.residuals(whole) * seen).max(axis=1, keepdims=True)
            varies = left > NEGLIGIBLE * np.abs(whole).max(axis=1, keepdims=True)
            adjusted[side, rows] = residuals[seen].reshape(context.shape) * varies
        mass[rows] = sorted_x.ties.point_mass | sorted_y.ties.point_mass
    return adjusted[0], adjusted[1], mass


def _widened(values: Floats, seen: Mask) -> Floats:
    """Centred rows at their own samples, with 0 at the missing ones."""
    wide = np.zeros(seen.shape)
    centred = values - values.mean(axis=1, keepdims=True)
    wide[seen] = np.broadcast_to(centred, (len(seen), values.shape[1])).ravel()
    return wide
