"""The order of each row's samples: by value, then by a random tie-breaker, with the gaps last."""

import numpy as np
from numpy.typing import NDArray

from whichway_builtins.numerics.compiled import compiled, compiled_part
from whichway_builtins.numerics.lanes import padded
from whichway_builtins.numerics.sorting_network import ROWS, merges_for, sort_lines
from whichway_core import Floats, Ints

TIE_BITS = 10
# Two counts of this size and a tie-breaker just fit a 32-bit key. Longer rows take 64-bit keys,
# which give the same order.
LONGEST_SHORT_ROW = 2**11 - 1
CHUNK_CELLS = 64_000
# From one tie in this many values, sorting again is quicker than settling them one by one.
MANY_TIES = 16
STRETCH = 64
_LAST = np.iinfo(np.int64).max
_LAST_SHORT = np.iinfo(np.uint32).max
_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


def sort_rows(values: Floats, keys: NDArray[np.uint64]) -> tuple[NDArray[np.uint32], Ints]:
    """Order (rows × n) values; those equal to about ten digits count as tied.

    Value, tie-breaker and sample are packed into one integer, as those sort far faster than
    indices do.

    Returns
    -------
    samples
        (rows × n): the sample at each rank.
    observed
        How many values each row has.
    """
    rows, n = values.shape
    bits = (n - 1).bit_length()
    samples, observed = np.empty((rows, n), np.uint32), np.empty(rows, np.int64)
    if n > LONGEST_SHORT_ROW:
        step = max(CHUNK_CELLS // n, 1)
        work = np.empty((min(step, rows), n), np.int64)
        for some in (slice(start, start + step) for start in range(0, rows, step)):
            packed = work[: len(keys[some])]
            _pack_long(values[some], keys[some], bits, packed, observed[some])
            packed.sort(axis=1)
            _unpack_long(packed, bits, samples[some])
        return samples, observed
    places = n + -n % ROWS
    lines, turned = padded(np.zeros((2, ROWS, places), np.float32), ROWS).view(np.uint32)
    lines[:] = _LAST_SHORT  # The places beyond n keep this, as it sorts last.
    _sort_short(
        values, keys, bits, merges_for(n), lines, turned.reshape(-1, ROWS), samples, observed
    )
    return samples, observed


@compiled_part
def random_bits(key: np.uint64, counter: int | np.int64) -> np.int64:
    """32 bits from a counter-based generator."""
    bits = (key + np.uint64(counter)) * _STEP
    bits = (bits ^ (bits >> _HALF) ^ key) * _MIX
    return np.int64(((bits ^ (bits >> _HALF)) * _MIX) >> _HALF)


@compiled_part
def _long_key(value: float, key: np.uint64, sample: int | np.int64, bits: int) -> np.int64:
    """The 64 bits whose order is the order sought."""
    mask = -1 << (bits + TIE_BITS)
    size = np.float64(abs(value)).view(np.int64) & mask
    tie = random_bits(key, sample) >> (32 - TIE_BITS) << bits
    ordered = (-size if value < 0 else size) | tie
    return np.int64((ordered if value == value else _LAST & mask) | sample)


@compiled
def _pack_long(
    values: Floats, keys: NDArray[np.uint64], bits: int, packed: Ints, observed: Ints
) -> None:
    for row in range(len(values)):
        key, count = keys[row], 0
        for sample in range(values.shape[1]):
            value = values[row, sample]
            packed[row, sample] = _long_key(np.float64(value), key, sample, bits)
            count += value == value
        observed[row] = count


@compiled
def _unpack_long(packed: Ints, bits: int, samples: Ints) -> None:
    for row in range(len(packed)):
        for rank in range(packed.shape[1]):
            samples[row, rank] = packed[row, rank] & ((1 << bits) - 1)


@compiled
def _sort_short(
    values: Floats,
    keys: NDArray[np.uint64],
    bits: int,
    merges: Ints,
    lines: Ints,
    work: Ints,
    samples: Ints,
    observed: Ints,
) -> None:
    """Sort by keys of 32 bits, which hold a rounded value, and settle what those leave open."""
    for first in range(0, len(values), ROWS):
        last, most = min(first + ROWS, len(values)), 0
        for row in range(first, last):
            observed[row] = _pack_short(values[row], bits, lines[row - first])
        sort_lines(lines, merges, work)
        for row in range(first, last):
            most = max(most, _count_ties(lines[row - first], observed[row], bits))
        again = most > values.shape[1] // MANY_TIES + 1
        if again:
            for row in range(first, last):
                _add_tie_breakers(lines[row - first], observed[row], keys[row], bits)
            sort_lines(lines, merges, work)
        for row in range(first, last):
            order, site, line = samples[row], values[row], lines[row - first]
            for rank in range(len(order)):
                order[rank] = line[rank] & ((1 << bits) - 1)
            if again:
                for rank in range(1, observed[row]):
                    if site[order[rank]] < site[order[rank - 1]]:  # Distinct, but rounded alike.
                        _move_back(site, keys[row], bits, order, rank)
            elif most:
                _settle(line[: observed[row]], site, keys[row], bits, order)


@compiled_part
def _count_ties(line: Ints, count: int, bits: int) -> int:
    """How many of the first `count` sorted keys have the rounded value of the one before."""
    ties, size, later = np.uint32(0), np.uint32(1 << bits), line[1:]
    for rank in range(count - 1):
        ties = np.uint32(ties + (np.uint32(line[rank] ^ later[rank]) < size))
    return int(ties)


@compiled_part
def _settle(line: Ints, values: Floats, key: np.uint64, bits: int, order: Ints) -> None:
    """Put a few ties in order, looking closely only at the stretches that hold any."""
    for start in range(0, len(line), STRETCH):
        stop = min(start + STRETCH + 1, len(line))
        if _count_ties(line[start:], stop - start, bits):
            for rank in range(start + 1, stop):
                if (line[rank] ^ line[rank - 1]) >> bits == 0:
                    _move_back(values, key, bits, order, rank)


@compiled_part
def _pack_short(values: Floats, bits: int, line: Ints) -> int:
    """Fill `line` with as many of each value's leading bits as differ, above its sample."""
    low, high, gaps = np.uint32(_LAST_SHORT), np.uint32(0), np.uint32(0)
    for sample in range(len(values)):
        value = np.float32(values[sample])
        size = np.uint32(np.float32(value).view(np.uint32) & 0x7FFFFFFF)
        ordered = np.uint32(0x80000000 - size if value < 0 else 0x80000000 + size)
        missing = value != value
        line[sample] = np.uint32(_LAST_SHORT) if missing else ordered
        low = min(low, np.uint32(_LAST_SHORT) if missing else ordered)
        high = max(high, np.uint32(0) if missing else ordered)
        gaps = np.uint32(gaps + missing)
    shift, gap = 0, np.uint32(_LAST_SHORT >> bits)
    while (np.int64(high) - np.int64(low)) >> shift >= gap:
        shift += 1
    for sample in range(len(values)):
        level = np.uint32(np.uint32(line[sample] - low) >> np.uint32(shift & 31))
        level = gap if line[sample] == _LAST_SHORT else level
        line[sample] = np.uint32(level << np.uint32(bits & 31)) | np.uint32(sample)
    return len(values) - int(gaps)


@compiled_part
def _add_tie_breakers(line: Ints, observed: int, key: np.uint64, bits: int) -> None:
    """Number a sorted line's distinct values, which leaves room in its keys for tie-breakers."""
    level, last = 0, line[0] >> bits
    for rank in range(observed):
        sample, rounded = line[rank] & ((1 << bits) - 1), line[rank] >> bits
        level, last = level + (rounded != last), rounded
        tie = random_bits(key, sample) >> (32 - TIE_BITS)
        line[rank] = (level << TIE_BITS | tie) << bits | sample


@compiled_part
def _move_back(values: Floats, key: np.uint64, bits: int, order: Ints, rank: int) -> None:
    """Move the sample at this rank to its place among the earlier ones."""
    sample = order[rank]
    own = _long_key(np.float64(values[sample]), key, np.int64(sample), bits)
    while rank:
        other = order[rank - 1]
        if _long_key(np.float64(values[other]), key, np.int64(other), bits) < own:
            break
        order[rank] = other
        rank -= 1
    order[rank] = sample
