"""How many of the sites a pattern moves."""

import numpy as np

from whichway.methylation.structure import limits
from whichway_core import Floats

SHARES = np.geomspace(1e-3, 1, 61)[:, None]


def varimax(loadings: Floats) -> Floats:
    """The rotation of orthogonal (k × sites) loadings that gathers each on the fewest sites."""
    turn = np.eye(len(loadings), dtype=np.float32)
    for _ in range(limits.STEPS if len(loadings) > 1 else 0):
        turned = turn.T @ loadings
        squares = turned * turned
        squares -= squares.mean(axis=1, keepdims=True)
        left, _, right = np.linalg.svd(loadings @ (turned * squares).T)
        turn = left @ right
    return turn.astype(float)


def share_moved(t: Floats, at_least: bool = False) -> float:
    """The share of the sites that a pattern moves, given each one's t-statistic.

    Sites that it does not move have a standard normal t, and the others a wider one. The answer
    is the upper 95% likelihood limit, so that a pattern is narrow only on evidence, or the lower.
    """
    counts, edges = np.histogram(np.log1p(np.abs(t)), bins=100)
    squares = np.expm1((edges[1:] + edges[:-1]) / 2) ** 2
    variances = 1 + max(np.mean(t * t) - 1, 0) / SHARES
    moved = np.log(SHARES / np.sqrt(variances)) - squares / variances / 2
    with np.errstate(divide="ignore"):
        likelihoods = np.logaddexp(np.log(1 - SHARES) - squares / 2, moved) @ counts
    likely = SHARES[likelihoods > likelihoods.max() - 2]
    return float(likely.min() if at_least else likely.max())
