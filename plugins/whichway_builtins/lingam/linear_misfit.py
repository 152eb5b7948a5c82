"""How badly a linear model with independent noise fits, cheaply enough to check every pair."""

import numpy as np

from whichway_builtins.numerics.compiled import compiled
from whichway_builtins.numerics.ordering import rows_at_ranks
from whichway_builtins.numerics.standard_pairs import StandardPairs, mean_product
from whichway_core import Floats
from whichway_core.ranks import normal_scores

DEGREE = 3
# Values are squashed by tanh(u / SOFTNESS), so that no outlier can decide a check.
SOFTNESS = 1.5
# Keeps the powers of a variable with two or three values invertible.
RIDGE = 1e-4


def misfits(pairs: StandardPairs) -> Floats:
    """(3 × rows) χ² values with about 8 degrees of freedom, large where a model fails.

    The models are x → y, y → x, and a Gaussian pair whose variables each passed through a
    monotone curve. The last makes the normal scores fit a linear model even in the direction
    that suits the values worse.
    """
    forward, backward = _misfit(pairs.x, pairs.y_noise), _misfit(pairs.y, pairs.x_noise)
    table = normal_scores(pairs.n).astype(np.float32)[:, None]
    a, b = (rows_at_ranks(values, table)[:, 0] for values in (pairs.x, pairs.y))
    from_x = (forward > backward)[:, None]
    cause, noise = np.where(from_x, a, b), np.where(from_x, b, a)
    noise -= cause * (mean_product(cause, noise) / mean_product(cause, cause))
    noise *= mean_product(noise, noise) ** -0.5
    return np.stack([forward, backward, _misfit(cause, noise)])


def _misfit(cause: Floats, noise: Floats) -> Floats:
    """n times the squared canonical correlations of their powers. `cause` may have one row."""
    u, v = (np.multiply(values, 1 / SOFTNESS, dtype=np.float32) for values in (cause, noise))
    misfit = np.empty(len(v))
    work = np.empty((2 * DEGREE, 2 * DEGREE))
    _canonical_sums(np.tanh(u, out=u), np.tanh(v, out=v), work, misfit)
    return misfit


@compiled
def _canonical_sums(first: Floats, second: Floats, work: Floats, misfit: Floats) -> None:
    n = second.shape[1]
    for row in range(len(second)):
        us, vs = first[row % len(first)], second[row]
        u1 = u2 = u3 = u4 = u5 = u6 = v1 = v2 = v3 = v4 = v5 = v6 = np.float32(0)
        c11 = c12 = c13 = c21 = c22 = c23 = c31 = c32 = c33 = np.float32(0)
        for sample in range(n):
            u, v = us[sample], vs[sample]
            uu, vv, uuu, vvv = u * u, v * v, u * u * u, v * v * v
            u1, u2, u3, v1, v2, v3 = u1 + u, u2 + uu, u3 + uuu, v1 + v, v2 + vv, v3 + vvv
            u4, u5, u6 = u4 + uuu * u, u5 + uuu * uu, u6 + uuu * uuu
            v4, v5, v6 = v4 + vvv * v, v5 + vvv * vv, v6 + vvv * vvv
            c11, c12, c13 = c11 + u * v, c12 + u * vv, c13 + u * vvv
            c21, c22, c23 = c21 + uu * v, c22 + uu * vv, c23 + uu * vvv
            c31, c32, c33 = c31 + uuu * v, c32 + uuu * vv, c33 + uuu * vvv
        of_u, of_v = (u1, u2, u3, u4, u5, u6), (v1, v2, v3, v4, v5, v6)
        cross = (c11, c12, c13, c21, c22, c23, c31, c32, c33)
        for i in range(DEGREE):
            mean_u, mean_v = of_u[i] / n, of_v[i] / n
            for j in range(DEGREE):
                ridge = 1 + RIDGE * (i == j)
                work[i, j] = (of_u[i + j + 1] - mean_u * of_u[j]) * ridge
                work[DEGREE + i, DEGREE + j] = (of_v[i + j + 1] - mean_v * of_v[j]) * ridge
                work[i, DEGREE + j] = cross[DEGREE * i + j] - mean_u * of_v[j]
                work[DEGREE + j, i] = work[i, DEGREE + j]
        misfit[row] = n * _squared_correlations(work)


@compiled
def _squared_correlations(covariance: Floats) -> float:
    """Whiten both diagonal blocks in place, by elimination; then sum the other block's squares."""
    size = 2 * DEGREE
    for pivot in range(size):
        for later in range(pivot + 1, DEGREE if pivot < DEGREE else size):
            slope = covariance[later, pivot] / covariance[pivot, pivot]
            for k in range(size):
                covariance[later, k] -= slope * covariance[pivot, k]
            for k in range(size):
                covariance[k, later] -= slope * covariance[k, pivot]
    total = 0.0
    for i in range(DEGREE):
        for j in range(DEGREE, size):
            total += covariance[i, j] ** 2 / (covariance[i, i] * covariance[j, j])
    return total
