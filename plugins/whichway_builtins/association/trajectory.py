"""The mean course of a site over people's visits, where each person has a course of their own."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.association.linear_model.sandwich import Sandwich
from whichway_builtins.association.robust import Robust
from whichway_core import About, Block, Covariates, Phenotype, Scorer, Scores, Trait
from whichway_core.binding import checked_bind
from whichway_numerics.basis import extend_basis, orthonormal

# The bend's share of the test's size. The rest goes to the slope.
BEND_SHARE = 0.2


@dataclass(frozen=True)
class Trajectory:
    """The size of the partial correlation within people, with the tests of `robust`.

    A random intercept takes people's differing slopes for evidence of a common one. Here people
    are the sandwich's clusters, so only what they share counts.

    Details: `log_p_trend` for the mean slope, and `log_p` for that slope or, with `bend`, a mean
    bend.
    """

    bend: bool = True

    name: ClassVar[str] = "trajectory"
    traits: ClassVar[Trait] = Trait.DEPENDENCE | Trait.ANALYTIC | Trait.GROUPED
    about: ClassVar[About] = About(
        description="The size of the partial correlation within people, each of whom may have "
        "their own slope. It sees a mean slope or a mean bend.",
        methods="linear and quadratic terms within people, tested with a sandwich variance "
        "clustered by person, so that each person could have their own course",
        references=Robust.about.references,
    )

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        slope, bend = Sandwich(y, covariates, own_slopes=True), None
        centred = y.values - y.values.mean()
        straight = extend_basis(covariates.smooth, centred[:, None])
        if self.bend and orthonormal(centred[:, None] ** 2, straight).size:
            # As hidden columns, so that they get no smooth terms: those would hold the bend.
            given = Covariates(straight[:, 1:], straight.shape[1] - 1, groups=covariates.groups)
            bend = Sandwich(Phenotype(centred**2), given, own_slopes=True)

        def score(block: Block) -> Scores:
            found = slope.score(block)
            log_p = of_slope = found.details["log_p"]
            if bend:
                of_bend = np.nan_to_num(bend.score(block).details["log_p"]) - np.log(BEND_SHARE)
                log_p = np.minimum(of_slope - np.log(1 - BEND_SHARE), of_bend).clip(max=0)
            return Scores(found.estimate, found.details | {"log_p": log_p, "log_p_trend": of_slope})

        return score
