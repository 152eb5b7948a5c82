"""Samples that are extreme at most sites, such as a failed array or the wrong tissue.

A few of them, if they are also extreme in the phenotype, make a hit of every site.
"""

import numpy as np

from whichway.methylation.structure.patterns import orthonormal, without
from whichway_core import Floats, Ints

SITES = 1_000
FEWEST_FREE = 10
# No single value counts for more than this many mean deviations.
CLIP = 6.0
QUANTILE = 0.4
FEWEST_VALUES = 100
# Variance over the median sample's: for any sample, and for one with an extreme phenotype.
EXTREME = 5.0
EXTREME_WITH_LEVERAGE = 2.8
LEVERAGE_Z = 2.5
MOST_SHARE = 0.05
AT_LEAST, AT_MOST = 3, 20


def deviations(values: Floats) -> Floats:
    """(samples × sites) distances from each site's median, on the scale of the raw values."""
    values = values[:SITES]
    middle = (np.sum(~np.isnan(values), axis=1, keepdims=True) - 1) // 2
    centred = values - np.take_along_axis(np.sort(values, axis=1), middle, axis=1)
    scaled = centred / np.nanmean(np.abs(centred), axis=1, keepdims=True)
    return np.ascontiguousarray(np.clip(scaled, -CLIP, CLIP).T)


def find_outliers(sites: Floats, nuisance: Floats, measured: Floats | None) -> Ints:
    """The positions of the few samples that lie far from the rest, given the `nuisance` columns.

    `sites` are `deviations`, and `measured` is the phenotype unless it has levels.
    """
    n, basis = len(sites), orthonormal(nuisance)
    if n - basis.shape[1] < FEWEST_FREE:
        return np.empty(0, np.intp)
    distances = np.abs(without(np.nan_to_num(sites), basis))
    distances[np.isnan(sites)] = np.inf
    distances.sort(axis=1)
    counts = np.isfinite(distances).sum(axis=1)
    # A low quantile, which real effects at a third of the sites do not raise by much.
    usual = distances[np.arange(n), (QUANTILE * counts).astype(np.intp)]
    usual = np.where(counts >= FEWEST_VALUES, usual, np.median(usual[counts > 0]))
    variance = usual**2 / np.maximum(1 - np.sum(basis**2, axis=1), 0.25)
    limit = np.full(n, EXTREME)
    if measured is not None:
        distance = np.abs(measured - np.median(measured))
        limit[distance > LEVERAGE_Z * 1.25 * distance.mean()] = EXTREME_WITH_LEVERAGE
    # Many unusual samples are a population, which the factors and noise levels describe.
    next_in_line = np.sort(variance)[-1 - min(max(AT_LEAST, int(MOST_SHARE * n)), AT_MOST)]
    return np.flatnonzero(variance > np.maximum(limit * np.median(variance), 1.25 * next_in_line))
