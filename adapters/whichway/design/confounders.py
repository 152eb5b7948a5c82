"""Covariates that the study did not name, added where the phenotype follows them."""

import numpy as np
from scipy.special import fdtrc

from whichway.design.designs import Design
from whichway_core import Floats, Kind, Phenotype
from whichway_numerics.basis import extend_basis
from whichway_numerics.residuals import without

LARGEST_P = 0.01


def allowing_for(design: Design, name: str, values: Floats, least_left: float = 0) -> Design:
    """The design with this column of all samples as a covariate, if its phenotype follows it.

    An F test decides, given the covariates. A column is not added if they and the phenotype leave
    under `least_left` of its variance: it is then one of them, under another name.
    """
    values, given = values[design.samples], design.covariates.plain
    if np.isnan(values).all():
        return design
    values = np.where(np.isnan(values), np.nanmedian(values), values)
    if extend_basis(given, values[:, None]).shape == given.shape:
        return design
    full = extend_basis(given, _columns(design.y))
    before, after = (np.sum(without(values, basis) ** 2) for basis in (given, full))
    tested, left = full.shape[1] - given.shape[1], len(values) - full.shape[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        p = fdtrc(tested, left, (before / after - 1) * left / tested)
    if not p < LARGEST_P or after < least_left * len(values) * values.var():
        return design
    added = design.record["added_covariates"] | {name: "it differs with the phenotype"}
    return design.adjusted_for({name: values}).noting(added_covariates=added)


def _columns(y: Phenotype) -> Floats:
    if y.kind is Kind.CATEGORICAL:
        return np.asarray(y.values[:, None] == np.unique(y.values), float)
    return y.values[:, None] if y.events is None else np.column_stack([y.values, y.events])
