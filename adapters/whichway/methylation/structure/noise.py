"""Each sample's noise level: the broad patterns in the size of the residuals.

Samples that are noisier at every site would otherwise give hits of the pattern `spread`.
"""

import numpy as np
from scipy.special import ndtri

from whichway.methylation.structure.factors import protected_factors
from whichway.methylation.structure.patterns import Patterns, find_patterns, orthonormal, without
from whichway_core import Floats, Ints, Mask

FEWEST_SITES, SITES = 300, 4_000
MOST_CELLS = 10_000_000
MOST_LEVELS = 2
CANDIDATES = 6
SMALLEST_SHIFT = 0.25
EVERYWHERE = 0.65


def noise_patterns(patterns: Patterns, gaps: Mask | None, nuisance: Floats) -> Patterns:
    basis = orthonormal(np.hstack([nuisance, patterns.scores]))
    width = min(SITES, max(MOST_CELLS // len(basis), FEWEST_SITES))
    sizes = np.abs(without(patterns.sites[:, :width], basis))
    freedom = 1 - np.sum(basis**2, axis=1, keepdims=True)
    sizes /= np.sqrt(np.maximum(freedom, 0.01), dtype=np.float32)
    gaps = None if gaps is None else gaps[:, :width]
    counted = np.broadcast_to(freedom > 0.01, sizes.shape) & (True if gaps is None else ~gaps)
    sizes -= np.sum(sizes * counted, axis=0) / np.maximum(counted.sum(axis=0, dtype=np.float32), 1)
    sizes *= counted
    return find_patterns(sizes, gaps, nuisance, patterns.whitening.groups, CANDIDATES)


def noise_levels(noise: Patterns, samples: Ints, nuisance: Floats, shapes: Floats) -> Floats:
    """(samples × k) measures of noise, free of the phenotype's effects on some sites' spread."""
    found = protected_factors(noise, samples, nuisance, shapes, MOST_LEVELS)
    # Samples that are noisier at every site alike are no finding, even if they are the cases.
    shift = found.z.mean(axis=1)
    least = np.quantile(found.z * np.sign(shift)[:, None], 0.1, axis=1) - ndtri(0.1)
    if not np.any((np.abs(shift) > SMALLEST_SHIFT) & (least > EVERYWHERE * np.abs(shift))):
        return found.columns
    overall = noise.sites.mean(axis=1, dtype=float)[samples]
    return np.column_stack([overall, found.columns])[:, :MOST_LEVELS]
