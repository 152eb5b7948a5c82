"""The phenotype's side of the spectral test, which is the same for every site."""

from dataclasses import dataclass

import numpy as np

from whichway_core import Covariates, Floats, InputError, Kind, Phenotype
from whichway_numerics.basis import extend_basis
from whichway_numerics.ranks import at_ranks, rank_basis

AMPLE_FREEDOM = 100
FIT_TERMS = 6
POINT_MASS = 0.1
# A phenotype with less than this share of its variance within groups belongs to the groups.
MOSTLY_BETWEEN = 0.3
NEAR_EMPTY = 0.1
VARIANCE_FLOOR = 0.1
# Samples with equal covariates must stay tied in spite of rounding error in the fit.
DECIMALS = 9


@dataclass(frozen=True)
class Contrasts:
    """`columns` (n × k) are orthonormal functions of y, orthogonal to `nuisance` (n × c).

    They are `joint` for unordered levels, and otherwise run from low to high frequency. `fit`
    is what the covariates predict of y, and `noise` holds the samples' noise levels, if any.
    """

    columns: Floats
    nuisance: Floats
    fit: Floats
    noise: Floats
    joint: bool
    smallest_class: float


def contrasts_of(y: Phenotype, covariates: Covariates, straight: bool = False) -> Contrasts:
    """The shapes of the phenotype or, if `straight`, its values, freed of the covariates."""
    nuisance = covariates.smooth
    n = len(y.values)
    _, first, counts = np.unique(y.values, return_index=True, return_counts=True)
    if y.kind is Kind.CATEGORICAL:
        # Levels in order of appearance, so that renaming them changes nothing.
        indicators = 1.0 * (y.values[:, None] == y.values[np.sort(first)])
        fit = nuisance @ (nuisance.T @ indicators)
        extended = extend_basis(nuisance, indicators)
        smallest = counts.min()
    elif straight:
        values = (y.values - y.values.mean())[:, None]
        fit, extended = nuisance @ (nuisance.T @ values), extend_basis(nuisance, values)
        smallest = n - counts.max()
    else:
        table = rank_basis(n)
        scores = at_ranks(y.values, table[:, :1])
        fit = np.round(nuisance @ (nuisance.T @ scores), DECIMALS)
        grouping = covariates.grouping
        residuals = grouping.split(nuisance).residuals(scores) if grouping else scores - fit
        if covariates and _freedom(scores, covariates) >= AMPLE_FREEDOM:
            nuisance = extend_basis(nuisance, at_ranks(fit[:, 0], table[:, :FIT_TERMS]))
        has_point_mass = counts.max() > max(POINT_MASS * n, 1)
        ranked = y.values if has_point_mass else np.round(residuals[:, 0], DECIMALS)
        shapes = at_ranks(ranked, table[:, : len(counts) - 1])
        extended = extend_basis(extend_basis(nuisance, shapes[:, :1]), shapes[:, 1:], NEAR_EMPTY)
        smallest = n - counts.max()
    columns = extended[:, nuisance.shape[1] :]
    if not columns.size:
        raise InputError("The covariates determine the phenotype, so nothing is left to test.")
    noise = np.empty((n, 0)) if covariates.noise is None else covariates.noise.reshape(n, -1)
    return Contrasts(columns, nuisance, fit, noise, y.kind is Kind.CATEGORICAL, smallest / n)


def _freedom(scores: Floats, covariates: Covariates) -> int:
    """The degrees of freedom that are left where the phenotype mostly varies."""
    units, grouping = covariates.units, covariates.grouping
    if grouping and grouping.share_within(scores) < MOSTLY_BETWEEN:
        units = len(grouping.sizes)
    return units - int(covariates.smooth.shape[1])


def predicted_variance(squares: Floats, basis: Floats) -> Floats:
    """How an orthonormal basis shares out each (n × k) column of squares; each sums to 1."""
    floor = VARIANCE_FLOOR * np.maximum(squares.mean(axis=0), 1e-30)
    variance = np.maximum(basis @ (basis.T @ squares), floor)
    shares: Floats = variance / variance.sum(axis=0)
    return shares
