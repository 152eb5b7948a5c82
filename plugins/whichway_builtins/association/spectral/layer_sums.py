"""The kernel that gives a site's coefficients in one layer, from its observed samples alone."""

from typing import Any

import numpy as np

from whichway_builtins.association.spectral.eights import (
    WIDTH,
    cross,
    cross_in_turn,
    moments,
    orthonormaliser,
    transform,
)
from whichway_builtins.association.spectral.layout import (
    BETWEEN,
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
from whichway_builtins.numerics.panels import unset
from whichway_core import Floats, Ints
from whichway_numerics.compiled import borrowed, compiled, prefetch_row

# With a smaller share within groups, subtracting the means' part would leave mostly rounding error.
SOME_WITHIN = 0.05


def layer_sums(sites: RankedSites, layout: LayerArrays, sums: Sums, is_first: bool) -> None:
    """Fill `sums` with what this layer gives for each of the sites."""
    (panels, units, _), groups = layout.design.shape, len(layout.sizes)
    size, tested = panels * WIDTH, len(layout.variances) * WIDTH
    per_unit = unset(groups), unset(units), unset(2, tested), unset(groups, WIDTH)
    of_site = unset(len(layout.groups), WIDTH), unset(units, WIDTH)
    for_gaps = unset(panels + 1, 2 * units, WIDTH), unset(size, WIDTH), unset(2, size, size + WIDTH)
    small = unset(2, tested, WIDTH), unset(WIDTH, 2 * WIDTH), unset(WIDTH, WIDTH)
    _fill(sites, layout, sums, is_first, (per_unit, of_site, for_gaps, small))


@compiled
def _fill(sites: RankedSites, layout: LayerArrays, sums: Sums, is_first: bool, space: Any) -> None:
    (samples, observed, scores, residuals, bases, totals), sums = borrowed((sites, sums))
    layout, (per_unit, of_site, for_gaps, small) = borrowed((layout, space))
    (members, room, shares, means), (shapes, own) = per_unit, of_site
    (lost, mixture, systems), (crosses, work, matrix) = for_gaps, small
    system, solved, products, spread = systems[0], systems[1], crosses[0], crosses[1]
    design, variances, contrasts = layout.design, layout.variances, layout.contrasts
    units, size = design.shape[1], len(system)
    complete = count_observed(samples[0][:0], layout, members, room)
    _weighted_sums(variances, room, shares[0])
    for row in range(len(samples)):
        order, count, site, table = samples[row], observed[row], shapes, sums.table[row]
        gaps = order[count:]
        if is_first:
            prefetch_row(samples, row + 1)
            prefetch_row(scores, row + 1)
            prefetch_row(residuals, row + 1)
            untied_shapes(order, count, bases, shapes)
            if len(scores):
                share_ties(order[:count], scores[row], residuals[row], work, matrix, shapes)
            if layout.kind != WHOLE:
                _group_sums(shapes, layout.groups, layout.turns, totals[row])
        active, dimension = complete
        if len(gaps):
            active, dimension = count_observed(gaps, layout, members, room)
            _weighted_sums(variances, room, shares[1])
        sums.counts[row, 0], sums.counts[row, 1] = active, dimension
        if layout.kind != WHOLE:
            _group_means(totals[row], layout.weights, members if len(gaps) else layout.sizes, means)
            if layout.kind == WITHIN:
                _deviations(site, layout.groups, means, gaps, own)
            site = own if layout.kind == WITHIN else means
        powers = sums.shape_powers[row]
        loses_units = len(gaps) > 0 and (layout.kind != BETWEEN or active < units)
        if loses_units:
            observed_gram(gaps, layout, members, lost, system)
            for a in range(len(design)):
                cross(design[a], site, system, a * WIDTH * (size + WIDTH) + size, size + WIDTH)
            refit(system, layout, solved, products)
            if len(sums.contrast_powers):
                refitted_powers(
                    solved, layout, room, mixture, lost[0, :units], sums.contrast_powers[row]
                )
        for a in range(len(variances)):
            if not loses_units:
                cross_in_turn(contrasts[a], site, products, a * WIDTH * WIDTH)
            moments(variances[a], site, spread, a * WIDTH * WIDTH, powers)
        _standardise(products, spread, shares[min(len(gaps), 1)], powers, dimension, table)
        if layout.kind == WHOLE:
            continue
        is_plain = layout.kind == WITHIN and units > WIDTH and not (len(gaps) or len(scores))
        if is_plain and powers[0, 0] > SOME_WITHIN * units:
            _gram_within(totals[row], means, units, work)
        else:
            cross(site, site, work, 0, 2 * WIDTH)
        _decorrelate(work, matrix, table)


@compiled
def _group_sums(values: Floats, groups: Ints, turns: Ints, totals: Floats) -> None:
    """Of (n × 8) values that are 0 in the gaps."""
    for at in range(0, totals.size, WIDTH):
        store(totals, at, repeat_eight(0.0))
    for sample in turns:
        at = groups[sample] * WIDTH
        store(totals, at, add(load_eight(values, sample * WIDTH), load_eight(totals, at)))


@compiled
def _group_means(totals: Floats, weights: Floats, members: Floats, means: Floats) -> None:
    for group in range(len(members)):
        factor = repeat_eight(weights[group] / max(members[group], np.float32(1)))
        store(means, group * WIDTH, multiply(factor, load_eight(totals, group * WIDTH)))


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
def _gram_within(totals: Floats, means: Floats, n: int, work: Floats) -> None:
    """That of n complete, untied shapes is n times the identity. Their means take a part of it."""
    cross(totals, means, work, 0, 2 * WIDTH)
    for j in range(WIDTH):
        store(work, 2 * j * WIDTH, subtract(repeat_eight(0.0), load_eight(work, 2 * j * WIDTH)))
    for j in range(WIDTH):
        work[j, j] += n


@compiled
def _decorrelate(work: Floats, matrix: Floats, table: Floats) -> None:
    """Make the coefficients uncorrelated: shapes are orthogonal overall, but not in one layer.

    `work` comes with their Gram matrix there.
    """
    for j in range(WIDTH):
        matrix[0, j] = 1 / np.sqrt(work[j, j]) if work[j, j] > ROUNDING else 0.0
    scales = load_eight(matrix, 0)
    for j in range(WIDTH):
        lanes = multiply(scales, load_eight(work, 2 * j * WIDTH))
        store(work, 2 * j * WIDTH, multiply(lanes, repeat_eight(matrix[0, j])))
    orthonormaliser(work, NEAR_EMPTY**2, matrix)
    transform(table, matrix, table, False)
