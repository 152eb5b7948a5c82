"""What was found of the samples' structure: the record, the notes and the methods' sentences."""

from typing import TypedDict

from whichway.data.phrases import counted, few, joined
from whichway.design.designs import Design
from whichway.design.groups import Grouping, Source
from whichway.methylation.structure.grouping import GroupChoice
from whichway.methylation.structure.resemblance import Resemblance
from whichway.methylation.structure.views import FEWEST_SITES, SAMPLES_PER_FACTOR
from whichway.results.journal import Journal

CONFOUNDER_ADJUSTMENT = (
    "Wang J, Zhao Q, Hastie T, Owen AB (2017). Confounder adjustment in multiple hypothesis "
    "testing. Annals of Statistics 45, 1863–1894."
)
# From here on, the factors take so much of the phenotype that the reader should weigh it.
MUCH = 0.5


class GroupsRecord(TypedDict):
    source: str
    """One of "named", "people", "batches" and "matrix"."""
    found_in: list[str]
    count: int
    largest: int
    samples_in_groups: int
    """Those that share their group with another sample."""


class Structure(TypedDict):
    """`design.record["structure"]`. It holds no sample's id, group or value."""

    sites: int
    """How many sites the first pass used."""
    groups: GroupsRecord | None
    factors: int
    phenotype_explained: float
    """The share of the phenotype that the factors explain."""
    kept_pattern: float | None
    """The share that a pattern explains which all but is the phenotype, and so stayed in."""
    resemblances: list[Resemblance]
    noise_levels: int
    outliers: int


def groups_record(grouping: Grouping) -> GroupsRecord:
    return {
        "source": str(grouping.source),
        "found_in": list(grouping.names),
        "count": len(grouping.sizes),
        "largest": int(grouping.sizes.max()),
        "samples_in_groups": grouping.members,
    }


def groups_phrase(groups: GroupsRecord) -> str:
    return (
        f"{groups['count']:,} groups of up to {groups['largest']:,} samples, from "
        f"{joined(groups['found_in'])}"
    )


def choice_notes(design: Design, choice: GroupChoice) -> list[str]:
    notes = [
        f"People are the groups, so only factors or covariates allow for {one.names[0]}."
        for one in choice.left
    ]
    if choice.in_covariates:
        notes.append(
            f"The covariates already give each group of {design.term.groups!r} its own mean, so "
            "it needs no random effect."
        )
    return notes


def choice_cautions(design: Design, choice: GroupChoice) -> list[str]:
    return [
        f"{design.phenotype} hardly varies within the groups of {one.names[0]}, and this could "
        "not be allowed for: any hit may be a difference between those groups."
        for one in choice.confounded[:1]
    ]


def structure_notes(design: Design, found: Structure) -> list[str]:
    notes, name = [], design.phenotype
    if groups := found["groups"]:
        how = "" if groups["source"] == Source.NAMED else " The key `groups` overrides this."
        notes.append(f"Allowed for {groups_phrase(groups)}.{how}")
    if found["factors"]:
        by_column: dict[str, list[str]] = {}
        for one in found["resemblances"]:
            by_column.setdefault(one["column"], []).append(str(one["factor"]))
        likes = [
            f"{column} (factor{'s' * (len(numbers) > 1)} {few(numbers)})"
            for column, numbers in by_column.items()
        ]
        text = f"Adjusted for {counted(found['factors'], 'hidden factor')}"
        text += f", resembling {few(likes)}." if likes else ", resembling no sample column."
        if found["phenotype_explained"] >= MUCH:
            text += (
                f" They explain {found['phenotype_explained']:.0%} of {name}, so a broad real "
                "effect would go with them: see p_without_factors."
            )
        notes.append(text)
    elif design.term.factors != 0 and found["sites"] < FEWEST_SITES:
        notes.append(too_few_sites(found["sites"]))
    elif design.term.factors is None and len(design.samples) < SAMPLES_PER_FACTOR:
        notes.append(TOO_FEW_SAMPLES)
    if share := found["kept_pattern"]:
        notes.append(
            f"One broad pattern all but is {name} (it explains {share:.0%}), so it was kept in the "
            f"data. If a batch follows {name} that closely, its effects are among the hits."
        )
    if found["noise_levels"]:
        notes.append("Some samples are noisier at most sites, which was allowed for.")
    if count := found["outliers"]:
        notes.append(f"Gave no weight to {counted(count, 'sample')} extreme at most sites.")
    return notes


TOO_FEW_SAMPLES = f"No hidden factors: each takes {SAMPLES_PER_FACTOR} samples."


def too_few_sites(count: int) -> str:
    return (
        f"No hidden factors were estimated: that takes {FEWEST_SITES} sites, and the matrix has "
        f"{count:,} that can be used. Give batches and cell mix as covariates, or the whole matrix."
    )


def write_methods(journal: Journal, designs: list[Design]) -> None:
    """One sentence for each thing that was done, naming the terms if they differ in it."""
    done: dict[tuple[str, ...], list[str]] = {}
    counts = sorted(
        {d.record["structure"]["factors"] for d in designs if d.covariates.hidden} - {0}
    )
    for design in designs:
        for passage in _passages(design.record["structure"], counts):
            done.setdefault(passage, []).append(design.phenotype)
    for (text, *references), names in done.items():
        if len(names) < len(designs):
            text = f"For {few(names)}, {text[0].lower()}{text[1:]}"
        journal.did("model", text, references)


def _passages(found: Structure, counts: list[int]) -> list[tuple[str, ...]]:
    passages: list[tuple[str, ...]] = []
    if groups := found["groups"]:
        sources = joined(groups["found_in"]).replace(
            "the matrix", "their resemblance in the matrix"
        )
        passages.append((f"Samples were grouped by {sources}, with a random effect a group.",))
    if found["factors"]:
        number = counted(counts[-1], "hidden factor")
        number = number if len(counts) == 1 else f"{counts[0]} to {number}"
        text = (
            f"The model also held {number}: principal components of the normal scores of sites "
            "drawn from the whole matrix, with the phenotype's own effects protected by robust "
            "regression."
        )
        passages.append((text, CONFOUNDER_ADJUSTMENT))
    if found["kept_pattern"]:
        passages.append(("A broad pattern that all but equalled the phenotype was left in.",))
    if found["noise_levels"]:
        passages.append(("Each sample's noise level over those sites was allowed for.",))
    if found["outliers"]:
        passages.append(("Samples that were extreme at most sites were given no weight.",))
    return passages


def groups_foreseen(design: Design, choice: GroupChoice) -> str:
    if choice.grouping is None:
        if design.term.groups is None:
            return "Groups: no column names any; replicates will be looked for in the matrix."
        return "Groups: none."
    text = f"Groups: {groups_phrase(groups_record(choice.grouping))}"
    if choice.grouping.source is Source.BATCHES:
        return f"{text}, if their samples prove alike and the matrix shows no replicates."
    return f"{text}."


def factors_foreseen(asked: int | None, most: int, sites: int | None) -> str:
    if asked == 0:
        return "Hidden factors: none."
    if asked:
        return f"Hidden factors: {asked}, from a first pass over the matrix."
    if sites is not None and sites < FEWEST_SITES:
        return f"Hidden factors: none, since they take {FEWEST_SITES} sites."
    if not most:
        return TOO_FEW_SAMPLES
    return f"Hidden factors: up to {most}, with noise levels and outliers, from a first pass."
