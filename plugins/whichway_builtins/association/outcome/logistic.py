"""The logistic regression of a two-level phenotype on each site and the covariates."""

import numpy as np

from whichway_builtins.association.linear_model.kernels import (
    add_gram,
    factorise,
    solve_back,
    solve_forward,
)
from whichway_builtins.association.linear_model.least_squares import Centred
from whichway_builtins.association.linear_model.random_intercept import Groups
from whichway_builtins.association.survival.partial_likelihood import (
    CONVERGED,
    LEAST_PIVOT,
    MOST_STEPS,
    NO_INFORMATION,
)
from whichway_core import Block, Covariates, Floats, Ints, Mask
from whichway_numerics.compiled import compiled


class LogisticOutcome:
    """The model on the first `width` columns of the covariates' basis."""

    def __init__(self, cases: Mask, covariates: Covariates, width: int) -> None:
        n, groups = len(cases), Groups.of(covariates.groups)
        self.cases, self.groups = cases, groups.codes if groups else np.arange(n)
        self.columns = np.ascontiguousarray(covariates.plain[:, :width].T * np.sqrt(n))
        self.start = np.zeros(width)
        _maximise(self.columns, cases, np.ones(n), 0.0, self.start)

    def fit(self, block: Block, penalty: float) -> Floats:
        """As `OutcomeFitter`."""
        rows, found = Centred.of(block), np.full((len(block), 4), np.nan)
        values = rows.values / np.sqrt(rows.total / rows.observed)[:, None]
        # Without a penalty, the covariates' own coefficients may be on their way to infinity.
        start = np.append(0 * self.start if penalty else self.start, 0)
        columns = np.vstack([self.columns, np.empty(len(self.cases))])
        observed = 1.0 * ~np.isnan(block.values)
        _fit_rows(columns, self.cases, self.groups, start, values, observed, penalty, found)
        found[:, 3] = np.inf
        return found


@compiled
def _fit_rows(
    columns: Floats,
    cases: Mask,
    groups: Ints,
    start: Floats,
    values: Floats,
    observed: Floats,
    penalty: float,
    found: Floats,
) -> None:
    """Each row takes its turn as the last of the `columns`."""
    site, samples = len(columns) - 1, len(cases)
    for row in range(len(values)):
        for i in range(samples):
            columns[site, i] = values[row, i]
        coefficients = start.copy()
        errors, factor, converged = _maximise(columns, cases, observed[row], penalty, coefficients)
        pivot = factor[site, site]
        if not converged or not LEAST_PIVOT < pivot < np.inf:
            continue
        slopes, adjusted, shares = factor[site, :site].copy(), columns[site], np.zeros(samples)
        solve_back(factor, slopes)
        for j in range(site):
            for i in range(samples):
                adjusted[i] -= slopes[j] * columns[j, i]
        for i in range(samples):
            shares[groups[i]] += adjusted[i] * errors[i]
        found[row, 0], found[row, 1] = coefficients[site], pivot**-2
        found[row, 2] = (shares * shares).sum() / pivot**4


@compiled
def _maximise(
    columns: Floats, cases: Mask, observed: Floats, penalty: float, coefficients: Floats
) -> tuple[Floats, Floats, bool]:
    """Newton's method, in place. The first column is the intercept, which is not penalised.

    Returns the cases less their chances, the information's Cholesky factor, and if it converged.
    """
    width, samples = columns.shape
    errors, root, scaled = np.empty(samples), np.empty(samples), np.empty((width, samples))
    factor, step, best = np.zeros((width, width)), np.zeros(width), -np.inf
    for _ in range(MOST_STEPS):
        errors[:] = likelihood = 0.0
        for j in range(width):
            likelihood -= (j > 0) * penalty * coefficients[j] ** 2 / 2
            for i in range(samples):
                errors[i] += coefficients[j] * columns[j, i]
        for i in range(samples):
            sign = 1.0 if cases[i] else -1.0
            against = np.exp(min(-sign * errors[i], 300.0))  # The odds against what was seen.
            likelihood -= observed[i] * np.log1p(against)
            errors[i] = observed[i] * sign * against / (1 + against)
            root[i] = observed[i] * np.sqrt(against) / (1 + against)
        if not likelihood > best - 1e-7:  # It overshot, so go back half way.
            for j in range(width):
                step[j] /= 2
                coefficients[j] -= step[j]
            continue
        best, factor[:] = likelihood, 0.0
        for j in range(width):
            factor[j, j] = (j > 0) * penalty
            total = -factor[j, j] * coefficients[j]
            for i in range(samples):
                total += columns[j, i] * errors[i]
                scaled[j, i] = columns[j, i] * root[i]
            step[j] = total
        add_gram(scaled, samples, 1.0, factor)
        factorise(factor, NO_INFORMATION)
        solve_forward(factor, step)
        if (step * step).sum() < CONVERGED:
            return errors, factor, True
        solve_back(factor, step)
        for j in range(width):
            coefficients[j] += step[j]
    return errors, factor, False
