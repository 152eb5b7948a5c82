"""How badly a linear model with independent noise fits, cheaply enough to check every pair.

Each misfit is a χ² value with about 8 degrees of freedom.
"""

import numpy as np

from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.standard_pairs import mean_product
from whichway_core import Floats

DEGREE = 3
# Values are squashed by tanh(u / SOFTNESS), so that no outlier can decide a check.
SOFTNESS = 1.5
# Keeps the powers of a variable with two or three values invertible.
RIDGE = 1e-4


def misfit(cause: Floats, noise: Floats) -> Floats:
    """n times the squared canonical correlations of their powers. `cause` may have one row."""
    rows, n = noise.shape
    powers = np.empty((rows, 2 * DEGREE + 1, n), np.float32)
    powers[:, -1] = 1
    for first, values in ((0, cause), (DEGREE, noise)):
        powers[:, first] = np.tanh(np.multiply(values, 1 / SOFTNESS, dtype=np.float32))
        for power in range(first + 1, first + DEGREE):
            np.multiply(powers[:, power - 1], powers[:, first], out=powers[:, power])
    # A degenerate row is NaN throughout. It ends as 0, and has no estimate to be checked.
    sums = np.nan_to_num(powers[:, :-1] @ powers.mT).astype(np.float64)
    totals = sums[:, :, -1:]
    covariance = sums[:, :, :-1] - totals * totals.mT / n
    covariance += np.eye(2 * DEGREE) * (RIDGE * covariance + np.finfo(np.float32).eps)
    across = covariance[:, :DEGREE, DEGREE:]
    forward = np.linalg.solve(covariance[:, :DEGREE, :DEGREE], across)
    backward = np.linalg.solve(covariance[:, DEGREE:, DEGREE:], across.mT)
    chi_squared: Floats = n * (forward * backward.mT).sum(axis=(1, 2))
    return chi_squared


def misfit_of_ranks(cause: Floats, effect: Floats) -> Floats:
    """The same for normal scores, which fit both ways if the pair is Gaussian on some scales."""
    keys = np.zeros(len(cause), np.uint64)  # Tied values share a score, in any order.
    cause, noise = (
        order_rows(one, keys).shared_scores(one).astype(float) for one in (cause, effect)
    )
    noise -= cause * (mean_product(cause, noise) / mean_product(cause, cause))
    return misfit(cause, noise * mean_product(noise, noise) ** -0.5)
