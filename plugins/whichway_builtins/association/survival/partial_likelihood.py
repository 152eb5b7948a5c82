"""Cox's partial likelihood, with Efron's rule for ties, delayed entry and strata.

Columns are (k × samples). A sample with a `risk` of 0 is left out, as is its event.
"""

from typing import NamedTuple

import numpy as np

from whichway_builtins.association.linear_model.kernels import (
    add_gram,
    factorise,
    solve_back,
    solve_forward,
)
from whichway_core import Floats, InputError, Ints, Mask, Phenotype
from whichway_numerics.compiled import compiled

# For columns of mean square 1. A level without events drifts towards no information at all.
NO_INFORMATION = 1e-9
# Of the score test for the coefficients being fitted.
CONVERGED = 1e-10
MOST_STEPS = 40
# A coefficient that runs off to infinity stops with less information than the square of this.
LEAST_PIVOT = 1e-3


class FollowUp(NamedTuple):
    """Sample i is at risk in the slots after `enter[i]`, up to and including `leave[i]`.

    Each stratum has a slot for its `origin`, then one for each of its distinct event times. Sums
    over time stop at an origin, so strata cost nothing and share no rounding error.
    """

    enter: Ints
    leave: Ints
    events: Mask
    origin: Mask


def follow_up(y: Phenotype) -> FollowUp:
    """The phenotype in the form that the kernels take."""
    events = np.ones(len(y.values), bool) if y.events is None else np.array(y.events, bool)
    if not events.any():
        raise InputError("A time to event needs at least one event.")
    if y.entry is not None and (y.entry >= y.values).any():
        raise InputError("Each sample's time of entry must come before its follow-up ends.")
    times = np.unique(y.values[events])
    origins = (len(times) + 1) * (np.zeros(len(events), int) if y.strata is None else y.strata)
    leave = origins + np.searchsorted(times, y.values, "right")
    enter = origins if y.entry is None else origins + np.searchsorted(times, y.entry, "right")
    slots = np.union1d(origins, leave[events])
    enter, leave = (np.searchsorted(slots, one, "right") - 1 for one in (enter, leave))
    return FollowUp(enter, leave, events, slots % (len(times) + 1) == 0)


@compiled
def _sums_by_time(values: Floats, risk: Floats, follow: FollowUp, sums: Floats) -> None:
    """Of risk × value: `sums[0]` over those at risk in each slot, `sums[1]` over its events."""
    sums[:] = 0.0
    for i in range(len(risk)):
        weighted, last = risk[i] * values[i], np.uintp(follow.leave[i])
        sums[0, last] += weighted
        sums[1, last] += weighted * follow.events[i]
        if not follow.origin[np.uintp(follow.enter[i])]:
            sums[0, np.uintp(follow.enter[i])] -= weighted
    running = 0.0
    for time in range(len(follow.origin) - 1, 0, -1):
        running = 0.0 if follow.origin[time] else running + sums[0, time]
        sums[0, time] = running


@compiled
def hazards(risk: Floats, follow: FollowUp) -> tuple[Ints, Floats, Floats]:
    """For each event: its slot, the share of its ties gone before, and its hazard."""
    sums, ties = np.empty((2, len(follow.origin))), np.zeros(len(follow.origin), np.int64)
    _sums_by_time(np.ones(len(risk)), risk, follow, sums)
    count = 0
    for i in range(len(risk)):
        if follow.events[i] and risk[i] > 0:
            ties[follow.leave[i]] += 1
            count += 1
    at, gone, hazard = np.empty(count, np.int64), np.empty(count), np.empty(count)
    event = 0
    for time in range(len(ties)):
        for tie in range(ties[time]):
            at[event], gone[event] = time, tie / ties[time]
            hazard[event] = 1 / (sums[0, time] - gone[event] * sums[1, time])
            event += 1
    return at, gone, hazard


@compiled
def accumulated(risk: Floats, follow: FollowUp, at: Ints, gone: Floats, steps: Floats) -> Floats:
    """Each sample's risk times the sum of the events' `steps` while it was at risk.

    With the hazards as steps, that is its expected number of events.
    """
    running, spared = np.zeros(len(follow.origin)), np.zeros(len(follow.origin))
    for event in range(len(at)):
        running[at[event]] += steps[event]
        spared[at[event]] += gone[event] * steps[event]
    for time in range(1, len(running)):
        if not follow.origin[time]:
            running[time] += running[time - 1]
    totals = np.empty(len(risk))
    for i in range(len(risk)):
        last = follow.leave[i]
        own = running[last] - running[follow.enter[i]] - follow.events[i] * spared[last]
        totals[i] = risk[i] * own
    return totals


@compiled
def means_at_events(
    columns: Floats, risk: Floats, follow: FollowUp, at: Ints, gone: Floats, hazard: Floats
) -> Floats:
    """(k × events): each column's mean over those at risk, weighted by their risks."""
    means, sums = np.empty((len(columns), len(at))), np.empty((2, len(follow.origin)))
    for column in range(len(columns)):
        _sums_by_time(columns[column], risk, follow, sums)
        for event in range(len(at)):
            time = np.uintp(at[event])
            means[column, event] = (sums[0, time] - gone[event] * sums[1, time]) * hazard[event]
    return means


@compiled
def clustered_variance(values: Floats, risk: Floats, follow: FollowUp, groups: Ints) -> float:
    """The sum of squares of the groups' shares in the score of `values` (Lin and Wei 1989)."""
    at, gone, hazard = hazards(risk, follow)
    means = means_at_events(values.reshape(1, -1), risk, follow, at, gone, hazard)[0]
    expected = accumulated(risk, follow, at, gone, hazard)
    tied_means, ties = np.zeros(len(follow.origin)), np.zeros(len(follow.origin))
    for event in range(len(at)):
        tied_means[at[event]] += means[event]
        ties[at[event]] += 1
        means[event] *= hazard[event]
    expected_means = accumulated(risk, follow, at, gone, means)
    shares = np.zeros(len(risk))
    for i in range(len(risk)):
        shares[groups[i]] += expected_means[i] - values[i] * expected[i]
        if follow.events[i] and risk[i] > 0:
            shares[groups[i]] += values[i] - tied_means[follow.leave[i]] / ties[follow.leave[i]]
    variance = 0.0
    for share in shares:
        variance += share * share
    return variance


@compiled
def fit(
    columns: Floats,
    observed: Mask,
    follow: FollowUp,
    free: int,
    penalty: float,
    coefficients: Floats,
) -> tuple[Floats, Floats, Floats, bool]:
    """Maximise over the first `free` of the `coefficients`, in place, by Newton's method.

    `penalty` is the precision of a normal prior on each, or 0.

    Returns the risks, the Cholesky factor L of all the columns' information, L⁻¹ times their
    scores, and whether it converged.
    """
    width, samples = columns.shape
    risk, scaled, root = np.empty(samples), np.empty((width, samples)), np.empty(samples)
    factor, score, step = np.zeros((width, width)), np.zeros(width), np.zeros(free)
    best = -np.inf
    for _ in range(MOST_STEPS):
        risk[:] = likelihood = 0.0
        for j in range(free):
            likelihood -= penalty * coefficients[j] ** 2 / 2
            for i in range(samples):
                risk[i] += coefficients[j] * columns[j, i]
        for i in range(samples):
            likelihood += risk[i] * (observed[i] and follow.events[i])
            risk[i] = np.exp(max(risk[i], -700.0)) if observed[i] else 0.0
        at, gone, hazard = hazards(risk, follow)
        for event in range(len(at)):
            likelihood += np.log(hazard[event])
        if not best - 1e-7 < likelihood < np.inf:  # It overshot, so go back half way.
            for j in range(free):
                step[j] /= 2
                coefficients[j] -= step[j]
            continue
        best = likelihood
        expected = accumulated(risk, follow, at, gone, hazard)
        for i in range(samples):
            root[i] = np.sqrt(max(expected[i], 0.0))
            expected[i] = (observed[i] and follow.events[i]) - expected[i]
        factor[:] = 0.0
        for j in range(width):
            factor[j, j], total = penalty, -penalty * coefficients[j]
            for i in range(samples):
                total += columns[j, i] * expected[i]
                scaled[j, i] = columns[j, i] * root[i]
            score[j] = total
        add_gram(scaled, samples, 1.0, factor)
        add_gram(means_at_events(columns, risk, follow, at, gone, hazard), len(at), -1.0, factor)
        factorise(factor, NO_INFORMATION)
        solve_forward(factor, score)
        distance = 0.0
        for j in range(free):
            step[j] = score[j]
            distance += step[j] * step[j]
        if distance < CONVERGED:
            return risk, factor, score, True
        solve_back(factor, step)
        for j in range(free):
            coefficients[j] += step[j]
    return risk, factor, score, False
