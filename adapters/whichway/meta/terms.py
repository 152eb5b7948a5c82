"""Which of the cohorts' tests measure the same thing, and what puts their effects on one scale."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from whichway.data.phrases import few, joined
from whichway.design.effect_words import comparison
from whichway.meta.contrasts import (
    TIMES,
    are_comparable,
    described,
    renamed,
    renamed_term,
    sign_against,
)
from whichway.meta.source import UNNAMED, CohortResults, CohortTest
from whichway_core import InputError, Kind
from whichway_core.errors import examples, suggest

RENAME = "If a phenotype has another name there, say so with `--rename OLD=NEW`."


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
    sensitivity_of: "SharedTerm | None" = None

    @property
    def comparison(self) -> str:
        """The contrast as a scan's tables word it."""
        kind = Kind.INTERACTION if TIMES in self.contrast else None
        design: Any = {"contrast": self.contrast, "phenotype": self.name, "kind": kind}
        return comparison(design)


def question(label: str) -> str:
    """Both answers are offered, since only the user knows which is true."""
    return (
        f"If its effects measure the same comparison, add `--same {shlex.quote(label)}`; if the "
        f"reverse, add `--opposite {shlex.quote(label)}`."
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
    rename = {str(old): str(new) for old, new in rename.items()}
    unnamed = _phenotype_of_tables(sources, wanted, rename)
    by_name: dict[str, list[tuple[CohortResults, str]]] = defaultdict(list)
    names: dict[str, str] = {}
    for source in sources:
        for term in source.tests:
            name = renamed_term(term, rename) or unnamed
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
    terms = [_shared(names[key], by_name[key], scale, rename, signs) for key in keys]
    pooled_in: dict[Any, SharedTerm] = {(m.source, m.term): t for t in terms for m in t.members}
    for found in terms:
        mains = {pooled_in.get((one.source, one.test.sensitivity_of)) for one in found.members}
        found.sensitivity_of = mains.pop() if len(mains) == 1 else None
        present = {member.source for member in found.members}
        if absent := [source.name for source in sources if source not in present]:
            found.cautions.append(f"{few(absent)} did not test {found.name!r}. {RENAME}")
    return terms


def _phenotype_of_tables(
    sources: Sequence[CohortResults], wanted: Sequence[str], rename: Mapping[str, str]
) -> str:
    """The phenotype that tables which name none are taken to test."""
    mains = (term for one in sources for term, test in one.tests.items() if not test.sensitivity_of)
    named = wanted or [renamed_term(term, rename) for term in mains if term]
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


def _shared(
    name: str,
    pairs: Sequence[tuple[CohortResults, str]],
    scale: str | None,
    rename: Mapping[str, str],
    signs: Mapping[str, int],
) -> SharedTerm:
    tests = {f"{one.name}:{name}": renamed(one.tests[term], rename) for one, term in pairs}
    # The others are set against the first that states its contrast, and is taken as it stands.
    first = min(tests, key=lambda label: (tests[label].contrast is None, label in signs))
    model, where = tests[first], first.removesuffix(f":{name}")
    if signs.get(first) == -1:
        raise InputError(f"{where} gives {name!r} its contrast, so name the others in --opposite.")
    contrast = f"as in {where}" if model.contrast is None else model.contrast
    shared = SharedTerm(name, contrast)
    for (source, term), (label, test) in zip(pairs, tests.items(), strict=True):
        difference = (
            f"{name!r} is {described(model)} in {where}, but {described(test)} in {source.name}."
        )
        if not are_comparable(model, test):
            raise InputError(
                f"{difference} If these are other words for the same, say so with --rename "
                "OLD=NEW. Otherwise run the cohorts with the same coding and `reference`, or "
                "choose other phenotypes with --phenotype."
            )
        if not (sign := signs.get(label) or sign_against(model, test)):
            raise InputError(
                f"{difference} {question(label)} If it is neither, run the cohorts with the same "
                "coding and `reference`."
            )
        unit = 0.01 if (source.scale, scale) == ("percent", "beta") else 1.0
        unit = 1 / unit if "per unit of methylation" in contrast else unit
        is_assumed = test.contrast is None and label not in (*signs, first)
        shared.members.append(Member(source, term, sign, unit, label, label in signs, is_assumed))
    _remark(shared, rename)
    return shared


def _remark(shared: SharedTerm, rename: Mapping[str, str]) -> None:
    members = shared.members
    if flipped := [one.source.name for one in members if one.sign < 0]:
        shared.notes.append(f"The signs of {few(flipped)} were turned, to be {shared.contrast}.")
    if others := sorted({one.term for one in members} - {shared.name, UNNAMED}):
        shared.notes.append(f"Pooled under this name: {few(others)}.")
    models = [one.test.model for one in members if "covariates" in one.test.model]
    covariates = [{rename.get(n, n).casefold() for n in one["covariates"]} for one in models]
    if models and (uneven := sorted(set.union(*covariates) - set.intersection(*covariates))):
        shared.notes.append(f"Only some cohorts adjusted for {few(uneven)}.")
    if len(subsets := {joined(model["subset"]) or "everyone" for model in models}) > 1:
        shared.notes.append(f"The cohorts tested different subsets: {few(sorted(subsets))}.")
