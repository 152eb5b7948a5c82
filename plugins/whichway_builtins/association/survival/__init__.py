"""Statistics for a time to event."""

from dataclasses import dataclass
from typing import ClassVar

from whichway_builtins.association.linear_model.model import measured_width
from whichway_builtins.association.outcome.models import affordable_width
from whichway_builtins.association.survival.rank_test import RankTest
from whichway_builtins.association.survival.score_test import ScoreTest
from whichway_core import About, Block, Covariates, Phenotype, Scorer, Scores, Trait
from whichway_core.binding import checked_bind

SURVIVAL_TRAITS = (
    Trait.DEPENDENCE | Trait.ANALYTIC | Trait.TIME_TO_EVENT | Trait.GROUPED | Trait.MEANS_ONLY
)
COX_1972 = (
    "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society, "
    "Series B 34, 187–220."
)


@dataclass(frozen=True)
class Cox:
    """The size of z in the Cox model's score test, with Efron's rule for tied times.

    Each site is tested in its observed samples, with a robust variance where they are grouped.
    Each stratum has its own baseline hazard, and so have a few large groups, such as plates.
    Hidden factors join the model, in order, while there are ten events for each column.

    Details: `n`, `log_p`, `log_p_without_factors` where there are hidden factors, and `effect` and
    `se`: the log hazard ratio for a unit of the site. Where p < 0.01, and in small models, these
    two come from the full fit, and elsewhere from one Newton step towards it.
    """

    name: ClassVar[str] = "cox"
    traits: ClassVar[Trait] = SURVIVAL_TRAITS
    about: ClassVar[About] = About(
        description="The size of z in the Cox model's score test. Outlying values and few events "
        "make its p-values too small.",
        methods="the score test of a Cox proportional-hazards model, with Efron's rule for ties",
        references=(COX_1972,),
    )

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        measured, width = measured_width(covariates), affordable_width(y, covariates)
        test = ScoreTest(y, covariates, width)
        without_factors = test if width == measured else ScoreTest(y, covariates, measured)

        def score(block: Block) -> Scores:
            scores = test.score(block)
            if covariates.hidden:
                other = scores if without_factors is test else without_factors.score(block, False)
                scores.details["log_p_without_factors"] = other.details["log_p"]
            return scores

        return score


@dataclass(frozen=True)
class CoxRanks:
    """The Cox model's score for a site's normal scores, as the size of z. Detail: `log_p`.

    The score is the inner product of the site with the martingale residuals of the Cox model on
    the measured covariates. It is judged by the linear model of the site on those residuals, which
    holds its size with few events, many hidden factors or few groups, where the Cox model's own
    variance does not.
    """

    name: ClassVar[str] = "cox_ranks"
    traits: ClassVar[Trait] = SURVIVAL_TRAITS & ~Trait.MEANS_ONLY
    about: ClassVar[About] = About(
        description="The size of z for a hazard that rises or falls with the site's rank.",
        methods="a regression of each site's normal scores on the martingale residuals of a Cox "
        "proportional-hazards model, allowing for unequal variances and for skew",
        references=(COX_1972,),
    )

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        return RankTest(y, covariates).score
