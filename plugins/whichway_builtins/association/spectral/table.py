"""The table of copula coefficients for rows whose ranks are complete and untied."""

from functools import lru_cache

import numpy as np

from whichway_builtins.association.spectral.phenotype import (
    NEAR_EMPTY,
    Contrasts,
    orthonormal,
    predicted_variance,
)
from whichway_builtins.numerics.compiled import compiled
from whichway_builtins.numerics.lanes import (
    LANES,
    in_panels,
    load,
    multiply_add,
    repeat,
    repeat_pair,
    store,
)
from whichway_core import Floats, Ints
from whichway_core.covariates import extend_basis
from whichway_core.ranks import BASIS_COLUMNS, rank_basis

PANEL = LANES // 2
_MIRROR = np.tile(np.array([-1, 1], np.float32), PANEL)


class CoefficientTable:
    """T = AᵀG / √((A²)ᵀH) for (n × k) contrasts G and their variance shares H.

    One vector holds pairs from G and H, so one product serves both sums. Each column of A is odd
    or even about the middle rank, so mirrored ranks share a product too. The even ones meet
    contrasts from which the samples' noise levels have been taken out.
    """

    def __init__(self, contrasts: Contrasts) -> None:
        columns, nuisance = contrasts.columns, contrasts.nuisance
        n, self.width = columns.shape
        with_noise = extend_basis(nuisance, contrasts.noise)

        def panels(columns: Floats) -> Floats:
            variances = predicted_variance(columns**2, with_noise)
            return in_panels(np.stack([columns, variances], axis=2).reshape(n, -1))

        self.odd = self.even = panels(columns)
        if contrasts.noise.size:
            self.even = panels(orthonormal(with_noise, columns, NEAR_EMPTY)[0])
        self.weights = _weights(n)

    def __call__(self, samples_by_rank: Ints) -> Floats:
        """(8 × k × sites) coefficients, each near standard normal under independence."""
        sums = np.empty((len(self.odd), len(samples_by_rank), BASIS_COLUMNS, LANES), np.float32)
        table = np.empty((BASIS_COLUMNS, self.width, len(samples_by_rank)), np.float32)
        for odd, even, found in zip(self.odd, self.even, sums, strict=True):
            _accumulate(samples_by_rank, odd, even, self.weights, _MIRROR, found)
        _divide(sums, table)
        return table


@lru_cache(maxsize=64)
def _weights(n: int) -> Floats:
    """Each shape and its square, for the lower half of the ranks."""
    half = rank_basis(n)[: (n + 1) // 2]
    weights = np.stack([half, half**2], axis=2).astype(np.float32, order="C")
    weights[n // 2 :] /= 2  # An odd n's middle rank is its own mirror.
    return weights


@compiled
def _divide(sums: Floats, table: Floats) -> None:
    for j in range(BASIS_COLUMNS):
        for k in range(table.shape[1]):
            panel, lane = k // PANEL, 2 * (k % PANEL)
            for site in range(table.shape[2]):
                variance = sums[panel, site, j, lane + 1] + np.float32(1e-30)  # Empty shapes.
                table[j, k, site] = sums[panel, site, j, lane] / np.sqrt(variance)


@compiled
def _accumulate(
    samples: Ints, for_odd: Floats, for_even: Floats, weights: Floats, mirror: Floats, sums: Floats
) -> None:
    last = samples.shape[1] - 1
    plus, minus = repeat(1.0), load(mirror, 0)
    for row in range(len(samples)):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat(0.0)
        for rank in range(len(weights)):
            low, high = samples[row, rank] * LANES, samples[row, np.uint64(last - rank)] * LANES
            odd = multiply_add(minus, load(for_odd, high), load(for_odd, low))
            even = multiply_add(plus, load(for_even, high), load(for_even, low))
            at = rank * BASIS_COLUMNS * 2
            s0 = multiply_add(repeat_pair(weights, at), odd, s0)
            s1 = multiply_add(repeat_pair(weights, at + 2), even, s1)
            s2 = multiply_add(repeat_pair(weights, at + 4), odd, s2)
            s3 = multiply_add(repeat_pair(weights, at + 6), even, s3)
            s4 = multiply_add(repeat_pair(weights, at + 8), odd, s4)
            s5 = multiply_add(repeat_pair(weights, at + 10), even, s5)
            s6 = multiply_add(repeat_pair(weights, at + 12), odd, s6)
            s7 = multiply_add(repeat_pair(weights, at + 14), even, s7)
        at = row * BASIS_COLUMNS * LANES
        store(sums, at, s0)
        store(sums, at + LANES, s1)
        store(sums, at + 2 * LANES, s2)
        store(sums, at + 3 * LANES, s3)
        store(sums, at + 4 * LANES, s4)
        store(sums, at + 5 * LANES, s5)
        store(sums, at + 6 * LANES, s6)
        store(sums, at + 7 * LANES, s7)
