"""The linear model of a site on the phenotype and the covariates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from whichway_builtins.association.notes import NOTES, Fault
from whichway_core import About, Block, Covariates, Floats, Phenotype, Scorer, Scores, Trait
from whichway_core.binding import checked_bind
from whichway_numerics.tails import FEWEST_FREEDOMS, log_p_of_f

if TYPE_CHECKING:
    from whichway_builtins.association.linear_model.model import Estimates

LINEAR_TRAITS = (
    Trait.DEPENDENCE | Trait.ANALYTIC | Trait.INTERACTION | Trait.GROUPED | Trait.MEANS_ONLY
)


@dataclass(frozen=True)
class Linear:
    """The size of the partial correlation, with the t-test (the F-test for unordered levels).

    Where samples come in groups, each site gets a random intercept for each group, fitted by
    restricted maximum likelihood, and the test has Satterthwaite's degrees of freedom.

    Details: `n`, `effect` and `se` in the site's units per unit of the phenotype, `log_p` with its
    `freedom`, and `log_p_without_factors` where there are hidden factors.
    """

    name: ClassVar[str] = "linear"
    traits: ClassVar[Trait] = LINEAR_TRAITS | Trait.CATEGORICAL
    about: ClassVar[About] = About(
        description="The size of the partial correlation. It sees straight lines and differences "
        "between means only.",
        methods="a linear model",
    )

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        from whichway_builtins.association.linear_model.model import Model

        model = Model(y, covariates, FEWEST_FREEDOMS)
        without_factors = None
        if covariates.hidden:
            without_factors = Model(y, covariates, FEWEST_FREEDOMS, whole=model)

        def score(block: Block) -> Scores:
            found = model.estimate(block)
            usable = np.where(found.fault, np.nan, 1.0)
            details = {
                "n": found.n,
                "effect": np.where(found.fault == Fault.PERFECT, 1, usable) * found.effect,
                "se": usable * found.se,
                "freedom": found.freedom,
                "log_p": _log_p(found),
                "note": NOTES[found.fault],
            }
            if without_factors:
                details["log_p_without_factors"] = _log_p(without_factors.estimate(block))
            return Scores(usable * found.correlation, details)

        return score

    def as_predictor(self, y: Phenotype, covariates: Covariates) -> Scorer:
        from whichway_builtins.association.outcome import as_predictor

        return as_predictor(y, covariates)


@np.errstate(invalid="ignore", divide="ignore")
def _log_p(found: "Estimates") -> Floats:
    f = np.where(found.fault, np.nan, found.explained / found.rank / found.variance)
    return log_p_of_f(f, found.rank, found.freedom)
