"""What was found of the samples' structure."""

from typing import Any, NotRequired, TypedDict

from whichway.data.phrases import few
from whichway.design.groups import Origin, SampleGroups
from whichway_core import Fact

CONFOUNDER_ADJUSTMENT = (
    "Wang J, Zhao Q, Hastie T, Owen AB (2017). Confounder adjustment in multiple hypothesis "
    "testing. Annals of Statistics 45, 1863–1894."
)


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
    batches: NotRequired[list[str]]
    """Those that were made covariates."""
    factors: int
    phenotype_explained: float
    """The share of the phenotype that the factors explain."""
    kept_pattern: float | None
    """The share that a pattern explains which all but is the phenotype, and so stayed in."""
    resemblances: list[Any]
    noise_levels: int
    outliers: int


def groups_record(grouping: SampleGroups) -> GroupsRecord:
    return {
        "source": str(grouping.origin),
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
    samples: int
    method = "Samples were grouped by {sources}, with a random intercept for each group."

    @property
    def sources(self) -> list[str]:
        found_in = self.groups["found_in"]
        return [one.replace("the matrix", "their resemblance in the matrix") for one in found_in]

    @property
    def note(self) -> str:
        if self.groups["source"] != Origin.MATRIX:
            is_found = self.groups["source"] != Origin.NAMED
            return f"Allowed for {GROUPS}." + " The key `groups` overrides this." * is_found
        shared = self.groups["count"] - (self.samples - self.groups["samples_in_groups"])
        people = "one person" if shared == 1 else f"{shared:,} people"
        return (
            f"{{groups[samples_in_groups]}} samples look like repeats of {people}, or like "
            "members of as many families or batches (up to {groups[largest]} each). That was "
            "allowed for. `private/samples.tsv` says who, and the key `groups` overrides it."
        )


class BatchRemoved(Modelling):
    column: str
    share: float
    """Of the phenotype, given the other covariates."""
    takes_most: bool
    method = "Batch ({column}) was included as a fixed effect."
    note = "Adjusted for the batches in {column}."

    @property
    def caution(self) -> str:
        return self.takes_most * (
            "The batches in {column} explain {share:.0%} of {term}. Only differences within "
            "batches count, so real effects may be missed; to find them, measure more samples "
            "that differ in {term} in one batch."
        )


class AboutColumn(Fact):
    column: str


class BatchLeftToFactors(AboutColumn):
    note = "A test has one set of groups, so only factors or covariates allow for {column}."


class RepeatsUnlike(AboutColumn):
    note = (
        "By {column}, a few samples are repeats or relatives, but they differ in {term}, and were "
        "tested as independent. They may be mix-ups: `private/samples.tsv` says who."
    )


class GroupsInCovariates(AboutColumn):
    note = (
        "The covariates already give each group of {column} its own mean, so it needs no random "
        "effect."
    )


class ConfoundedByGroups(AboutColumn):
    caution = (
        "{term} hardly varies within the groups of {column}, so this study cannot tell the two "
        "apart: any hit may be a difference between those groups. Confirm hits in samples where "
        "they are mixed."
    )


class Untestable(AboutColumn):
    caution = (
        "No site has a result for {term}: it cannot be compared within the groups of {column}, so "
        "this study cannot tell the two apart. Measure samples that differ in {term} in one batch. "
        "If those groups are no batches, set `groups = false`."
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
            f"The model also held {fewest}{{most:#hidden factor}}: the principal components of the "
            "normal scores of sites drawn from the whole matrix, one from each locus, without the "
            "patterns that moved few sites or closely followed the phenotype."
        )

    @property
    def most(self) -> int:
        return self.counts[-1]

    @property
    def likes(self) -> list[str]:
        columns = dict.fromkeys(one["column"] for one in self.found["resemblances"])
        return list(columns) or ["no sample column"]

    note = "Adjusted for {found[factors]:#hidden factor}, resembling {likes:few}."


class TooFewLoci(Fact):
    needed: int
    loci: int
    sites: int

    @property
    def note(self) -> str:
        has = "has {sites} that can be used" if self.sites < self.needed else "covers fewer"
        return (
            "No hidden factors were estimated: that takes {needed} sites in {loci} genes or "
            f"places, and the matrix {has}. Give batches and cell mix as covariates, or the whole "
            "matrix."
        )


class TooFewSamples(Fact):
    each: int
    note = "No hidden factors: each takes {each} samples."


class Kept(Modelling):
    resembles: list[str]
    """The other sample columns that are most like these patterns."""

    @property
    def advice(self) -> str:
        said = f" They also follow {few(self.resembles)}: if that is a confounder, adjust for it."
        return said * bool(self.resembles)


class PatternKept(Kept):
    share: float
    method = "A broad pattern that closely followed the phenotype was not adjusted for."
    caution = (
        "One broad pattern closely follows {term} (it explains {share:.0%}), so it was "
        "kept, and its sites are one finding. It could be a batch: if samples were collected or "
        "processed in order of {term}, add that column as a covariate.{advice}"
    )


class SignatureKept(Kept):
    count: int
    breadth: float
    note = (
        "Kept {count:#narrow pattern} that {term} follows, on at most {breadth:.1%} of the sites. "
        "Such sites rise and fall together, as a signature's do, or those of a rare cell type."
        "{advice}"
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
        if self.groups["source"] == Origin.BATCHES:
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


class MostlyWithoutFactors(Fact):
    further: int
    hits: int
    caution = (
        "Most of the signal is gone with the hidden factors: {further} further sites follow {term} "
        "without them, against {hits} with them. Data cannot tell a confounder, such as cell mix, "
        "from a broad real effect. See what the factors resemble: if {term} itself acts on so "
        "many sites, report the results without them. `factors.tsv` and `q_without_factors` have "
        "both."
    )


class HitsNeedFactors(Fact):
    count: int
    hits: int
    _said = (
        "{count} of the {hits:#hit} would show nothing without the hidden factors "
        "(p above 0.05). Trust those that stay in an analysis with another number of factors. The "
        "key is `factors`."
    )

    @property
    def caution(self) -> str:
        """Cell mix hides a few true hits in any study, which is worth only a note."""
        return self._said * (self.count > self.hits / 2)

    @property
    def note(self) -> str:
        return "" if self.caution else self._said


class Deflated(Fact):
    inflation: float
    caution = (
        "λ is {inflation:.2f}, well below 1: the p-values are too large, and real effects may be "
        "missed. Compare with an analysis that has fewer hidden factors, and check the groups."
    )
