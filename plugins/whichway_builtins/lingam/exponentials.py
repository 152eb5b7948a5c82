"""The loops over exponentials that `t_kernel` and `t_entropy` spend their time in."""

import math

from whichway_builtins.numerics.decay import decay
from whichway_core import Floats
from whichway_core.compiled import compiled

# Factors are at most 2, so a product of this many cannot overflow.
RUN = 1000


@compiled
def gaussian_features(landmarks: Floats, values: Floats, features: Floats) -> None:
    """Fill (rows × landmarks × values) with exp(−(landmark − value)²)."""
    for row in range(len(landmarks)):
        for k in range(landmarks.shape[1]):
            landmark = landmarks[row, k]
            for i in range(values.shape[1]):
                distance = landmark - values[row, i]
                features[row, k, i] = decay(distance * distance)


@compiled
def entropy_moments(values: Floats, log_cosh: Floats, odd: Floats) -> None:
    """Each row's means of log cosh u and of u·exp(−u²/2)."""
    n = values.shape[1]
    for row in range(len(values)):
        logs = sizes = skew = 0.0
        for start in range(0, n, RUN):
            run, product = values[row, start : start + RUN], 1.0
            for i in range(len(run)):  # cosh u = exp|u| · (1 + exp(−2|u|)) / 2
                u = run[i]
                sizes += abs(u)
                product *= 1 + decay(2 * abs(u))
                skew += u * decay(u * u / 2)
            logs += math.log(product)
        log_cosh[row], odd[row] = (sizes + logs) / n - math.log(2), skew / n
