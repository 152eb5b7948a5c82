"""Making a pair continuous, in a way that ignores which variable and which sample comes first."""

import numpy as np

from whichway_builtins.numerics.rounding import SortedRows, spread_ties
from whichway_core import Floats, Ints, Mask

TAIL = 0.02
# In widths of the central 96%: far enough out to leave ordinary long tails as they are.
FENCE = 2.0
# In distances from the median to the 5th or 95th percentile: 4.5 standard deviations if Gaussian.
OUTLYING = 2.75


def take(values: Floats, order: Ints) -> Floats:
    """Each row in its own order."""
    return values.take(_flat(order))


def put(ordered: Floats, order: Ints) -> Floats:
    """Undo `take`. One row of `ordered` serves every row of `order`."""
    values = np.empty(order.size)
    values[_flat(order)] = ordered
    return values.reshape(order.shape)


def _flat(order: Ints) -> Ints:
    places: Ints = order + order.shape[1] * np.arange(len(order))[:, None]
    return places


def varies(values: Floats, observed: Mask) -> Mask:
    """Whether each row holds two different values where it is observed."""
    lowest = values.min(axis=1, where=observed, initial=np.inf)
    differs: Mask = lowest < values.max(axis=1, where=observed, initial=-np.inf)
    return differs


def untie(x: Floats, y: Floats, context: Ints | int = 0) -> tuple[Floats, Floats]:
    """Rows of both, centred and scaled, with ties spread out and wild values drawn in."""
    first, second = SortedRows(x), SortedRows(y)
    if first.tied or second.tied:
        first, second = map(SortedRows, spread_ties(first, second, context))
    return first.unsort(_draw_in(first.ordered)), second.unsort(_draw_in(second.ordered))


def is_outlier(values: Floats) -> Mask:
    """Values in the outermost 2% of a side that lie far beyond the rest of it."""
    n = values.shape[1]
    ordered, tail, shoulder = np.sort(values), int(TAIL * n), n // 20
    middle = _median(ordered)
    low, high = (
        middle + OUTLYING * (ordered[:, [rank]] - middle) for rank in (shoulder, -1 - shoulder)
    )
    low, high = np.minimum(low, ordered[:, [tail]]), np.maximum(high, ordered[:, [-1 - tail]])
    outlier: Mask = (values < low) | (values > high)
    return outlier


def _median(ordered: Floats) -> Floats:
    n = ordered.shape[1]
    return (ordered[:, [n // 2]] + ordered[:, [(n - 1) // 2]]) / 2


def _draw_in(ordered: Floats) -> Floats:
    """Sorted rows, centred and scaled by their bulk. Past a fence, distance counts by its log.

    The order stays, but a wild value can no longer stretch a spline over empty space.
    """
    tail = int(TAIL * ordered.shape[1])
    bulk = ordered[:, [-1 - tail]] - ordered[:, [tail]]
    whole = ordered[:, -1:] - ordered[:, :1]
    scaled = (ordered - _median(ordered)) / np.where(bulk > 0, bulk, whole)
    inside = np.clip(scaled, scaled[:, [tail]] - FENCE, scaled[:, [-1 - tail]] + FENCE)
    beyond = scaled - inside
    drawn_in: Floats = inside + np.sign(beyond) * np.log1p(np.abs(beyond))
    return drawn_in
