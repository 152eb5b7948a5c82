"""The phenotype as the outcome, and a site as its predictor: what clinical journals ask for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from whichway_builtins.association.linear_model.least_squares import Centred
from whichway_builtins.association.linear_model.model import Model
from whichway_builtins.association.outcome.models import CoxModel, LikelihoodModel, affordable_width
from whichway_core import Array, Block, Covariates, Kind, Phenotype, Scorer, Scores
from whichway_numerics.groups import Grouping

# Where the likelihood has no maximum, each standardised column gets a normal prior this wide. It
# makes an odds ratio of 150 for one standard deviation unlikely, and not impossible.
PRIOR_SD = 2.5
# With fewer groups the sandwich is often too small, and so only ever widens an interval.
MANY_GROUPS = 50


def as_predictor(y: Phenotype, covariates: Covariates) -> Scorer:
    """Each site's slope, log odds ratio or log hazard ratio, for a unit of the site.

    Details: `margin`, half of its 95% Wald interval, and whether it was `penalised`.
    """
    fit, grouping = _fitter(y, covariates), covariates.grouping

    @np.errstate(invalid="ignore", divide="ignore")
    def score(block: Block) -> Scores:
        slope, variance, by_groups, freedom, penalised = fit(block)
        if grouping:
            is_sound = (len(grouping.sizes) >= MANY_GROUPS) & ~penalised
            variance = np.where(is_sound, by_groups, np.fmax(variance, by_groups))
            if len(grouping.sizes) < MANY_GROUPS:
                freedom = np.minimum(freedom, len(grouping.sizes) - 1)
        margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
        return Scores(slope, {"margin": margin, "penalised": penalised & (margin > 0)})

    return score


def _fitter(y: Phenotype, covariates: Covariates) -> Callable[[Block], tuple[Array, ...]]:
    """It gives slopes, their variances by the model and by groups, freedoms, and any penalty."""
    grouping = covariates.grouping
    if y.kind not in (Kind.TIME_TO_EVENT, Kind.TWO_LEVEL):
        return partial(_least_squares, Model(y, replace(covariates, groups=None), 1), grouping)
    basis = covariates.plain[:, : affordable_width(y, covariates)]
    if y.kind is Kind.TIME_TO_EVENT:
        return partial(_likeliest, CoxModel(y, basis, grouping))
    return partial(_likeliest, LikelihoodModel(basis, y.values == y.values.max(), None, grouping))


def _likeliest(model: LikelihoodModel, block: Block) -> tuple[Array, ...]:
    found, rows = model.with_sites(block, np.arange(len(block)), True), Centred.of(block)
    penalised = ~np.isfinite(found[3])
    found[:, penalised] = model.with_sites(block, np.flatnonzero(penalised), True, PRIOR_SD**-2)
    (_, information, by_groups, slope), mean_square = found, rows.total / rows.observed
    variance = 1 / information / mean_square
    by_groups, freedom = variance * by_groups / information, np.full(len(block), np.inf)
    return slope / np.sqrt(mean_square), variance, by_groups, freedom, penalised


def _least_squares(model: Model, grouping: Grouping | None, block: Block) -> tuple[Array, ...]:
    """One residual on the other gives the whole model's coefficient (Frisch and Waugh)."""
    found, (site, y) = model.estimate(block), model.residuals(block)
    length, y = np.sum(site**2, axis=1), y / model.per_unit
    slope = np.sum(site * y, axis=1) / length
    errors = y - slope[:, None] * site
    by_groups = variance = np.sum(errors**2, axis=1) / found.freedom / length
    if grouping:
        shares = np.sum(grouping.sums((site * errors).T).T.copy() ** 2, axis=1)
        by_groups = shares / length**2 * found.n / found.freedom
    return slope, variance, by_groups, found.freedom, np.zeros(len(block), bool)
