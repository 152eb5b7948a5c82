"""Which of the cohorts' tests measure the same thing, and what puts their effects on one scale."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from whichway.data.phrases import few, joined
from whichway.design.effect_words import MINUS, comparison
from whichway.meta.source import PER_UNIT, UNNAMED, CohortResults, CohortTest
from whichway_core import InputError, Kind
from whichway_core.errors import examples, suggest

RENAME = "If a phenotype has another name there, say so with --rename OLD=NEW."


@dataclass(frozen=True, eq=False)
class Member:
    """One cohort's test. Its effects are multiplied by `sign * unit`."""

    source: CohortResults
    term: str
    sign: int
    unit: float
    label: str
    """As the options `same` and `opposite` name it."""
    is_stated: bool
    """Whether one of those options gave the sign."""
    is_assumed: bool
    """Whether nothing did, and the sign is only taken to be right."""

    @property
    def test(self) -> CohortTest:
        return self.source.tests[self.term]


@dataclass(eq=False)
class SharedTerm:
    """A phenotype of two cohorts or more, with the first one's name and contrast."""

    name: str
    contrast: str
    members: list[Member] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    @property
    def comparison(self) -> str:
        """The contrast as a scan's tables word it."""
        kind = Kind.INTERACTION if ") × (" in self.contrast else None
        design: Any = {"contrast": self.contrast, "phenotype": self.name, "kind": kind}
        return comparison(design)


def question(label: str) -> str:
    """Both answers are offered, since only the user knows which is true."""
    return (
        f"If its effects measure the same comparison, add --same {shlex.quote(label)}; if the "
        f"reverse, add --opposite {shlex.quote(label)}."
    )


def common_scale(sources: Sequence[CohortResults], notes: list[str]) -> str | None:
    """Percentages become proportions if both occur. M-values have no such conversion."""
    by_scale = defaultdict(list)
    for source in sources:
        by_scale[source.scale].append(source.name)
    known = [scale for scale in by_scale if scale]
    if len(known) > 1 and set(known) != {"beta", "percent"}:
        which = "; ".join(f"{scale} in {few(by_scale[scale])}" for scale in known)
        raise InputError(
            f"The cohorts' effects are on different scales ({which}), and an effect on M-values "
            "cannot be converted without the data. Run every cohort on one scale."
        )
    if len(known) > 1:
        notes.append(f"The percentages of {few(by_scale['percent'])} were made proportions.")
    if None in by_scale:
        notes.append(
            f"No scale is recorded for {few(by_scale[None])}: all cohorts were taken to share one."
        )
    return "beta" if len(known) > 1 else next(iter(known), None)


def shared_terms(
    sources: Sequence[CohortResults],
    scale: str | None,
    wanted: Sequence[str],
    rename: Mapping[str, str],
    signs: Mapping[str, int],
    notes: list[str],
) -> list[SharedTerm]:
    """Names match whatever their letter case. With none `wanted`, all that are shared.

    `signs` are the user's, for "cohort:phenotype" or, if it has only one, for "cohort".
    """
    words = _Words(rename)
    unnamed = _phenotype_of_tables(sources, wanted, words)
    by_name: dict[str, list[tuple[CohortResults, str]]] = defaultdict(list)
    names: dict[str, str] = {}
    for source in sources:
        for term in source.tests:
            name = words.term(term) or unnamed
            names.setdefault(name.casefold(), name)
            same = by_name[name.casefold()]
            if same and same[-1][0] is source:
                raise InputError(
                    f"{source.name} has both {same[-1][1]!r} and {term!r}, which would be pooled "
                    "with each other. Give one of them another name with `rename`."
                )
            same.append((source, term))
    shared = [key for key, tests in by_name.items() if len(tests) > 1 or len(sources) == 1]
    if not shared:
        which = "; ".join(f"{one.name}: {examples(one.tests)}" for one in sources[:6])
        raise InputError(f"No two cohorts share a phenotype ({which}). {RENAME}")
    for name in wanted:
        if name.casefold() not in shared:
            hint = suggest(name, [names[key] for key in shared])
            raise InputError(f"No two cohorts share the phenotype {name!r}. {hint}")
    if not wanted and (lone := [names[key] for key in by_name if key not in shared]):
        notes.append(f"Left out, as only one cohort has it: {few(lone)}.")
    keys = dict.fromkeys(name.casefold() for name in wanted) or shared
    signs = _labelled(signs, {names[key]: by_name[key] for key in keys})
    terms = [_shared(names[key], by_name[key], scale, words, signs) for key in keys]
    for found in terms:
        present = {member.source for member in found.members}
        if absent := [source.name for source in sources if source not in present]:
            found.cautions.append(f"{few(absent)} did not test {found.name!r}. {RENAME}")
    return terms


def _phenotype_of_tables(
    sources: Sequence[CohortResults], wanted: Sequence[str], words: "_Words"
) -> str:
    """The phenotype that tables which name none are taken to test."""
    named = wanted or [words.term(term) for one in sources for term in one.tests if term]
    choices = list({name.casefold(): name for name in reversed(named)}.values())[::-1]
    tables = [one.name for one in sources if UNNAMED in one.tests]
    if tables and len(choices) > 1:
        raise InputError(
            f"The table of {few(tables)} does not say which phenotype it tests. Choose one of "
            f"{examples(choices, 8)} with --phenotype."
        )
    return choices[0] if choices else "phenotype"


def _labelled(
    signs: Mapping[str, int], tests: Mapping[str, list[tuple[CohortResults, str]]]
) -> dict[str, int]:
    meanings = defaultdict(list)
    for name, pairs in tests.items():
        for source, _ in pairs:
            label = f"{source.name}:{name}"
            meanings[label].append(label)
            meanings[source.name].append(label)
    labels = {key: found[0] for key, found in meanings.items() if len(found) == 1}
    for key in signs:
        if key not in labels:
            raise InputError(
                f"--same and --opposite take COHORT:PHENOTYPE, not {key!r}. {suggest(key, labels)}"
            )
    return {labels[key]: sign for key, sign in signs.items()}


class _Words:
    """Names of phenotypes and levels, as `rename` would have them."""

    def __init__(self, rename: Mapping[str, str]) -> None:
        self.rename = {str(old): str(new) for old, new in rename.items()}

    def __call__(self, word: str) -> str:
        return self.rename.get(word, word)

    def term(self, name: str) -> str:
        """Also the parts of "bmi:sex" and "smoking[current]"."""
        return self.rename.get(name) or re.sub(r"[^:\[\]]+", lambda part: self(part[0]), name)

    def contrast(self, text: str) -> list[tuple[str, ...]]:
        """For each factor of a contrast: its two levels, or the name of what it is per unit of."""
        factors = text[1:-1].split(") × (") if ") × (" in text else [text]
        return [
            (self(one.removeprefix(PER_UNIT)),)
            if one.startswith(PER_UNIT)
            else tuple(map(self, one.split(MINUS)))
            for one in factors
        ]

    def text(self, contrast: str) -> str:
        factors = self.contrast(contrast)
        if not contrast.startswith((PER_UNIT, "(")) and MINUS not in contrast:
            return contrast
        texts = [MINUS.join(one) if len(one) > 1 else PER_UNIT + one[0] for one in factors]
        return " × ".join(f"({text})" if len(texts) > 1 else text for text in texts)


def _shared(
    name: str,
    pairs: Sequence[tuple[CohortResults, str]],
    scale: str | None,
    words: _Words,
    signs: Mapping[str, int],
) -> SharedTerm:
    tests = {f"{source.name}:{name}": source.tests[term] for source, term in pairs}
    # The others are set against the first that states its contrast, and is taken as it stands.
    first = min(tests, key=lambda label: (tests[label].contrast is None, label in signs))
    model, where = tests[first], first.removesuffix(f":{name}")
    if signs.get(first) == -1:
        raise InputError(f"{where} gives {name!r} its contrast, so name the others in --opposite.")
    contrast = f"as in {where}" if model.contrast is None else words.text(model.contrast)
    shared = SharedTerm(name, contrast)
    for (source, term), (label, test) in zip(pairs, tests.items(), strict=True):
        difference = (
            f"{name!r} is {_described(model)} in {where}, but {_described(test)} in {source.name}."
        )
        if not _are_comparable(model, test, words):
            raise InputError(
                f"{difference} If these are other words for the same, say so with --rename "
                "OLD=NEW. Otherwise run the cohorts with the same coding and `reference`, or "
                "choose other phenotypes with --phenotype."
            )
        if not (sign := signs.get(label) or _sign(model, test, words)):
            raise InputError(
                f"{difference} {question(label)} If it is neither, run the cohorts with the same "
                "coding and `reference`."
            )
        unit = 0.01 if (source.scale, scale) == ("percent", "beta") else 1.0
        unit = 1 / unit if "per unit of methylation" in contrast else unit
        is_assumed = test.contrast is None and label not in (*signs, first)
        shared.members.append(Member(source, term, sign, unit, label, label in signs, is_assumed))
    _remark(shared, words)
    return shared


def _are_comparable(model: CohortTest, test: CohortTest, words: _Words) -> bool:
    """Whether the two can differ in nothing but their sign, as far as their files say."""

    def folded(names: Sequence[str]) -> set[str]:
        return {words(name).casefold() for name in names}

    if model.kind is None or test.kind is None:
        return (model.contrast == "") == (test.contrast == "")
    if model.kind == test.kind == Kind.CATEGORICAL:
        return folded(model.levels or ()) == folded(test.levels or ())
    if model.kind == test.kind == Kind.TIME_TO_EVENT:
        return folded([model.phenotype]) == folded([test.phenotype])
    return model.kind == test.kind


def _sign(model: CohortTest, test: CohortTest, words: _Words) -> int:
    """1 if the test's contrast reads as the model's, −1 if as its reverse, and otherwise 0.

    A contrast that is not stated is taken to be the model's, and the numbers are checked later.
    """
    if not (model.contrast and test.contrast):
        return 1
    ours, theirs = (
        [[word.casefold() for word in factor] for factor in words.contrast(text)]
        for text in (model.contrast, test.contrast)
    )
    if any(len(set(factor)) < len(factor) for factor in theirs):
        raise InputError(
            f"--rename holds for every cohort, and gives both sides of {test.contrast} one name. "
            "Leave these levels out of it."
        )
    sign = int(len(ours) == len(theirs))
    for first_factor, factor in zip(ours, theirs, strict=False):
        sign *= 1 if factor == first_factor else -1 if factor[::-1] == first_factor else 0
    return sign


def _described(test: CohortTest) -> str:
    if test.kind == Kind.TIME_TO_EVENT:
        return f"the time to {test.phenotype!r}"
    details = test.contrast or examples(test.levels or (), 6)
    kind = test.kind or ("without one effect" if test.contrast == "" else "one effect")
    return f"{kind} ({details})" if test.contrast or test.levels else kind


def _remark(shared: SharedTerm, words: _Words) -> None:
    members = shared.members
    if flipped := [one.source.name for one in members if one.sign < 0]:
        shared.notes.append(f"The signs of {few(flipped)} were turned, to be {shared.contrast}.")
    if others := sorted({one.term for one in members} - {shared.name, UNNAMED}):
        shared.notes.append(f"Pooled under this name: {few(others)}.")
    models = [one.test.model for one in members if "covariates" in one.test.model]
    covariates = [{words(name).casefold() for name in model["covariates"]} for model in models]
    if models and (uneven := sorted(set.union(*covariates) - set.intersection(*covariates))):
        shared.notes.append(f"Only some cohorts adjusted for {few(uneven)}.")
    if len(subsets := {joined(model["subset"]) or "everyone" for model in models}) > 1:
        shared.notes.append(f"The cohorts tested different subsets: {few(sorted(subsets))}.")
