"""The loops over exponentials that `t_kernel` and `t_entropy` spend their time in.

Without AVX-512, NumPy takes a double's exponential one value at a time. A polynomial vectorises
on every processor.
"""

import math

from whichway_core import Floats
from whichway_numerics.compiled import compiled

# exp(−40) is lost beside 1.
LARGEST_EXPONENT = 40.0
# Factors are at most 2, so a product of this many cannot overflow.
FACTORS_PER_LOG = 1000


@compiled
def _decay(x: float) -> float:
    """exp(−x) for x ≥ 0, to within 1e-14: the 64th power of a Taylor series for exp(−x/64)."""
    t = (x if x < LARGEST_EXPONENT else LARGEST_EXPONENT) * (-1 / 64)
    high = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040 + t * (1 / 40320))))
    power = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * high)))
    for _ in range(6):
        power *= power
    return power


@compiled
def gaussian_features(landmarks: Floats, values: Floats, features: Floats) -> None:
    """Fill (rows × landmarks × values) with exp(−(landmark − value)²)."""
    for row in range(len(landmarks)):
        for k in range(landmarks.shape[1]):
            landmark = landmarks[row, k]
            for i in range(values.shape[1]):
                distance = landmark - values[row, i]
                features[row, k, i] = _decay(distance * distance)


@compiled
def entropy_moments(values: Floats, log_cosh: Floats, odd: Floats) -> None:
    """Each row's means of log cosh u and of u·exp(−u²/2)."""
    n = values.shape[1]
    for row in range(len(values)):
        logs = sizes = skew = 0.0
        for start in range(0, n, FACTORS_PER_LOG):
            run, product = values[row, start : start + FACTORS_PER_LOG], 1.0
            for i in range(len(run)):  # cosh u = exp|u| · (1 + exp(−2|u|)) / 2
                u = run[i]
                sizes += abs(u)
                product *= 1 + _decay(2 * abs(u))
                skew += u * _decay(u * u / 2)
            logs += math.log(product)
        log_cosh[row], odd[row] = (sizes + logs) / n - math.log(2), skew / n
