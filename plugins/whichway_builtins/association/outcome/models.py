"""The logistic and the Cox model on the covariates, to which sites are added one at a time."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from whichway_builtins.association.linear_model.kernels import products
from whichway_builtins.association.linear_model.least_squares import Centred
from whichway_builtins.association.linear_model.model import measured_width
from whichway_builtins.association.linear_model.sandwich import ENOUGH_WITHIN, are_few_and_large
from whichway_builtins.association.outcome import newton
from whichway_builtins.association.outcome import partial_likelihood as cox
from whichway_core import Block, Covariates, Floats, InputError, Ints, Kind, Mask, Phenotype
from whichway_numerics.basis import NEGLIGIBLE, extend_basis
from whichway_numerics.groups import Grouping

# Beyond one event for each column of the model.
SPARE_EVENTS = 2
# With fewer events for each column a Cox or logistic model overfits, and its tests are inflated.
EVENTS_PER_COLUMN = 10
# The χ² of the score at which a fit has converged, and what a rough one may leave for each event.
CONVERGED, ROUGH = 1e-10, 1e-5


def affordable_width(y: Phenotype, covariates: Covariates) -> int:
    """How much of the covariates' basis to fit: the measured, then factors as the events allow."""
    events = len(y.values) if y.events is None else y.events.sum()
    if y.kind is Kind.TWO_LEVEL:
        events = np.unique(y.values, return_counts=True)[1].min()
    affordable = min(covariates.plain.shape[1], int(events) // EVENTS_PER_COLUMN)
    return max(measured_width(covariates), affordable)


def within_strata(basis: Floats, y: Phenotype) -> Floats:
    """An orthonormal basis, intercept first, less what the strata of `y` determine."""
    if y.strata is None:
        return basis
    within = Grouping(y.strata).deviations(basis)
    return extend_basis(basis[:, :1], within[:, np.linalg.norm(within, axis=0) > NEGLIGIBLE])


class LikelihoodModel:
    """The fit on an orthonormal basis: of the Cox model or, without `follow`, the logistic."""

    unseen = 0.0
    """The share of a score's variance that the groups' sums of squares cannot show."""

    def __init__(
        self, basis: Floats, events: Mask, follow: cox.FollowUp | None, grouping: Grouping | None
    ) -> None:
        (n, width), self.events, self.follow = basis.shape, events, follow
        self.groups = grouping.codes if grouping else np.zeros(0, np.intp)
        self.columns, self.coefficients = np.ascontiguousarray(basis.T * n**0.5), np.zeros(width)
        self.risk, self.residuals, self.factor, _, self.converged = newton.maximise(
            self.columns, np.ones(n, bool), events, follow, width, 0.0, CONVERGED, self.coefficients
        )

    def with_sites(
        self, block: Block, chosen: Ints, fitted: bool, penalty: float = 0.0, rough: bool = False
    ) -> Floats:
        """Refit with each chosen site, in its own samples. Unless `fitted`, its coefficient is 0.

        Returns (4 × chosen), for a site of mean square 1: its score, its information given the
        covariates, the score's variance by the groups, and its coefficient. NaN without a maximum.
        """
        rows, found = Centred.of(block), np.full((len(chosen), 4), np.nan)
        if len(chosen):
            sites = rows.values[chosen] / np.sqrt(rows.total / rows.observed)[chosen, None]
            observed = ~np.isnan(block.values[chosen])
            starts = np.zeros((len(chosen), len(self.columns) + 1))
            if not penalty:  # With one, not from coefficients that may be on their way to infinity.
                starts[:, :-1] = self.starts(observed)
            data = sites, observed, self.events, self.follow, self.groups
            columns, free = np.vstack([self.columns, sites[0]]), len(self.columns) + fitted
            tolerance = ROUGH * self.events.sum() if rough else CONVERGED
            newton.fit_sites(columns, starts, *data, free, penalty, tolerance, found)
            found[:, 2] += self.unseen * found[:, 1]
        return found.T

    def starts(self, observed: Mask) -> Floats:
        """The coefficients from which to refit in each row's samples."""
        return self.coefficients


class CoxModel(LikelihoodModel):
    """`basis` starts with the intercept. `expected` is each sample's expected number of events."""

    follow: cox.FollowUp

    def __init__(self, y: Phenotype, basis: Floats, grouping: Grouping | None = None) -> None:
        if grouping and (strata := _as_strata(y, grouping)) is not None:
            y, grouping = replace(y, strata=strata), None
        follow, self.basis = cox.follow_up(y), within_strata(basis, y)
        super().__init__(self.basis[:, 1:], follow.events, follow, grouping)
        width, events = len(self.columns), follow.events.sum()
        is_determined = not self.converged or np.abs(self.residuals).max() < 1e-3
        if events < width + SPARE_EVENTS or is_determined:
            raise InputError(
                f"A Cox model with {width} covariate column(s) cannot be fitted to {events} "
                "event(s): they are too few, nobody else is at risk when they happen, or the "
                "covariates determine their order."
            )
        self.hazards, self.expected = cox.hazards(self.risk, follow), self.events - self.residuals
        if grouping and y.strata is not None:
            # A stratum that lies in k groups hands its score to them in parts, whose squares lack
            # 1/k of its own: half, for a matched pair on two plates.
            spanned = np.bincount(np.unique(np.column_stack([y.strata, self.groups]), axis=0)[:, 0])
            self.unseen = np.where(spanned > 1, 1 / spanned, 0)[y.strata[self.events]].mean()

    @cached_property
    def influence(self) -> Floats:
        """(k × samples): how far each sample moves the coefficients, to first order."""
        shares = [cox.score_shares(column, self.risk, self.follow) for column in self.columns]
        influence, pivots = np.reshape(shares, self.columns.shape), np.diagonal(self.factor)
        kept = (pivots > 1) & (pivots < np.inf)  # A coefficient without a maximum stays as it is.
        lower = np.tril(self.factor)[kept][:, kept]
        influence[kept] = np.linalg.solve(lower @ lower.T, influence[kept])
        influence[~kept] = 0
        return influence

    def starts(self, observed: Mask) -> Floats:
        return self.coefficients - products(1.0 * ~observed, self.influence)

    def means(self, columns: Floats) -> Floats:
        """(k × events): the means of (k × samples) `columns` over those at risk."""
        return cox.means_at_events(columns, self.risk, self.follow, *self.hazards)


def _as_strata(y: Phenotype, grouping: Grouping) -> Ints | None:
    """Few large groups, such as plates, within any strata; None if outcomes differ little in them.

    As clusters, k groups could give no z above √k.
    """
    given = 0 if y.strata is None else y.strata
    strata: Ints = np.unique(given * len(grouping.sizes) + grouping.codes, return_inverse=True)[1]
    if not are_few_and_large(strata):
        return None
    outcomes = CoxModel(y, np.full((len(strata), 1), len(strata) ** -0.5)).residuals
    return strata if Grouping(strata).share_within(outcomes[:, None]) >= ENOUGH_WITHIN else None
