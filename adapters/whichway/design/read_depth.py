"""A sample's typical read depth as a covariate, for data that lack the depth of each value."""

import numpy as np
from scipy.special import fdtrc

from whichway.design.designs import Design
from whichway_core import Floats, Kind
from whichway_numerics.basis import extend_basis
from whichway_numerics.residuals import without

DEPTH_P = 0.01


def allowing_for_depth(design: Design, name: str, depths: Floats) -> Design:
    """The design with the depths as a covariate, if they follow its phenotype.

    Fewer reads scatter a proportion more, at every site, which would pass for an association.
    """
    depths = depths[design.samples]
    depths = np.where(np.isnan(depths), np.nanmedian(depths), depths)
    if not _follows_phenotype(depths, design):
        return design
    reason = {name: "it differs with the phenotype"}
    return design.adjusted_for({name: depths}).noting(added_covariates=reason)


def _follows_phenotype(depths: Floats, design: Design) -> bool:
    """By an F test, given the covariates."""
    y, given = design.y.values[:, None], design.covariates.plain
    if extend_basis(given, depths[:, None]).shape == given.shape:
        return False
    columns = 1.0 * (y == np.unique(y)) if design.y.kind is Kind.CATEGORICAL else y
    full = extend_basis(given, columns)
    before, after = (np.sum(without(depths, basis) ** 2) for basis in (given, full))
    tested, left = full.shape[1] - given.shape[1], len(depths) - full.shape[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        return bool(fdtrc(tested, left, (before / after - 1) * left / tested) < DEPTH_P)
