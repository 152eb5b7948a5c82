"""The arrays that pass between a layer of the phenotype and the kernels."""

from typing import NamedTuple

from whichway_core import Floats, Ints

WHOLE, WITHIN, BETWEEN = range(3)


class LayerArrays(NamedTuple):
    """A layer of the phenotype. Its units are groups if its `kind` is BETWEEN, and else samples.

    Parameters
    ----------
    groups, sizes, weights
        Each sample's group, and each group's size and the factor on its mean.
    design
        (panels × units × 8): orthonormal nuisance columns up to column `noise`, the samples'
        noise levels up to `first`, and the contrasts up to `last`.
    gram
        The design's Gram matrix.
    powers
        (panels × 3 × 8): the contrasts' sums of 2nd, 3rd and 4th powers.
    contrasts
        (panels × units × 16): each contrast beside itself without the noise levels.
    variances
        (panels × units × 8): each unit's variance of each contrast.
    """

    kind: int
    groups: Ints
    sizes: Floats
    weights: Floats
    design: Floats
    gram: Floats
    powers: Floats
    contrasts: Floats
    variances: Floats
    noise: int
    first: int
    last: int


class RankedSites(NamedTuple):
    """Rows of `samples` by rank, of which the first `observed` have values.

    `scores` and `residuals` are (sites × n) where ties are to be kept, and else empty. `bases`
    is from `bases_for`. The first layer of groups leaves the shapes' (sites × groups × 8)
    `totals` for the second.
    """

    samples: Ints
    observed: Ints
    scores: Floats
    residuals: Floats
    bases: Floats
    totals: Floats


class Sums(NamedTuple):
    """What a layer gives for each site, along the first axis.

    Parameters
    ----------
    table
        (k × 8) coefficients, 0 where one cannot be measured.
    shape_powers, contrast_powers
        Sums of 2nd, 3rd and 4th powers among the observed: (3 × 8), and (panels × 3 × 8).
        The second is left out where it is given empty.
    counts
        The observed units, and the number of independent values among them.
    """

    table: Floats
    shape_powers: Floats
    contrast_powers: Floats
    counts: Floats
