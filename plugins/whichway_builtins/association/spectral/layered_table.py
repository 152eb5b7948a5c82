"""The table of coefficients for sites with groups, many gaps or one dominant value.

Random ranks would be valid for gaps and ties, but throw most of the power away.
"""

from collections.abc import Sequence

import numpy as np

from whichway_builtins.association.spectral.layer_sums import WHOLE, WIDTH, Sums, layer_sums
from whichway_builtins.association.spectral.layers import Layer
from whichway_builtins.association.spectral.shapes import share_ties, untied_shapes
from whichway_builtins.association.spectral.tails import (
    from_normal,
    inflation,
    to_normal,
    with_normal_tails,
)
from whichway_builtins.numerics.lanes import padded
from whichway_builtins.numerics.ordering import Ordering
from whichway_core import Floats
from whichway_core.ranks import rank_basis

# The shapes of this many values stay in the processor's cache.
CHUNK_CELLS = 16_000
FEWEST_FREEDOMS = 2


class LayeredTable:
    """Gives (8 × k × sites) coefficients, with NaN for those that a site cannot measure."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self.basis = padded(rank_basis(len(layers[0].layout.groups)), WIDTH)

    def __call__(self, ordering: Ordering, ties: tuple[Floats, Floats] | None = None) -> Floats:
        """`ties` holds the scores and the residuals of sites whose ties are to be kept."""
        sums = self._sums(ordering, ties)
        first = self.layers[0]
        if first.layout.kind == WHOLE:
            return _as_if_complete(_deviates(first, sums[0], skewed=ties is not None), first)
        return _combined(self.layers, sums)

    def _sums(self, ordering: Ordering, ties: tuple[Floats, Floats] | None) -> list[Sums]:
        sites, n = ordering.samples.shape
        found = [_empty_sums(layer, sites) for layer in self.layers]
        step = max(CHUNK_CELLS // n, 1)
        shapes = padded(np.zeros((min(step, sites), n, WIDTH), np.float32), WIDTH)
        for rows in (slice(start, start + step) for start in range(0, sites, step)):
            samples, observed = ordering.samples[rows], ordering.observed[rows]
            chunk = shapes[: len(samples)]
            untied_shapes(samples, observed, self.basis, chunk)
            if ties:
                share_ties(samples, observed, ties[0][rows], ties[1][rows], chunk)
            for layer, sums in zip(self.layers, found, strict=True):
                layer_sums(chunk, samples, observed, layer.layout, Sums(*(s[rows] for s in sums)))
        return found


def _empty_sums(layer: Layer, sites: int) -> Sums:
    shapes = (len(layer.lengths), WIDTH), (3, WIDTH), (len(layer.layout.contrasts), 3, WIDTH), (2,)
    return Sums(*(np.empty((sites, *shape), np.float32) for shape in shapes))


def _freedom(layer: Layer, dimension: Floats) -> Floats:
    """(8 × 1 × sites): the number of dimensions in which each shape meets the contrasts."""
    freedom: Floats = dimension / inflation(dimension, layer.lost) - layer.intercepts
    return freedom


def _deviates(layer: Layer, sums: Sums, *, skewed: bool) -> Floats:
    """A layer's coefficients as standard normal deviates."""
    table: Floats = np.ascontiguousarray(sums.table.T)
    units, dimension = np.maximum(sums.counts.T, 1, order="C")
    freedom = _freedom(layer, dimension)
    unmeasured = (table == 0) | (freedom < FEWEST_FREEDOMS)
    unmeasured[layer.shapes :] = True
    if skewed:
        of_shapes = np.ascontiguousarray(sums.shape_powers.transpose(1, 2, 0))
        of_contrasts = sums.contrast_powers.transpose(2, 1, 3, 0).reshape(3, -1, len(units))
        of_contrasts = np.ascontiguousarray(of_contrasts[:, : table.shape[1]])
        table = with_normal_tails(table, of_shapes, of_contrasts, units, dimension)
    # Gaps let a contrast follow the covariates that were not refitted. The first shape is free
    # of them, so that share of the contrast cannot add to its coefficient.
    refitted = min(layer.layout.noise, layer.lost + layer.intercepts)

    def left_after(columns: int) -> Floats:
        return np.maximum(dimension - columns, 1) / max(layer.dimension - columns, 1)

    table[0] *= np.sqrt(left_after(refitted) / left_after(layer.lost + layer.intercepts))
    deviates = to_normal(table / np.sqrt(dimension), freedom)
    deviates[unmeasured] = np.nan
    return deviates


def _as_if_complete(deviates: Floats, layer: Layer) -> Floats:
    """The coefficients that would be as rare at a complete site, whose null all sites share."""
    freedom = _freedom(layer, np.array([layer.dimension], np.float32))
    return from_normal(deviates, freedom) * np.sqrt(freedom + layer.intercepts)


def _combined(layers: Sequence[Layer], sums: Sequence[Sums]) -> Floats:
    """Each layer's deviates, weighted by how much a true effect would move them.

    That is the contrast's length in the layer over the shape's spread there, as in the score test
    of a random intercept. The weights bear on power alone: any would give standard deviates.
    """
    tables = [_deviates(*both, skewed=True) for both in zip(layers, sums, strict=True)]
    if len(tables) == 1:
        return tables[0]
    # One value's worth of a shape's whole variance, 1, steadies an estimate from few.
    within, between = ((one.shape_powers[:, 0].T + 1) / (one.counts[:, 1] + 1) for one in sums)
    variances = within, np.maximum(between, within)
    total, squares = np.zeros((2, *tables[0].shape), np.float32)
    for layer, table, variance in zip(layers, tables, variances, strict=True):
        weights = layer.lengths.astype(np.float32)[:, None] / np.sqrt(variance, order="C")[:, None]
        missing = np.isnan(table)
        weights[missing] = table[missing] = 0
        total += weights * table
        squares += weights * weights
    with np.errstate(invalid="ignore"):
        combined: Floats = total / np.sqrt(squares)
    return combined
