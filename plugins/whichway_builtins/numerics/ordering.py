"""Ranking many rows at once, with ties and gaps placed at random by each site's key."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichway_builtins.numerics.long_keys import random_bits
from whichway_builtins.numerics.sorting import sort_rows
from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled, prefetch_row, read_only
from whichway_numerics.ranks import normal_scores
from whichway_numerics.tied_scores import place_scores, rank_stride, spread_rank


@dataclass(frozen=True)
class Ordering:
    """`samples[row, r]` is the sample at rank r; a row's missing samples follow its `observed`.

    `largest_tie` is exact where it exceeds an eighth of the row.
    """

    samples: NDArray[np.uint32]
    observed: Ints
    largest_tie: Ints
    keys: NDArray[np.uint64]

    def scores(self) -> Floats:
        """Each sample's normal score among the observed, and 0 where it is missing."""
        scores = np.empty(self.samples.shape, np.float32)
        _scatter(self.samples, self.observed, score_table(self.samples.shape[1]), scores)
        return scores

    def take(self, rows: Ints) -> "Ordering":
        """The ordering of these rows, which are distinct and increasing."""
        if len(rows) == len(self.samples):
            return self
        return Ordering(
            self.samples[rows], self.observed[rows], self.largest_tie[rows], self.keys[rows]
        )

    def shared_scores(self, values: Floats) -> Floats:
        """`scores`, but samples with equal `values` share their mean."""
        scores = np.empty(self.samples.shape, np.float32)
        table = normal_scores(self.samples.shape[1])
        rows = np.arange(len(scores))
        place_scores(read_only(values), self.samples, self.observed, rows, table, scores)
        return scores

    def completed(self) -> NDArray[np.uint32]:
        """`samples`, with the missing ones moved to random ranks."""
        if self.observed.min() == self.samples.shape[1]:
            return self.samples
        completed = np.empty_like(self.samples)
        _interleave(self.samples, self.observed, self.keys, completed)
        return completed


def score_table(n: int) -> Floats:
    return normal_scores(n).astype(np.float32)


def order_rows(values: Floats, keys: NDArray[np.uint64]) -> Ordering:
    """Order each row of (rows × n) values, breaking its ties at random by its key."""
    values, keys = read_only(values), np.array(keys)
    samples, observed, ties = sort_rows(values, keys)
    largest_tie = np.minimum(observed, 1)
    if len(tied := np.flatnonzero((8 * (ties + 1) > observed) & (ties > 0))):
        _largest_tie(values, samples, observed, tied, largest_tie)
    return Ordering(samples, observed, largest_tie, keys)


@compiled
def _largest_tie(values: Floats, samples: Ints, observed: Ints, rows: Ints, largest: Ints) -> None:
    for row in rows:
        prefetch_row(values, row + 1)
        prefetch_row(samples, row + 1)
        site, order, high = values[row], samples[row, : observed[row]], 0
        # A run that holds more than an eighth of the row crosses one of its eighths.
        for eighth in range(1, 8 if len(order) else 0):
            low = len(order) * eighth // 8
            if low < high:
                continue
            value, high = site[order[low]], low + 1
            while low > 0 and site[order[np.uintp(low - 1)]] == value:
                low -= 1
            while high < len(order) and site[order[np.uintp(high)]] == value:
                high += 1
            largest[row] = max(largest[row], high - low)


@compiled
def _scatter(samples: Ints, observed: Ints, table: Floats, scores: Floats) -> None:
    for row in range(len(samples)):
        prefetch_row(samples, row + 1)
        prefetch_row(scores, row + 1)
        scatter_scores(samples[row], observed[row], table, scores[row])


@compiled
def scatter_scores(order: Ints, count: int, table: Floats, scores: Floats) -> None:
    """Give the first `count` samples in `order` their scores, and the others 0."""
    n = len(order)
    if count == n:
        for rank in range(n):
            scores[order[rank]] = table[rank]
    else:
        step = rank_stride(count, n)
        for rank in range(count):
            scores[order[rank]] = table[spread_rank(rank, step)]
        for rank in range(count, n):
            scores[order[rank]] = 0


@compiled
def _interleave(samples: Ints, observed: Ints, keys: NDArray[np.uint64], completed: Ints) -> None:
    n = samples.shape[1]
    for row in range(len(samples)):
        order, line, counter = samples[row], completed[row], n
        if observed[row] == n:
            for rank in range(n):
                line[rank] = order[rank]
            continue
        line[:] = n
        for gap in range(observed[row], n):
            while True:
                counter += 1
                rank = int((random_bits(keys[row], counter) * n) >> 32)
                if line[rank] == n:
                    line[rank] = order[gap]
                    break
        taken = np.uint32(0)
        for rank in range(n):
            if line[rank] == n:
                line[rank] = order[taken]
                taken = np.uint32(taken + 1)
