"""Each sample's eight shapes at a site, for the sites whose table cannot come from ranks alone."""

import numpy as np

from whichway_builtins.association.spectral.eights import WIDTH, cross, orthonormaliser, transform
from whichway_builtins.association.spectral.phenotype import NEAR_EMPTY
from whichway_builtins.numerics.compiled import compiled
from whichway_builtins.numerics.lanes import load_eight, multiply, multiply_add, repeat_eight, store
from whichway_builtins.numerics.ordering import rank_stride, spread_rank
from whichway_core import Floats, Ints


@compiled
def untied_shapes(samples: Ints, observed: Ints, basis: Floats, shapes: Floats) -> None:
    """Fill (rows × n × 8) `shapes` with the basis at each sample's rank, and 0 in the gaps."""
    n = samples.shape[1]
    for row in range(len(samples)):
        step = rank_stride(observed[row], n)
        for rank in range(observed[row]):
            lanes = load_eight(basis, spread_rank(rank, step) * WIDTH)
            store(shapes, (row * n + samples[row, rank]) * WIDTH, lanes)
        for rank in range(observed[row], n):
            store(shapes, (row * n + samples[row, rank]) * WIDTH, repeat_eight(0.0))


@compiled
def share_ties(
    samples: Ints, observed: Ints, scores: Floats, residuals: Floats, shapes: Floats
) -> None:
    """Give samples with equal `scores` their mean shapes, and make those orthogonal again.

    Ranking residuals would break the ties, so the `residuals` themselves become the first shape.
    """
    work = np.empty((WIDTH, 2 * WIDTH), np.float32)
    matrix = np.empty((WIDTH, WIDTH), np.float32)
    one = repeat_eight(1.0)
    for row in range(len(samples)):
        count, order, site = observed[row], samples[row], shapes[row]
        start, total = 0, repeat_eight(0.0)
        for rank in range(count):
            total = multiply_add(one, load_eight(site, order[rank] * WIDTH), total)
            if rank + 1 == count or scores[row, order[rank + 1]] != scores[row, order[rank]]:
                if rank > start:
                    mean = multiply(total, repeat_eight(1 / (rank + 1 - start)))
                    for tied in range(start, rank + 1):
                        store(site, order[tied] * WIDTH, mean)
                start, total = rank + 1, repeat_eight(0.0)
        cross(site, site, work, 0, 2 * WIDTH)
        orthonormaliser(work, NEAR_EMPTY**2 * count, matrix)
        matrix *= np.float32(np.sqrt(count))
        transform(site, matrix)
        for rank in range(count):
            site[order[rank], 0] = residuals[row, order[rank]] * matrix[0, 0]
