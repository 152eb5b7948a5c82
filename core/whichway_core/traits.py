"""What a statistic promises, and so what may be done with it."""

from enum import Flag, auto


class Trait(Flag):
    DEPENDENCE = auto()
    """Larger means more dependent."""

    DIRECTION = auto()
    """Antisymmetric; positive means x → y."""

    ASYMMETRY = auto()
    """Antisymmetric, with no causal claim: never shown as an arrow."""

    RANK_BASED = auto()
    """Its test sees only ranks, so one null serves every site."""

    SELF_ADJUSTING = auto()
    """Rank-based, and keeps the same null under covariates, ties and gaps without help."""

    CONTINUOUS = auto()
    """Needs a continuous phenotype: two levels are refused."""

    CATEGORICAL = auto()
    """Accepts a phenotype with three or more unordered levels."""

    ANALYTIC = auto()
    """Its details hold `log_p`, or a standard error `se`, from a formula."""

    CROSS_FITTED = auto()
    """Can be fitted on one half of the samples and evaluated on the other."""

    GROUPED = auto()
    """Its test holds where `Covariates.groups` says that samples are not independent."""

    TIME_TO_EVENT = auto()
    """Tests a time to event, and no other kind of phenotype."""

    INTERACTION = auto()
    """Accepts the product of two variables whose main effects are among the covariates."""

    MEANS_ONLY = auto()
    """Sees only a site's mean, so unequal spread, as from read depth, cannot give it a hit."""


def spell(traits: Trait) -> str:
    return " + ".join(str(trait.name) for trait in traits)
