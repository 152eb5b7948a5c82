"""Do a site and a phenotype share their causal variant? Giambartolomei's test, for one each."""

import numpy as np

from whichway_core import Floats
from whichway_core.locus import Associations, Locus

# The priors are those of R's coloc: of an allele's effect, and that a variant has one.
EFFECT_SD = 0.15
LOG_ODDS_SD = 0.2
ON_ONE = 1e-4
ON_BOTH = 1e-5
# Beyond this, a slight difference in linkage between two studies would count as two variants.
LARGEST_Z = 20


def shared_variant(locus: Locus) -> float:
    """H4. The GWAS counts over its whole window, since a pair that is not listed is no zero."""
    of_y = log_bayes_factors(locus.gwas, LOG_ODDS_SD if locus.case_share else EFFECT_SD)
    return float(posteriors(log_bayes_factors(locus.mqtl, EFFECT_SD)[: locus.shared], of_y)[4])


def log_bayes_factors(study: Associations, prior_sd: float) -> Floats:
    """Wakefield's, for each variant, after widening the errors of a very strong signal."""
    widening = max(float(np.abs(study.z).max()) / LARGEST_Z, 1) ** 2
    variance = widening * study.se**2 / (2 * study.frequency * (1 - study.frequency))
    shrinkage = prior_sd**2 / (prior_sd**2 + variance)
    factors: Floats = (np.log1p(-shrinkage) + shrinkage * study.z**2 / widening) / 2
    return factors


def posteriors(first: Floats, second: Floats) -> Floats:
    """H0 to H4: no variant, one for the first, one for the second, two, and a shared one.

    The log Bayes factors are of the same variants, but the second study may list more after them.
    With no z above `LARGEST_Z`, the factors and their products fit in a float.
    """
    one, other = np.exp(first), np.exp(second)
    alone, shared = (one.sum(), other.sum()), one @ other[: len(one)]
    apart = max(alone[0] * alone[1] - shared, 0)
    odds = np.array([1, ON_ONE * alone[0], ON_ONE * alone[1], ON_ONE**2 * apart, ON_BOTH * shared])
    chances: Floats = odds / odds.sum()
    return chances
