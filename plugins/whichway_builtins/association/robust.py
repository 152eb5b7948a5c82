"""The linear model's test of one coefficient, without the assumption of equal variances."""

from dataclasses import dataclass
from typing import ClassVar

from whichway_builtins.association.linear import LINEAR_TRAITS
from whichway_builtins.association.linear_model.sandwich import Sandwich
from whichway_core import About, Covariates, Phenotype, Scorer, Trait
from whichway_core.binding import checked_bind


@dataclass(frozen=True)
class Robust:
    """The size of the partial correlation, tested with a sandwich variance, on the site's scale.

    It suits interactions: ranks would bend additive main effects into one, and a pooled variance
    is wrong where the levels differ in spread. Continuous covariates get smooth terms, since a
    curve that is left out can pass for an interaction. Groups are the sandwich's clusters.

    A few large groups, such as plates, get an intercept each instead, unless the test compares
    their slopes.

    The detail `log_p` is the larger of two p-values, each of which holds where the other may not:
    a Wald test (HC2 or CR2, with Bell and McCaffrey's degrees of freedom) and a score test against
    flips of the residuals' signs. People's slopes need only the first; over three visits or more,
    `se_trend` and `freedom_trend` are its standard error and degrees of freedom.
    """

    name: ClassVar[str] = "robust"
    traits: ClassVar[Trait] = LINEAR_TRAITS
    about: ClassVar[About] = About(
        description="The size of the partial correlation, with a test that allows each sample its "
        "own variance. It sees straight lines and differences between means only.",
        methods="a linear model with smooth terms for any continuous covariates, tested with a "
        "sandwich variance and its small-sample correction",
        references=(
            "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression "
            "with multi-stage samples. Survey Methodology 28, 169–181.",
        ),
    )

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        return Sandwich(y, covariates).score
