"""The score test of each site in a Cox model."""

import numpy as np
from scipy.special import log_ndtr

from whichway_builtins.association.linear_model.kernels import products
from whichway_builtins.association.linear_model.least_squares import Centred
from whichway_builtins.association.notes import NOTES, Fault
from whichway_builtins.association.outcome import partial_likelihood as cox
from whichway_builtins.association.outcome.models import SPARE_EVENTS, CoxModel
from whichway_builtins.association.outcome.newton import NO_INFORMATION, clustered_variance
from whichway_core import Block, Covariates, Floats, Ints, Phenotype, Scores
from whichway_numerics.compiled import compiled

# Beyond this z (p < 0.01), one Newton step is too far from the hazard ratio to be reported.
FULL_FIT = 2.5758
# Up to this many samples × columns, one step is poor at any z, and every site is fitted fully.
SMALL_MODEL = 1000
# The score is adjusted for what is left of the covariates' own, so a rough refit gives p to
# within 1%. Sites near `FULL_FIT` or beyond it get an exact one.
NEAR_FULL_FIT = 0.9


class ScoreTest:
    """The test given the first `width` columns of the covariates' basis.

    Complete sites share the null fit, and cost a few passes over their samples. A site with gaps
    refits it in its own samples.
    """

    def __init__(self, y: Phenotype, covariates: Covariates, width: int) -> None:
        self.null = null = CoxModel(y, covariates.plain[:, :width], covariates.grouping)
        kept = np.isfinite(np.diagonal(null.factor))
        # In these coordinates the covariates' information is the identity.
        self.whitened = np.linalg.solve(np.tril(null.factor)[kept][:, kept], null.columns[kept])
        means, (at, gone, hazard) = null.means(self.whitened), null.hazards
        shared = [cox.accumulated(null.risk, null.follow, at, gone, hazard * one) for one in means]
        cross = self.whitened * null.expected - np.reshape(shared, self.whitened.shape)
        self.weights = np.vstack([null.residuals, cross])

    @np.errstate(invalid="ignore", divide="ignore")
    def score(self, block: Block, fit_fully: bool = True) -> Scores:
        """Test every site of the block."""
        rows, null = Centred.of(block), self.null
        n, spread = rows.observed, np.sqrt(rows.total / rows.observed)
        gappy, events = n < len(null.events), np.full(len(block), null.events.sum())
        events[gappy] -= np.count_nonzero(np.isnan(block.values[gappy]) & null.events, axis=1)
        checks = {
            Fault.INFINITE: ~np.isfinite(rows.total),
            Fault.CONSTANT: (rows.total == 0) & (n > 1),
            Fault.FEW_EVENTS: events < len(null.columns) + SPARE_EVENTS,
        }
        found = self._complete(rows.values) / [spread, spread**2, spread**2]
        refitted = np.flatnonzero(gappy & (Fault.first(checks) == 0))
        score, information, variance = found
        if full_fit := FULL_FIT * (null.basis.size > SMALL_MODEL):
            found[:, refitted] = null.with_sites(block, refitted, fitted=False, rough=True)[:3]
            refitted = refitted[~(score**2 < (NEAR_FULL_FIT * full_fit) ** 2 * variance)[refitted]]
        found[:, refitted] = null.with_sites(block, refitted, fitted=False)[:3]
        checks[Fault.DETERMINED] = ~(information > NO_INFORMATION * events)
        checks[Fault.FEW_GROUPS] = ~(variance > NO_INFORMATION * information)
        fault = Fault.first(checks)
        score = np.where(fault, np.nan, score)
        z, effect = np.abs(score) / np.sqrt(variance), score / information
        if fit_fully:
            strong = np.flatnonzero(z > full_fit)
            full = null.with_sites(block, strong, fitted=True)
            finite = np.isfinite(full).all(axis=0)  # A site can foretell the events' whole order.
            strong = strong[finite]
            _, information[strong], variance[strong], effect[strong] = full[:, finite]
        details = {
            "n": n,
            "effect": effect / spread,
            "se": np.where(fault, np.nan, np.sqrt(variance) / information / spread),
            "log_p": np.log(2) + log_ndtr(-z),
            "note": NOTES[fault],
        }
        return Scores(z, details)

    def _complete(self, values: Floats) -> Floats:
        """(3 × rows): the score, its information given the covariates, and its variance."""
        null = self.null
        sums, means = products(values, self.weights), null.means(values)
        information = np.einsum("rn,rn,n->r", values, values, null.expected)
        information -= np.einsum("re,re->r", means, means)
        information -= np.einsum("rk,rk->r", sums[:, 1:], sums[:, 1:])
        variance = information.copy()
        if len(null.groups):
            adjusted = values - products(sums[:, 1:], self.whitened.T)
            _cluster_rows(adjusted, null.risk, null.follow, null.groups, variance)
            variance += null.unseen * information
        return np.stack([sums[:, 0], information, variance])


@compiled
def _cluster_rows(
    rows: Floats, risk: Floats, follow: cox.FollowUp, groups: Ints, variance: Floats
) -> None:
    for row in range(len(rows)):
        variance[row] = clustered_variance(cox.score_shares(rows[row], risk, follow), groups)
