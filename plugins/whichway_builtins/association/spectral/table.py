"""The table of copula coefficients for rows whose ranks are complete and untied."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from whichway_builtins.association.spectral.phenotype import (
    NEAR_EMPTY,
    Contrasts,
    predicted_variance,
)
from whichway_builtins.numerics.lanes import (
    LANES,
    add,
    divide,
    load,
    multiply_add,
    repeat,
    repeat_pair,
    root,
    store,
    subtract_add,
    swap_pairs,
)
from whichway_builtins.numerics.panels import in_panels, padded
from whichway_core import Floats, Ints
from whichway_numerics.basis import extend_basis, gram_schmidt
from whichway_numerics.compiled import compiled, prefetch
from whichway_numerics.ranks import BASIS_COLUMNS, rank_basis

PANEL = LANES // 2
SHAPES = BASIS_COLUMNS // 2
# Four shapes at three sites, and their inputs, fill the sixteen registers of AVX2.
SITES = 3
SITES_PER_SWEEP = 8 * SITES

Three: TypeAlias = tuple[Any, Any, Any]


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
            for_even = gram_schmidt(with_noise, columns, NEAR_EMPTY)[0]
        self.panels = padded(np.stack([panels(columns), panels(for_even)]))
        self.weights = _weights(n)

    def __call__(self, samples_by_rank: Ints) -> Floats:
        """(8 × k × sites) coefficients, each near standard normal under independence."""
        table = np.empty((BASIS_COLUMNS, self.width, len(samples_by_rank)), np.float32)
        spare = np.empty((SHAPES, SITES, LANES), np.float32)
        _fill(samples_by_rank, self.panels, self.weights, spare, table)
        return table


@lru_cache(maxsize=64)
def _weights(n: int) -> Floats:
    """(odd and even × lower ranks × 4 × 2): each shape and its square."""
    half = rank_basis(n)[: (n + 1) // 2].reshape(-1, SHAPES, 2).transpose(2, 0, 1)
    weights = np.stack([half, half**2], axis=3).astype(np.float32, order="C")
    weights[:, n // 2 :] /= 2  # An odd n's middle rank is its own mirror.
    return weights


@compiled
def _fill(samples: Ints, panels: Floats, weights: Floats, spare: Floats, table: Floats) -> None:
    last, n = len(samples) - 1, samples.shape[1]
    share = SITES * n // (2 * panels.shape[1])
    for first in range(0, last + 1, SITES_PER_SWEEP):
        for panel in range(panels.shape[1]):
            for parity in range(2):
                for site in range(first, min(first + SITES_PER_SWEEP, last + 1), SITES):
                    later = (site + SITES_PER_SWEEP) * n
                    prefetch(samples, later + (2 * panel + parity) * share, share)
                    sites = site, min(site + 1, last), min(site + 2, last)
                    _sum(samples, sites, panels[parity, panel], weights[parity], parity, spare)
                    _put(spare, sites, panel * PANEL, parity, table)


@compiled
def _sum(
    samples: Ints, sites: Three, columns: Floats, shapes: Floats, parity: int, quotients: Floats
) -> None:
    """Fill (4 × 3 × lanes) with the coefficients of the odd shapes (`parity` 0), or the even."""
    a, b, c = samples[sites[0]], samples[sites[1]], samples[sites[2]]
    s0 = s1 = s2 = s3 = repeat(0.0), repeat(0.0), repeat(0.0)
    for low in range(len(shapes)):
        high, at = np.uintp(len(a) - 1 - low), low * SHAPES * 2
        folded = (
            _folded(columns, a[low], a[high], parity),
            _folded(columns, b[low], b[high], parity),
            _folded(columns, c[low], c[high], parity),
        )
        s0 = _added(s0, repeat_pair(shapes, at), folded)
        s1 = _added(s1, repeat_pair(shapes, at + 2), folded)
        s2 = _added(s2, repeat_pair(shapes, at + 4), folded)
        s3 = _added(s3, repeat_pair(shapes, at + 6), folded)
    for shape, sums in enumerate((s0, s1, s2, s3)):
        for site, pairs in enumerate(sums):
            variances = add(swap_pairs(pairs), repeat(1e-30))  # Shapes may be empty.
            store(quotients, (shape * SITES + site) * LANES, divide(pairs, root(variances)))


@compiled
def _folded(columns: Floats, low: int, high: int, parity: int) -> Any:
    """What the samples at two mirrored ranks give to a shape."""
    lower, upper = load(columns, low * LANES), load(columns, high * LANES)
    return add(lower, upper) if parity else subtract_add(lower, upper)


@compiled
def _added(sums: Three, weight: Any, terms: Three) -> Three:
    return (
        multiply_add(weight, terms[0], sums[0]),
        multiply_add(weight, terms[1], sums[1]),
        multiply_add(weight, terms[2], sums[2]),
    )


@compiled
def _put(quotients: Floats, sites: Three, first: int, parity: int, table: Floats) -> None:
    for shape in range(SHAPES):
        for k in range(min(PANEL, table.shape[1] - first)):
            cells = table[2 * shape + parity, first + k]
            for site in range(SITES):
                cells[np.uintp(sites[site])] = quotients[shape, site, 2 * k]
