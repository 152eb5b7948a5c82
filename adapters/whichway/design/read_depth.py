"""A sample's typical read depth as a covariate, for data that lack the depth of each value."""

from dataclasses import replace

import numpy as np

from whichway.design.designs import Design
from whichway.design.record import DesignRecord
from whichway_core import Floats, Kind
from whichway_numerics.basis import extend_basis

DEPTH_P = 0.01


def allowing_for_depth(design: Design, name: str, depths: Floats) -> Design:
    """The design with the depths as a covariate, if they follow its phenotype.

    Fewer reads scatter a proportion more, at every site, which would pass for an association.
    """
    depths = depths[design.samples]
    depths = np.where(np.isnan(depths), np.nanmedian(depths), depths)
    if not _follows_phenotype(depths, design):
        return design
    record: DesignRecord = {
        **design.record,
        "covariates": {**design.record["covariates"], name: "numeric"},
        "added_covariates": {name: "it differs with the phenotype"},
    }
    values = np.column_stack([design.covariates.values, depths])
    return replace(design, covariates=replace(design.covariates, values=values), record=record)


def _follows_phenotype(depths: Floats, design: Design) -> bool:
    from statsmodels.regression.linear_model import OLS

    y, nuisance = design.y.values[:, None], design.covariates.plain
    if extend_basis(nuisance, depths[:, None]).shape == nuisance.shape:
        return False
    full = extend_basis(
        nuisance, 1.0 * (y == np.unique(y)) if design.y.kind is Kind.CATEGORICAL else y
    )
    _, p, _ = OLS(depths, full).fit().compare_f_test(OLS(depths, nuisance).fit())
    return bool(p < DEPTH_P)
