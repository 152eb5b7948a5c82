"""What published studies say of the variants near one site."""

from collections.abc import Callable
from dataclasses import dataclass

from whichway_core.arrays import Array, Floats, Ints, Mask

GENOME_WIDE_Z = 5.4513  # p = 5e-8
LEAST_F = 20  # Of a strong instrument. About one window in a hundred has such a variant by chance.
PROBE_LENGTH = 50  # A variant within so many bases of a site may change only its measurement.


@dataclass(frozen=True, eq=False)
class Associations:
    """One study's results for some variants.

    Parameters
    ----------
    z
        Each variant's effect over its standard error.
    se
        That error for one standard deviation of the genotype: in standard deviations of a
        quantity, or in log odds of being a case. So `z * se` is the standardised effect.
    frequency
        Of the effect allele.
    beta
        The effect of one allele in the study's own units, or NaN.
    """

    z: Floats
    se: Floats
    frequency: Floats
    beta: Floats


@dataclass(frozen=True, eq=False)
class Locus:
    """A site, with the variants near it.

    Parameters
    ----------
    correlation, correlation_se
        Of the site with y in the cohort, given the covariates. For case status, cases are higher.
    case_share
        The share of the cohort who are cases; None for a quantity.
    mqtl
        Every nearby variant's effect on the site. The first `shared` are in the GWAS too.
    gwas
        The effects on y of those same `shared` alleles, then of the window's other variants.
    names, distances, clumped
        For each of `mqtl`: its name, its position less the site's, and whether its publisher
        lists it as an independent signal.
    linkage
        Gives one shared variant's correlation with each of them, NaN where a panel lacks either,
        and the number of people in the panel.
    """

    correlation: float
    correlation_se: float
    case_share: float | None
    shared: int
    mqtl: Associations
    gwas: Associations
    names: Array
    distances: Ints
    clumped: Mask
    linkage: Callable[[int], tuple[Floats, int]] | None = None
