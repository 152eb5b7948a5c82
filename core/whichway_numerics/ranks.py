"""Ranks and the smooth functions of them that covariates and tests share."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from whichway_numerics.arrays import Array, Floats

BASIS_COLUMNS = 8
# Stretching the scores before the cosines keeps resolution in the tails.
TAIL_STRETCH = 1.6


@lru_cache(maxsize=64)
def normal_scores(n: int) -> Floats:
    """Φ⁻¹((i + ½)/n) for ranks i = 0…n − 1."""
    scores: Floats = ndtri((np.arange(n) + 0.5) / n)
    scores.flags.writeable = False
    return scores


@lru_cache(maxsize=64)
def rank_basis(n: int) -> Floats:
    """(n × 8) functions of the rank: the normal score, then cosines of rising frequency.

    The columns are orthogonal to the constant and to each other, with mean square 1. They are
    odd and even about the middle rank in turn.
    """
    scores = normal_scores(n)
    position = ndtr(scores / TAIL_STRETCH)
    position = (position - position[0]) / (position[-1] - position[0])
    cosines = np.cos(np.pi * np.outer(position, np.arange(2, BASIS_COLUMNS + 1)))
    columns, triangle = np.linalg.qr(np.column_stack([np.ones(n), scores, cosines]))
    basis = np.zeros((n, BASIS_COLUMNS))  # Fewer than nine ranks leave the last columns empty.
    basis[:, : columns.shape[1] - 1] = np.sqrt(n) * (columns * np.sign(np.diag(triangle)))[:, 1:]
    basis.flags.writeable = False
    return basis


def at_ranks(values: Array, table: Floats) -> Floats:
    """Each value's row of `table`, which has one row per rank; tied values share their mean."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(table, np.cumsum(counts) - counts, axis=0)
    averaged: Floats = (sums.T / counts).T[level]
    return averaged
