"""The table of copula coefficients for rows whose ranks are complete and untied."""

import numpy as np

from whichway_builtins.numerics.compiled import compiled
from whichway_builtins.numerics.lanes import (
    LANES,
    load,
    multiply_add,
    padded,
    repeat,
    repeat_pair,
    store,
)
from whichway_core import Floats, Ints
from whichway_core.ranks import BASIS_COLUMNS, rank_basis

PANEL = LANES // 2
_MIRROR = np.tile(np.array([-1, 1], np.float32), PANEL)


def row_scales(samples: Ints, nuisance: int) -> Floats:
    """(rows × 8 × 1) factors that give the coefficients of residuals unit variance.

    Residuals are negatively correlated, for twins perfectly. That inflates the odd shapes, the
    more the lower their frequency.
    """
    lost = (nuisance - 1) / np.maximum(samples - nuisance + 1, 1)[:, None]
    orders = np.arange(1, BASIS_COLUMNS + 1)
    excess = np.where(orders == 1, lost, orders % 2 * np.minimum(lost, 1) ** orders)
    scales: Floats = (1 + excess[:, :, None]) ** -0.5
    return scales


class CoefficientTable:
    """T = AᵀG / √((A²)ᵀH) for (k × n) contrasts G and their variance shares H.

    One vector holds eight pairs from G and H, so one product serves both sums. Each column of
    A is odd or even about the middle rank, so mirrored ranks share a product too.
    """

    def __init__(self, contrasts: Floats, variances: Floats) -> None:
        self.width, n = contrasts.shape
        paired = np.stack([contrasts.T, variances.T], axis=2).reshape(n, -1)
        self.panels = [padded(paired[:, k : k + LANES]) for k in range(0, 2 * self.width, LANES)]
        half = rank_basis(n)[: (n + 1) // 2]
        self.weights = np.stack([half, half**2], axis=2).astype(np.float32, order="C")
        self.weights[n // 2 :] /= 2  # An odd n's middle rank is its own mirror.

    def __call__(self, samples_by_rank: Ints) -> Floats:
        """(rows × 8 × k) coefficients, each near standard normal under independence."""
        table = np.empty(
            (len(samples_by_rank), BASIS_COLUMNS, len(self.panels) * PANEL), np.float32
        )
        sums = np.empty((BASIS_COLUMNS, LANES), np.float32)
        for index, panel in enumerate(self.panels):
            _accumulate(samples_by_rank, panel, self.weights, _MIRROR, sums, index * PANEL, table)
        return table[:, :, : self.width]


@compiled
def _accumulate(
    samples: Ints,
    panel: Floats,
    weights: Floats,
    mirror: Floats,
    sums: Floats,
    first: int,
    table: Floats,
) -> None:
    last = samples.shape[1] - 1
    plus, minus = repeat(1.0), load(mirror, 0)
    for row in range(len(samples)):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat(0.0)
        for rank in range(len(weights)):
            low = load(panel, samples[row, rank] * LANES)
            high = load(panel, samples[row, np.uint64(last - rank)] * LANES)
            odd, even = multiply_add(minus, high, low), multiply_add(plus, high, low)
            at = rank * BASIS_COLUMNS * 2
            s0 = multiply_add(repeat_pair(weights, at), odd, s0)
            s1 = multiply_add(repeat_pair(weights, at + 2), even, s1)
            s2 = multiply_add(repeat_pair(weights, at + 4), odd, s2)
            s3 = multiply_add(repeat_pair(weights, at + 6), even, s3)
            s4 = multiply_add(repeat_pair(weights, at + 8), odd, s4)
            s5 = multiply_add(repeat_pair(weights, at + 10), even, s5)
            s6 = multiply_add(repeat_pair(weights, at + 12), odd, s6)
            s7 = multiply_add(repeat_pair(weights, at + 14), even, s7)
        store(sums, 0, s0)
        store(sums, LANES, s1)
        store(sums, 2 * LANES, s2)
        store(sums, 3 * LANES, s3)
        store(sums, 4 * LANES, s4)
        store(sums, 5 * LANES, s5)
        store(sums, 6 * LANES, s6)
        store(sums, 7 * LANES, s7)
        for j in range(BASIS_COLUMNS):
            for k in range(PANEL):
                variance = sums[j, 2 * k + 1] + np.float32(1e-30)  # Padding has none.
                table[row, j, np.uint64(first + k)] = sums[j, 2 * k] / np.sqrt(variance)
