"""Differential entropy, as the cost of the density that describes a sample most cheaply."""

import math

import numpy as np
from scipy.special import betaln

from whichway_builtins.numerics.spacings import spacing_entropy
from whichway_core import Floats
from whichway_numerics.compiled import compiled

T_DEGREES = 5.0
T_STEPS = 3
# In nats: about the chance error of the estimate from spacings, which is free to take any shape.
FREE_SHAPE_CHARGE = 5.0
# For values of order one; keeps a noiseless relation finite.
LEAST_SPREAD = 1e-6
LARGE = 1e150


def entropy(values: Floats) -> Floats:
    """Along the last axis: the least of a Gaussian, a Student's t and a density of any shape.

    The last alone would do in the limit, but its noise drowns the small differences that decide
    a direction.
    """
    n = values.shape[-1]
    ordered = np.sort(values.reshape(-1, n))
    spread, t_scale, t_tails = np.empty((3, len(ordered)))
    _fit_gaussian_and_t(ordered, spread, t_scale, t_tails)
    gaussian = np.log(spread) + (1 + np.log(2 * np.pi)) / 2
    student = t_tails + np.log(t_scale * T_DEGREES**0.5) + betaln(0.5, T_DEGREES / 2)
    free = spacing_entropy(ordered, max(1, round(n**0.5 / 2)), LEAST_SPREAD) + FREE_SHAPE_CHARGE / n
    least: Floats = np.minimum(np.minimum(gaussian, student), free)
    return least.reshape(values.shape[:-1])


def t_precision(residuals: Floats, scale: Floats) -> Floats:
    """The weights under which least squares fits Student's t of this scale."""
    spread = residuals * residuals
    spread += T_DEGREES * (scale * scale)
    return np.divide(T_DEGREES + 1, spread, out=spread)


@compiled
def _fit_gaussian_and_t(values: Floats, spread: Floats, t_scale: Floats, t_tails: Floats) -> None:
    """Each row's standard deviation, and the scale and mean log kernel of its t, by reweighting."""
    n = values.shape[1]
    for row in range(len(values)):
        x = values[row]
        centre = squares = sizes = 0.0
        for i in range(n):
            centre += x[i] / n
        for i in range(n):
            squares += (x[i] - centre) * (x[i] - centre)
            sizes += abs(x[i] - centre)
        spread[row] = math.sqrt(squares / n) + LEAST_SPREAD
        scale = sizes / n + LEAST_SPREAD
        for _ in range(T_STEPS):
            weights = first = second = 0.0
            for i in range(n):
                error = x[i] - centre
                weight = 1 / (T_DEGREES * scale * scale + error * error)
                weights += weight
                first += weight * error
                second += weight * error * error
            shift = first / weights
            centre += shift
            scale = math.sqrt(abs(second / weights - shift * shift)) + LEAST_SPREAD
        logs, product = 0.0, 1.0
        for i in range(n):  # A log costs as much as twenty products.
            product *= 1 + (x[i] - centre) * (x[i] - centre) / (T_DEGREES * scale * scale)
            if product > LARGE:
                logs, product = logs + math.log(product), 1.0
        t_scale[row], t_tails[row] = scale, (T_DEGREES + 1) / 2 * (logs + math.log(product)) / n
