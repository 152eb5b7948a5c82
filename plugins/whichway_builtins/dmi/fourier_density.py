"""The self-consistent Fourier density of two variables' normal scores, and their MI.

Bernacchia and Pigolotti (2011) and O'Brien et al. (2016) keep the frequencies around the origin
where the empirical characteristic function C has |C|² ≥ c = 4(n − 1)/n², multiply them by
n/(2(n − 1)) · (1 + √(1 − c/|C|²)), and invert. Three additions cut the bias of MI:

- the filter acts on C's departure from a fitted Gaussian's, so a plain trend is not blurred;
- a region apart from the origin is kept too if noise cannot explain its peak, as for a sine;
- each such peak keeps a skirt of the frequencies around it, which sharpens edges.

A pair is given as `partners` (rows × n): the second variable's rank at each rank of the first.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from whichway_builtins.dmi.fourier_kernels import bin_points, filter_coefficients, read_points
from whichway_core import Floats, Ints, Mask
from whichway_numerics.ranks import normal_scores

# The period, relative to the range of the scores: the slack keeps opposite edges apart.
PERIOD = 4 / 3
NODES_PER_HARMONIC = 8 / 3
FEWEST_HARMONICS, MOST_HARMONICS = 24, 96
# A point's own bump raises the density under it, and noise lowers the mean of a log by half as
# much. Taking away a little under half of the bump also offsets what blur remains.
OWN_SHARE = 0.35
GRID_CELLS_AT_ONCE = 2**17
NORMAL_ENTROPY = float(np.log(2 * np.pi) + 1) / 2

Points: TypeAlias = tuple[Ints, Ints]
"""The first variable's ranks, and for each row the second's."""


@dataclass(frozen=True)
class Filter:
    """`rarity`: −log of the chance that noise makes a peak. `skirt`: its width in harmonics."""

    rarity: float = 3.5
    skirt: int = 4


@dataclass(frozen=True, eq=False)
class Grid:
    """For each rank its score `z`, its `node`, and how far `past` the node it lies."""

    z: Floats
    node: Ints
    past: Floats
    period: float
    waves: Floats
    """(nodes × 2K) cosines and sines, raised by what linear binning takes from each."""
    waves_across: Floats
    crowding: Floats
    """What n|C|² must add at each frequency: far out, noise has more places to make a peak."""


@lru_cache(maxsize=32)
def grid_for(n: int) -> Grid:
    harmonics = int(np.clip(8 * round(3 / 8 * n ** (1 / 3)), FEWEST_HARMONICS, MOST_HARMONICS))
    z = normal_scores(n) / normal_scores(n).std()
    nodes, spacing = np.linspace(z[0], z[-1], round(NODES_PER_HARMONIC * harmonics), retstep=True)
    position = (z - z[0]) / spacing
    node = np.minimum(position, len(nodes) - 2).astype(np.uint32)
    period = PERIOD * float(z[-1] - z[0])
    cycles = np.arange(harmonics) / period
    waves = np.exp(2j * np.pi * np.outer(nodes, cycles)) / np.sinc(cycles * spacing) ** 2
    table = np.hstack([waves.real, waves.imag]).astype(np.float32)
    radius = np.hypot(np.arange(harmonics)[:, None], np.arange(1 - harmonics, harmonics))
    past, crowding = (position - node).astype(np.float32), 3 * np.log(np.maximum(radius, 4))
    return Grid(z, node, past, period, table, table.T.copy(), crowding)


def _log_density(
    grid: Grid, fitted: Points, at: Points, keep: Filter, bumps: float
) -> tuple[Floats, Floats]:
    """Each row's log density `at` some points, and the correlation of those that it is `fitted` to.

    `bumps` times the height that one point gives itself is added. A Fourier estimate can be
    negative; it is floored, since dropping points would bias MI.
    """
    (rows, n), nodes = fitted[1].shape, len(grid.waves)
    counts, r = np.zeros((rows, nodes, nodes), np.float32), np.empty(rows)
    bin_points(*fitted, grid.node, grid.past, grid.z, counts, r)
    # Ranks cannot tell a correlation nearer to 1 than this from a perfect one.
    r = np.clip(r, n**-2.0 - 1, 1 - n**-2.0)

    sums, peak = grid.waves_across @ counts @ grid.waves, (grid.crowding + keep.rarity) / n
    filtered, total_gain = np.zeros_like(sums), np.zeros(rows)
    work, queue = np.empty((4, *peak.shape)), np.empty((peak.size, 2), np.int64)
    step = 2 * np.pi / grid.period
    filter_coefficients(sums, r, step, n, peak, keep.skirt, work, queue, filtered, total_gain)
    bump = (total_gain / (n * grid.period**2)).astype(np.float32)[:, None]

    departure, log_gaussian = np.empty((2, *at[1].shape), np.float32)
    surface = grid.waves @ filtered @ grid.waves_across
    read_points(*at, grid.node, grid.past, grid.z, surface, r, departure, log_gaussian)
    density = np.exp(log_gaussian) + departure / grid.period**2 + bumps * bump
    return np.log(np.maximum(density, bump / 2)), r


def mutual_information(partners: Ints, keep: Filter = Filter()) -> tuple[Floats, Floats]:
    """MI of each row in nats, which noise can make negative, and the MI of its fitted Gaussian."""
    rows, n = partners.shape
    grid, ranks, (mean_log, r) = grid_for(n), np.arange(n, dtype=np.uint32), np.empty((2, rows))
    step = max(1, GRID_CELLS_AT_ONCE // max(len(grid.waves) ** 2, n))
    for some in (slice(start, start + step) for start in range(0, rows, step)):
        points = ranks, np.ascontiguousarray(partners[some], dtype=np.uint32)
        logs, r[some] = _log_density(grid, points, points, keep, -OWN_SHARE)
        mean_log[some] = logs.mean(axis=1, dtype=np.float64)
    return mean_log + 2 * NORMAL_ENTROPY, -np.log1p(-(r**2)) / 2


def held_out_information(partners: Ints, half: Mask) -> Floats:
    """log f(x, y)/(f(x) f(y)) at each point, with f fitted to the half that it is not in."""
    grid = grid_for(len(half))
    terms: Floats = np.log(2 * np.pi) + (grid.z**2 + grid.z[partners] ** 2) / 2
    halves = [np.flatnonzero(side).astype(np.uint32) for side in (half, ~half)]
    points = [(one, partners.take(one, axis=1).astype(np.uint32)) for one in halves]
    for fitted, held in (points, points[::-1]):
        terms[:, held[0]] += _log_density(grid, fitted, held, Filter(), 1 - OWN_SHARE)[0]
    return terms
