"""The table of coefficients for sites with groups, many gaps or one dominant value.

Random ranks would be valid for gaps and ties, but throw most of the power away.
"""

from collections.abc import Sequence

import numpy as np

from whichway_builtins.association.spectral.eights import WIDTH
from whichway_builtins.association.spectral.layer_sums import layer_sums
from whichway_builtins.association.spectral.layers import Layer
from whichway_builtins.association.spectral.layout import WHOLE, WITHIN, RankedSites, Sums
from whichway_builtins.association.spectral.shapes import bases_for
from whichway_builtins.association.spectral.tails import (
    from_normal,
    inflation,
    to_normal,
    with_normal_tails,
)
from whichway_builtins.numerics.ordering import Ordering
from whichway_core import Floats

# The tables of this many sites stay in the processor's cache.
CHUNK_SITES = 1_024
FEWEST_FREEDOMS = 2
# Swapping two neighbours among n ranks lowers a perfect correlation by about this over n³.
RANK_STEP, FEWEST_RANKS = 12, 4
_SHAPES = np.arange(WIDTH)[:, None, None]


class LayeredTable:
    """Gives (8 × k × sites) coefficients, with NaN for those that a site cannot measure."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self.bases = bases_for(len(layers[0].layout.groups))

    def __call__(self, ordering: Ordering, ties: tuple[Floats, Floats] | None = None) -> Floats:
        """`ties` holds the scores and the residuals of sites whose ties are to be kept."""
        scores, residuals = ties or np.empty((2, 0, 0), np.float32)
        samples, observed, tables = ordering.samples, ordering.observed, []
        for start in range(0, len(ordering.samples), CHUNK_SITES):
            rows = slice(start, start + CHUNK_SITES)
            tables.append(
                self._table(
                    RankedSites(
                        samples[rows], observed[rows], scores[rows], residuals[rows], self.bases
                    )
                )
            )
        return np.concatenate(tables, axis=2)

    def _table(self, sites: RankedSites) -> Floats:
        first = self.layers[0]
        sums = [
            _empty_sums(layer, len(sites.samples), self._skewed(layer, sites))
            for layer in self.layers
        ]
        for layer, found in zip(self.layers, sums, strict=True):
            layer_sums(sites, layer.layout, found)
        if first.layout.kind == WHOLE:
            return _as_if_complete(_deviates(first, sums[0]), first)
        return _combined(self.layers, sums)

    def _skewed(self, layer: Layer, sites: RankedSites) -> bool:
        """Whether the layer's coefficients need `with_normal_tails`."""
        if layer.layout.kind == WHOLE:  # Untied shapes have light tails, whatever the contrasts.
            return bool(len(sites.scores))
        # A handful of groups is held by the cap on its correlation, which noise must then reach.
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
    """(8 × 1 × sites): the number of dimensions in which each shape meets the contrasts."""
    freedom: Floats = dimension / inflation(dimension, layer.lost) - layer.intercepts
    return freedom


def _deviates(layer: Layer, sums: Sums) -> Floats:
    """A layer's coefficients as standard normal deviates."""
    table: Floats = np.ascontiguousarray(sums.table.T)
    units, dimension = np.maximum(sums.counts.T, 1, order="C")
    freedom = _freedom(layer, dimension)
    unmeasured = (table == 0) | (freedom < FEWEST_FREEDOMS)
    # Among few ranks, one shape's perfect match would be counted again by all the others.
    unmeasured |= np.minimum(layer.shapes, dimension / 3) <= _SHAPES
    if len(sums.contrast_powers):
        of_shapes = np.ascontiguousarray(sums.shape_powers.transpose(1, 2, 0))
        of_contrasts = sums.contrast_powers.transpose(2, 1, 3, 0).reshape(3, -1, len(units))
        of_contrasts = np.ascontiguousarray(of_contrasts[:, : table.shape[1]])
        missing = np.maximum(1 - dimension / layer.dimension, 0)
        table = with_normal_tails(table, of_shapes, of_contrasts, units, dimension, missing)
    correlations = table / np.sqrt(dimension)
    correlations[0] = _among_residuals(correlations[0], layer, dimension)
    # Few samples, or few groups, have few orders, so even the best of them is not very rare.
    highest = 1 - RANK_STEP / np.maximum(dimension, FEWEST_RANKS) ** 3
    deviates = to_normal(np.clip(correlations, -highest, highest), freedom)
    deviates[unmeasured] = np.nan
    return deviates


def _among_residuals(correlations: Floats, layer: Layer, dimension: Floats) -> Floats:
    """The first shape's correlations, as if all the covariates had been refitted at its site.

    Gaps let a contrast follow those that were not, by a share that is known on average. The first
    shape is free of them, so that share is no part of the correlation.
    """

    def left_after(columns: int) -> Floats:
        return np.maximum(dimension - columns, 1) / max(layer.dimension - columns, 1)

    fitted = layer.lost + layer.intercepts
    gain = left_after(min(layer.layout.noise, fitted)) / left_after(fitted)
    corrected: Floats = correlations * np.sqrt(gain / (1 + np.abs(gain - 1) * correlations**2))
    return corrected


def _as_if_complete(deviates: Floats, layer: Layer) -> Floats:
    """The coefficients that would be as rare at a complete site, whose null all sites share."""
    freedom = _freedom(layer, np.array([layer.dimension], np.float32))
    return from_normal(deviates, freedom) * np.sqrt(freedom + layer.intercepts)


def _combined(layers: Sequence[Layer], sums: Sequence[Sums]) -> Floats:
    """Each layer's deviates, weighted by how much a true effect would move them.

    That is the contrast's length in the layer over the shape's spread there, as in the score test
    of a random intercept. The weights bear on power alone: any would give standard deviates.
    """
    tables = [_deviates(*both) for both in zip(layers, sums, strict=True)]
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
