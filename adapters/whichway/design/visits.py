"""Telling a design that follows people over several visits."""

from collections.abc import Hashable
from functools import lru_cache

import pandas as pd

from whichway.design.designs import Design
from whichway.design.groups import PERSON_COLUMN, codes_of, letters_of, renumbered
from whichway_core import Kind
from whichway_numerics.groups import Grouping

# With two visits, a person's own slope is no different from noise.
FEWEST_VISITS = 2.5
# Of the phenotype's variance. With less, it is mainly people who are compared, and not visits.
MOSTLY_WITHIN = 0.5


def follows_people(design: Design, samples: pd.DataFrame) -> bool:
    """Whether its phenotype is a measurement, such as time, that changes over people's visits."""
    if design.y.kind is not Kind.CONTINUOUS:
        return False
    for name in _person_columns(tuple(samples.columns), design.term.groups):
        people = Grouping(renumbered(codes_of(samples[name])[design.samples]))
        is_within = people.share_within(design.y.values[:, None]) > MOSTLY_WITHIN
        if is_within and people.sizes.mean() >= FEWEST_VISITS:
            return True
    return False


@lru_cache(maxsize=1)  # A thousand phenotypes come in a table of a thousand columns.
def _person_columns(names: tuple[Hashable, ...], groups: str | bool | None) -> list[Hashable]:
    return [
        name
        for name in names
        if PERSON_COLUMN.fullmatch(letters := letters_of(str(name)))
        or (name == groups and letters == "id")
    ]
