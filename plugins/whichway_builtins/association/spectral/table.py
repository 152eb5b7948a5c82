"""The table of copula coefficients for rows whose ranks are complete and untied."""

from functools import lru_cache
from typing import Any

import numpy as np

from whichway_builtins.association.spectral.phenotype import (
    NEAR_EMPTY,
    Contrasts,
    orthonormal,
    predicted_variance,
)
from whichway_builtins.numerics.lanes import (
    LANES,
    add,
    divide,
    in_panels,
    joined,
    load,
    multiply_add,
    padded,
    repeat,
    repeat_pair,
    root,
    store,
    subtract_add,
    swap_pairs,
)
from whichway_core import Floats, Ints
from whichway_core.compiled import compiled_in_place, compiled_part, prefetch
from whichway_core.covariates import extend_basis
from whichway_core.ranks import BASIS_COLUMNS, rank_basis

PANEL = LANES // 2
SHAPES = BASIS_COLUMNS // 2
SITES_PER_SWEEP = 32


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

        for_even = columns
        if contrasts.noise.size:
            for_even = orthonormal(with_noise, columns, NEAR_EMPTY)[0]
        self.panels = padded(np.stack([panels(columns), panels(for_even)]))
        self.weights = _weights(n)

    def __call__(self, samples_by_rank: Ints) -> Floats:
        """(8 × k × sites) coefficients, each near standard normal under independence."""
        table = np.empty((BASIS_COLUMNS, self.width, len(samples_by_rank)), np.float32)
        spare = np.empty((SHAPES, LANES), np.float32)
        _fill(samples_by_rank, self.panels, self.weights, spare, table)
        return table


@lru_cache(maxsize=64)
def _weights(n: int) -> Floats:
    """(odd and even × lower ranks × 4 × 2): each shape and its square."""
    half = rank_basis(n)[: (n + 1) // 2].reshape(-1, SHAPES, 2).transpose(2, 0, 1)
    weights = np.stack([half, half**2], axis=3).astype(np.float32, order="C")
    weights[:, n // 2 :] /= 2  # An odd n's middle rank is its own mirror.
    return weights


@compiled_in_place
def _fill(samples: Ints, panels: Floats, weights: Floats, spare: Floats, table: Floats) -> None:
    last, n = len(samples) - 1, samples.shape[1]
    share = n // panels.shape[1]
    for first in range(0, last + 1, SITES_PER_SWEEP):
        for panel in range(panels.shape[1]):
            for parity in range(2):
                for site in range(first, min(first + SITES_PER_SWEEP, last + 1), 2):
                    later = (site + SITES_PER_SWEEP) * n
                    prefetch(samples, later + (2 * panel + parity) * share, share)
                    other, columns = min(site + 1, last), panels[parity, panel]
                    sums = _sums(samples[site], samples[other], columns, weights[parity], parity)
                    _put(sums[0], parity, panel, site, spare, table)
                    _put(sums[1], parity, panel, other, spare, table)


@compiled_part
def _sums(first: Ints, second: Ints, columns: Floats, shapes: Floats, parity: int) -> Any:
    """Four shapes at two sites at once: reading the weights takes as long as using them."""
    one = two = _four_times(repeat(0.0))
    for low in range(len(shapes)):
        high, at = np.uintp(len(first) - 1 - low), low * SHAPES * 2
        four = joined(
            joined(repeat_pair(shapes, at), repeat_pair(shapes, at + 2)),
            joined(repeat_pair(shapes, at + 4), repeat_pair(shapes, at + 6)),
        )
        one = multiply_add(four, _folded(columns, first[low], first[high], parity), one)
        two = multiply_add(four, _folded(columns, second[low], second[high], parity), two)
    return one, two


@compiled_part
def _four_times(lanes: Any) -> Any:
    return joined(joined(lanes, lanes), joined(lanes, lanes))


@compiled_part
def _folded(columns: Floats, low: int, high: int, parity: int) -> Any:
    """What the samples at two mirrored ranks give four odd shapes (`parity` 0), or four even."""
    lower, upper = load(columns, low * LANES), load(columns, high * LANES)
    return _four_times(add(lower, upper) if parity else subtract_add(lower, upper))


@compiled_part
def _put(sums: Any, parity: int, panel: int, site: int, spare: Floats, table: Floats) -> None:
    variances = add(swap_pairs(sums), _four_times(repeat(1e-30)))  # Shapes may be empty.
    store(spare, 0, divide(sums, root(variances)))
    for shape in range(SHAPES):
        for k in range(min(PANEL, table.shape[1] - panel * PANEL)):
            at = np.uintp(2 * shape + parity), np.uintp(panel * PANEL + k), np.uintp(site)
            table[at] = spare[shape, 2 * k]
