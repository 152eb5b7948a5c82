"""Differential entropy, as the cost of the density that describes a sample most cheaply."""

import numpy as np
from scipy.special import betaln

from whichway_builtins.numerics.spacings import entropy_terms
from whichway_core import Floats

T_DEGREES = 5.0
T_STEPS = 3
# In nats: about the chance error of the estimate from spacings, which is free to take any shape.
FREE_SHAPE_CHARGE = 5.0
# For values of order one; keeps a noiseless relation finite.
LEAST_SPREAD = 1e-6


def entropy(values: Floats) -> Floats:
    """Along the last axis: the least of a Gaussian, a Student's t and a density of any shape.

    The last alone would do in the limit, but its noise drowns the small differences that decide
    a direction.
    """
    gaussian = np.log(values.std(axis=-1) + LEAST_SPREAD) + (1 + np.log(2 * np.pi)) / 2
    n = values.shape[-1]
    terms = entropy_terms(np.sort(values), max(1, round(n**0.5 / 2)), LEAST_SPREAD)
    free = terms.mean(axis=-1) + FREE_SHAPE_CHARGE / n
    least: Floats = np.minimum(np.minimum(gaussian, _student_entropy(values)), free)
    return least


def t_weights(scaled: Floats) -> Floats:
    """The weights under which least squares fits Student's t."""
    return (T_DEGREES + 1) / (T_DEGREES + scaled**2)


def _student_entropy(values: Floats) -> Floats:
    centred = values - values.mean(axis=-1, keepdims=True)
    scale = np.abs(centred).mean(axis=-1, keepdims=True) + LEAST_SPREAD
    for _ in range(T_STEPS):
        weights = t_weights(centred / scale)
        weights /= weights.sum(axis=-1, keepdims=True)
        centred -= np.vecdot(weights, centred)[..., None]
        scale = np.sqrt(np.vecdot(weights, centred**2))[..., None] + LEAST_SPREAD
    tails = (T_DEGREES + 1) / 2 * np.log1p((centred / scale) ** 2 / T_DEGREES).mean(axis=-1)
    cost: Floats = tails + np.log(scale[..., 0] * T_DEGREES**0.5) + betaln(0.5, T_DEGREES / 2)
    return cost
