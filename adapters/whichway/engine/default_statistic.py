"""When a study is too small for a test of ranks."""

import numpy as np

from whichway_core import Covariates, Kind, Phenotype
from whichway_numerics.groups import Grouping

# From this many degrees of freedom up, ranks keep about 85% of a moderated t-test's power on a
# straight line, at p = 1e-4. Measured by `benchmarks/linear_models.py DATA default`.
ENOUGH_FREEDOM = 68
# Ranks bend a covariate's straight effect, and each smooth term that takes the bend out costs
# about as much power as this many samples.
SAMPLES_PER_SMOOTH_TERM = 3
# A phenotype with less of its variance within groups is, in effect, measured once for each group.
LITTLE_WITHIN = 0.1


def ranks_lose_much(y: Phenotype, covariates: Covariates, missing_share: float) -> bool:
    """Whether a moderated t-test would find a straight line much more often than ranks would.

    Only the study's size counts. In a large study with a handful of cases, or with a very skewed
    phenotype, a t-test also has more power, but outlying values give it false discoveries there.

    Parameters
    ----------
    y, covariates
        The design of one term.
    missing_share
        The share of the samples that a typical site lacks.

    Returns
    -------
    bool
        True where the default should be the moderated t-test.
    """
    samples, width = covariates.plain.shape
    observed = samples * (1 - missing_share)
    smooth_terms = covariates.smooth.shape[1] - width
    freedom = observed - width - 1 - SAMPLES_PER_SMOOTH_TERM * smooth_terms
    if covariates.groups is not None:
        grouping = Grouping(covariates.groups)
        sizes = grouping.sizes
        values = y.values[:, None]
        values = values == np.unique(values) if y.kind is Kind.CATEGORICAL else values
        if grouping.share_within(1.0 * values) < LITTLE_WITHIN:
            freedom = min(freedom, len(sizes) - 2)
        else:  # Comparing within groups spends one degree of freedom on each.
            freedom = min(freedom, max(observed - len(sizes), len(sizes)) - 1)
    return bool(freedom < ENOUGH_FREEDOM)
