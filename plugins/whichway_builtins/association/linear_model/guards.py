"""The places where a design lets something other than the phenotype make a site significant."""

from dataclasses import replace

import numpy as np

from whichway_builtins.association.linear_model.model import Model
from whichway_core import Block, Covariates, Floats, Ints, Mask, Phenotype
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


@np.errstate(invalid="ignore", divide="ignore")
def design_effects(model: Model, block: Block) -> Floats:
    """Each site's variance with the samples weighed as in its effect, over the plain one."""
    weights = np.sum(model.tested**2, axis=0)
    squares = model.errors(block) ** 2
    freedoms = np.isfinite(block.values) * (1 - np.sum(model.design**2, axis=1))
    weighed = np.einsum("rn,n->r", squares, weights) / np.einsum("rn,n->r", freedoms, weights)
    return np.asarray(weighed * freedoms.sum(axis=1) / squares.sum(axis=1))


def deciding_samples(
    model: Model, block: Block, prior_freedom: Floats
) -> tuple[Ints, Floats, Mask]:
    """The sample that adds most to each site's test, and its share of the phenotype's variance.

    The mask says whether one wild value there, by itself, would make the site significant. Gaps
    can leave a sample alone in its level, so each site is judged on its own samples.
    """
    residuals = model.residuals(block)[0]
    fitted = residuals - model.errors(block)
    samples = (fitted * residuals).argmax(axis=1)
    share = fitted[np.arange(len(block)), samples] ** 2 / (fitted**2).sum(axis=1)
    leverage = share + (model.design[samples, : model.width] ** 2).sum(axis=1)
    rank, observed = len(model.tested), np.isfinite(block.values).sum(axis=1)
    freedom = observed - model.design.shape[1] + np.minimum(prior_freedom, TRUSTED_PRIOR)
    f = share / rank * freedom / np.maximum(1 - leverage, 1e-9)
    return samples, share, log_p_of_f(f, np.full(len(block), rank), freedom) < np.log(DECISIVE)


def with_sandwich(log_p: Floats, of_sandwich: Floats) -> Floats:
    """The sandwich test's log p or, where that is small, the larger of the two.

    Only the sandwich holds where variances differ, and it errs only in the far tail. The larger p
    at every site would push λ well below 1.
    """
    return np.where(of_sandwich < np.log(DECISIVE), np.maximum(log_p, of_sandwich), of_sandwich)


def without_samples(block: Block, samples: Ints) -> Block:
    """Each site with a gap in place of its one sample."""
    values = block.values.copy()
    values[np.arange(len(block)), samples] = np.nan
    return block.with_values(values)
