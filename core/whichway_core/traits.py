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


def spell(traits: Trait) -> str:
    return " + ".join(str(trait.name) for trait in traits)
