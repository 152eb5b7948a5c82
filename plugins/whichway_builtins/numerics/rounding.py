"""Undoing rounding: tied values are scattered over the interval that they were rounded from."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from whichway_core import Array, Floats, Ints, Mask

# Values closer than this share of the central 80%'s width differ by arithmetic error alone.
RESOLUTION = 1e-9
# Rounding gives neighbouring values like counts. One that towers over both is a point mass.
MASS_SHARE = 0.05
MASS_EXCESS = 10
_MIXER = 0x2545F4914F6CDD1D


@dataclass(frozen=True, eq=False)
class Ties:
    """For each sample its `level` (from 0) and rounding `interval` (0 if it is not tied)."""

    level: Ints
    interval: Floats
    point_mass: Mask


class SortedRows:
    """(rows × n) values in rising order, with the way back to the samples."""

    def __init__(self, values: Floats) -> None:
        rows, n = values.shape
        self.values = values
        self.places = values.argsort(axis=1)
        self.places += np.arange(0, rows * n, n)[:, None]
        self.ordered = values.take(self.places)
        width = self.ordered[:, -1 - n // 10, None] - self.ordered[:, n // 10, None]
        self.steps = self.ordered[:, 1:] - self.ordered[:, :-1] > RESOLUTION * width
        self.distinct = 1 + self.steps.sum(axis=1)
        self.tied = bool(self.distinct.min() < n)

    def unsort(self, ordered: Floats | Ints) -> Floats:
        """Entries in rising order, moved to their samples. One row can serve all."""
        values: Array = np.empty(self.places.size, ordered.dtype)
        values[self.places] = ordered
        return values.reshape(self.places.shape)

    @cached_property
    def ranks(self) -> Ints:
        return self.unsort(np.arange(self.values.shape[1])).astype(np.int64, copy=False)

    @cached_property
    def ties(self) -> Ties:
        rows, n = self.values.shape
        if not self.tied:
            return Ties(self.ranks, np.zeros((rows, 1)), np.zeros(rows, bool))
        # The levels of all rows lie end to end.
        starts = np.flatnonzero(np.hstack([np.ones((rows, 1), bool), self.steps]))
        counts = np.diff(starts, append=rows * n)
        firsts = np.cumsum(self.distinct) - self.distinct
        follows = starts[1:] % n > 0
        gaps = np.diff(self.ordered.take(starts)) * follows
        below, above = np.r_[0, gaps], np.r_[gaps, 0]
        further_below, further_above = np.r_[0, below[:-1] * follows], np.r_[above[1:] * follows, 0]
        # The second widest of four gaps: one stray value, or the edge of a cluster, is ignored.
        interval = np.maximum(
            np.minimum(np.maximum(below, further_below), np.maximum(above, further_above)),
            np.maximum(np.minimum(below, further_below), np.minimum(above, further_above)),
        )
        # With two levels there is one gap, and with one level any width will do.
        interval = np.where(interval > 0, interval, np.where(below + above > 0, below + above, 1))
        beside = np.maximum(np.r_[0, counts[:-1] * follows], np.r_[counts[1:] * follows, 0])
        towers = (counts >= MASS_SHARE * n) & (counts > MASS_EXCESS * beside)
        level = self.unsort(np.repeat(np.arange(len(starts)), counts).reshape(rows, n))
        return Ties(
            (level - firsts[:, None]).astype(np.int64, copy=False),
            (interval * (counts > 1)).take(level.astype(np.int64, copy=False)),
            np.logical_or.reduceat(towers, firsts),
        )


def comes_first(x: Ints, y: Ints) -> Mask:
    """An arbitrary choice between rows of ranks, (rows × 1), that swapping them reverses."""
    mixed_x, mixed_y = ((ranks * ranks * _MIXER) >> 24 for ranks in (x, y))
    chosen: Mask = (mixed_x * y - mixed_y * x).sum(axis=1, keepdims=True) >= 0
    return chosen


def spread_ties(x: SortedRows, y: SortedRows, context: Ints | int = 0) -> tuple[Floats, Floats]:
    """Both variables without ties; y has one row, or as many as x.

    Offsets are dealt from fixed random lists in an order set by the values (and by `context`, the
    rank of whatever else tells samples apart), so neither the order of the samples nor that of
    the variables plays a part.
    """
    rows, n = x.values.shape
    level_x, level_y = x.ties.level, y.ties.level
    x_leads = comes_first(level_x, level_y)
    cells = np.where(x_leads, level_x * n + level_y, level_y * n + level_x)
    turn = np.empty(rows * n, np.intp)
    turn[(cells * n + context).argsort(axis=1) + n * np.arange(rows)[:, None]] = np.arange(n)
    turns, offsets = turn.reshape(rows, n), _offsets(n)
    return (
        x.values + x.ties.interval * offsets.take(turns + n * x_leads),
        y.values + y.ties.interval * offsets.take(turns + n * ~x_leads),
    )


@lru_cache(maxsize=16)
def _offsets(n: int) -> Floats:
    return np.random.default_rng(n).random(2 * n) - 0.5
