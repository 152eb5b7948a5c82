"""A time to an event as a phenotype, from its two or three columns."""

import numpy as np

from whichway.design.variables import Variable
from whichway_core import InputError, Kind, Mask, Phenotype
from whichway_core.errors import examples

FEWEST_EVENTS = 5
HAPPENED = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def time_to_event(
    time: Variable, event: Variable, entry: Variable | None = None, *, has_reference: bool
) -> Phenotype:
    """From complete columns. With `has_reference`, the event's first level means censored."""
    for column in filter(None, [time, entry]):
        if column.levels is not None:
            raise InputError(f"{column.name!r} must be times, but holds {examples(column.levels)}.")
        if (column.values < 0).any():
            raise InputError(
                f"{column.name!r} has negative times, such as {column.values.min():g}. Correct "
                "them or, if that is a code for a missing value, list it in `missing`."
            )
    if entry is not None and (late := int(np.sum(entry.values >= time.values))):
        raise InputError(f"{entry.name!r} is not before {time.name!r} for {late:,} of the samples.")
    events = _happened(event, has_reference)
    if events.sum() < FEWEST_EVENTS:
        raise InputError(f"{event.name!r} has {events.sum()} events. A test needs {FEWEST_EVENTS}.")
    return Phenotype(time.values, Kind.TIME_TO_EVENT, events, entry.values if entry else None)


def _happened(event: Variable, has_reference: bool) -> Mask:
    distinct, codes = np.unique(event.values, return_inverse=True)
    labels = event.levels or [f"{value:g}" for value in distinct]
    if has_reference and len(labels) == 2:
        return np.asarray(codes == 1)
    if all(label.casefold() in HAPPENED for label in labels):
        return np.array([HAPPENED[label.casefold()] for label in labels])[codes]
    advice = (
        f"To say which is no event, name the censored one: reference = {{ {event.name} = … }}."
        if len(labels) == 2
        else "It must be 1 for an event and 0 for none; the follow-up goes in `time`."
    )
    raise InputError(f"The event {event.name!r} holds {examples(labels)}. {advice}")
