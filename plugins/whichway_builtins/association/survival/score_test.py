"""The score test of each site in a Cox model."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from whichway_builtins.association.linear_model.kernels import products, solve_back
from whichway_builtins.association.linear_model.least_squares import Centred
from whichway_builtins.association.linear_model.random_intercept import Groups
from whichway_builtins.association.linear_model.sandwich import ENOUGH_WITHIN, are_few_and_large
from whichway_builtins.association.notes import NOTES, Fault
from whichway_builtins.association.survival import partial_likelihood as cox
from whichway_builtins.association.survival.null_model import SPARE_EVENTS, NullModel
from whichway_core import Block, Covariates, Floats, Ints, Phenotype, Scores
from whichway_numerics.compiled import compiled
from whichway_numerics.groups import Grouping

# Beyond this z (p < 0.01), one Newton step is too far from the hazard ratio to be reported.
FULL_FIT = 2.5758
# So it is in small studies, which with no more samples × columns can afford to fit every site.
SMALL_MODEL = 1000
NO_GROUPS = np.zeros(0, np.intp)


class ScoreTest:
    """The test given the first `width` columns of the covariates' basis.

    Complete sites share the null fit, and cost a few passes over their samples. A site with gaps
    refits it in its own samples.
    """

    def __init__(self, y: Phenotype, covariates: Covariates, width: int) -> None:
        groups = Groups.of(covariates.groups)
        if groups and (strata := _as_strata(y, groups)) is not None:
            y, groups = replace(y, strata=strata), None
        self.null = null = NullModel(y, covariates.plain[:, :width])
        self.groups = groups.codes if groups else NO_GROUPS
        self.unseen = _share_split(y, self.groups)
        kept = np.isfinite(np.diagonal(null.factor))
        # In these coordinates the covariates' information is the identity.
        self.whitened = np.linalg.solve(np.tril(null.factor)[kept][:, kept], null.columns[kept])
        means = null.means(self.whitened)
        at, gone, hazard = null.hazards
        shared = [cox.accumulated(null.risk, null.follow, at, gone, hazard * one) for one in means]
        cross = self.whitened * null.expected - np.reshape(shared, self.whitened.shape)
        self.weights = np.vstack([null.residuals, cross])

    @np.errstate(invalid="ignore", divide="ignore")
    def score(self, block: Block, fit_fully: bool = True) -> Scores:
        """Test every site of the block."""
        rows, null = Centred.of(block), self.null
        n, spread = rows.observed, np.sqrt(rows.total / rows.observed)
        lost = np.append(0, np.cumsum(null.follow.events[rows.gaps]))
        events = null.follow.events.sum() - np.diff(lost[rows.starts])
        checks = {
            Fault.INFINITE: ~np.isfinite(rows.total),
            Fault.CONSTANT: (rows.total == 0) & (n > 1),
            Fault.FEW_EVENTS: events < len(null.columns) + SPARE_EVENTS,
        }
        usable = Fault.first(checks) == 0
        found = self._complete(rows.values) / np.column_stack([spread, spread**2, spread**2])
        gappy = np.flatnonzero(usable & (np.diff(rows.starts) > 0))
        found[gappy] = self._refitted(rows, spread, gappy, with_site=False)[:, :3]
        score, information, variance = found.T
        checks[Fault.DETERMINED] = ~(information > cox.NO_INFORMATION * events)
        checks[Fault.FEW_GROUPS] = ~(variance > cox.NO_INFORMATION * information)
        fault = Fault.first(checks)
        score = np.where(fault, np.nan, score)
        z, effect = np.abs(score) / np.sqrt(variance), score / information
        if fit_fully:
            strong = np.flatnonzero(z > (FULL_FIT if null.basis.size > SMALL_MODEL else 0))
            full = self._refitted(rows, spread, strong, with_site=True)
            finite = np.isfinite(full).all(axis=1)  # A site can foretell the events' whole order.
            _, information[strong[finite]], variance[strong[finite]], effect[strong[finite]] = full[
                finite
            ].T
        details = {
            "n": n,
            "effect": effect / spread,
            "se": np.where(fault, np.nan, np.sqrt(variance) / information / spread),
            "log_p": np.log(2) + log_ndtr(-z),
            "note": NOTES[fault],
        }
        return Scores(z, details)

    def fit(self, block: Block, penalty: float) -> Floats:
        """The full model at every site, as `OutcomeFitter` describes it."""
        rows = Centred.of(block)
        spread, every = np.sqrt(rows.total / rows.observed), np.arange(len(block))
        _, information, variance, slope = self._refitted(rows, spread, every, True, penalty).T
        by_groups = variance / information**2
        return np.column_stack([slope, 1 / information, by_groups, np.full(len(block), np.inf)])

    def _complete(self, values: Floats) -> Floats:
        """(rows × 3): the score, its information given the covariates, and its variance."""
        null = self.null
        sums, means = products(values, self.weights), null.means(values)
        information = np.einsum("rn,rn,n->r", values, values, null.expected)
        information -= np.einsum("re,re->r", means, means)
        information -= np.einsum("rk,rk->r", sums[:, 1:], sums[:, 1:])
        variance = information.copy()
        if len(self.groups):
            adjusted = values - products(sums[:, 1:], self.whitened.T)
            _cluster_rows(adjusted, null.risk, null.follow, self.groups, variance)
            variance += self.unseen * information
        return np.column_stack([sums[:, 0], information, variance])

    def _refitted(
        self, rows: Centred, spread: Floats, chosen: Ints, with_site: bool, penalty: float = 0.0
    ) -> Floats:
        """(chosen × 4): as `_complete`, and the site's coefficient, per unit of its spread."""
        null, found = self.null, np.full((len(chosen), 4), np.nan)
        if len(chosen):
            start = 0 * null.coefficients if penalty else null.coefficients
            model = null.columns, start, null.follow, self.groups
            values = rows.values[chosen] / spread[chosen, None]
            _refit(*model, values, chosen, rows.gaps, rows.starts, with_site, penalty, found)
            found[:, 2] += self.unseen * found[:, 1]
        return found


def _as_strata(y: Phenotype, groups: Groups) -> Ints | None:
    """Few large groups, such as plates, within any strata; None if outcomes differ little in them.

    As clusters, k groups could give no z above √k.
    """
    given = 0 if y.strata is None else y.strata
    strata: Ints = np.unique(given * len(groups.sizes) + groups.codes, return_inverse=True)[1]
    if not are_few_and_large(strata):
        return None
    outcomes = NullModel(y, np.full((len(strata), 1), len(strata) ** -0.5)).residuals
    return strata if Grouping(strata).share_within(outcomes[:, None]) >= ENOUGH_WITHIN else None


def _share_split(y: Phenotype, groups: Ints) -> float:
    """The share of the score's variance that the groups' sums of squares cannot show.

    A stratum that lies in k groups hands its score to them in parts, whose squares lack 1/k of its
    own: half, for a matched pair on two plates.
    """
    if y.strata is None or not len(groups):
        return 0.0
    spanned = np.bincount(np.unique(np.column_stack([y.strata, groups]), axis=0)[:, 0])
    return float(np.average(np.where(spanned > 1, 1 / spanned, 0)[y.strata], weights=y.events))


@compiled
def _cluster_rows(
    rows: Floats, risk: Floats, follow: cox.FollowUp, groups: Ints, variance: Floats
) -> None:
    for row in range(len(rows)):
        variance[row] = cox.clustered_variance(rows[row], risk, follow, groups)


@compiled
def _refit(
    covariates: Floats,
    start: Floats,
    follow: cox.FollowUp,
    groups: Ints,
    values: Floats,
    chosen: Ints,
    gaps: Ints,
    starts: Ints,
    with_site: bool,
    penalty: float,
    found: Floats,
) -> None:
    width, samples = covariates.shape
    columns, observed = np.empty((width + 1, samples)), np.empty(samples, np.bool_)
    for j in range(width):
        for i in range(samples):
            columns[j, i] = covariates[j, i]
    for at, row in enumerate(chosen):
        for i in range(samples):
            columns[width, i], observed[i] = values[at, i], True
        for gap in range(starts[row], starts[row + 1]):
            observed[gaps[gap]] = False
        coefficients = np.zeros(width + 1)
        for j in range(width):
            coefficients[j] = start[j]
        risk, factor, score, converged = cox.fit(
            columns, observed, follow, width + with_site, penalty, coefficients
        )
        pivot = factor[width, width]
        if not converged or not cox.LEAST_PIVOT < pivot < np.inf:
            continue
        found[at, 0], found[at, 3] = score[width] * pivot, coefficients[width]
        found[at, 1] = found[at, 2] = pivot * pivot
        if len(groups):
            slopes, adjusted = factor[width, :width].copy(), values[at]
            solve_back(factor, slopes)
            for j in range(width):
                for i in range(samples):
                    adjusted[i] -= slopes[j] * covariates[j, i]
            found[at, 2] = cox.clustered_variance(adjusted, risk, follow, groups)
