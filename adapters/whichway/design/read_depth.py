"""Whether read depth could pass for an effect of the phenotype."""

import numpy as np
from scipy.special import betainc

from whichway_core import Covariates, Floats, Kind, Phenotype
from whichway_core.covariates import NEGLIGIBLE, extend_basis

DEPTH_P = 0.01


def follows_phenotype(depth: Floats, phenotype: Phenotype, covariates: Covariates) -> bool:
    """The F-test of depth on the phenotype, beside the covariates."""
    values, y = np.nan_to_num(depth), phenotype.values[:, None]
    nuisance = covariates.plain
    terms = y == np.unique(y) if phenotype.kind is Kind.CATEGORICAL else y
    basis = extend_basis(nuisance, terms - terms.mean(axis=0))
    parts = (values - values.mean()) @ basis
    left = np.var(values) * len(values) - parts[: nuisance.shape[1]] @ parts[: nuisance.shape[1]]
    if left <= NEGLIGIBLE * (values @ values):
        return False
    explained = np.sum(parts[nuisance.shape[1] :] ** 2) / left
    freedoms = (len(values) - basis.shape[1]) / 2, (basis.shape[1] - nuisance.shape[1]) / 2
    return bool(betainc(*freedoms, max(1 - explained, 0)) < DEPTH_P)
