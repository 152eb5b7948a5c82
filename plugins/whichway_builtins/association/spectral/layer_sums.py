"""The kernel that gives a site's coefficients in one layer, from its observed samples alone."""

import numpy as np

from whichway_builtins.association.spectral.eights import (
    WIDTH,
    cross,
    cross_in_turn,
    orthonormaliser,
    power_sums,
    transform,
)
from whichway_builtins.association.spectral.layout import (
    WHOLE,
    WITHIN,
    LayerArrays,
    RankedSites,
    Sums,
)
from whichway_builtins.association.spectral.observed_design import (
    ROUNDING,
    count_observed,
    observed_gram,
    refit,
    refitted_powers,
)
from whichway_builtins.association.spectral.phenotype import NEAR_EMPTY
from whichway_builtins.association.spectral.shapes import share_ties, untied_shapes
from whichway_builtins.numerics.lanes import (
    add,
    divide,
    larger,
    load_eight,
    multiply,
    multiply_add,
    repeat_eight,
    root,
    store,
    subtract,
)
from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled, prefetch_row


@compiled
def layer_sums(sites: RankedSites, layout: LayerArrays, sums: Sums) -> None:
    """Fill `sums` with what this layer gives for each of the sites."""
    samples, observed, scores, residuals, bases = sites
    design, variances, contrasts = layout.design, layout.variances, layout.contrasts
    panels, units, _ = design.shape
    size, tested, groups = panels * WIDTH, len(variances), len(layout.sizes)
    members, room = np.empty(groups, np.float32), np.empty(units, np.float32)
    shares = np.empty(tested * WIDTH, np.float32)
    means, own = np.empty((groups, WIDTH), np.float32), np.empty((units, WIDTH), np.float32)
    squares, lost = np.empty_like(own), np.empty((panels + 1, 2 * units, WIDTH), np.float32)
    system = np.empty((size, size + WIDTH), np.float32)
    solved, products = np.empty_like(system), np.empty((tested * WIDTH, WIDTH), np.float32)
    spread, work = np.empty_like(products), np.empty((WIDTH, 2 * WIDTH), np.float32)
    matrix, mixture = np.empty((WIDTH, WIDTH), np.float32), np.empty((size, WIDTH), np.float32)
    shapes = np.empty((samples.shape[1], WIDTH), np.float32)
    active, dimension, was_complete = 0, 0.0, False
    for row in range(len(samples)):
        order, count, site, table = samples[row], observed[row], shapes, sums.table[row]
        gaps = order[count:]
        prefetch_row(samples, row + 1)
        prefetch_row(scores, row + 1)
        prefetch_row(residuals, row + 1)
        untied_shapes(order, count, bases, shapes)
        if len(scores):
            share_ties(order[:count], scores[row], residuals[row], work, matrix, shapes)
        if len(gaps) or not was_complete:  # Complete sites share the phenotype's side.
            active, dimension = count_observed(gaps, layout, members, room)
            _weighted_sums(variances, room, shares)
        was_complete = not len(gaps)
        sums.counts[row, 0], sums.counts[row, 1] = active, dimension
        if layout.kind != WHOLE:
            _group_means(site, layout, members, means)
            if layout.kind == WITHIN:
                _deviations(site, layout.groups, means, gaps, own)
            site = own if layout.kind == WITHIN else means
        powers = sums.shape_powers[row]
        power_sums(site, squares, powers, 0)
        if len(gaps):
            observed_gram(gaps, layout, members, lost, system)
            for a in range(panels):
                cross(design[a], site, system, a * WIDTH * (size + WIDTH) + size, size + WIDTH)
            refit(system, layout, solved, products)
            if len(sums.contrast_powers):
                refitted_powers(
                    solved, layout, room, mixture, lost[0, :units], sums.contrast_powers[row]
                )
        for a in range(tested):
            if was_complete:
                cross_in_turn(contrasts[a], site, products, a * WIDTH * WIDTH)
            cross(variances[a], squares, spread, a * WIDTH * WIDTH, WIDTH)
        _standardise(products, spread, shares, powers, dimension, table)
        if layout.kind != WHOLE:
            _decorrelate(site, work, matrix, table)


@compiled
def _group_means(values: Floats, layout: LayerArrays, members: Floats, means: Floats) -> None:
    """The weighted means of (n × 8) values that are 0 in the gaps."""
    groups, weights = layout.groups, layout.weights
    for group in range(len(members)):
        store(means, group * WIDTH, repeat_eight(0.0))
    for sample in layout.turns:
        at = groups[sample] * WIDTH
        store(means, at, add(load_eight(values, sample * WIDTH), load_eight(means, at)))
    for group in range(len(members)):
        factor = repeat_eight(weights[group] / max(members[group], np.float32(1)))
        store(means, group * WIDTH, multiply(factor, load_eight(means, group * WIDTH)))


@compiled
def _deviations(values: Floats, groups: Ints, means: Floats, gaps: Ints, own: Floats) -> None:
    for sample in range(len(values)):
        mean = load_eight(means, groups[sample] * WIDTH)
        store(own, sample * WIDTH, subtract(load_eight(values, sample * WIDTH), mean))
    for sample in gaps:
        store(own, sample * WIDTH, repeat_eight(0.0))


@compiled
def _weighted_sums(panels: Floats, weights: Floats, sums: Floats) -> None:
    for a in range(len(panels)):
        # Sums take turns, so that none has to wait for its last addition.
        first = second = third = repeat_eight(0.0)
        for unit in range(len(weights)):
            lanes = load_eight(panels, (a * len(weights) + unit) * WIDTH)
            total = multiply_add(repeat_eight(weights[unit]), lanes, first)
            first, second, third = second, third, total
        store(sums, a * WIDTH, add(first, add(second, third)))


@compiled
def _standardise(
    products: Floats,
    spread: Floats,
    shares: Floats,
    powers: Floats,
    dimension: float,
    table: Floats,
) -> None:
    """Divide each product of a shape and a contrast by its standard deviation.

    Where the predicted variances make that smaller than equal ones would, the gain fades as the
    correlation nears 1, which it then cannot pass.
    """
    tiny = repeat_eight(1e-20)
    squares = add(load_eight(powers, 0), tiny)
    equal = multiply(squares, repeat_eight(1 / max(dimension, 1)))
    for k in range(len(table)):
        product = load_eight(products, k * WIDTH)
        predicted = multiply(load_eight(spread, k * WIDTH), repeat_eight(1 / (shares[k] + 1e-20)))
        gain = larger(subtract(equal, predicted), tiny)
        variance = multiply_add(gain, divide(multiply(product, product), squares), predicted)
        store(table, k * WIDTH, divide(product, root(add(variance, tiny))))


@compiled
def _decorrelate(site: Floats, work: Floats, matrix: Floats, table: Floats) -> None:
    """Make the coefficients uncorrelated: shapes are orthogonal overall, but not in one layer."""
    cross(site, site, work, 0, 2 * WIDTH)
    for j in range(WIDTH):
        matrix[0, j] = 1 / np.sqrt(work[j, j]) if work[j, j] > ROUNDING else 0.0
    scales = load_eight(matrix, 0)
    for j in range(WIDTH):
        lanes = multiply(scales, load_eight(work, 2 * j * WIDTH))
        store(work, 2 * j * WIDTH, multiply(lanes, repeat_eight(matrix[0, j])))
    orthonormaliser(work, NEAR_EMPTY**2, matrix)
    transform(table, matrix, table, False)
