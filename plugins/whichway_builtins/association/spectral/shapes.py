"""Each sample's eight shapes at a site, for the sites whose table cannot come from ranks alone."""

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
def untied_shapes(order: Ints, observed: int, bases: Floats, shapes: Floats) -> None:
    """Fill (n × 8) `shapes` with the basis at each sample's rank, and 0 in the gaps."""
    n, own_basis = len(order), len(bases) > 1
    start = observed * n if own_basis else 0
    if own_basis or observed == n:
        for rank in range(observed):
            store(shapes, order[rank] * WIDTH, load_eight(bases, (start + rank) * WIDTH))
    else:
        step = rank_stride(observed, n)
        for rank in range(observed):
            lanes = load_eight(bases, np.int64(spread_rank(rank, step)) * WIDTH)
            store(shapes, order[rank] * WIDTH, lanes)
    for rank in range(observed, n):
        store(shapes, order[rank] * WIDTH, repeat_eight(0.0))


@compiled
def share_ties(
    order: Ints, scores: Floats, residuals: Floats, work: Floats, matrix: Floats, shapes: Floats
) -> None:
    """Give the samples in `order` that have equal `scores` their mean shapes, made orthogonal.

    Ranking residuals would break the ties, so the `residuals` themselves become the first shape.
    """
    count, start, total = len(order), 0, repeat_eight(0.0)
    for rank in range(count):
        total = add(load_eight(shapes, order[rank] * WIDTH), total)
        if rank + 1 == count or scores[order[rank + 1]] != scores[order[rank]]:
            if rank > start:
                mean = multiply(total, repeat_eight(1 / (rank + 1 - start)))
                for tied in range(start, rank + 1):
                    store(shapes, order[tied] * WIDTH, mean)
            start, total = rank + 1, repeat_eight(0.0)
    cross(shapes, shapes, work, 0, 2 * WIDTH)
    orthonormaliser(work, NEAR_EMPTY**2 * count, matrix)
    for at in range(0, WIDTH * WIDTH, WIDTH):
        store(matrix, at, multiply(load_eight(matrix, at), repeat_eight(np.sqrt(count))))
    transform(shapes, matrix, shapes, False)
    for sample in order:
        shapes[sample, 0] = residuals[sample] * matrix[0, 0]
