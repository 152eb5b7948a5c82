"""The linear regression of a measurement on each site and the covariates."""

from dataclasses import replace

import numpy as np

from whichway_builtins.association.linear_model.least_squares import Centred
from whichway_builtins.association.linear_model.model import Model
from whichway_builtins.association.linear_model.random_intercept import Groups
from whichway_core import Block, Covariates, Floats, Phenotype


class StraightOutcome:
    """One residual on the other gives the whole model's coefficient (Frisch and Waugh)."""

    def __init__(self, y: Phenotype, covariates: Covariates) -> None:
        self.model = Model(y, replace(covariates, groups=None), 1)
        self.groups = Groups.of(covariates.groups)

    def fit(self, block: Block, penalty: float) -> Floats:
        """As `OutcomeFitter`. Least squares always has a minimum, and needs no `penalty`."""
        rows, freedom = Centred.of(block), self.model.estimate(block).freedom
        site, y = self.model.residuals(block)
        site, y = site / np.sqrt(rows.total / rows.observed)[:, None], y / self.model.per_unit
        length = np.sum(site**2, axis=1)
        slope = np.sum(site * y, axis=1) / length
        errors = y - slope[:, None] * site
        by_groups = variance = np.sum(errors**2, axis=1) / freedom / length
        if self.groups:
            shares = np.sum(self.groups.sums(site * errors) ** 2, axis=1)
            by_groups = shares / length**2 * rows.observed / freedom
        return np.column_stack([slope, variance, by_groups, freedom])
