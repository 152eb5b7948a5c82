"""Thinning groups of samples that are too alike to count as separate evidence.

A method that reads fine structure takes near copies of a sample for a pattern, and no correction
of its variance undoes that.
"""

import numpy as np

from whichway_core import Covariates, Floats, Ints
from whichway_numerics.residuals import Regression

# The factor by which the samples that are kept may still understate a variance.
TOLERATED_DESIGN_EFFECT = 1.15


def without_replicates(xs: Floats, y: Floats, covariates: Covariates) -> Floats:
    """The rows of `xs`, with NaN for the later samples of each group, as far as they repeat it.

    Technical replicates leave one sample a group. The samples of a slide, which are little alike,
    mostly stay.
    """
    if covariates.groups is None or not len(xs):
        return xs
    order = np.argsort(covariates.groups, kind="stable")
    starts = np.flatnonzero(np.diff(covariates.groups[order], prepend=-1))
    seen = np.isfinite(xs)
    regression = Regression(covariates.plain, None if seen.all() else 1.0 * seen)
    both = (np.where(seen, values, 0) for values in (xs, y))
    residuals = [(regression.residuals(values) * seen)[:, order] for values in both]
    sizes = np.add.reduceat(seen[:, order], starts, axis=1, dtype=np.intp)
    # Products of x and y correlate within a group about as the square of what x and y do.
    alike = np.mean([_within_groups(one, starts, sizes) for one in residuals], axis=0) ** 2

    most = np.ones(len(xs), np.intp)
    for size in range(2, sizes.max() + 1):
        kept = np.minimum(sizes, size)
        mates = (kept * (kept - 1)).sum(axis=1) / np.maximum(kept.sum(axis=1), 1)
        if not (tolerable := 1 + alike * mates <= TOLERATED_DESIGN_EFFECT).any():
            break
        most[tolerable] = size

    before_group = np.repeat(sizes.cumsum(axis=1) - sizes, np.diff(starts, append=len(y)), axis=1)
    place = np.empty(xs.shape, np.intp)
    place[:, order] = seen[:, order].cumsum(axis=1) - before_group
    return np.where(place > most[:, None], np.nan, xs)


def _within_groups(residuals: Floats, starts: Ints, sizes: Ints) -> Floats:
    """Each row's correlation between two samples of one group, from 0 to 1."""
    squares = np.vecdot(residuals, residuals)
    products = (np.add.reduceat(residuals, starts, axis=1) ** 2).sum(axis=1) - squares
    if_equal = squares * (sizes * (sizes - 1)).sum(axis=1) / np.maximum(sizes.sum(axis=1), 1)
    correlation = np.divide(products, if_equal, out=np.zeros(len(sizes)), where=if_equal > 0)
    clipped: Floats = np.clip(correlation, 0, 1)
    return clipped
