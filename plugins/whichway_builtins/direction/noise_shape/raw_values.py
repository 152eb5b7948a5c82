"""What a pair's raw values say about a direction call, before any model is fitted."""

import numpy as np
from scipy.special import logit

from whichway_builtins.direction.noise_shape.reasons import Reason
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_core import Floats, Mask

# A floor or a ceiling differs from rounding in that the next value is much rarer.
PILE_OVER_NEXT = 3


def why_unsuitable(x: Floats, y: Floats, covariate_terms: int, limits: Thresholds) -> Reason | None:
    """The reason why a pair allows no call; x may have gaps."""
    seen = ~np.isnan(x)
    n = seen.sum()
    tallies = [np.unique(values[seen], return_counts=True)[1] for values in (x, y)]
    levels = min(len(tally) for tally in tallies)
    if levels == 1 < n:
        return Reason.CONSTANT
    if levels == 2 < n:
        return Reason.TWO_LEVELS
    if n - covariate_terms < limits.fewest_samples:
        return Reason.FEW_SAMPLES
    if levels < limits.fewest_values:
        return Reason.FEW_VALUES
    for tally in tallies:
        piled = tally[[0, -1]] > np.maximum(
            limits.largest_pile * n, PILE_OVER_NEXT * tally[[1, -2]]
        )
        if piled.any() or tally.max() > limits.largest_tie * n:
            return Reason.TIED
    return None


def is_proportion(values: Floats) -> Mask:
    return np.asarray(~((values < 0) | (values > 1)).any(axis=-1))


def finite_logit(values: Floats) -> Floats:
    """Exact zeros and ones move in by half the nearest approach of any other value."""
    values = values.astype(np.float64)
    room = np.minimum(values, 1 - values)
    edge = room.min(axis=-1, where=room > 0, initial=0.5, keepdims=True) / 2
    logits: Floats = np.sign(0.5 - values) * logit(np.maximum(room, edge))
    return logits
