"""How direction was weighed, and what would decide more."""

from collections.abc import Sequence
from typing import Any

from whichway.data.phrases import joined
from whichway.facts.plugins import CitesPlugin, PluginUsed
from whichway_core import Fact

# About half of an array's sites have a published mQTL, so this many hits should have one.
HITS_FOR_ONE_MQTL = 10


class Weighing(Fact):
    paragraph = "direction"


class VariantsChosen(Weighing):
    window: int
    least_f: int
    probe: int
    components: int

    @property
    def method(self) -> str:
        return (
            "For each site, variants within {window} bases were chosen by forward selection, given "
            "the phenotype. Those with F > {least_f} served as its instrument, unless a variant "
            "within {probe} bases could be the source of the signal. "
        ) + (
            "The tests allowed for ancestry by {components:#principal component} of the genotypes."
            if self.components
            else "No component of ancestry stood out in the genotypes."
        )


class ScoreBuilt(Weighing):
    variants: int
    most_r2: float
    method = (
        "The instrument for {term} was a polygenic score of the {variants:#genome-wide significant "
        "variant} of its GWAS that were genotyped and unlinked (r² ≤ {most_r2}). A call needed the "
        "variants to agree, by Sargan's test, where that test had the power to show otherwise."
    )


class InstrumentGiven(Weighing):
    name: str
    method = "The instrument was {name}."


class SummariesUsed(Weighing):
    """`served` hits have a significant mQTL nearby, and `overlap` of those are in the GWAS.

    `contrast` is what was taken for cases − controls, if the GWAS is one of cases.
    """

    mqtl: str
    gwas: str
    panel: str
    window: int
    hits: int
    served: int
    overlap: float
    contrast: str

    @property
    def method(self) -> str:
        linkage = ", and linkage from {panel}" if self.panel else ""
        return (
            "The mQTLs within {window} bases of each site came from {mqtl}, and their "
            f"effects on the phenotype from {{gwas}}{linkage}. Variants were matched on position "
            "and both alleles."
        )

    @property
    def note(self) -> str:
        cases = " Its cases − controls were taken to be {contrast}." * bool(self.contrast)
        return (
            "{served} of {hits:#hit} had a published mQTL, and the GWAS has {overlap:.0%} of the "
            f"variants listed for them.{cases}"
        ) * bool(self.served)

    @property
    def caution(self) -> str:
        return (
            "None of the {hits} hits has an mQTL nearby in {mqtl}. Check that the sites have "
            "positions, and that its ids and genome build are theirs."
        ) * (not self.served and self.hits >= HITS_FOR_ONE_MQTL)


class NoScore(Fact):
    note = (
        "No polygenic score was built: the genotypes have none of the GWAS's genome-wide "
        "significant variants. If you expected some, check that both are of one genome build."
    )


class OwnVariantsAllowedFor(Weighing):
    method = "The phenotype's instrument was tested given each site's own variants."


class Weighed(CitesPlugin):
    paragraph = "direction"

    @property
    def method(self) -> str:
        is_own = self.plugin.about.methods
        return "{plugin.phrase}" if is_own else "Direction was weighed by {plugin.phrase}."


class FactorsKeptForShape(Weighing):
    method = "Hidden factors were not taken out where direction was read from shape."


class ClaimsCorrected(Weighing):
    rate: float
    method = (
        "Claims from these tests were held to a false discovery rate of {rate:.0%} within each "
        "phenotype."
    )


class HitsPooled(Weighing):
    method = (
        "The instrument was also tested against the sum of each gene's significant sites, and of "
        "all of them, weighted by their correlations with the phenotype."
    )


class NegativeControls(Weighing):
    names: tuple[str, ...]
    method = (
        "As a negative control, calling methylation the cause of {names} was counted as wrong, "
        "with a Clopper–Pearson interval."
    )
    references = (
        "Clopper CJ, Pearson ES (1934). The use of confidence or fiducial limits illustrated in "
        "the case of the binomial. Biometrika 26, 404–413.",
    )


class StatisticsBeside(Weighing):
    """Each entry of `used` is a statistic and then, if it had intervals, their inference."""

    used: list[list[PluginUsed]]
    intervals: int

    @property
    def method(self) -> str:
        limit = " Intervals were computed for at most {intervals:#top site} of each phenotype."
        return "Also computed, without entering the verdict, were {listed}." + limit * any(
            len(one) > 1 for one in self.used
        )

    @property
    def listed(self) -> str:
        by_interval: dict[str, list[str]] = {}
        for statistic, *inference in self.used:
            way = "".join(f", with intervals from {one.phrase}" for one in inference)
            by_interval.setdefault(way, []).append(statistic.phrase)
        return "; and ".join(joined(names) + way for way, names in by_interval.items())

    @property
    def references(self) -> Sequence[str]:
        return [work for some in self.used for one in some for work in one.about.references]


class OtherBuild(Fact):
    genotypes: str
    sites: str | None
    caution = (
        "The genotypes are for {genotypes}, but the sites' positions for {sites}, so no variant "
        "was used. Lift one of them over."
    )


class BuildUnstated(Fact):
    """Positions of two builds can lie near enough to be matched, but not to the base."""

    source: str
    build: str
    caution = (
        "The {source} are for {build}, but the sites' genome build is not stated. If it is "
        "another, a variant under a probe is missed, and the site may be called a cause. State "
        'it in `[genes]`, as `build = "hg19"` or "hg38".'
    )


class AncestryUnknown(Fact):
    variants: int
    caution = (
        "The genotypes hold only {variants:#unlinked variant}, too few to measure ancestry. If it "
        "varies, add its principal components as covariates."
    )


class InstrumentAssumed(Fact):
    instrument: str
    calls: int
    note = (
        "Calling {calls:#site} a consequence assumes that {instrument} reaches methylation only "
        "through {term}. A randomised arm does; a published score often does not, so give its "
        "GWAS instead. The key is `[gwas]`."
    )


class AllHits(Fact):
    """The verdict on a term's hits, taken together."""

    verdict: dict[str, Any]

    @property
    def note(self) -> str:
        start = "Taken together, its hits ({verdict[n_sites]}) "
        outcome = self.verdict["call"], self.verdict["ruled_out"]
        if outcome == ("phenotype_to_site", "site_to_phenotype"):
            return start + "follow the instrument as consequences would."
        if self.verdict["leans"] == "phenotype_to_site":
            return start + "follow the instrument, but it may reach them by another route."
        if outcome == ("undetermined", "phenotype_to_site"):
            return start + "do not follow the instrument, so most are not consequences."
        return ""

    def record(self) -> dict[str, Any]:
        return {"verdict": self.verdict}


class NeedsInstruments(Fact):
    note = (
        "For most hits, the data's shape does not show the direction. Genotypes, or published "
        "mQTLs with a GWAS, can show whether a site is a cause, and a polygenic score or a "
        "randomised arm whether it is a consequence. Give them as `[genotypes]`, `[mqtl]` and "
        "`[gwas]`, or as `instruments` in `[direction]`."
    )


class NeedsSamples(Fact):
    source: str
    hits: int
    samples: float
    note = (
        "For {hits:#undecided hit} the {source} is strong, but the study too small. About "
        "{samples:,.0f} samples would decide half of them. `{source}_n_needed` gives each one's "
        "number."
    )


class NeedsPositions(Fact):
    note = "Genotypes need the sites' positions. Give `chr` and `pos` with the genes."


class NeedsVariants(Fact):
    samples: int
    share: float
    note = (
        "Most hits have no strong variant nearby. With {samples} samples, one must explain "
        "{share:.1%} of a site. If you expected more, check that the genotypes' ids and genome "
        "build are those of the methylation."
    )


class GenotypesOpened(Fact):
    description: str
    paragraph = "genotypes"
    note = "{description}"
