"""Samples that are noisier than the rest: a few extreme ones, and each one's level of noise."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whichway.design.designs import Design
from whichway.design.groups import phenotype_columns
from whichway.methylation.structure import limits
from whichway.methylation.structure.patterns import Patterns
from whichway_core import Floats, Ints, Kind
from whichway_numerics.basis import extend_basis, orthonormal
from whichway_numerics.residuals import without


def deviations(values: Floats) -> Floats:
    """(samples × sites) distances from each site's median. Ranks would hide how far they are."""
    middle = (np.sum(~np.isnan(values), axis=1, keepdims=True) - 1) // 2
    centred = values - np.take_along_axis(np.sort(values, axis=1), middle, axis=1)
    scaled = centred / np.nanmean(np.abs(centred), axis=1, keepdims=True)
    # Unclipped, one extreme sample would drag the fit of all that share its covariates.
    return np.ascontiguousarray(np.clip(scaled, -2 * limits.EXTREME, 2 * limits.EXTREME).T)


def outliers(sites: Floats, design: Design) -> Ints:
    """The places of the few samples that are extreme at most sites, such as the wrong tissue.

    Where they are extreme in the phenotype too, they make a hit of every site. `sites` are the
    design's `deviations`.
    """
    y, known, n = phenotype_columns(design), design.covariates.plain, len(sites)
    # A level of the phenotype may differ at most sites without its samples being outliers.
    has_levels = design.y.kind in (Kind.TWO_LEVEL, Kind.CATEGORICAL)
    basis = extend_basis(known, y) if has_levels else known
    if n - basis.shape[1] < limits.SAMPLES_PER_FACTOR:
        return np.empty(0, np.intp)
    variances = _median_squares(sites, basis)
    usual = np.full(n, np.median(variances))
    if has_levels:
        usual = np.maximum(usual, pd.Series(variances).groupby(design.y.values).transform("median"))
    found = np.flatnonzero(variances > limits.EXTREME * usual)
    most = np.clip(limits.FEW * n, limits.FEWEST_GROUPS, limits.MOST_FACTORS)
    if not 0 < len(found) <= most:
        return found[:0]
    is_testable = orthonormal(y, extend_basis(known, indicators(found, n))).size
    return found if is_testable else found[:0]


def indicators(places: Ints, samples: int) -> Floats:
    """A 0/1 column for each of these samples, which takes it out of every fit."""
    return np.asarray(np.arange(samples)[:, None] == places, float)


def _median_squares(sites: Floats, basis: Floats) -> Floats:
    gaps = np.isnan(sites)
    distances = np.where(gaps, np.inf, np.abs(without(np.where(gaps, 0, sites), basis)))
    distances.sort(axis=1)
    counts = np.sum(~gaps, axis=1)
    middle = distances[np.arange(len(sites)), counts // 2]
    middle = np.where(counts >= limits.FEWEST_LOCI, middle, np.median(middle[counts > 0]))
    squares: Floats = middle**2 / np.maximum(1 - np.sum(basis**2, axis=1), limits.LEAST_FREEDOM)
    return squares


def residual_sizes(sites: Floats, patterns: Patterns) -> Floats:
    """How far each value lies from its fit, standardised at each site, and 0 in a gap."""
    basis = orthonormal(np.hstack([patterns.pilot.nuisance, patterns.scores]))
    freedom = 1 - np.sum(basis**2, axis=1, keepdims=True, dtype=np.float32)
    counted = ~np.isnan(sites) & (freedom > 0.01)
    filled = patterns.pilot.whitening.undo(patterns.whitened[:, : sites.shape[1]])
    sizes: Floats = np.abs(without(filled, basis)) * counted / np.sqrt(np.maximum(freedom, 0.01))
    counts = np.maximum(counted.sum(axis=0, dtype=np.float32), 1)
    sizes -= sizes.sum(axis=0) / counts * counted
    sizes /= np.sqrt(np.sum(sizes**2, axis=0) / counts) + 1e-12
    return sizes


def noise_level(sizes: Floats, places: Ints, nuisance: Floats, shapes: Floats) -> Floats | None:
    """Each sample's mean `residual_sizes`, unless all are alike.

    Without it, samples that are noisier at every site give hits of the pattern `spread`. But a
    phenotype that changes the spread of some sites must not pass for such noise.
    """
    known = orthonormal(nuisance)
    tested = np.zeros((len(sizes), (own := orthonormal(shapes, known, 1e-3)).shape[1]), np.float32)
    tested[places] = own
    z, level = tested.T @ sizes, sizes.mean(axis=1, dtype=float)[places]
    shift = z.mean(axis=1)
    at_least = np.quantile(z * np.sign(shift)[:, None], 0.1, axis=1) - ndtri(0.1)
    is_noise = at_least > limits.EVERYWHERE * np.abs(shift)
    strength = np.sum(without(without(level, known), own) ** 2) + np.sum(shift[is_noise] ** 2)
    if strength < limits.WEAKEST / 2 + 2 * len(places) / sizes.shape[1]:
        return None
    # Where the phenotype moves no spread, all terms get the same level and share their work.
    is_own = ~is_noise & (shift**2 > limits.WEAKEST / 2)
    if not is_own.any():
        return np.asarray(level)
    return np.asarray(level - own @ np.where(is_own, shift - np.sign(shift) * at_least, 0))
