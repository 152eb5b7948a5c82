"""Cox's partial likelihood, with Efron's rule for ties, delayed entry and strata.

Columns are (k × samples). A sample with a `risk` of 0 is left out, as is its event.
"""

from typing import NamedTuple

import numpy as np

from whichway_core import Floats, InputError, Ints, Mask, Phenotype
from whichway_numerics.compiled import compiled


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
def score_shares(values: Floats, risk: Floats, follow: FollowUp) -> Floats:
    """Each sample's share in the score of `values` (Lin and Wei, 1989)."""
    at, gone, hazard = hazards(risk, follow)
    means = means_at_events(values.reshape(1, -1), risk, follow, at, gone, hazard)[0]
    expected = accumulated(risk, follow, at, gone, hazard)
    tied_means, ties = np.zeros(len(follow.origin)), np.zeros(len(follow.origin))
    for event in range(len(at)):
        tied_means[at[event]] += means[event]
        ties[at[event]] += 1
        means[event] *= hazard[event]
    shares = accumulated(risk, follow, at, gone, means)
    for i in range(len(risk)):
        shares[i] -= values[i] * expected[i]
        if follow.events[i] and risk[i] > 0:
            shares[i] += values[i] - tied_means[follow.leave[i]] / ties[follow.leave[i]]
    return shares
