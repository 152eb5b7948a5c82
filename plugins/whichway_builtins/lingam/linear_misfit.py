"""How badly a linear model with independent noise fits, cheaply enough to check every pair.

Each misfit is a χ² value with about 8 degrees of freedom.
"""

import numpy as np

from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.standard_pairs import mean_product
from whichway_core import Floats
from whichway_numerics.compiled import compiled

DEGREE = 3  # `_covariance` is written out for this.
# Values are squashed by tanh(u / SOFTNESS), so that no outlier can decide a check.
SOFTNESS = 1.5
# Keeps the powers of a variable with two or three values invertible.
RIDGE = 1e-4
_TINY = float(np.finfo(np.float32).eps)


def misfit(cause: Floats, noise: Floats) -> Floats:
    """n times the squared canonical correlations of their powers. `cause` may have one row."""
    a, b = (np.multiply(one, 1 / SOFTNESS, dtype=np.float32, order="C") for one in (cause, noise))
    chi_squared = np.empty(len(noise))
    _misfits(np.tanh(a, out=a), np.tanh(b, out=b), np.empty((2 * DEGREE, 2 * DEGREE)), chi_squared)
    return np.nan_to_num(chi_squared)  # A degenerate row has no estimate to be checked.


def misfit_of_ranks(cause: Floats, effect: Floats) -> Floats:
    """The same for normal scores, which fit both ways if the pair is Gaussian on some scales."""
    keys = np.zeros(len(cause), np.uint64)  # Tied values share a score, in any order.
    cause, noise = (
        order_rows(one, keys).shared_scores(one).astype(float) for one in (cause, effect)
    )
    noise -= cause * (mean_product(cause, noise) / mean_product(cause, cause))
    return misfit(cause, noise * mean_product(noise, noise) ** -0.5)


@compiled
def _misfits(causes: Floats, noises: Floats, covariance: Floats, chi_squared: Floats) -> None:
    for row in range(len(noises)):
        _covariance(causes[row % len(causes)], noises[row], covariance)
        # Each power loses its fit on the lower powers of its own variable.
        for lower in range(2 * DEGREE):
            for higher in range(lower + 1, (lower // DEGREE + 1) * DEGREE):
                slope = covariance[higher, lower] / covariance[lower, lower]
                for k in range(2 * DEGREE):
                    covariance[higher, k] -= slope * covariance[lower, k]
                for k in range(2 * DEGREE):
                    covariance[k, higher] -= slope * covariance[k, lower]
        total = 0.0
        for i in range(DEGREE):
            for j in range(DEGREE, 2 * DEGREE):
                total += covariance[i, j] ** 2 / (covariance[i, i] * covariance[j, j])
        chi_squared[row] = noises.shape[1] * total


@compiled
def _covariance(first: Floats, second: Floats, covariance: Floats) -> None:
    """n times that of a, a², a³, b, b², b³. The sums have names so that they stay in registers."""
    a1 = a2 = a3 = a4 = a5 = a6 = b1 = b2 = b3 = b4 = b5 = b6 = np.float32(0)
    s11 = s12 = s13 = s21 = s22 = s23 = s31 = s32 = s33 = np.float32(0)
    n = len(second)
    for sample in range(n):
        a, b = first[sample], second[sample]
        aa, aaa, bb, bbb = a * a, a * a * a, b * b, b * b * b
        a1, a2, a3 = a1 + a, a2 + aa, a3 + aaa
        a4, a5, a6 = a4 + aa * aa, a5 + aa * aaa, a6 + aaa * aaa
        b1, b2, b3 = b1 + b, b2 + bb, b3 + bbb
        b4, b5, b6 = b4 + bb * bb, b5 + bb * bbb, b6 + bbb * bbb
        s11, s12, s13 = s11 + a * b, s12 + a * bb, s13 + a * bbb
        s21, s22, s23 = s21 + aa * b, s22 + aa * bb, s23 + aa * bbb
        s31, s32, s33 = s31 + aaa * b, s32 + aaa * bb, s33 + aaa * bbb
    of_a, of_b = (a1, a2, a3, a4, a5, a6), (b1, b2, b3, b4, b5, b6)
    of_both = (s11, s12, s13), (s21, s22, s23), (s31, s32, s33)
    for i in range(DEGREE):
        mean_a, mean_b = of_a[i] / n, of_b[i] / n
        for j in range(DEGREE):
            covariance[i, j] = of_a[i + j + 1] - mean_a * of_a[j]
            covariance[DEGREE + i, DEGREE + j] = of_b[i + j + 1] - mean_b * of_b[j]
            covariance[i, DEGREE + j] = covariance[DEGREE + j, i] = of_both[i][j] - mean_a * of_b[j]
    for i in range(2 * DEGREE):
        covariance[i, i] += RIDGE * covariance[i, i] + _TINY
