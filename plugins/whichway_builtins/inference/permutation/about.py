"""What the permutation test says of itself, for each way in which it can run."""

from dataclasses import replace

from whichway_builtins.inference.permutation.per_site import Effort
from whichway_core import About, Problem

ANDRIEU = (
    "Andrieu C, Doucet A, Holenstein R (2010). Particle Markov chain Monte Carlo methods. "
    "Journal of the Royal Statistical Society B 72, 269–342."
)
AU = (
    "Au SK, Beck JL (2001). Estimation of small failure probabilities in high dimensions by "
    "subset simulation. Probabilistic Engineering Mechanics 16, 263–277."
)
BESAG = "Besag J, Clifford P (1991). Sequential Monte Carlo p-values. Biometrika 78, 301–304."
FREEDMAN = (
    "Freedman D, Lane D (1983). A nonstochastic interpretation of reported significance levels. "
    "Journal of Business & Economic Statistics 1, 292–298."
)

PERMUTATION = About(
    description="A p-value is the chance that unrelated data give a statistic as large.",
    methods="a permutation test",
    columns={
        "p_flag": "Marks a p-value that lies beyond the permutations that were drawn.",
        "permutations": "How many permutations of the site were scored.",
    },
    terms={
        "extrapolated": "The p-value continues the slope of the null's tail. It ranks sites "
        "well, but its exponent is rough.",
        "floor": "No permutation reached the statistic, so the true p-value may be smaller.",
    },
)


def about_shared_null(problem: Problem) -> About:
    """The words for one null that serves all sites. It removes strata, and does not keep them."""
    steps = " that took the same steps as a site"
    if problem.strata is not None:
        steps += ", with the strata as covariates"
    return replace(
        PERMUTATION,
        methods=f"a null distribution shared by all sites ({{draws:,}} draws of noise{steps}), "
        "followed into its tail by subset simulation and extrapolated exponentially beyond that",
        references=(AU,),
    )


def about_per_site(problem: Problem, effort: Effort) -> About:
    """The words for permutations of each site, naming only the steps that this problem takes."""
    adjusted = bool(problem.covariates)
    shuffled = "residuals" if adjusted else "values"
    if problem.strata is not None:
        shuffled += " within strata"
    if problem.covariates.grouping:
        shuffled += ", keeping each group of samples together"
    methods = (
        f"up to {effort.permutations:,} permutations of each site's {shuffled}, stopping once "
        f"{effort.stop_after:,} had reached the observed statistic"
    )
    references = [FREEDMAN, BESAG] if adjusted else [BESAG]
    if effort.tail_below:
        methods += (
            ", and where fewer did, by subset simulation conditioned on the observed order, "
            "extrapolated below 1e-8"
        )
        references += [AU, ANDRIEU]
    return replace(PERMUTATION, methods=methods, references=tuple(references))
