"""A meta-analysis' methods, in words."""

from whichway.data.links import Links
from whichway.data.significance import Adjust
from whichway.facts.association import ADJUSTMENTS
from whichway.meta.shapes import OPPOSITE_P, REPLICATION_P, TREND_SHARE
from whichway_core import Combiner
from whichway_core.about import about_of

REFERENCES = (
    "DerSimonian R, Laird N (1986). Meta-analysis in clinical trials. Controlled Clinical Trials "
    "7, 177–188.",
    "Higgins JPT, Thompson SG (2002). Quantifying heterogeneity in a meta-analysis. Statistics in "
    "Medicine 21, 1539–1558.",
    "Gail M, Simon R (1985). Testing for qualitative interactions between treatment effects and "
    "patient subsets. Biometrics 41, 361–372.",
)


def methods(
    cohorts: int, of_shapes: Combiner, of_genes: Combiner, links: Links, adjust: Adjust
) -> tuple[list[str], list[str]]:
    """The paragraphs, and the works that they cite."""
    how, *works = ADJUSTMENTS[adjust]
    if cohorts == 1:
        return [f"P-values were adjusted {how}, over the sites that the results list."], works
    shapes, genes = about_of(of_shapes), about_of(of_genes)
    weighted = "" if links.weights is None else ", with the cohorts' weights"
    paragraphs = [
        f"The results of {cohorts} cohorts were combined site by site. For dependence of any "
        "shape, the signed z-scores of each pattern were added up by Stouffer's method, each "
        "cohort weighted by its median precision. The trend was tested alone and jointly with "
        f"each other pattern, and these tests were joined by {shapes.methods}, with "
        f"{TREND_SHARE:.0%} of the weight on the trend. Evidence that no signed score showed, if "
        "repeated, was combined by Fisher's method. Where cohorts had opposite signs by the "
        "test of Gail and Simon (1985) "
        f"at p ≤ {OPPOSITE_P}, a site had also to pass a t-test across cohorts. A site was said "
        "to replicate if, without its strongest cohort, the others showed the same pattern and "
        f"sign at one-sided p ≤ {REPLICATION_P}."
        + (f" Each gene's sites were combined by {genes.methods}{weighted}." if len(links) else "")
        + f" Within each phenotype, p-values were adjusted {how}.",
        "Linear effects were pooled by their inverse variances, as fixed effects and as random "
        "effects with the between-cohort variance τ² of DerSimonian and Laird (1986). Since that "
        "overstates the evidence of small cohorts, their p-values were raised, and their "
        "intervals widened, to those of a weighted sum of the z-scores that the cohorts' own "
        "p-values imply. Heterogeneity was measured by Cochran's Q and I² (Higgins and Thompson "
        "2002).",
    ]
    works += [*REFERENCES, *shapes.references, *(genes.references if len(links) else ())]
    return paragraphs, list(dict.fromkeys(works))
