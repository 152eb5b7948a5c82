"""A meta-analysis' methods, in words."""

from typing import TypedDict

from whichway.data.significance import Adjust
from whichway.meta.pooling import TREND_SHARE
from whichway_core import Combiner
from whichway_core.about import about_of

ADJUSTMENTS = {
    "fdr_bh": "Benjamini and Hochberg's",
    "fdr_by": "Benjamini and Yekutieli's",
    "bonferroni": "Bonferroni's",
    "holm": "Holm's",
}
REFERENCES = (
    "DerSimonian R, Laird N (1986). Meta-analysis in clinical trials. Controlled Clinical Trials "
    "7, 177–188.",
    "Higgins JPT, Thompson SG (2002). Quantifying heterogeneity in a meta-analysis. Statistics in "
    "Medicine 21, 1539–1558.",
)


class Methods(TypedDict):
    methods: list[str]
    references: list[str]


def methods(cohorts: int, combiner: Combiner, adjust: Adjust, *, has_genes: bool) -> Methods:
    about = about_of(combiner)
    effects = (
        f"The results of {cohorts} cohorts were combined site by site. Linear effects were pooled "
        "by their inverse variances, as fixed effects and as random effects with the "
        "between-cohort variance τ² of DerSimonian and Laird (1986). Heterogeneity was measured "
        "by Cochran's Q and I² (Higgins and Thompson 2002)."
    )
    shapes = (
        "For dependence of any shape, the cohorts' p-values were combined by Fisher's method, and "
        "the signed statistic of each pattern that they gave by Stouffer's, weighted by the square "
        "root of the sample size; the trend was tested alone and jointly with each other pattern. "
        f"These tests were joined by {about.methods}, with {TREND_SHARE:.0%} of the weight on the "
        "trend."
        + (" The same test combined each gene's sites." if has_genes else "")
        + f" Q-values are {ADJUSTMENTS[adjust]}, for each phenotype."
    )
    return {"methods": [effects, shapes], "references": [*REFERENCES, *about.references]}
