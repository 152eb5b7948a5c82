"""Whether two cohorts' tests compare the same things, and which way round."""

import re
from collections.abc import Mapping
from dataclasses import replace

from whichway.design.effect_words import MINUS
from whichway.meta.source import PER_UNIT, CohortTest
from whichway_core import InputError, Kind
from whichway_core.errors import examples

TIMES = ") × ("
"""Stands between the factors of an interaction's contrast."""


def renamed_term(name: str, rename: Mapping[str, str]) -> str:
    """The whole name, or else the parts of "bmi:sex" and "smoking[current]"."""
    return rename.get(name) or re.sub(r"[^:\[\]]+", lambda part: rename.get(part[0], part[0]), name)


def renamed(test: CohortTest, rename: Mapping[str, str]) -> CohortTest:
    """With the user's words for its phenotype and its levels."""
    texts = []
    for factor in _factors(test.contrast) if test.contrast else ():
        start = PER_UNIT * factor[0].startswith(PER_UNIT)
        words = [rename.get(word := one.removeprefix(start), word) for one in factor]
        if len({word.casefold() for word in words}) < len(words):
            raise InputError(
                f"--rename holds for every cohort, and gives both sides of {test.contrast} one "
                "name. Leave these levels out of it."
            )
        texts.append(start + MINUS.join(words))
    return replace(
        test,
        phenotype=rename.get(test.phenotype, test.phenotype),
        levels=[rename.get(level, level) for level in test.levels],
        contrast=f"({TIMES.join(texts)})" if len(texts) > 1 else test.contrast and texts[0],
    )


def _factors(contrast: str) -> list[list[str]]:
    """For each: its two levels, or its one phrase "per unit of …"."""
    factors = contrast[1:-1].split(TIMES) if TIMES in contrast else [contrast]
    return [[one] if one.startswith(PER_UNIT) else one.split(MINUS) for one in factors]


def are_comparable(model: CohortTest, test: CohortTest) -> bool:
    """Whether the two can differ in nothing but their sign, as far as their files say."""
    if model.kind is None or test.kind is None:
        return (model.contrast == "") == (test.contrast == "")
    if model.kind == test.kind == Kind.CATEGORICAL:
        return {*map(str.casefold, model.levels)} == {*map(str.casefold, test.levels)}
    if model.kind == test.kind == Kind.TIME_TO_EVENT:
        return model.phenotype.casefold() == test.phenotype.casefold()
    return model.kind == test.kind


def sign_against(model: CohortTest, test: CohortTest) -> int:
    """1 if the test's contrast reads as the model's, −1 if as its reverse, and otherwise 0.

    A contrast that is not stated is taken to be the model's, and the numbers are checked later.
    """
    if not (model.contrast and test.contrast):
        return 1
    ours, theirs = _factors(model.contrast.casefold()), _factors(test.contrast.casefold())
    sign = int(len(ours) == len(theirs))
    for first, factor in zip(ours, theirs, strict=False):
        sign *= 1 if factor == first else -1 if factor[::-1] == first else 0
    return sign


def described(test: CohortTest) -> str:
    if test.kind == Kind.TIME_TO_EVENT:
        return f"the time to {test.phenotype!r}"
    kind = test.kind or ("without one effect" if test.contrast == "" else "one effect")
    details = test.contrast or examples(test.levels, 6)
    return f"{kind} ({details})" if test.contrast or test.levels else kind
