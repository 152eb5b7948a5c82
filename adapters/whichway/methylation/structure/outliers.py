"""Samples that are extreme at most sites, such as a failed array or the wrong tissue.

A few of them, if they are also extreme in the phenotype, make a hit of every site.
"""

import numpy as np
import pandas as pd

from whichway.design.designs import Design
from whichway.design.groups import phenotype_columns
from whichway.methylation.structure.patterns import orthonormal, without
from whichway_core import Floats, Kind

SITES = 1_000
FEWEST_FREE = 10
# No single value counts for more than this many mean deviations.
CLIP = 6.0
QUANTILE = 0.4
FEWEST_VALUES = 100
# Variance over the median sample's: for any sample, and for one with an extreme phenotype.
EXTREME = 5.0
EXTREME_WITH_LEVERAGE = 2.8
# In mean deviations of the phenotype: 2.5 standard deviations of a normal one.
LEVERAGE = 3.1
CLEAR_OF_THE_REST = 1.25
MOST_SHARE = 0.05
AT_LEAST, AT_MOST = 3, 20


def deviations(values: Floats) -> Floats:
    """(samples × sites) distances from each site's median, on the scale of the raw values."""
    values = values[:SITES]
    middle = (np.sum(~np.isnan(values), axis=1, keepdims=True) - 1) // 2
    centred = values - np.take_along_axis(np.sort(values, axis=1), middle, axis=1)
    scaled = centred / np.nanmean(np.abs(centred), axis=1, keepdims=True)
    return np.ascontiguousarray(np.clip(scaled, -CLIP, CLIP).T)


def outlier_columns(sites: Floats, design: Design) -> Floats:
    """A 0/1 column for each of the few samples that lie far from the rest.

    Such a column takes its sample out of every fit. `sites` are the design's `deviations`.
    """
    y, known, n = phenotype_columns(design), design.covariates.plain, len(sites)
    # A level of the phenotype may differ at most sites without its samples being outliers.
    has_levels = design.y.kind in (Kind.TWO_LEVEL, Kind.CATEGORICAL)
    basis = orthonormal(np.hstack([known, y])) if has_levels else known
    if n - basis.shape[1] < FEWEST_FREE:
        return np.empty((n, 0))
    variance = _usual_variances(sites, basis)
    limit = np.full(n, EXTREME * np.median(variance))
    if has_levels:
        of_level = pd.Series(variance).groupby(design.y.values).transform("median")
        limit = np.maximum(limit, EXTREME * of_level.to_numpy())
    else:
        distance = np.abs(y[:, 0] - np.median(y))
        limit[distance > LEVERAGE * distance.mean()] *= EXTREME_WITH_LEVERAGE / EXTREME
    # Many unusual samples are a population, which the factors and noise levels describe.
    next_in_line = np.sort(variance)[-1 - min(max(AT_LEAST, int(MOST_SHARE * n)), AT_MOST)]
    outlying = variance > np.maximum(limit, CLEAR_OF_THE_REST * next_in_line)
    columns = np.asarray(np.arange(n)[:, None] == np.flatnonzero(outlying), float)
    if outlying.any() and not orthonormal(y, orthonormal(np.hstack([known, columns]))).size:
        return np.empty((n, 0))  # The phenotype varies in these samples alone.
    return columns


def _usual_variances(sites: Floats, basis: Floats) -> Floats:
    """A low quantile of each sample's squared residuals: effects at some sites hardly raise it."""
    distances = np.abs(without(np.nan_to_num(sites), basis))
    distances[np.isnan(sites)] = np.inf
    distances.sort(axis=1)
    counts = np.isfinite(distances).sum(axis=1)
    usual = distances[np.arange(len(sites)), (QUANTILE * counts).astype(np.intp)]
    usual = np.where(counts >= FEWEST_VALUES, usual, np.median(usual[counts > 0]))
    variances: Floats = usual**2 / np.maximum(1 - np.sum(basis**2, axis=1), 0.25)
    return variances
