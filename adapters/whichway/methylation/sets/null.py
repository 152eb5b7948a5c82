"""What random phenotypes give at the real sites, whose correlation widens a set's null."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from whichway.design.designs import Design
from whichway.design.groups import phenotype_columns
from whichway.methylation.scan import Scan
from whichway.methylation.sets.collection import Collection
from whichway.methylation.structure.shapes import phenotype_shapes
from whichway_core import Array, Ints
from whichway_numerics.basis import orthonormal
from whichway_numerics.residuals import centred, without

DRAWS = 500


def null_scores(scan: Scan, design: Design, collections: Sequence[Collection]) -> list[Array]:
    """A row for each unit: weighted sums of its sites' variances, then of their z² in each draw.

    One reading of the matrix serves all collections.
    """
    tested = scan.tested
    is_tested = ~np.isnan(tested.sites.column(design.phenotype, "log10_p"))
    by_site = sparse.vstack([one.weights for one in collections]).T.tocsr()
    wanted = np.flatnonzero(is_tested & (np.diff(by_site.indptr) > 0))
    jobs = ((read.values, by_site[rows]) for rows, read in tested.fetch(wanted))
    task = partial(_sums, design.samples, random_phenotypes(design, scan.plan.settings.seed))
    found = np.zeros((by_site.shape[1], DRAWS + 1), np.float32)
    for units, added in scan.passes.runner.map(task, jobs):
        found[units] += added
    return np.split(found, np.cumsum([len(one.units) for one in collections])[:-1])


def random_phenotypes(design: Design, seed: int) -> Array:
    """(samples × draws) unit columns, free of the covariates, and as alike in groups as the real.

    They are free of the real one and its curves too, or the sites that follow it would widen the
    null.
    """
    rng, covariates = np.random.default_rng(seed), design.covariates
    real = phenotype_columns(design)
    draws: Array = rng.standard_normal((len(design.samples), DRAWS))
    if grouping := covariates.grouping:
        shared = rng.standard_normal((len(grouping.sizes), DRAWS))[grouping.codes]
        between = max(grouping.share_between(without(real, covariates.plain)), 0)
        draws = np.sqrt(between) * shared + np.sqrt(1 - between) * draws
    draws = without(draws, orthonormal(np.hstack([covariates.plain, phenotype_shapes(design)])))
    scaled: Array = (draws / np.linalg.norm(draws, axis=0)).astype(np.float32)
    return scaled


def _sums(samples: Ints, draws: Array, job: tuple[Array, sparse.csr_array]) -> tuple[Ints, Array]:
    """The units that some sites touch, by their (sites × units) weights, and what they add."""
    values, weights = job[0].take(samples, axis=1).astype(np.float32, copy=False), job[1]
    gappy = np.flatnonzero(np.isnan(values.sum(axis=1)))
    values[gappy] = centred(values[gappy])
    squares = np.empty((len(values), DRAWS + 1), np.float32)
    np.square(values @ draws, out=squares[:, 1:])
    squares[:, 0] = squares[:, 1:].mean(axis=1)
    squares[:, 1:] /= np.maximum(squares[:, :1], np.finfo(np.float32).tiny)
    units = np.unique(weights.indices)
    return units, weights[:, units].T @ squares
