"""How the sites and genes were tested, and how their p-values were corrected."""

from collections.abc import Sequence
from typing import Any

from whichway.facts.plugins import CitesPlugin
from whichway_core import Fact

ADJUSTMENTS = {
    "fdr_bh": (
        "for the false discovery rate by the Benjamini–Hochberg procedure",
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
        "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, "
        "289–300.",
    ),
    "fdr_by": (
        "for the false discovery rate by the Benjamini–Yekutieli procedure",
        "Benjamini Y, Yekutieli D (2001). The control of the false discovery rate in multiple "
        "testing under dependency. Annals of Statistics 29, 1165–1188.",
    ),
    "bonferroni": ("for the family-wise error rate by Bonferroni's correction",),
    "holm": (
        "for the family-wise error rate by Holm's procedure",
        "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics 6, 65–70.",
    ),
}


class Testing(Fact):
    paragraph = "association"


class TestChosen(Fact):
    plugins: dict[str, Any]
    """The `statistic` and the `inference`, with their options. For the study: its commonest."""
    sees_means_only: bool = False

    def record(self) -> dict[str, Any]:
        if self.term is None:
            return {"settings": self.plugins}
        return {**self.plugins, "sees_means_only": self.sees_means_only}


class StatisticUsed(CitesPlugin, Testing):
    method = "Dependence was measured by {plugin.phrase}."


class InferenceUsed(CitesPlugin, Testing):
    method = "P-values came from {plugin.phrase}."


class EffectsFitted(CitesPlugin, Testing):
    method = "Effects and their own p-values came from {plugin.phrase}."


class EffectsGuarded(CitesPlugin, Testing):
    slack: float
    settled: float
    method = (
        "An effect's p-value was raised towards that of a test of trend ({plugin.phrase}) where "
        "it was over {slack:g} times smaller, a limit that was relaxed below {settled:g}; its "
        "standard error was then widened to match."
    )


class DepthInRanks(Testing):
    method = (
        "To allow for read depth, each count was first replaced by its randomised quantile under "
        "the site's own beta-binomial distribution; effects are on the scale of the proportions."
    )


class DepthInMeans(Testing):
    method = (
        "To allow for read depth, the test's proportions were first given equal variances under "
        "the site's own beta-binomial distribution; effects come from the proportions as they are."
    )


class CovariatesSmoothed(Testing):
    terms: int

    @property
    def method(self) -> str:
        which = "its square" if self.terms == 1 else "its square and a natural cubic spline"
        return (
            "In the permutation test, each continuous covariate had up to {terms:#smooth term} "
            f"({which})."
        )


class LinesOnly(Fact):
    statistic: str
    note = (
        "Tested by {statistic!r}, which finds straight-line effects only: with so few samples, a "
        "test of any shape would miss much more."
    )


class OwnSlopes(Fact):
    statistic: str
    note = (
        "People's slopes over their visits differ at some sites. So the test is {statistic!r}, "
        "which lets each have their own, and finds a mean slope or a mean bend."
    )


class OneSlopeForAll(Fact):
    statistic: str
    note = (
        "People's slopes over their visits differ at some sites, but the test takes them to be the "
        'same, so a hit may rest on a few people. `statistic = "{statistic}"` lets each have their '
        "own."
    )


class NoSingleEffect(Fact):
    column: str
    note = (
        "With three or more levels there is no single effect. For one for each level, give "
        '`reference = {{ {column} = "…" }}`.'
    )


class SitesDropped(Fact):
    counts: dict[str, int]

    def record(self) -> dict[str, Any]:
        return {"dropped": self.counts}


class GenesCombined(CitesPlugin, Testing):
    weighted: bool

    @property
    def method(self) -> str:
        weights = ", with weights" * self.weighted
        return f"The p-values of each gene's sites were combined by {{plugin.phrase}}{weights}."


class Corrected(Testing):
    adjust: str
    alpha: float
    has_genes: bool
    analyses: int

    @property
    def method(self) -> str:
        apart = ", sites and genes separately," * self.has_genes
        overall = " The sites' p-values were also adjusted over all {analyses} analyses."
        return (
            f"Within each phenotype, p-values were adjusted{apart} {ADJUSTMENTS[self.adjust][0]}, "
            "and q ≤ {alpha:g} was taken as significant."
        ) + overall * (self.analyses > 1)

    @property
    def references(self) -> Sequence[str]:
        return ADJUSTMENTS[self.adjust][1:]
