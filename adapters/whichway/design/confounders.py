"""Covariates that the study did not name, added where the phenotype follows them."""

import numpy as np
from scipy.special import fdtrc

from whichway.design.designs import Design
from whichway_core import Floats, Kind
from whichway_numerics.basis import extend_basis
from whichway_numerics.residuals import without

LARGEST_P = 0.01


def allowing_for(design: Design, name: str, values: Floats) -> Design:
    """The design with this column of all samples as a covariate, if its phenotype follows it."""
    values = values[design.samples]
    values = np.where(np.isnan(values), np.nanmedian(values), values)
    if not _follows_phenotype(values, design):
        return design
    reason = {name: "it differs with the phenotype"}
    return design.adjusted_for({name: values}).noting(added_covariates=reason)


def _follows_phenotype(values: Floats, design: Design) -> bool:
    """By an F test, given the covariates."""
    y, given = design.y.values[:, None], design.covariates.plain
    if extend_basis(given, values[:, None]).shape == given.shape:
        return False
    columns = 1.0 * (y == np.unique(y)) if design.y.kind is Kind.CATEGORICAL else y
    full = extend_basis(given, columns)
    before, after = (np.sum(without(values, basis) ** 2) for basis in (given, full))
    tested, left = full.shape[1] - given.shape[1], len(values) - full.shape[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        return bool(fdtrc(tested, left, (before / after - 1) * left / tested) < LARGEST_P)
