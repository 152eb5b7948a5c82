"""Thinning groups of samples that are too alike to count as separate evidence.

A method that reads fine structure takes near copies of a sample for a pattern, and no correction
of its variance undoes that.
"""

import numpy as np

from whichway_core import Covariates, Floats
from whichway_numerics.residuals import observed_residuals

# The factor by which the samples that are kept may still understate a variance.
TOLERATED_DESIGN_EFFECT = 1.15


def without_replicates(xs: Floats, y: Floats, covariates: Covariates) -> Floats:
    """The rows of `xs`, with NaN for the later samples of each group, as far as they repeat it.

    Technical replicates leave one sample a group. The samples of a slide, which are little alike,
    mostly stay.
    """
    if (grouping := covariates.grouping) is None or not len(xs):
        return xs
    seen = np.isfinite(xs)
    both = (observed_residuals(np.where(seen, one, np.nan), covariates.plain) for one in (xs, y))
    correlations = [grouping.correlation(residuals.T, seen.T) for residuals in both]
    # Products of x and y correlate within a group about as the square of what x and y do.
    alike = np.clip(correlations, 0, 1).mean(axis=0) ** 2

    sizes = grouping.sums(seen.T.astype(np.intp)).T
    most = np.ones(len(xs), np.intp)
    for size in range(2, sizes.max() + 1):
        kept = np.minimum(sizes, size)
        partners = (kept * (kept - 1)).sum(axis=1) / np.maximum(kept.sum(axis=1), 1)
        if not (tolerable := 1 + alike * partners <= TOLERATED_DESIGN_EFFECT).any():
            break
        most[tolerable] = size

    order = np.argsort(grouping.codes, kind="stable")
    before_group = np.repeat(sizes.cumsum(axis=1) - sizes, grouping.sizes, axis=1)
    place = np.empty(xs.shape, np.intp)
    place[:, order] = seen[:, order].cumsum(axis=1) - before_group
    return np.where(place > most[:, None], np.nan, xs)
