"""Newton's method for the Cox model or, where `follow` is None, for the logistic model.

Columns are (k × samples), each of mean square 1. The logistic model's first is its intercept.
"""

import numpy as np

from whichway_builtins.association.linear_model.kernels import (
    add_gram,
    factorise,
    solve_back,
    solve_forward,
)
from whichway_builtins.association.outcome import partial_likelihood as cox
from whichway_core import Floats, Ints, Mask
from whichway_numerics.compiled import compiled

# A level without events drifts towards no information at all.
NO_INFORMATION = 1e-9
MOST_STEPS = 40
# A coefficient that runs off to infinity stops with less information than the square of this.
LEAST_PIVOT = 1e-3


@compiled
def maximise(
    columns: Floats,
    observed: Mask,
    events: Mask,
    follow: cox.FollowUp | None,
    free: int,
    penalty: float,
    tolerance: float,
    coefficients: Floats,
) -> tuple[Floats, Floats, Floats, Floats, bool]:
    """Fit the first `free` of the `coefficients`, in place, until their score's χ² is tolerable.

    `penalty` is the precision of a normal prior on each but an intercept, or 0. Returns the Cox
    model's risks, the events less those expected, the Cholesky factor L of all the columns'
    information, L⁻¹ times their scores, and whether it converged.
    """
    width, samples = columns.shape
    risk, residuals, root = np.empty(samples), np.empty(samples), np.empty(samples)
    factor, score, step = np.zeros((width, width)), np.zeros(width), np.zeros(free)
    scaled, best, first = np.empty((width, samples)), -np.inf, 1 if follow is None else 0
    for _ in range(MOST_STEPS):
        risk[:] = factor[:] = likelihood = 0.0
        for j in range(free):
            likelihood -= (j >= first) * penalty * coefficients[j] ** 2 / 2
            for i in range(samples):
                risk[i] += coefficients[j] * columns[j, i]
        if follow is None:
            likelihood += _logistic_terms(risk, observed, events, residuals, root)
        else:
            likelihood += _cox_terms(risk, observed, follow, residuals, root, columns, factor)
        if not best - 1e-7 < likelihood < np.inf:  # It overshot, so go back half way.
            for j in range(free):
                step[j] /= 2
                coefficients[j] -= step[j]
            continue
        best, distance = likelihood, 0.0
        for j in range(width):
            factor[j, j] += (j >= first) * penalty
            total = -penalty * (j >= first) * coefficients[j]
            for i in range(samples):
                total += columns[j, i] * residuals[i]
                scaled[j, i] = columns[j, i] * root[i]
            score[j] = total
        add_gram(scaled, samples, 1.0, factor)
        factorise(factor, NO_INFORMATION)
        solve_forward(factor, score)
        for j in range(free):
            step[j] = score[j]
            distance += step[j] * step[j]
        if distance < tolerance:
            return risk, residuals, factor, score, True
        solve_back(factor, step)
        for j in range(free):
            coefficients[j] += step[j]
    return risk, residuals, factor, score, False


@compiled
def _logistic_terms(
    log_odds: Floats, observed: Mask, cases: Mask, residuals: Floats, root: Floats
) -> float:
    """The log likelihood. Fills in each sample's residual and the root of its variance."""
    likelihood = 0.0
    for i in range(len(cases)):
        sign = 1.0 if cases[i] else -1.0
        against = np.exp(min(-sign * log_odds[i], 300.0))  # The odds against what was seen.
        likelihood -= observed[i] * np.log1p(against)
        residuals[i] = observed[i] * sign * against / (1 + against)
        root[i] = observed[i] * np.sqrt(against) / (1 + against)
    return likelihood


@compiled
def _cox_terms(
    risk: Floats,
    observed: Mask,
    follow: cox.FollowUp,
    residuals: Floats,
    root: Floats,
    columns: Floats,
    information: Floats,
) -> float:
    """The same, from log risks, which become risks. The baseline hazard takes some information."""
    likelihood = 0.0
    for i in range(len(risk)):
        likelihood += risk[i] * (observed[i] and follow.events[i])
        risk[i] = np.exp(max(risk[i], -700.0)) if observed[i] else 0.0
    at, gone, hazard = cox.hazards(risk, follow)
    for event in range(len(at)):
        likelihood += np.log(hazard[event])
    expected = cox.accumulated(risk, follow, at, gone, hazard)
    for i in range(len(risk)):
        root[i] = np.sqrt(max(expected[i], 0.0))
        residuals[i] = (observed[i] and follow.events[i]) - expected[i]
    means = cox.means_at_events(columns, risk, follow, at, gone, hazard)
    add_gram(means, len(at), -1.0, information)
    return likelihood


@compiled
def fit_sites(
    columns: Floats,
    starts: Floats,
    sites: Floats,
    observed: Mask,
    events: Mask,
    follow: cox.FollowUp | None,
    groups: Ints,
    free: int,
    penalty: float,
    tolerance: float,
    found: Floats,
) -> None:
    """Each site takes its turn as the last of the `columns`; see `LikelihoodModel.with_sites`."""
    last, samples = len(columns) - 1, len(events)
    for row in range(len(sites)):
        site, coefficients = columns[last], starts[row]
        for i in range(samples):
            site[i] = sites[row, i]
        risk, residuals, factor, score, converged = maximise(
            columns, observed[row], events, follow, free, penalty, tolerance, coefficients
        )
        pivot = factor[last, last]
        if not converged or not LEAST_PIVOT < pivot < np.inf:
            continue
        found[row, 0], found[row, 3] = score[last] * pivot, coefficients[last]
        found[row, 1] = found[row, 2] = pivot * pivot
        if len(groups):
            slopes = factor[last, :last].copy()
            solve_back(factor, slopes)
            for j in range(last):
                for i in range(samples):
                    site[i] -= slopes[j] * columns[j, i]
            if follow is None:
                found[row, 2] = clustered_variance(site * residuals, groups)
            else:
                found[row, 2] = clustered_variance(cox.score_shares(site, risk, follow), groups)


@compiled
def clustered_variance(shares: Floats, groups: Ints) -> float:
    """The sum of squares of the groups' totals of the samples' shares in a score."""
    totals, variance = np.zeros(len(shares)), 0.0
    for i in range(len(shares)):
        totals[groups[i]] += shares[i]
    for total in totals:
        variance += total * total
    return variance
