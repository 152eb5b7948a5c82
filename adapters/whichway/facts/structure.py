"""What was found of the samples' structure."""

from typing import Any, TypedDict

from whichway.data.phrases import few
from whichway.design.groups import Grouping, Source
from whichway_core import Fact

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
    """A term's `structure` in run.json. It holds no sample's id, group or value."""

    sites: int
    """How many sites the first pass used."""
    groups: GroupsRecord | None
    factors: int
    phenotype_explained: float
    """The share of the phenotype that the factors explain."""
    kept_pattern: float | None
    """The share that a pattern explains which all but is the phenotype, and so stayed in."""
    resemblances: list[Any]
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


GROUPS = "{groups[count]} groups of up to {groups[largest]} samples, from {groups[found_in]}"


class StructureFound(Fact):
    found: Structure
    missing_share: float

    def record(self) -> dict[str, Any]:
        return {"structure": self.found, "missing_share": self.missing_share}


class Modelling(Fact):
    paragraph = "model"


class Grouped(Modelling):
    groups: GroupsRecord
    method = "Samples were grouped by {sources}, with a random effect a group."

    @property
    def sources(self) -> list[str]:
        found_in = self.groups["found_in"]
        return [one.replace("the matrix", "their resemblance in the matrix") for one in found_in]

    @property
    def note(self) -> str:
        is_found = self.groups["source"] != Source.NAMED
        return f"Allowed for {GROUPS}." + " The key `groups` overrides this." * is_found


class BatchLeftToFactors(Fact):
    column: str
    note = "People are the groups, so only factors or covariates allow for {column}."


class GroupsInCovariates(Fact):
    column: object
    note = (
        "The covariates already give each group of {column!r} its own mean, so it needs no random "
        "effect."
    )


class ConfoundedByGroups(Fact):
    column: str
    caution = (
        "{term} hardly varies within the groups of {column}, and this could not be allowed for: "
        "any hit may be a difference between those groups."
    )


class FactorsRemoved(Modelling):
    found: Structure
    counts: list[int]
    """Those of all terms, in order."""
    references = (CONFOUNDER_ADJUSTMENT,)

    @property
    def method(self) -> str:
        fewest = "{counts[0]} to " * (len(self.counts) > 1)
        return (
            f"The model also held {fewest}{{most:#hidden factor}}: principal components of the "
            "normal scores of sites drawn from the whole matrix, with the phenotype's own effects "
            "protected by robust regression."
        )

    @property
    def most(self) -> int:
        return self.counts[-1]

    @property
    def likes(self) -> list[str]:
        by_column: dict[str, list[str]] = {}
        for one in self.found["resemblances"]:
            by_column.setdefault(one["column"], []).append(str(one["factor"]))
        return [
            f"{column} (factor{'s' * (len(numbers) > 1)} {few(numbers)})"
            for column, numbers in by_column.items()
        ] or ["no sample column"]

    @property
    def note(self) -> str:
        return "Adjusted for {found[factors]:#hidden factor}, resembling {likes:few}." + (
            " They explain {found[phenotype_explained]:.0%} of {term}, so a broad real effect "
            "would go with them: see p_without_factors."
        ) * (self.found["phenotype_explained"] >= MUCH)


class TooFewSites(Fact):
    needed: int
    usable: int
    note = (
        "No hidden factors were estimated: that takes {needed} sites, and the matrix has {usable} "
        "that can be used. Give batches and cell mix as covariates, or the whole matrix."
    )


class TooFewSamples(Fact):
    each: int
    note = "No hidden factors: each takes {each} samples."


class PatternKept(Modelling):
    share: float
    method = "A broad pattern that all but equalled the phenotype was left in."
    note = (
        "One broad pattern all but is {term} (it explains {share:.0%}), so it was kept in the "
        "data. If a batch follows {term} that closely, its effects are among the hits."
    )


class NoiseLevels(Modelling):
    method = "Each sample's noise level over those sites was allowed for."
    note = "Some samples are noisier at most sites, which was allowed for."


class Outliers(Modelling):
    count: int
    method = "Samples that were extreme at most sites were given no weight."
    note = "Gave no weight to {count:#sample} extreme at most sites."


class GroupsForeseen(Fact):
    groups: GroupsRecord | None
    sought: bool

    @property
    def note(self) -> str:
        if self.groups is None:
            if self.sought:
                return "Groups: no column names any; replicates will be looked for in the matrix."
            return "Groups: none."
        if self.groups["source"] == Source.BATCHES:
            return (
                f"Groups: {GROUPS}, if their samples prove alike and the matrix shows no "
                "replicates."
            )
        return f"Groups: {GROUPS}."


class FactorsForeseen(Fact):
    asked: int | None
    most: int
    sites: int | None
    needed: int

    @property
    def note(self) -> str:
        if self.asked == 0:
            return "Hidden factors: none."
        if self.asked:
            return "Hidden factors: {asked}, from a first pass over the matrix."
        if self.sites is not None and self.sites < self.needed:
            return "Hidden factors: none, since they take {needed} sites."
        return "Hidden factors: up to {most}, with noise levels and outliers, from a first pass."


class ChanceLambda(Fact):
    """The λ that few random phenotypes pass, at sites as correlated as these."""

    limit: float

    def record(self) -> dict[str, Any]:
        return {"chance_lambda": self.limit}


class InflationExplained(Fact):
    """The unused `column`s that lower a `pattern`'s λ from `before` to `after`."""

    phenotype: str
    columns: list[dict[str, Any]]

    def record(self) -> dict[str, Any]:
        return {"inflation_explained": {self.phenotype: self.columns}}
