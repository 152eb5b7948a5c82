"""The default test of dependence, from the low Fourier coefficients of the copula."""

from dataclasses import dataclass
from typing import ClassVar

from whichway_core import Covariates, Phenotype, Scorer, Trait


@dataclass(frozen=True)
class Spectral:
    """Evidence for dependence of any shape, with nearly Pearson's power on a straight line."""

    name: ClassVar[str] = "spectral"
    traits: ClassVar[Trait] = (
        Trait.DEPENDENCE | Trait.RANK_BASED | Trait.SELF_ADJUSTING | Trait.CATEGORICAL
    )

    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        from whichway_builtins.association.spectral.scorer import SpectralScorer

        return SpectralScorer(y, covariates)
