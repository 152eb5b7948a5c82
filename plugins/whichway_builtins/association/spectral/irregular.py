"""The table of coefficients for sites with many gaps or one dominant value.

Random ranks would be valid for both, but throw most of the power away.
"""

import numpy as np

from whichway_builtins.association.spectral.phenotype import (
    NEAR_EMPTY,
    Contrasts,
    predicted_variance,
)
from whichway_builtins.association.spectral.table import row_scales
from whichway_builtins.numerics.ordering import rows_at_ranks
from whichway_core import Floats, Ints, Mask
from whichway_core.adjust import Regression
from whichway_core.ranks import rank_basis

# What a coefficient that cannot be measured counts as. Under independence, this size gives the
# statistic about the median that a measured one would.
NEUTRAL = 1.25


def irregular_table(values: Floats, scores: Floats, tied: bool, contrasts: Contrasts) -> Floats:
    """(rows × 8 × k) coefficients from each row's observed samples alone.

    `scores` are the normal scores of `values`. Where `tied`, equal values share their mean row
    of the basis, and the covariates are taken out of those rows and not of the scores.
    """
    observed = ~np.isnan(values)
    counts = observed.sum(axis=1)
    regression = Regression(contrasts.nuisance, 1.0 * observed)
    ranked = values if tied else np.where(observed, regression.residuals(scores), np.nan)
    shapes = rows_at_ranks(ranked, rank_basis(values.shape[1]))
    if tied:
        shapes = _orthonormal(shapes / np.sqrt(counts)[:, None, None], regression, observed)
    repeated = np.broadcast_to(contrasts.columns, (len(values), *contrasts.columns.shape))
    columns = _orthonormal(repeated, regression, observed)
    variances = _cross(shapes**2, predicted_variance(columns, regression))
    table: Floats = _cross(shapes, columns) / np.sqrt(np.maximum(variances, 1e-30))
    scales = row_scales(counts, contrasts.nuisance.shape[1])
    # Tied shapes are all residuals, as otherwise only the first is.
    table = _tame(table * scales[:, :1], shapes, columns, counts) if tied else table * scales
    measured = shapes.any(axis=2, keepdims=True) & np.expand_dims(columns.any(axis=2), 1)
    return np.where(measured, table, NEUTRAL)


def _cross(left: Floats, right: Floats) -> Floats:
    return left @ right.transpose(0, 2, 1)


def _orthonormal(columns: Floats, regression: Regression, observed: Mask) -> Floats:
    """Gram–Schmidt on (rows × k × n) columns of length up to 1; near-empty ones become zero."""
    columns = regression.residuals(columns) * observed[:, None, :]
    for k in range(columns.shape[1]):
        column, earlier = columns[:, k : k + 1], columns[:, :k]
        column -= _cross(column, earlier) @ earlier
        length = np.sqrt(_cross(column, column))
        column /= np.where(length > NEAR_EMPTY, length, np.inf)
    return columns


def _tame(table: Floats, shapes: Floats, columns: Floats, counts: Ints) -> Floats:
    """Shrink coefficients whose tails are heavier than normal.

    Where few samples carry both a site's shape and a contrast, their product is more like a
    Poisson count than a normal sum; its deviance, from the matching skewness, has normal tails.
    """
    size = counts[:, None, None]
    shapes2, columns2 = shapes * shapes, columns * columns

    def outer(left: Floats, right: Floats) -> Floats:
        return left[:, :, None] * right[:, None, :]

    skew = outer((shapes2 * shapes).sum(axis=2), (columns2 * columns).sum(axis=2)) * np.sqrt(size)
    excess = [counts[:, None] * (side * side).sum(axis=2) - 3 for side in (shapes2, columns2)]
    kurtosis = np.maximum(outer(*excess) / size - skew**2, 0)
    surplus = np.maximum(skew * table, 1e-4)
    deviance_ratio = 2 * ((1 + surplus) * np.log1p(surplus) - surplus) / surplus**2
    tamed: Floats = table * np.sqrt(deviance_ratio / (1 + kurtosis * table**2 / 12))
    return tamed
