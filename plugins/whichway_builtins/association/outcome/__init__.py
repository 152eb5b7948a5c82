"""The phenotype as the outcome, and a site as its predictor: what clinical journals ask for."""

from typing import Protocol

import numpy as np
from scipy.special import stdtrit

from whichway_builtins.association.linear_model.least_squares import Centred
from whichway_builtins.association.linear_model.random_intercept import Groups
from whichway_builtins.association.outcome.logistic import LogisticOutcome
from whichway_builtins.association.outcome.straight import StraightOutcome
from whichway_builtins.association.survival.null_model import affordable_width
from whichway_builtins.association.survival.score_test import ScoreTest
from whichway_core import Block, Covariates, Floats, Kind, Phenotype, Scorer, Scores

# Where the likelihood has no maximum, each standardised column gets a normal prior this wide. It
# makes an odds ratio of 150 for one standard deviation unlikely, and not impossible.
PRIOR_SD = 2.5
# With fewer groups the sandwich is often too small, and so only ever widens an interval.
MANY_GROUPS = 50


class OutcomeFitter(Protocol):
    def fit(self, block: Block, penalty: float) -> Floats:
        """(sites × 4): the coefficient for one root mean square of the site; its variance, by the
        model and by the groups; and the degrees of freedom. NaN without a maximum."""


def as_predictor(y: Phenotype, covariates: Covariates) -> Scorer:
    """Each site's slope, log odds ratio or log hazard ratio, for a unit of the site.

    Details: `margin`, half of its 95% Wald interval, and whether it was `penalised`.
    """
    model, groups = _model(y, covariates), Groups.of(covariates.groups)

    @np.errstate(invalid="ignore", divide="ignore")
    def score(block: Block) -> Scores:
        found, rows = model.fit(block, 0.0), Centred.of(block)
        penalised = ~np.isfinite(found[:, 0])
        if penalised.any():
            found[penalised] = model.fit(block.take(np.flatnonzero(penalised)), PRIOR_SD**-2)
        slope, variance, by_groups, freedom = found.T
        if groups:
            is_sound = (len(groups.sizes) >= MANY_GROUPS) & ~penalised
            variance = np.where(is_sound, by_groups, np.fmax(variance, by_groups))
            if len(groups.sizes) < MANY_GROUPS:
                freedom = np.minimum(freedom, len(groups.sizes) - 1)
        spread = np.sqrt(rows.total / rows.observed)
        margin = stdtrit(freedom, 0.975) * np.sqrt(variance) / spread
        return Scores(slope / spread, {"margin": margin, "penalised": penalised & (margin > 0)})

    return score


def _model(y: Phenotype, covariates: Covariates) -> OutcomeFitter:
    if y.kind is Kind.TIME_TO_EVENT:
        events = len(y.values) if y.events is None else int(y.events.sum())
        return ScoreTest(y, covariates, affordable_width(covariates, events))
    if y.kind is Kind.TWO_LEVEL:
        cases = y.values == y.values.max()
        width = affordable_width(covariates, int(min(cases.sum(), (~cases).sum())))
        return LogisticOutcome(cases, covariates, width)
    return StraightOutcome(y, covariates)
