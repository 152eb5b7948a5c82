"""The table of coefficients for sites with groups, many gaps or one dominant value.

Random ranks would be valid for gaps and ties, but throw most of the power away.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whichway_builtins.association.spectral.eights import WIDTH
from whichway_builtins.association.spectral.layer_sums import layer_sums
from whichway_builtins.association.spectral.layers import Layer
from whichway_builtins.association.spectral.layout import WHOLE, WITHIN, RankedSites, Sums
from whichway_builtins.association.spectral.shapes import bases_for
from whichway_builtins.association.spectral.tails import (
    from_normal,
    give_normal_tails,
    inflation,
    rate_of,
    to_normal,
)
from whichway_builtins.numerics.lanes import (
    add,
    divide,
    if_above,
    larger,
    load_eight,
    multiply,
    multiply_add,
    repeat_eight,
    root,
    smaller,
    store,
)
from whichway_builtins.numerics.ordering import Ordering
from whichway_builtins.numerics.panels import unset
from whichway_core import Floats
from whichway_numerics.compiled import borrowed, compiled
from whichway_numerics.tails import FEWEST_FREEDOMS

# The tables of this many sites, and the totals of this many groups, stay in the processor's cache.
CHUNK_SITES, CHUNK_GROUPS = 4_096, 200_000
# Swapping two neighbours among n ranks lowers a perfect correlation by about this over n³.
RANK_STEP, FEWEST_RANKS = 12, 4


class LayeredTable:
    """Gives (8 × k × sites) coefficients, with NaN for those that a site cannot measure."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self.bases = bases_for(len(layers[0].layout.groups))
        self.by_dimension = [_by_dimension(layer) for layer in layers]

    def __call__(self, ordering: Ordering, ties: tuple[Floats, Floats] | None = None) -> Floats:
        """`ties` holds the scores and the residuals of sites whose ties are to be kept."""
        scores, residuals = ties or np.empty((2, 0, 0), np.float32)
        samples, observed = ordering.samples, ordering.observed
        table = np.empty((WIDTH, len(self.layers[0].lengths), len(samples)), np.float32)
        layout = self.layers[0].layout
        groups = 0 if layout.kind == WHOLE else len(layout.sizes)
        step = min(CHUNK_SITES, CHUNK_GROUPS // (groups + 1) + 1, len(samples))
        totals = unset(step, groups, WIDTH)
        for start in range(0, len(samples), step):
            rows = slice(start, start + step)
            some = samples[rows], observed[rows], scores[rows], residuals[rows]
            table[:, :, rows] = self._table(RankedSites(*some, self.bases, totals)).T
        return table

    def _table(self, sites: RankedSites) -> Floats:
        """(sites × k × 8)."""
        first, sums = self.layers[0], []
        for layer, by_dimension in zip(self.layers, self.by_dimension, strict=True):
            sums.append(_empty_sums(layer, len(sites.samples), self._skewed(layer, sites)))
            layer_sums(sites, layer.layout, sums[-1], layer is first)
            _to_deviates(sums[-1], *by_dimension)
        if first.layout.kind == WHOLE:
            return _as_if_complete(sums[0].table, first)
        if len(sums) > 1:
            lengths = np.array([layer.lengths for layer in self.layers], np.float32)
            _combine(sums[0], sums[1], lengths)
        return sums[0].table

    def _skewed(self, layer: Layer, sites: RankedSites) -> bool:
        """Whether the layer's coefficients need `give_normal_tails`."""
        if layer.layout.kind == WHOLE:  # Untied shapes have light tails, whatever the contrasts.
            return bool(len(sites.scores))
        # A layer of very few units has its correlation capped instead. Shrinking it too would keep
        # the null's draws below that cap, and so make a site that reaches it seem too rare.
        return layer.shapes > 1 or (layer.layout.kind == WITHIN and len(self.layers) > 1)


def _empty_sums(layer: Layer, sites: int, skewed: bool) -> Sums:
    """With the complete contrasts' powers, which the kernel replaces only at sites with gaps."""
    return Sums(
        np.empty((sites, len(layer.lengths), WIDTH), np.float32),
        np.empty((sites, 3, WIDTH), np.float32),
        np.tile(layer.layout.powers, (sites * skewed, 1, 1, 1)),
        np.empty((sites, 2), np.float32),
    )


def _freedom(layer: Layer, dimension: Floats) -> Floats:
    """(dimensions × 8): the number of dimensions in which each shape meets the contrasts."""
    freedom: Floats = dimension / inflation(dimension, layer.lost)[:, 0] - layer.intercepts
    return freedom.T


def _by_dimension(layer: Layer) -> tuple[Floats, Floats]:
    """For each dimension that gaps can leave: the shapes' rates, and the first shape's gain.

    A shape that cannot be measured has the rate NaN. Gaps let a contrast follow the covariates that
    were not refitted, by a share that is known on average. The first shape is free of them, so
    that share is no part of its correlation: the gain takes it out.
    """
    dimension = np.maximum(np.arange(layer.dimension + 1, dtype=np.float32), 1)
    freedom = _freedom(layer, dimension)
    # With few ranks the shapes are nearly functions of each other, so only the first few count.
    too_many = np.minimum(layer.shapes, dimension / 3)[:, None] <= np.arange(WIDTH)
    rates = np.where(too_many | (freedom < FEWEST_FREEDOMS), np.nan, rate_of(freedom))

    def left_after(columns: int) -> Floats:
        left: Floats = np.maximum(dimension - columns, 1) / max(layer.dimension - columns, 1)
        return left

    fitted = layer.lost + layer.intercepts
    gains = left_after(min(layer.layout.noise, fitted)) / left_after(fitted)
    return rates.astype(np.float32, order="C"), gains


@compiled
def _to_deviates(sums: Sums, rates: Floats, gains: Floats) -> None:
    """Turn a layer's coefficients into standard normal deviates, or NaN."""
    work, zero = np.empty((sums.table.shape[1] + 2, WIDTH), np.float32), repeat_eight(0.0)
    sums = borrowed(sums)
    for row in range(len(sums.table)):
        table, units = sums.table[row], max(sums.counts[row, 0], 1.0)
        dimension = min(max(round(sums.counts[row, 1]), 1), len(rates) - 1)
        if len(sums.contrast_powers):
            missing, powers = 1 - dimension / (len(rates) - 1), sums.contrast_powers[row]
            give_normal_tails(
                table, sums.shape_powers[row], powers, units, dimension, missing, work
            )
        gain = gains[dimension]
        for k in range(len(table) if gain != 1 else 0):
            table[k, 0] *= np.sqrt(gain / (1 + abs(gain - 1) * table[k, 0] ** 2 / dimension))
        # Few samples, or few groups, have few orders, so even the best of them is not very rare.
        highest = 1 - RANK_STEP / float(max(dimension, FEWEST_RANKS)) ** 3
        rate, scale = load_eight(rates, dimension * WIDTH), repeat_eight(1 / np.sqrt(dimension))
        for at in range(0, table.size, WIDTH):
            lanes = multiply(load_eight(table, at), scale)
            held = smaller(larger(lanes, repeat_eight(-highest)), repeat_eight(highest))
            found = to_normal(held, rate)
            store(table, at, if_above(multiply(lanes, lanes), zero, found, repeat_eight(np.nan)))


def _as_if_complete(deviates: Floats, layer: Layer) -> Floats:
    """The coefficients that would be as rare at a complete site, whose null all sites share."""
    complete = np.array([layer.dimension], np.float32)
    freedom = np.tile(_freedom(layer, complete), (deviates.shape[1], 1))
    return from_normal(deviates, rate_of(freedom)) * np.sqrt(freedom + layer.intercepts)


@compiled
def _combine(within: Sums, between: Sums, lengths: Floats) -> None:
    """Put into the first table both layers' deviates, weighted by how much an effect moves them.

    That is the contrast's length in the layer over the shape's spread there, as in the score test
    of a random intercept. The weights bear on power alone: any would give standard deviates.
    """
    within, between = borrowed((within, between))
    for row in range(len(within.table)):
        inner = _precision(within, row)
        outer = smaller(_precision(between, row), inner)
        for k in range(lengths.shape[1]):
            at = (row * lengths.shape[1] + k) * WIDTH
            a, of_a = _weighted(load_eight(within.table, at), inner, lengths[0, k])
            b, of_b = _weighted(load_eight(between.table, at), outer, lengths[1, k])
            length = root(multiply_add(of_a, of_a, multiply(of_b, of_b)))
            store(within.table, at, divide(add(a, b), length))


@compiled
def _precision(sums: Sums, row: int) -> Any:
    """One over each shape's spread. One value's worth of its whole variance, 1, steadies that."""
    squares = add(load_eight(sums.shape_powers[row], 0), repeat_eight(1.0))
    return root(divide(repeat_eight(sums.counts[row, 1] + 1), squares))


@compiled
def _weighted(deviates: Any, precision: Any, length: float) -> tuple[Any, Any]:
    """The deviates times their weights, and those; both are 0 for NaN."""
    weights, zero = multiply(precision, repeat_eight(length)), repeat_eight(0.0)
    lowest = repeat_eight(-np.inf)
    products = if_above(deviates, lowest, multiply(deviates, weights), zero)
    return products, if_above(deviates, lowest, weights, zero)
