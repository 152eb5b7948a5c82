"""The test of a site's normal scores against the phenotype as it was measured."""

import numpy as np

from whichway_builtins.association.spectral.scorer import SpectralScorer
from whichway_builtins.association.spectral.tails import NEARLY_ALL
from whichway_core import Block, Covariates, Phenotype, Scores
from whichway_numerics.tails import log_p_of_f

# With groups the coefficients are normal deviates already.
AS_GOOD_AS_NORMAL = 1e6


class TrendScorer:
    """The first row of the spectral table, with its allowance for groups, gaps, ties and noise."""

    def __init__(self, y: Phenotype, covariates: Covariates) -> None:
        self.spectral = SpectralScorer(y, covariates, straight=True)
        samples, fitted = covariates.smooth.shape
        self.dimension = AS_GOOD_AS_NORMAL if covariates.grouping else samples - fitted + 1

    @np.errstate(invalid="ignore", divide="ignore")
    def __call__(self, block: Block) -> Scores:
        coefficients = self.spectral.coefficients(block)[0].astype(float)
        rank = np.isfinite(coefficients).sum(axis=0)
        squares = np.where(rank, sum(np.nan_to_num(coefficients) ** 2), np.nan)
        share = np.minimum(squares / self.dimension, NEARLY_ALL)
        freedom = self.dimension - 1.0 - rank
        f = share / rank / ((1 - share) / freedom)
        return Scores(np.sqrt(squares), {"log_p": log_p_of_f(f, rank, freedom)})
