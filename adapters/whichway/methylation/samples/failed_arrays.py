"""Arrays that mostly failed: their values are missing, or are noise."""

import numpy as np

from whichway.methylation.samples.medians import observed_medians
from whichway_core import Floats, Mask

NEAR = 0.15
"""In betas: a working array is this near the median at a site where people do not differ."""
STEADY = 0.75
"""A site is steady if this share of its values are near their median."""
FEWEST_STEADY_SITES = 50
"""Of each kind, methylated and not: then a working array never misses half by chance."""
MOSTLY = 0.5


def failed_arrays(betas: Floats) -> Mask:
    """Which columns of (sites × samples) have under half of what a good array has.

    That is either half of its values or, at the steady sites, half of the right ones. A tumour or
    another tissue loses methylation or gains it; only a failure does both at most sites.
    """
    observed = ~np.isnan(betas)
    failed = _under_half(observed)
    medians = observed_medians(betas)
    near = np.abs(betas - medians[:, None]) <= NEAR
    steady = near.sum(axis=1) >= STEADY * observed.sum(axis=1)
    kinds = [steady & (medians < 2 * NEAR), steady & (medians > 1 - 2 * NEAR)]
    # A matrix of chosen sites, such as those that differ between tissues, cannot tell.
    if min(map(np.sum, kinds)) >= FEWEST_STEADY_SITES and steady.mean() > MOSTLY:
        failed |= _under_half(near[kinds[0]]) & _under_half(near[kinds[1]])
    return failed


def _under_half(good: Mask) -> Mask:
    counts = good.sum(axis=0)
    return np.asarray(counts < MOSTLY * np.quantile(counts, 0.75))
