"""What a pair's raw values say about a direction call, before any model is fitted."""

import numpy as np
from scipy.special import logit

from whichway_builtins.direction.noise_shape.reasons import Reason, first_that_applies
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_builtins.numerics.coarseness import Coarseness
from whichway_core import Array, Floats, Mask


def why_unsuitable(xs: Floats, y: Floats, covariate_terms: int, limits: Thresholds) -> Array:
    """For each row of `xs`, which may have gaps, the reason why it allows no call, or ""."""
    n, coarseness = np.count_nonzero(~np.isnan(xs), axis=1), Coarseness.of(xs, y)
    objections = {
        Reason.CONSTANT: (coarseness.values == 1) & (n > 1),
        Reason.TWO_LEVELS: (coarseness.values == 2) & (n > 2),
        Reason.FEW_SAMPLES: n - covariate_terms < limits.fewest_samples,
        Reason.FEW_VALUES: coarseness.values < limits.fewest_values,
        Reason.TIED: (coarseness.tie > limits.largest_tie)
        | (coarseness.pile > limits.largest_pile),
    }
    return first_that_applies(objections, otherwise="")


def is_proportion(values: Floats) -> Mask:
    return np.asarray(~((values < 0) | (values > 1)).any(axis=-1))


def finite_logit(values: Floats) -> Floats:
    """Exact zeros and ones move in by half the nearest approach of any other value."""
    values = values.astype(np.float64)
    room = np.minimum(values, 1 - values)
    edge = room.min(axis=-1, where=room > 0, initial=0.5, keepdims=True) / 2
    logits: Floats = np.sign(0.5 - values) * logit(np.maximum(room, edge))
    return logits
