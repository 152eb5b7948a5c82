"""Differential entropy from the spacings of sorted values (Vasicek, 1976)."""

from functools import lru_cache

import numpy as np
from scipy.special import digamma

from whichway_core import Floats, Ints

# A log costs as much as twenty products, so spacings are multiplied in runs of this many.
FACTORS_PER_LOG = 8


def entropy_terms(ordered: Floats, reach: int, least: float) -> Floats:
    """One term per value along the last axis; their mean is unbiased for a uniform density.

    Each spacing runs `reach` ranks either way, and has `least` added to keep it above zero.
    """
    terms = np.log(_spacings(ordered, reach, least))
    terms += _layout(ordered.shape[-1], reach)[2]
    return terms


def spacing_entropy(ordered: Floats, reach: int, least: float) -> Floats:
    """The mean of `entropy_terms`, for values of order one and a `least` of 1e-30 or more."""
    n = ordered.shape[-1]
    runs = np.multiply.reduceat(
        _spacings(ordered, reach, least), np.arange(0, n, FACTORS_PER_LOG), axis=-1
    )
    mean: Floats = np.log(runs).sum(axis=-1) / n + _layout(n, reach)[2].mean()
    return mean


def _spacings(ordered: Floats, reach: int, least: float) -> Floats:
    low, high, _ = _layout(ordered.shape[-1], reach)
    spacings: Floats = ordered.take(high, axis=-1)
    spacings -= ordered.take(low, axis=-1)
    spacings += least
    return spacings


@lru_cache(maxsize=32)
def _layout(n: int, reach: int) -> tuple[Ints, Ints, Floats]:
    """Each spacing's ends, and minus its expected log for a uniform density."""
    low, high = np.maximum(np.arange(n) - reach, 0), np.minimum(np.arange(n) + reach, n - 1)
    return low, high, digamma(n + 1) - digamma(np.arange(1, 2 * reach + 1))[high - low - 1]
