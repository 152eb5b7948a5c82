"""Corrections that give coefficients from different sites the same distribution under the null.

Tables here are (8 × k × sites), so that whatever varies by site runs along memory.
"""

import numpy as np

from whichway_core import Floats
from whichway_core.ranks import BASIS_COLUMNS

NEARLY_ONE = np.float32(1 - 1e-5)


def inflation(dimension: Floats | int, lost: int) -> Floats:
    """(8 × 1 × sites): the variance of each shape's coefficients, once covariates take `lost`.

    Residuals are negatively correlated, for twins perfectly. That inflates the odd shapes, the
    more the lower their frequency.
    """
    ratio = lost / np.maximum(np.asarray(dimension, np.float32) - lost, 1)
    excess = np.zeros((BASIS_COLUMNS, 1, ratio.size), np.float32)
    excess[0], bounded = ratio, np.minimum(ratio, 1)
    for row in range(2, BASIS_COLUMNS, 2):
        excess[row] = (excess[row - 2] if row > 2 else bounded) * bounded * bounded
    return 1 + excess


def to_normal(correlations: Floats, freedom: Floats) -> Floats:
    """The normal deviate with the same tail as a correlation in `freedom` dimensions."""
    share = np.minimum(correlations * correlations, NEARLY_ONE)
    deviates: Floats = np.copysign(np.sqrt(np.log1p(-share) * -_rate(freedom)), correlations)
    return deviates


def from_normal(deviates: Floats, freedom: Floats) -> Floats:
    """The inverse of `to_normal`."""
    share = -np.expm1(deviates * deviates / -_rate(freedom))
    correlations: Floats = np.copysign(np.sqrt(share), deviates)
    return correlations


def _rate(freedom: Floats) -> Floats:
    rate: Floats = np.maximum(freedom - 1.5, 0.5)
    return rate


def with_normal_tails(
    table: Floats, shape_powers: Floats, contrast_powers: Floats, units: Floats, dimension: Floats
) -> Floats:
    """Shrink the coefficients whose tails are heavier than normal.

    A coefficient is a sum over samples of shape × contrast. Where few samples carry both, as at a
    mostly zero site with rare cases, one chance overlap moves it far. Its skewness and kurtosis
    over all permutations say how far, and follow from those of the two factors.

    Parameters
    ----------
    table
        (8 × k × sites) coefficients with variance 1.
    shape_powers, contrast_powers
        Each factor's sums of 2nd, 3rd and 4th powers: (3 × 8 × sites) and (3 × k × sites).
    units, dimension
        How many terms each sum has, and how many of them are free to vary.
    """
    shape_skew, shape_kurtosis = _skewness_and_kurtosis(shape_powers, units)
    contrast_skew, contrast_kurtosis = _skewness_and_kurtosis(contrast_powers, units)
    free = np.maximum(dimension, 1)
    skew = shape_skew[:, None] * (contrast_skew / np.sqrt(free))
    kurtosis = shape_kurtosis[:, None] * (contrast_kurtosis / free)
    # A Poisson count with this skewness would be `surplus` times its mean above that mean. The
    # root of its deviance has normal tails, and is this much smaller than its z-score.
    surplus = np.maximum(skew * table, np.float32(0.01))
    for_skew = 2 * ((1 + surplus) * np.log1p(surplus) - surplus) / (surplus * surplus)
    # The Poisson's own kurtosis is its squared skewness. The rest widens both tails.
    for_kurtosis = 1 + np.maximum(kurtosis - skew * skew, 0) * table * table / 12
    shrunk: Floats = table * np.sqrt(for_skew / for_kurtosis)
    return shrunk


def _skewness_and_kurtosis(powers: Floats, units: Floats) -> tuple[Floats, Floats]:
    """From sums of powers about a mean of zero. The kurtosis is the excess over a normal's."""
    second = powers[0] + np.float32(1e-9)
    return powers[1] * np.sqrt(units / second) / second, powers[2] * units / (second * second) - 3
