"""Corrections that give coefficients from different sites the same distribution under the null.

Tables here are (8 × k × sites), so that whatever varies by site runs along memory.
"""

import numpy as np

from whichway_core import Floats
from whichway_numerics.ranks import BASIS_COLUMNS

# Squared correlations are held within these, where single precision serves their logarithms.
NEARLY_NONE, NEARLY_ALL = np.float32(1e-3), np.float32(1 - 1e-5)
# A shape's sum of squared coefficients, and a share of gaps, at which contrasts count as one.
FAR_OUT, MANY_GAPS = 40, 0.3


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
    share = np.clip(correlations * correlations, NEARLY_NONE, NEARLY_ALL)
    deviates: Floats = correlations * np.sqrt(np.log(1 - share) / share * -_rate(freedom))
    return deviates


def from_normal(deviates: Floats, freedom: Floats) -> Floats:
    """The inverse of `to_normal`."""
    rate = _rate(freedom)
    exponent = np.maximum(deviates * deviates / rate, NEARLY_NONE)
    correlations: Floats = deviates * np.sqrt((1 - np.exp(-exponent)) / (exponent * rate))
    return correlations


def _rate(freedom: Floats) -> Floats:
    rate: Floats = np.maximum(freedom - 1.5, 0.5)
    return rate


def with_normal_tails(
    table: Floats,
    shape_powers: Floats,
    contrast_powers: Floats,
    units: Floats,
    dimension: Floats,
    missing: Floats,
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
    missing
        The share of those that gaps have taken.
    """
    shape_skew, shape_kurtosis = _skewness_and_kurtosis(shape_powers, units)
    contrast_skew, contrast_kurtosis = _skewness_and_kurtosis(contrast_powers, units)
    free = np.maximum(dimension, 1)
    skew = shape_skew[:, None] * (contrast_skew / np.sqrt(free))
    kurtosis = shape_kurtosis[:, None] * (contrast_kurtosis / free)
    # As in Bernstein's inequality, skewness adds to the variance on the side that it leans to.
    for_skew = np.maximum(skew * table, 0) / 3
    # A Poisson count's kurtosis is its squared skewness. Any more widens both tails.
    for_kurtosis = np.maximum(kurtosis - skew * skew, 0) * table * table / 12
    surplus = for_skew + for_kurtosis + for_skew * for_kurtosis
    # Gaps that follow the phenotype can let one overlap move all the contrasts at once. So at a
    # site with gaps, each answers for the others too, the more so the further out they are.
    far_out = np.minimum(_over_contrasts(table * table) / FAR_OUT, 1)
    shared = _over_contrasts(surplus) * far_out * np.minimum(missing / MANY_GAPS, 1)
    shrunk: Floats = table / np.sqrt(1 + np.maximum(surplus, shared))
    return shrunk


def _over_contrasts(table: Floats) -> Floats:
    """The sum over contrasts, in one order. NumPy's would take another for a single site."""
    return sum(table.swapaxes(0, 1), np.zeros_like(table[:, 0]))[:, None]


def _skewness_and_kurtosis(powers: Floats, units: Floats) -> tuple[Floats, Floats]:
    """From sums of powers about a mean of zero. The kurtosis is the excess over a normal's."""
    second = powers[0] + np.float32(1e-9)
    return powers[1] * np.sqrt(units / second) / second, powers[2] * units / (second * second) - 3
