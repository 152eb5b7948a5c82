"""A guard for small studies, where a strong covariate leaves little but the error of ranking.

A site that follows a covariate closely has nearly that covariate's ranks, and few normal scores
are no smooth function of the values that they rank. The residuals are then much the same at all
such sites, and if they happen to resemble the phenotype, every one of them is a hit.
"""

import numpy as np

from whichway_builtins.association.spectral.phenotype import AMPLE_FREEDOM
from whichway_core import Covariates, Floats, Ints
from whichway_numerics.ranks import at_ranks, normal_scores
from whichway_numerics.residuals import without

# Coefficients count in full until this share of the residuals' variance is error, and then ever
# less, up to the second share.
HARMLESS, HOPELESS = 0.1, 0.6
# Those shares hold at this freedom. With more, one pattern of residuals matters less.
TYPICAL_FREEDOM = 12


class RankError:
    """Knows the variance that the covariates leave of a site with exactly one covariate's ranks."""

    def __init__(self, covariates: Covariates) -> None:
        basis = covariates.smooth
        n, self.fitted = basis.shape
        self.variance = 0.0
        self.caution = (TYPICAL_FREEDOM / max(n - self.fitted, 1)) ** 0.5
        if n - self.fitted < AMPLE_FREEDOM:
            for column in covariates.curved.T:
                left = without(at_ranks(column, normal_scores(n)), basis)
                self.variance = max(self.variance, float(left @ left) / max(n - self.fitted, 1))

    def trust(self, squares: Floats, observed: Ints) -> Floats | None:
        """A factor from 0 to 1 for each site's coefficients, from its residual sum of squares.

        It is None where all would be 1.
        """
        if not self.variance:
            return None
        left = squares / np.maximum(observed - self.fitted, 1) + 1e-12
        share = self.variance * (1 - left) / left * self.caution
        trust: Floats = np.sqrt(np.clip((HOPELESS - share) / (HOPELESS - HARMLESS), 0, 1))
        return trust.astype(np.float32)
