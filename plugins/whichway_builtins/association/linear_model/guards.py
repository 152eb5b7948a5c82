"""The places where a design lets something other than the phenotype make a site significant."""

from dataclasses import replace

import numpy as np

from whichway_builtins.association.linear_model.model import Model
from whichway_core import Covariates, Ints, Phenotype
from whichway_numerics.tails import log_p_of_f

# A p-value that one value must not decide, and one that shows a bend.
DECISIVE, BENT = 0.005, 0.025
# Variances that seem equal do not rule out rare wild values, so a prior counts for this at most.
TRUSTED_PRIOR = 4


def with_needed_curves(y: Phenotype, covariates: Covariates) -> Covariates:
    """The covariates, with their smooth terms if the phenotype bends with them.

    A site's curve in a covariate passes for an effect only as far as the phenotype shares it. So
    a small study need not pay for the terms otherwise.
    """
    bends = covariates.smooth[:, covariates.plain.shape[1] :]
    tested = Model(y, Covariates(covariates.values), 0).tested
    freedom = len(bends) - covariates.smooth.shape[1]
    each = (tested @ bends) ** 2
    if not each.size:
        return covariates
    # All the terms together, and the best one alone.
    shares, ranks = np.array([each.sum(axis=1).max(), each.max()]), np.array([bends.shape[1], 1])
    freedoms = freedom + bends.shape[1] - ranks
    f = shares / ranks / (np.maximum(1 - shares, 1e-12) / freedoms)
    log_p = log_p_of_f(f, ranks, freedoms) + np.log([len(tested), each.size])
    if log_p.min() > np.log(BENT):
        return covariates
    return replace(covariates, values=np.column_stack([bends, covariates.values]))


def able_to_decide(model: Model, prior_freedom: float) -> Ints:
    """The samples in which one wild value, by itself, would make a site significant."""
    (rank, samples), leverage = model.tested.shape, (model.design**2).sum(axis=1)
    freedom = np.full(samples, samples - model.design.shape[1] + min(prior_freedom, TRUSTED_PRIOR))
    f = (model.tested**2).sum(axis=0) / rank * freedom / np.maximum(1 - leverage, 1e-9)
    log_p = log_p_of_f(f, np.full(samples, rank), freedom)
    # A sample that is a level by itself cannot be left out.
    return np.flatnonzero((log_p < np.log(DECISIVE)) & (leverage < 1 - 1e-6))


def without_sample(covariates: Covariates, sample: int) -> Covariates:
    """Covariates that fit the sample exactly, which leaves it out of every test."""
    mark = np.arange(len(covariates.values)) == sample
    return replace(covariates, values=np.column_stack([mark, covariates.values]))
