"""A site's eight shapes at each of its ranks, allowing for its gaps and ties."""

from functools import lru_cache

import numpy as np

from whichway_builtins.association.spectral.eights import WIDTH, cross, orthonormaliser, transform
from whichway_builtins.association.spectral.phenotype import NEAR_EMPTY
from whichway_builtins.numerics.lanes import add, load_eight, multiply, repeat_eight, store
from whichway_builtins.numerics.panels import padded
from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled
from whichway_numerics.ranks import rank_basis
from whichway_numerics.tied_scores import rank_stride, spread_rank

# Up to here, each count of observed samples has its own basis. Beyond, ranks spread evenly over
# the complete one are as good.
FEW_SAMPLES = 100


@lru_cache(maxsize=8)
def bases_for(n: int) -> Floats:
    """(counts × n × 8): the basis for each count of observed samples from 0, or that of n alone."""
    if n > FEW_SAMPLES:
        return padded(rank_basis(n)[None], WIDTH)
    bases = np.zeros((n + 1, n, WIDTH))
    for count in range(2, n + 1):
        bases[count, :count] = rank_basis.__wrapped__(count)
    return padded(bases, WIDTH)


@compiled
def untied_shapes(observed: int, bases: Floats, shapes: Floats) -> Floats:
    """(observed × 8): one of the `bases`, or else some of its rows, written into `shapes`."""
    n = bases.shape[1]
    if len(bases) > 1 or observed == n:
        basis: Floats = bases[min(observed, len(bases) - 1)]
        return basis[:observed]
    step = rank_stride(observed, n)
    for rank in range(observed):
        store(shapes, rank * WIDTH, load_eight(bases, np.int64(spread_rank(rank, step)) * WIDTH))
    return shapes[:observed]


@compiled
def share_ties(
    order: Ints, ties: tuple[Floats, Floats], untied: Floats, space: tuple[Floats, Floats, Floats]
) -> Floats:
    """Give ranks with equal scores their mean shapes, made orthogonal.

    `ties` holds each sample's score and residual. Ranking the residuals would break the ties, so
    they themselves become the first shape.
    """
    (scores, residuals), (shapes, work, matrix) = ties, space
    count, start, total = len(order), 0, repeat_eight(0.0)
    shapes = shapes[:count]
    for rank in range(count):
        total = add(load_eight(untied, rank * WIDTH), total)
        if rank + 1 == count or scores[order[rank + 1]] != scores[order[rank]]:
            mean = multiply(total, repeat_eight(1 / (rank + 1 - start))) if rank > start else total
            for tied in range(start, rank + 1):
                store(shapes, tied * WIDTH, mean)
            start, total = rank + 1, repeat_eight(0.0)
    cross(shapes, shapes, work, 0, 2 * WIDTH)
    orthonormaliser(work, NEAR_EMPTY**2 * count, matrix)
    for at in range(0, WIDTH * WIDTH, WIDTH):
        store(matrix, at, multiply(load_eight(matrix, at), repeat_eight(np.sqrt(count))))
    transform(shapes, matrix, shapes, False)
    for rank in range(count):
        shapes[rank, 0] = residuals[order[rank]] * matrix[0, 0]
    return shapes
