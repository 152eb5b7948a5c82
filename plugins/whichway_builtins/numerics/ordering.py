"""Ranking many rows at once, with ties and gaps placed at random by each site's key."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichway_builtins.numerics.compiled import compiled
from whichway_core import Floats, Ints
from whichway_core.ranks import normal_scores

TIE_BITS = 10
_LAST = np.iinfo(np.int64).max
_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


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
        table = normal_scores(self.samples.shape[1]).astype(np.float32)
        _scatter(self.samples, self.observed, table, scores)
        return scores

    def take(self, rows: Ints) -> "Ordering":
        """The ordering of these rows, which are distinct and increasing."""
        if len(rows) == len(self.samples):
            return self
        return Ordering(
            self.samples[rows], self.observed[rows], self.largest_tie[rows], self.keys[rows]
        )

    def rows_of(self, table: Floats, values: Floats) -> Floats:
        """(rows × k × n): each sample's row of the (n × k) table, and 0 where it is missing.

        The observed are spread evenly over the table, and equal `values` share their mean row.
        """
        values = np.ascontiguousarray(values, np.float64)
        found = np.zeros((len(values), table.shape[1], len(table)), table.dtype)
        _share_ties(values, self.samples, self.observed, np.ascontiguousarray(table.T), found)
        return found

    def completed(self) -> NDArray[np.uint32]:
        """`samples`, with the missing ones moved to random ranks."""
        if self.observed.min() == self.samples.shape[1]:
            return self.samples
        completed = np.empty_like(self.samples)
        _interleave(self.samples, self.observed, self.keys, completed)
        return completed


def order_rows(values: Floats, keys: NDArray[np.uint64]) -> Ordering:
    """Order each row of (rows × n) values; those equal to about ten digits count as tied.

    Value, tie-breaker and sample are packed into one integer, since NumPy sorts integers several
    times faster than it sorts indices.
    """
    rows, n = values.shape
    sample_bits = (n - 1).bit_length()
    packed = np.empty((rows, n), np.int64)
    observed = np.empty(rows, np.int64)
    _pack(np.ascontiguousarray(values), keys, sample_bits, packed, observed)
    packed.sort(axis=1)
    ordering = Ordering(np.empty((rows, n), np.uint32), observed, np.ones(rows, np.int64), keys)
    _unpack(packed, observed, sample_bits, ordering.samples, ordering.largest_tie)
    return ordering


def rows_at_ranks(values: Floats, table: Floats) -> Floats:
    """`Ordering.rows_of` for (rows × n) values that are not yet ordered."""
    return order_rows(values, np.zeros(len(values), np.uint64)).rows_of(table, values)


@compiled
def _share_ties(
    values: Floats, samples: Ints, observed: Ints, table: Floats, found: Floats
) -> None:
    for row in range(len(values)):
        count, order = observed[row], samples[row]
        step = rank_stride(count, table.shape[1])
        for column in range(len(table)):
            start, total = 0, 0.0
            for rank in range(count):
                found[row, column, order[rank]] = entry = table[column, spread_rank(rank, step)]
                total += entry
                if rank + 1 == count or values[row, order[rank + 1]] != values[row, order[rank]]:
                    if rank > start:
                        for tied in range(start, rank + 1):
                            found[row, column, order[tied]] = total / (rank + 1 - start)
                    start, total = rank + 1, 0.0


@compiled
def rank_stride(count: int, n: int) -> int:
    """The step that spreads `count` ranks evenly over n, in 32-bit fixed point."""
    return (n << 32) // max(count, 1)


@compiled
def spread_rank(rank: int, stride: int) -> np.uint64:
    """Where a rank among the observed falls among all n."""
    return np.uint64((rank * stride + stride // 2) >> 32)


@compiled
def _random_bits(key: np.uint64, counter: int) -> np.int64:
    """32 bits from a counter-based generator."""
    bits = (key + np.uint64(counter)) * _STEP
    bits = (bits ^ (bits >> _HALF) ^ key) * _MIX
    return np.int64(((bits ^ (bits >> _HALF)) * _MIX) >> _HALF)


@compiled
def _pack(
    values: Floats, keys: NDArray[np.uint64], sample_bits: int, packed: Ints, observed: Ints
) -> None:
    value_mask = -1 << (sample_bits + TIE_BITS)
    for row in range(values.shape[0]):
        key, count = keys[row], 0
        for sample in range(values.shape[1]):
            value = np.float64(values[row, sample])
            size = np.float64(abs(value)).view(np.int64) & value_mask
            ordered = -size if value < 0 else size
            present = value == value
            count += present
            tie = (_random_bits(key, sample) >> (32 - TIE_BITS)) << sample_bits
            packed[row, sample] = (ordered if present else _LAST & value_mask) | tie | sample
        observed[row] = count


@compiled
def _unpack(
    packed: Ints, observed: Ints, sample_bits: int, samples: Ints, largest_tie: Ints
) -> None:
    shift = sample_bits + TIE_BITS
    for row in range(packed.shape[0]):
        line = packed[row]
        for rank in range(len(line)):
            samples[row, rank] = line[rank] & ((1 << sample_bits) - 1)
        # A run that holds a quarter of the row crosses one of its eighths.
        for eighth in range(1, 8):
            low = high = observed[row] * eighth // 8
            value = line[low] >> shift
            while low > 0 and line[low - 1] >> shift == value:
                low -= 1
            while high + 1 < observed[row] and line[high + 1] >> shift == value:
                high += 1
            largest_tie[row] = max(largest_tie[row], high - low + 1)


@compiled
def _scatter(samples: Ints, observed: Ints, table: Floats, scores: Floats) -> None:
    n = samples.shape[1]
    for row in range(samples.shape[0]):
        count = observed[row]
        step = rank_stride(count, n)
        for rank in range(count):
            scores[row, samples[row, rank]] = table[spread_rank(rank, step)]
        for rank in range(count, n):
            scores[row, samples[row, rank]] = 0


@compiled
def _interleave(samples: Ints, observed: Ints, keys: NDArray[np.uint64], completed: Ints) -> None:
    n = samples.shape[1]
    for row in range(samples.shape[0]):
        for rank in range(n):
            completed[row, rank] = n
        counter = n
        for gap in range(observed[row], n):
            while True:
                counter += 1
                rank = int((_random_bits(keys[row], counter) * n) >> 32)
                if completed[row, rank] == n:
                    completed[row, rank] = samples[row, gap]
                    break
        taken = np.uint32(0)
        for rank in range(n):
            if completed[row, rank] == n:
                completed[row, rank] = samples[row, taken]
                taken = np.uint32(taken + 1)
