"""The phenotype's side of the spectral test, which is the same for every site."""

from dataclasses import dataclass

import numpy as np

from whichway_core import Covariates, Floats, InputError, Kind, Phenotype
from whichway_core.adjust import Regression
from whichway_core.covariates import extend_basis
from whichway_core.ranks import at_ranks, rank_basis

AMPLE_FREEDOM = 100
FIT_TERMS = 6
POINT_MASS = 0.1
NEAR_EMPTY = 0.1
VARIANCE_FLOOR = 0.1
# Samples with equal covariates must stay tied in spite of rounding error in the fit.
DECIMALS = 9


@dataclass(frozen=True)
class Contrasts:
    """`columns` (k × n) are orthonormal functions of y, orthogonal to `nuisance` (n × c).

    They are `joint` for unordered levels, and otherwise run from low to high frequency.
    """

    columns: Floats
    nuisance: Floats
    joint: bool
    smallest_class: float


def contrasts_of(y: Phenotype, covariates: Covariates) -> Contrasts:
    nuisance = covariates.smooth
    n = len(y.values)
    _, first, counts = np.unique(y.values, return_index=True, return_counts=True)
    if y.kind is Kind.CATEGORICAL:
        # Levels in order of appearance, so that renaming them changes nothing.
        indicators = 1.0 * (y.values[:, None] == y.values[np.sort(first)])
        extended = extend_basis(nuisance, indicators)
        smallest = counts.min()
    else:
        table = rank_basis(n)
        scores = at_ranks(y.values, table[:, 0])
        fit = np.round(nuisance @ (scores @ nuisance), DECIMALS)
        if covariates and n - nuisance.shape[1] >= AMPLE_FREEDOM:
            nuisance = extend_basis(nuisance, at_ranks(fit, table[:, :FIT_TERMS]))
        has_point_mass = counts.max() > max(POINT_MASS * n, 1)
        ranked = y.values if has_point_mass else np.round(scores - fit, DECIMALS)
        shapes = at_ranks(ranked, table[:, : len(counts) - 1])
        extended = extend_basis(extend_basis(nuisance, shapes[:, :1]), shapes[:, 1:], NEAR_EMPTY)
        smallest = n - counts.max()
    columns = extended[:, nuisance.shape[1] :].T
    if not len(columns):
        raise InputError("The covariates determine the phenotype, so nothing is left to test.")
    return Contrasts(columns, nuisance, y.kind is Kind.CATEGORICAL, smallest / n)


def predicted_variance(columns: Floats, regression: Regression) -> Floats:
    """How the covariates share out each (rows × k × n) column's variance; each sums to 1."""
    observed = np.ones((1, columns.shape[2])) if regression.weights is None else regression.weights
    floor = VARIANCE_FLOOR / observed.sum(axis=1)[:, None, None]
    variance = np.maximum(regression.fit(columns**2), floor) * observed[:, None, :]
    shares: Floats = variance / variance.sum(axis=2, keepdims=True)
    return shares
