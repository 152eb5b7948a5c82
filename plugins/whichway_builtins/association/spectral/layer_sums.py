"""The kernel that gives a site's coefficients in one layer, from its observed samples alone."""

from typing import Any

import numpy as np

from whichway_builtins.association.spectral.eights import (
    WIDTH,
    cross,
    cross_in_turn,
    cross_mirrored,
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
    powers_may_stay,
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
from whichway_builtins.numerics.panels import aligned, unset
from whichway_core import Floats, Ints
from whichway_numerics.compiled import borrowed, compiled, prefetch_row

# With a smaller share within groups, subtracting the means' part would leave mostly rounding error.
SOME_WITHIN = 0.05
# Far below rounding error, but its square is not yet 0 in single precision.
TRACE = 1e-10


def layer_sums(sites: RankedSites, layout: LayerArrays, sums: Sums, is_first: bool) -> None:
    """Fill `sums` with what this layer gives for each of the sites."""
    (panels, units, _), groups = layout.design.shape, len(layout.sizes)
    size, tested = panels * WIDTH, len(layout.variances) * WIDTH
    per_unit = unset(groups), unset(units), unset(2, tested), unset(groups, WIDTH)
    of_site = unset(len(layout.groups), WIDTH), unset(units, WIDTH), aligned(1, WIDTH)
    for_gaps = unset(panels + 1, 2 * units, WIDTH), unset(size, WIDTH), unset(2, size, size + WIDTH)
    small = unset(2, tested, WIDTH), unset(WIDTH, 2 * WIDTH), unset(WIDTH, WIDTH)
    space = per_unit, of_site, for_gaps, small, np.arange(groups, dtype=np.uint32)
    _fill(sites, layout, sums, is_first, space)


@compiled
def _fill(sites: RankedSites, layout: LayerArrays, sums: Sums, is_first: bool, space: Any) -> None:
    (samples, observed, scores, residuals, bases, totals), sums = borrowed((sites, sums))
    layout, (per_unit, of_site, for_gaps, small, all_groups) = borrowed((layout, space))
    (members, room, shares, means), (shapes, centred, zero) = per_unit, of_site
    (lost, mixture, systems), (crosses, work, matrix) = for_gaps, small
    system, solved, products, spread = systems[0], systems[1], crosses[0], crosses[1]
    design, variances, contrasts = layout.design, layout.variances, layout.contrasts
    kind, units, size = layout.kind, design.shape[1], len(system)
    complete = count_observed(samples[0][:0], layout, members, room)
    _weighted_sums(variances, room, shares[0])
    for row in range(len(samples)):
        # Row r of `values` belongs to the unit `order[r]`.
        order, gaps, values = samples[row, : observed[row]], samples[row, observed[row] :], means
        if is_first:
            prefetch_row(samples, row + 1)
            prefetch_row(scores, row + 1)
            prefetch_row(residuals, row + 1)
            values = untied_shapes(len(order), bases, shapes)
            if len(scores):
                ties = scores[row], residuals[row]
                values = share_ties(order, ties, values, (shapes, work, matrix))
            if kind != WHOLE:
                _group_sums(values, order, layout.groups, totals[row])
        active, dimension = complete
        if len(gaps):
            active, dimension = count_observed(gaps, layout, members, room)
            _weighted_sums(variances, room, shares[1])
        sums.counts[row, 0], sums.counts[row, 1] = active, dimension
        if kind != WHOLE:
            _group_means(totals[row], layout.weights, members if len(gaps) else layout.sizes, means)
        if kind == BETWEEN:
            order, values = all_groups, means
        site, powers, table = centred[: len(order)], sums.shape_powers[row], sums.table[row]
        centring = values, layout.groups, means if kind == WITHIN else zero
        for a in range(len(variances)):
            moments(variances[a], order, centring, site, spread[a * WIDTH :], powers)
        # Most sites are complete and untied, which allows two short cuts within groups.
        is_plain = kind == WITHIN and not (len(gaps) or len(scores))
        if is_refitted := len(gaps) > 0 and (kind != BETWEEN or active < units):
            observed_gram(gaps, layout, members, lost, system)
            for a in range(len(design)):
                at = a * WIDTH * (size + WIDTH) + size
                cross(design[a], site, system, at, size + WIDTH, order)
            refit(system, layout, solved, products)
        elif is_plain:
            for a in range(len(contrasts)):
                cross_mirrored(contrasts[a], order, values, products[a * WIDTH :], matrix)
            _mark_measured(layout, products)
        else:
            for a in range(len(contrasts)):
                cross_in_turn(contrasts[a], order, site, products[a * WIDTH :])
        _standardise(products, spread, shares[min(len(gaps), 1)], powers, dimension, table)
        may_differ = is_refitted and len(sums.contrast_powers) > 0
        if may_differ and not powers_may_stay(solved, layout, table, len(scores) > 0):
            refitted_powers(solved, layout, room, mixture, lost[0], sums.contrast_powers[row])
        if kind == WHOLE:
            continue
        if is_plain and units > WIDTH and powers[0, 0] > SOME_WITHIN * units:
            _gram_within(totals[row], means, units, work)
        else:
            cross(site, site, work, 0, 2 * WIDTH)
        _decorrelate(work, matrix, table)


@compiled
def _mark_measured(layout: LayerArrays, products: Floats) -> None:
    """Mirrored ranks can cancel exactly, and a product of 0 would count as not measured."""
    for k, column in enumerate(range(layout.first, layout.last)):
        trace = repeat_eight(TRACE * layout.gram[column, column])  # 0 for an empty contrast.
        store(products, k * WIDTH, add(load_eight(products, k * WIDTH), trace))


@compiled
def _group_sums(values: Floats, order: Ints, groups: Ints, totals: Floats) -> None:
    for at in range(0, totals.size, WIDTH):
        store(totals, at, repeat_eight(0.0))
    for rank in range(len(order)):
        at = groups[order[rank]] * WIDTH
        store(totals, at, add(load_eight(values, rank * WIDTH), load_eight(totals, at)))


@compiled
def _group_means(totals: Floats, weights: Floats, members: Floats, means: Floats) -> None:
    for group in range(len(members)):
        factor = repeat_eight(weights[group] / max(members[group], np.float32(1)))
        store(means, group * WIDTH, multiply(factor, load_eight(totals, group * WIDTH)))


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
