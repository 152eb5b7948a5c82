"""Which of the cohorts' tests measure the same thing, and what puts their effects on one scale."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from whichway.data.phrases import few, joined
from whichway.design.record import DesignRecord
from whichway.meta.sources import Source
from whichway_core import InputError, Kind
from whichway_core.errors import examples, suggest

MINUS, PER_UNIT = " − ", "per unit of "
RENAME = "If they are the same under other names, say so with the option rename (--rename OLD=NEW)."


@dataclass(frozen=True, eq=False)
class Member:
    """One cohort's test. Its effects are multiplied by `sign * unit`."""

    source: Source
    term: str
    sign: int
    unit: float

    @property
    def design(self) -> DesignRecord:
        return self.source.record["phenotypes"][self.term]


@dataclass(eq=False)
class SharedTerm:
    """A phenotype of two cohorts or more, with the first one's name and contrast."""

    name: str
    contrast: str
    members: list[Member] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)


def common_scale(sources: Sequence[Source], notes: list[str]) -> str | None:
    """Percentages become proportions if both occur. M-values have no such conversion."""
    by_scale = defaultdict(list)
    for source in sources:
        by_scale[source.record["scale"]].append(source.name)
    known = [scale for scale in by_scale if scale]
    if len(known) > 1 and set(known) != {"beta", "percent"}:
        which = "; ".join(f"{scale} in {few(by_scale[scale])}" for scale in known)
        raise InputError(
            f"The cohorts' effects are on different scales ({which}), and an effect on M-values "
            "cannot be converted without the data. Run every cohort on one scale."
        )
    if len(known) > 1:
        notes.append(f"The percentages of {few(by_scale['percent'])} were made proportions.")
    if known and None in by_scale:
        notes.append(
            f"No scale is recorded for {few(by_scale[None])}: it was taken to be the same."
        )
    return "beta" if len(known) > 1 else next(iter(known), None)


def shared_terms(
    sources: Sequence[Source],
    scale: str | None,
    wanted: Sequence[str],
    rename: Mapping[str, str],
    notes: list[str],
) -> list[SharedTerm]:
    """Names match whatever their letter case. With none `wanted`, all that are shared."""
    words = _Words(rename)
    by_name: dict[str, list[tuple[Source, str]]] = defaultdict(list)
    for source in sources:
        for term in source.record["phenotypes"]:
            same = by_name[words.term(term).casefold()]
            if same and same[-1][0] is source:
                raise InputError(
                    f"{source.name} has both {same[-1][1]!r} and {term!r}, which would be pooled "
                    "with each other. Give one of them another name with `rename`."
                )
            same.append((source, term))
    names = {key: words.term(tests[0][1]) for key, tests in by_name.items()}
    shared = [key for key, tests in by_name.items() if len(tests) > 1]
    if not shared:
        which = "; ".join(
            f"{one.name}: {examples(one.record['phenotypes'])}" for one in sources[:6]
        )
        raise InputError(f"No two cohorts share a phenotype ({which}). {RENAME}")
    for name in wanted:
        if name.casefold() not in shared:
            hint = suggest(name, [names[key] for key in shared])
            raise InputError(f"No two cohorts share the phenotype {name!r}. {hint}")
    if not wanted and (lone := [names[key] for key in by_name if key not in shared]):
        notes.append(f"Left out, as only one cohort has it: {few(lone)}.")
    keys = dict.fromkeys(name.casefold() for name in wanted) or shared
    terms = [_shared(names[key], by_name[key], scale, words) for key in keys]
    for found in terms:
        present = {member.source for member in found.members}
        if absent := [source.name for source in sources if source not in present]:
            found.cautions.append(f"{few(absent)} did not test {found.name!r}. {RENAME}")
    return terms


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
    name: str, tests: Sequence[tuple[Source, str]], scale: str | None, words: _Words
) -> SharedTerm:
    designs = [source.record["phenotypes"][term] for source, term in tests]
    # Format 1 does not record the codes of a numeric phenotype of two levels.
    model = next((at for at, one in enumerate(designs) if not _has_unknown_codes(one)), 0)
    shared = SharedTerm(name, words.text(designs[model]["contrast"]))
    for (source, term), design in zip(tests, designs, strict=True):
        sign = _sign(designs[model], design, words)
        if not sign:
            raise InputError(
                f"{name!r} is {_described(designs[model])} in {tests[model][0].name}, but "
                f"{_described(design)} in {source.name}. {RENAME} Otherwise run the cohorts with "
                "the same coding and `reference`, or leave it out with `phenotypes` (--phenotype)."
            )
        unit = 0.01 if (source.record["scale"], scale) == ("percent", "beta") else 1.0
        is_per_methylation = design["kind"] == Kind.TIME_TO_EVENT
        shared.members.append(Member(source, term, sign, 1 / unit if is_per_methylation else unit))
    _remark(shared, words)
    return shared


def _has_unknown_codes(design: DesignRecord) -> bool:
    return design["kind"] == Kind.TWO_LEVEL and design["contrast"].startswith(PER_UNIT)


def _sign(model: DesignRecord, design: DesignRecord, words: _Words) -> int:
    """1 if the design measures what the model does, −1 if its opposite, and otherwise 0."""

    def folded(names: Sequence[str]) -> list[str]:
        return [name.casefold() for name in names]

    if design["kind"] != model["kind"]:
        return 0
    if design["kind"] == Kind.CATEGORICAL:
        first, second = ({*folded([*map(words, one["levels"] or ())])} for one in (model, design))
        return int(first == second)
    if design["kind"] == Kind.TIME_TO_EVENT:
        return int(words(model["phenotype"]).casefold() == words(design["phenotype"]).casefold())
    if _has_unknown_codes(design) and not _has_unknown_codes(model):
        return {"1 − 0": 1}.get(model["contrast"], 0)
    ours, theirs = (map(folded, words.contrast(one["contrast"])) for one in (model, design))
    sign = int(model["contrast"].count(") × (") == design["contrast"].count(") × ("))
    for first_factor, factor in zip(ours, theirs, strict=False):
        sign *= 1 if factor == first_factor else -1 if factor[::-1] == first_factor else 0
    return sign


def _described(design: DesignRecord) -> str:
    if design["kind"] == Kind.TIME_TO_EVENT:
        return f"the time to {design['phenotype']!r}"
    if design["contrast"]:
        return f"{design['kind']} ({design['contrast']})"
    return f"{design['kind']} ({examples(design['levels'] or (), 6)})"


def _remark(shared: SharedTerm, words: _Words) -> None:
    members = shared.members
    if flipped := [one.source.name for one in members if one.sign < 0]:
        shared.notes.append(f"The signs of {few(flipped)} were turned, to give {shared.contrast}.")
    if others := sorted({one.term for one in members} - {shared.name}):
        shared.notes.append(f"Pooled under this name: {few(others)}.")
    if uncoded := [one.source.name for one in members if _has_unknown_codes(one.design)]:
        shared.cautions.append(
            f"The two codes of {shared.name!r} are not recorded for {few(uncoded)}. Check that the "
            "higher one means the same in every cohort."
        )
    covariates = [{words(name).casefold() for name in one.design["covariates"]} for one in members]
    if uneven := sorted(set.union(*covariates) - set.intersection(*covariates)):
        shared.notes.append(f"Only some cohorts adjusted for {few(uneven)}.")
    if len(subsets := {joined(one.design["subset"]) or "everyone" for one in members}) > 1:
        shared.notes.append(f"The cohorts tested different subsets: {few(sorted(subsets))}.")
