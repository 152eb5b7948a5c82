"""The Cox model on the covariates alone."""

import numpy as np

from whichway_builtins.association.linear_model.model import measured_width
from whichway_builtins.association.survival import partial_likelihood as cox
from whichway_core import Covariates, Floats, InputError, Phenotype
from whichway_numerics.basis import NEGLIGIBLE, extend_basis
from whichway_numerics.groups import Grouping

# Beyond one event for each column of the model.
SPARE_EVENTS = 2
# With fewer events for each column a Cox or logistic model overfits, and its tests are inflated.
EVENTS_PER_COLUMN = 10


def affordable_width(covariates: Covariates, events: int) -> int:
    """How much of the covariates' basis to fit: the measured, then factors as the events allow."""
    affordable = min(covariates.plain.shape[1], events // EVENTS_PER_COLUMN)
    return max(measured_width(covariates), affordable)


def within_strata(basis: Floats, y: Phenotype) -> Floats:
    """An orthonormal basis, intercept first, less what the strata of `y` determine."""
    if y.strata is None:
        return basis
    within = Grouping(y.strata).deviations(basis)
    return extend_basis(basis[:, :1], within[:, np.linalg.norm(within, axis=0) > NEGLIGIBLE])


class NullModel:
    """The fit on an orthonormal `basis` whose first column is the intercept.

    `expected` is each sample's expected number of events, and `residuals` the observed less that.
    """

    def __init__(self, y: Phenotype, basis: Floats) -> None:
        self.follow = follow = cox.follow_up(y)
        self.basis = basis = within_strata(basis, y)
        self.columns = np.ascontiguousarray(basis[:, 1:].T * np.sqrt(len(basis)))
        width, events = len(self.columns), follow.events.sum()
        self.coefficients = np.zeros(width)
        everyone = np.ones(len(basis), bool)
        self.risk, self.factor, _, converged = cox.fit(
            self.columns, everyone, follow, width, 0.0, self.coefficients
        )
        self.hazards = cox.hazards(self.risk, follow)
        self.expected = cox.accumulated(self.risk, follow, *self.hazards)
        self.residuals = follow.events - self.expected
        if events < width + SPARE_EVENTS or not converged or np.abs(self.residuals).max() < 1e-3:
            raise InputError(
                f"A Cox model with {width} covariate column(s) cannot be fitted to {events} "
                "event(s): they are too few, nobody else is at risk when they happen, or the "
                "covariates determine their order."
            )

    def means(self, columns: Floats) -> Floats:
        """(k × events): the means of (k × samples) `columns` over those at risk."""
        return cox.means_at_events(columns, self.risk, self.follow, *self.hazards)
