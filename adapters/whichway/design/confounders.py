"""Whether a phenotype follows something that its model lacks, such as sex or a batch."""

import numpy as np
from scipy.special import betainc

from whichway.design.designs import Design
from whichway.design.groups import freedom_of, phenotype_columns
from whichway_core import Floats
from whichway_numerics.basis import orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import unit_residuals
from whichway_numerics.tails import FEWEST_FREEDOMS

LARGEST_P = 0.01
"""A site that the confounder governs is about as significant as this, which is too little for a
hit unless a fifth of all sites are hits."""


def differs_between(batches: Grouping, design: Design) -> bool:
    """Whether the phenotype differs between them beyond chance, in all or in one."""
    y = unit_residuals(phenotype_columns(design).T, design.covariates.plain).T
    return _are_beyond_chance(batches.sums(y) ** 2 / batches.sizes[:, None], design)


def allowing_for(design: Design, name: str, values: Floats, shapes: Floats) -> Design:
    """The design with these values as a covariate, if the phenotype or its `shapes` follow them.

    A gap gets the value that the covariates predict.
    """
    given, known = design.covariates.plain, ~np.isnan(values)
    fitted = given @ np.linalg.lstsq(given[known], values[known])[0]
    values = np.where(known, values, fitted)
    new = orthonormal(values[:, None], given)
    if not new.size or freedom_of(design) <= FEWEST_FREEDOMS:
        return design
    tested = (unit_residuals(y.T, given).T for y in (phenotype_columns(design), shapes))
    if not any(_are_beyond_chance((new.T @ y) ** 2, design) for y in tested):
        return design
    added = design.record["added_covariates"] | {name: "it differs with the phenotype"}
    return design.adjusted_for({name: values}).noting(added_covariates=added)


def _are_beyond_chance(shares: Floats, design: Design) -> bool:
    """F tests of the (batches, or one column) × (shapes) shares of variance, by Bonferroni."""
    freedom = len(design.samples) - design.covariates.plain.shape[1]

    def p_of(found: Floats, columns: int) -> float:
        left = max(1 - found.max(), 0)
        return float(found.size * betainc((freedom - columns) / 2, columns / 2, left))

    in_all = p_of(shares.sum(axis=0), max(len(shares) - 1, 1))
    return in_all < LARGEST_P or p_of(shares, 1) < LARGEST_P
