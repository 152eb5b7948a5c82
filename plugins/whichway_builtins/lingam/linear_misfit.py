"""How badly a linear model with independent noise fits, cheaply enough to check every pair.

Each misfit is a χ² value with about 8 degrees of freedom.
"""

import numpy as np

from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.standard_pairs import mean_product
from whichway_core import Floats
from whichway_numerics.compiled import compiled

DEGREE = 3  # `_power_sums` is written out for this.
# Values are squashed by tanh(u / SOFTNESS), so that no outlier can decide a check.
SOFTNESS = 1.5
# Keeps the powers of a variable with two or three values invertible.
RIDGE = 1e-4
_POWERS = np.arange(1, DEGREE + 1)
_FIRST, _SECOND = slice(DEGREE), slice(DEGREE, None)


def misfit(cause: Floats, noise: Floats) -> Floats:
    """n times the squared canonical correlations of their powers. `cause` may have one row."""
    rows, n = noise.shape
    a, b = (
        np.tanh(np.multiply(one, 1 / SOFTNESS, dtype=np.float32, order="C"))
        for one in (cause, noise)
    )
    sums = np.empty((2, rows, 2 * DEGREE + 1, DEGREE + 1))
    for first, second, found in ((a, b, sums[0]), (b, a, sums[1])):
        _power_sums(first, second, np.empty(n, np.float32), found)
    sums[np.isnan(sums)] = 0  # A degenerate row ends as 0, and has no estimate to be checked.
    products = np.empty((rows, 2 * DEGREE, 2 * DEGREE))
    for side, own, other in ((0, _FIRST, _SECOND), (1, _SECOND, _FIRST)):
        products[:, own, own] = sums[side][:, _POWERS[:, None] + _POWERS, 0]
        products[:, own, other] = sums[side, :, 1 : DEGREE + 1, 1:]
    totals = np.hstack([*sums[:, :, 1 : DEGREE + 1, :1]])
    covariance = products - totals * totals.mT / n
    covariance += np.eye(2 * DEGREE) * (RIDGE * covariance + np.finfo(np.float32).eps)
    across = covariance[:, _FIRST, _SECOND]
    forward = np.linalg.solve(covariance[:, _FIRST, _FIRST], across)
    backward = np.linalg.solve(covariance[:, _SECOND, _SECOND], across.mT)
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


@compiled
def _power_sums(first: Floats, second: Floats, power: Floats, sums: Floats) -> None:
    """`sums[row, i, j]` is that of firstⁱ · secondʲ, for j up to 3. Either may have one row."""
    for row in range(len(sums)):
        a, b = first[row % len(first)], second[row % len(second)]
        for sample in range(len(power)):
            power[sample] = 1
        for found in sums[row]:
            s0 = s1 = s2 = s3 = np.float32(0)
            for sample in range(len(power)):
                term, square = power[sample], b[sample] * b[sample]
                s0, s1 = s0 + term, s1 + term * b[sample]
                s2, s3 = s2 + term * square, s3 + term * b[sample] * square
                power[sample] = term * a[sample]
            found[0], found[1], found[2], found[3] = s0, s1, s2, s3
