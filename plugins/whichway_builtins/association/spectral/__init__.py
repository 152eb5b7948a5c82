"""The default test of dependence, from the low Fourier coefficients of the copula."""

from dataclasses import dataclass
from typing import ClassVar

from whichway_core import About, Covariates, Phenotype, Scorer, Trait
from whichway_core.binding import checked_bind

PATTERNS = {
    "trend": "The site's level rises or falls with the phenotype, or differs between its groups.",
    "curve": "The site's level bends with the phenotype, as in a U-shape or a wave.",
    "spread": "The site's extremes, high and low alike, go with one end of the phenotype: its "
    "variability changes with the phenotype, or the phenotype follows a U-shape in the site. The "
    "test cannot tell these apart, but the site's plot often can.",
    "mixed": "None of these leads. For a site that is not significant, a pattern means little.",
}


@dataclass(frozen=True)
class Spectral:
    """Evidence for dependence of any shape, with nearly Pearson's power on a straight line."""

    name: ClassVar[str] = "spectral"
    traits: ClassVar[Trait] = (
        Trait.DEPENDENCE
        | Trait.RANK_BASED
        | Trait.SELF_ADJUSTING
        | Trait.CATEGORICAL
        | Trait.GROUPED
    )
    about: ClassVar[About] = About(
        description="The evidence that a site and the phenotype are related, in any shape, as a "
        "log Bayes factor. It sees only ranks, and is not a size of effect.",
        methods="the spectral test, a rank-based test for dependence of any shape that weighs the "
        "low-order Fourier coefficients of the copula of site and phenotype",
        columns={
            "pattern": "The shape that contributes most to the evidence.",
            **{
                f"z_{name}": f"The first coefficient of the pattern '{name}', near standard "
                "normal where site and phenotype are unrelated."
                for name in PATTERNS
            },
        },
        patterns=PATTERNS,
    )

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        from whichway_builtins.association.spectral.scorer import SpectralScorer

        return SpectralScorer(y, covariates)


@dataclass(frozen=True)
class RankTrend:
    """The size of z for a site's normal scores against the phenotype's values. Detail: `log_p`.

    Normal scores have no outliers, so the test holds for a phenotype of any shape. At a normal
    site it is nearly the t-test.
    """

    name: ClassVar[str] = "rank_trend"
    traits: ClassVar[Trait] = Trait.DEPENDENCE | Trait.ANALYTIC | Trait.CATEGORICAL | Trait.GROUPED
    about: ClassVar[About] = About(
        description="The size of z for a site whose rank rises or falls with the phenotype, or "
        "differs between its groups.",
        methods="a regression of each site's normal scores on the phenotype, allowing for unequal "
        "variances",
    )

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        from whichway_builtins.association.spectral.trend import TrendScorer

        return TrendScorer(y, covariates)
