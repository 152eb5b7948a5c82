"""Corrections that give coefficients from different sites the same distribution under the null.

Kernels take one site's (k × 8) table, a contrast's eight shapes at a time.
"""

from typing import Any

import numpy as np

from whichway_builtins.association.spectral.eights import WIDTH
from whichway_builtins.numerics.lanes import (
    add,
    divide,
    larger,
    load_eight,
    multiply,
    multiply_add,
    repeat_eight,
    root,
    smaller,
    store,
    subtract,
)
from whichway_core import Floats
from whichway_numerics.compiled import compiled
from whichway_numerics.ranks import BASIS_COLUMNS

# Squared correlations are held within these, where single precision serves their logarithms.
NEARLY_NONE, NEARLY_ALL = np.float32(1e-3), np.float32(1 - 1e-5)
# A shape's sum of squared coefficients, and a share of gaps, at which contrasts count as one.
FAR_OUT, MANY_GAPS = 40, 0.3
_ATANH_SERIES = tuple(1 / power for power in range(11, 0, -2))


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


def rate_of(freedom: Floats) -> Floats:
    """A correlation r in `freedom` dimensions is as rare as a normal z² of −log(1 − r²) × this."""
    rate: Floats = np.maximum(freedom - 1.5, 0.5)
    return rate


@compiled
def to_normal(correlations: Any, rate: Any) -> Any:
    """The normal deviates with the same tails.

    Vectors have no logarithm. So four roots bring x = 1 − r² near 1, where log x is a short series
    in (1 − x) / (1 + x). Each root divides 1 − x by 1 + √x, so no digit is lost.
    """
    one, share = repeat_eight(1.0), multiply(correlations, correlations)
    share = smaller(larger(share, repeat_eight(NEARLY_NONE)), repeat_eight(NEARLY_ALL))
    left, divisor = subtract(one, share), one
    for _ in range(4):
        left = root(left)
        divisor = multiply_add(divisor, left, divisor)
    inverse = divide(one, multiply_add(divisor, left, divisor))
    ratio, series = multiply(share, inverse), repeat_eight(0.0)
    for factor in _ATANH_SERIES:
        series = multiply_add(series, multiply(ratio, ratio), repeat_eight(factor))
    log_over_share = multiply(series, multiply(inverse, repeat_eight(2 * 2**4)))
    return multiply(correlations, root(multiply(log_over_share, rate)))


def from_normal(deviates: Floats, rate: Floats) -> Floats:
    """The inverse of `to_normal`."""
    exponent = np.maximum(deviates * deviates / rate, NEARLY_NONE)
    correlations: Floats = deviates * np.sqrt((1 - np.exp(-exponent)) / (exponent * rate))
    return correlations


@compiled
def give_normal_tails(
    table: Floats,
    shape_powers: Floats,
    contrast_powers: Floats,
    units: float,
    dimension: float,
    missing: float,
    surpluses: Floats,
) -> None:
    """Shrink the coefficients whose tails are heavier than normal.

    A coefficient is a sum over samples of shape × contrast. Where few samples carry both, as at a
    mostly zero site with rare cases, one chance overlap moves it far. Its skewness and kurtosis
    over all permutations say how far, and follow from those of the two factors.

    Parameters
    ----------
    table
        (k × 8) coefficients with variance 1.
    shape_powers, contrast_powers
        Each factor's sums of 2nd, 3rd and 4th powers: (3 × 8) and (panels × 3 × 8).
    units, dimension
        How many terms each sum has, and how many of them are free to vary.
    missing
        The share of those that gaps have taken.
    surpluses
        Work space, of two rows more than the table.
    """
    zero, one, spare = repeat_eight(0.0), repeat_eight(1.0), len(table)
    shape_skew, shape_kurtosis = _skewness_and_kurtosis(shape_powers, units)
    shape_skew = multiply(shape_skew, repeat_eight(1 / np.sqrt(dimension)))
    shape_kurtosis = multiply(shape_kurtosis, repeat_eight(1 / dimension))
    squares = shared = zero
    for k in range(len(table)):
        if k % WIDTH == 0:
            skew, kurtosis = _skewness_and_kurtosis(contrast_powers[k // WIDTH], units)
            store(surpluses, spare * WIDTH, skew)
            store(surpluses, (spare + 1) * WIDTH, kurtosis)
        skew = multiply(shape_skew, repeat_eight(surpluses[spare, k % WIDTH]))
        kurtosis = multiply(shape_kurtosis, repeat_eight(surpluses[spare + 1, k % WIDTH]))
        lanes = load_eight(table, k * WIDTH)
        square = multiply(lanes, lanes)
        # As in Bernstein's inequality, skewness adds to the variance on the side that it leans to.
        for_skew = multiply(larger(multiply(skew, lanes), zero), repeat_eight(1 / 3))
        # A Poisson count's kurtosis is its squared skewness. Any more widens both tails.
        excess = larger(subtract(kurtosis, multiply(skew, skew)), zero)
        for_kurtosis = multiply(excess, multiply(square, repeat_eight(1 / 12)))
        surplus = multiply_add(for_skew, for_kurtosis, add(for_skew, for_kurtosis))
        store(surpluses, k * WIDTH, surplus)
        squares, shared = add(squares, square), add(shared, surplus)
    # Gaps that follow the phenotype can let one overlap move all the contrasts at once. So at a
    # site with gaps, each answers for the others too, the more so the further out they are.
    far_out = smaller(multiply(squares, repeat_eight(1 / FAR_OUT)), one)
    shared = multiply(multiply(shared, far_out), repeat_eight(min(missing / MANY_GAPS, 1)))
    for at in range(0, table.size, WIDTH):
        variance = add(one, larger(load_eight(surpluses, at), shared))
        store(table, at, divide(load_eight(table, at), root(variance)))


@compiled
def _skewness_and_kurtosis(powers: Floats, units: float) -> tuple[Any, Any]:
    """From sums of powers about a mean of zero. The kurtosis is the excess over a normal's."""
    second = add(load_eight(powers, 0), repeat_eight(1e-9))
    precision = divide(repeat_eight(units), second)
    skew = divide(multiply(load_eight(powers, WIDTH), root(precision)), second)
    kurtosis = divide(multiply(load_eight(powers, 2 * WIDTH), precision), second)
    return skew, subtract(kurtosis, repeat_eight(3.0))
