"""What a pair's raw values say about a direction call, before any model is fitted."""

import numpy as np
from scipy.special import logit

from whichway_builtins.direction.noise_shape.reasons import Reason, first_that_applies
from whichway_builtins.direction.noise_shape.thresholds import Thresholds
from whichway_core import Array, Floats, Ints, Mask

# A floor or a ceiling differs from rounding in that the next value is much rarer.
PILE_OVER_NEXT = 3


def why_unsuitable(xs: Floats, y: Floats, covariate_terms: int, limits: Thresholds) -> Array:
    """For each row of `xs`, which may have gaps, the reason why it allows no call, or ""."""
    seen = ~np.isnan(xs)
    n = seen.sum(axis=1)
    ys = y[None] if seen.all() else np.where(seen, y, np.nan)
    (x_levels, x_tied), (y_levels, y_tied) = _tally(xs, limits), _tally(ys, limits)
    levels = np.minimum(x_levels, y_levels)
    objections = {
        Reason.CONSTANT: (levels == 1) & (n > 1),
        Reason.TWO_LEVELS: (levels == 2) & (n > 2),
        Reason.FEW_SAMPLES: n - covariate_terms < limits.fewest_samples,
        Reason.FEW_VALUES: levels < limits.fewest_values,
        Reason.TIED: x_tied | y_tied,
    }
    return first_that_applies(objections, otherwise="")


def _tally(values: Floats, limits: Thresholds) -> tuple[Ints, Mask]:
    """Each row's number of distinct values, and whether too many samples share one."""
    ordered = np.sort(values)
    n = np.count_nonzero(~np.isnan(ordered), axis=1)
    level = np.zeros(ordered.shape, np.intp)
    np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1, out=level[:, 1:])
    rows, top = np.arange(len(level)), level[:, -1]
    places = level + level.shape[1] * rows[:, None]
    counts = np.bincount(places[~np.isnan(ordered)], minlength=level.size).reshape(level.shape)
    ends = counts[rows, [0 * top, top]]
    beside = counts[rows, [np.minimum(top, 1), np.maximum(top - 1, 0)]]
    piled = (ends > np.maximum(limits.largest_pile * n, PILE_OVER_NEXT * beside)).any(axis=0)
    return top + 1, piled | (counts.max(axis=1) > limits.largest_tie * n)


def is_proportion(values: Floats) -> Mask:
    return np.asarray(~((values < 0) | (values > 1)).any(axis=-1))


def finite_logit(values: Floats) -> Floats:
    """Exact zeros and ones move in by half the nearest approach of any other value."""
    values = values.astype(np.float64)
    room = np.minimum(values, 1 - values)
    edge = room.min(axis=-1, where=room > 0, initial=0.5, keepdims=True) / 2
    logits: Floats = np.sign(0.5 - values) * logit(np.maximum(room, edge))
    return logits
