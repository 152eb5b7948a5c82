"""A time to an event as a phenotype, from its two or three columns."""

import re

import numpy as np

from whichway.design.variables import Variable, words_of
from whichway_core import InputError, Ints, Kind, Phenotype
from whichway_core.errors import examples

FEWEST_EVENTS = 5
HAPPENED = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
# Under such a name, 1 means no event in CDISC's CNSR, yet an event in many of R's data sets.
NAMES_NO_EVENT = re.compile(
    r"censor|censur|cnsr|(?<![a-z])(cens|(is)?alive|living|surviv(ed|es|or|ing)|no.?event)(?![a-z])"
    r"|free(?![a-z])(?!.?surv)"
)
# How much more often one outcome may lack its follow-up than the other: before a caution, and
# before the samples that are left are no longer a cohort.
UNEVEN_LOSS, ONE_SIDED_LOSS = 0.1, 0.5


class EventTimes:
    """The columns of a time to an event. `event` is 1 where it happened, and 0 where not."""

    def __init__(
        self, time: Variable, event: Variable, entry: Variable | None = None, *, has_reference: bool
    ) -> None:
        """With `has_reference`, the event's first level means censored."""
        for one in filter(None, [time, entry]):
            if one.levels is not None:
                raise InputError(f"{one.name!r} must be times, but holds {examples(one.levels)}.")
        self.time, self.event, self.entry = time, _happened(event, has_reference), entry
        self.columns = [time, self.event, *filter(None, [entry])]

    def phenotype(self, samples: Ints, strata: Ints | None) -> tuple[Phenotype, dict[str, int]]:
        """Of these complete samples, with the count of each outcome."""
        time, events = self.time.values[samples], self.event.values[samples] == 1
        for column in filter(None, [self.time, self.entry]):
            if (least := column.values[samples].min()) < 0:
                raise InputError(
                    f"{column.name!r} has negative times, such as {least:g}. Correct them or, if "
                    "that is a code for a missing value, list it in `missing`."
                )
        entry = self.entry.values[samples] if self.entry else None
        if self.entry and (late := int(np.sum(self.entry.values[samples] >= time))):
            raise InputError(
                f"{self.entry.name!r} is not before {self.time.name!r} for {late:,} of the samples."
            )
        if events.sum() < FEWEST_EVENTS:
            raise InputError(
                f"{self.event.name!r} has {events.sum()} events. A test needs {FEWEST_EVENTS}."
            )
        sizes = {"events": int(events.sum()), "censored": int((~events).sum())}
        return Phenotype(time, Kind.TIME_TO_EVENT, events, entry, strata), sizes

    def check_follow_up(self, samples: Ints) -> list[str]:
        """Cautions, where follow-up is lost according to the outcome. Much of that is refused.

        Registries often keep the time to death and the time to last contact in two columns.
        """
        time, event = self.time.values[samples], self.event.values[samples]
        timeless, unmarked = np.isnan(time) | (time == 0), np.isnan(event) & (time > 0)
        if unmarked.sum() >= FEWEST_EVENTS and (event == 1).any() and not (event == 0).any():
            raise InputError(
                f"{self.event.name!r} marks only events, and is blank for {unmarked.sum():,} "
                "samples that have a time. If those were censored, mark them so: without them, "
                "every hazard ratio is wrong."
            )
        for code, who in enumerate(("censored samples", "samples with an event")):
            own, other = timeless[event == code], timeless[event == 1 - code]
            if own.sum() < FEWEST_EVENTS or not len(other):
                continue
            found = (
                f"{self.time.name!r} is blank or 0 for {own.sum():,} of the {len(own):,} {who}, "
                f"but for {other.sum():,} of the {len(other):,} others."
            )
            if own.mean() - other.mean() > ONE_SIDED_LOSS:
                raise InputError(
                    f"{found} Without their follow-up, every hazard ratio is wrong. Give each "
                    "sample the time of its event or else of its last contact, in one column."
                )
            if own.mean() - other.mean() > UNEVEN_LOSS:
                return [f"{found} Losing follow-up by its outcome can bias the hazard ratios."]
        return []


def _happened(event: Variable, has_reference: bool) -> Variable:
    present = np.flatnonzero(~event.missing)
    known, values = event.take(present), np.full(len(event.values), np.nan)
    distinct, codes = np.unique(known.values, return_inverse=True)
    labels = known.levels or [f"{value:g}" for value in distinct]
    name_it = f"name the censored one: reference = {{ {event.name} = … }}"
    if has_reference and len(np.union1d(event.values[present], [0])) <= 2:
        values[present] = event.values[present] != 0
    elif not all(label.casefold() in HAPPENED for label in labels):
        advice = (
            f"To say which is no event, {name_it}."
            if len(labels) == 2
            else "It must be 1 for an event and 0 for none; the follow-up goes in `time`."
        )
        raise InputError(f"The event {event.name!r} holds {examples(labels)}. {advice}")
    elif NAMES_NO_EVENT.search(words_of(event.name)):
        raise InputError(
            f"The event column is named {event.name!r}, so either of its values "
            f"({examples(labels)}) could mark the event. To say which is no event, {name_it}."
        )
    else:
        values[present] = np.array([HAPPENED[label.casefold()] for label in labels])[codes]
    return Variable(event.name, values)
