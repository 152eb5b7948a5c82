"""Normal scores of many rows at once, with ties and gaps. Importing this imports numba."""

import numpy as np

from whichway_numerics.arrays import Floats, Ints
from whichway_numerics.compiled import compiled, prefetch_row, read_only
from whichway_numerics.ranks import normal_scores


def tied_scores(values: Floats) -> Floats:
    """Each row's normal scores among its observed samples, in the precision of `values`.

    Tied samples share their mean score and a gap (NaN) gets 0, so each row has mean 0.
    """
    gaps = np.isnan(values)
    filled = read_only(np.where(gaps, np.inf, values))  # NumPy sorts NaN far more slowly.
    order, observed = filled.argsort(axis=1).astype(np.uint32), (~gaps).sum(axis=1)
    scores = np.empty(filled.shape, filled.dtype)
    place_normal_scores(filled, order, observed, scores)
    return scores


def place_normal_scores(values: Floats, samples: Ints, observed: Ints, scores: Floats) -> None:
    """As `place_scores`, for every row, with the normal scores of its own number of samples."""
    for count in np.unique(observed):
        rows = np.flatnonzero(observed == count)
        place_scores(values, samples, observed, rows, normal_scores(int(count)), scores)


@compiled
def place_scores(
    values: Floats, samples: Ints, observed: Ints, rows: Ints, table: Floats, scores: Floats
) -> None:
    """Fill these rows of `scores` from `table`, over which each row's ranks are spread evenly.

    `samples[row]` lists the `observed[row]` samples by rising value, and then the missing ones.
    """
    for row in rows:
        prefetch_row(values, row + 1)
        prefetch_row(samples, row + 1)
        prefetch_row(scores, row + 1)
        count, order = observed[row], samples[row]
        site, found, step, start = values[row], scores[row], rank_stride(count, len(table)), 0
        for rank in range(count, len(order)):
            found[order[rank]] = 0
        while start < count:
            value, total, stop = site[order[start]], table[spread_rank(start, step)], start + 1
            while stop < count and site[order[stop]] == value:
                total, stop = total + table[spread_rank(stop, step)], stop + 1
            if stop - start == 1:
                found[order[start]] = total
            else:
                for tied in range(start, stop):
                    found[order[tied]] = total / (stop - start)
            start = stop


@compiled
def rank_stride(count: int, n: int) -> int:
    """The step that spreads `count` ranks evenly over n, in 32-bit fixed point."""
    return (n << 32) // max(count, 1)


@compiled
def spread_rank(rank: int, stride: int) -> np.uint64:
    """Where a rank among the observed falls among all n."""
    return np.uint64((rank * stride + stride // 2) >> 32)
