"""What random phenotypes give at the real sites, whose correlation widens a set's null."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from whichway.data.matrix import Rows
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
    wanted = np.unique(np.concatenate([one.rows for one in collections]))
    by_site = [one.weights.T.tocsr() for one in collections]

    def job(rows: Ints, read: Rows) -> tuple[Array, list[tuple[Ints, sparse.csr_array]]]:
        places = [np.searchsorted(one.rows, rows[[0, -1]] + [0, 1]) for one in collections]
        parts = []
        for one, weights, (start, stop) in zip(collections, by_site, places, strict=True):
            used = np.flatnonzero(is_tested[one.rows[start:stop]]) + start
            parts.append((np.searchsorted(rows, one.rows[used]), weights[used]))
        return read.values, parts

    found = [np.zeros((len(one.units), DRAWS + 1), np.float32) for one in collections]
    task = partial(_sums, design.samples, random_phenotypes(design, scan.plan.settings.seed))
    jobs = (job(*some) for some in tested.fetch(wanted[is_tested[wanted]]))
    for outcomes in scan.passes.runner.map(task, jobs):
        for sums, (units, added) in zip(found, outcomes, strict=True):
            sums[units] += added
    return found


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


def _sums(
    samples: Ints, draws: Array, job: tuple[Array, list[tuple[Ints, sparse.csr_array]]]
) -> list[tuple[Ints, Array]]:
    """For each collection: the units that these sites touch, and what they add to their rows."""
    values, parts = job[0].take(samples, axis=1).astype(np.float32, copy=False), job[1]
    gappy = np.flatnonzero(np.isnan(values.sum(axis=1)))
    values[gappy] = centred(values[gappy])
    squares = np.empty((len(values), DRAWS + 1), np.float32)
    np.square(values @ draws, out=squares[:, 1:])
    squares[:, 0] = squares[:, 1:].mean(axis=1)
    squares[:, 1:] /= np.maximum(squares[:, :1], np.finfo(np.float32).tiny)
    outcomes: list[tuple[Ints, Array]] = []
    for places, weights in parts:
        units, columns = np.unique(weights.indices, return_inverse=True)
        sites = np.repeat(places, np.diff(weights.indptr))
        touched = sparse.csr_array((weights.data, (columns, sites)), (len(units), len(values)))
        outcomes.append((units, touched @ squares))
    return outcomes
