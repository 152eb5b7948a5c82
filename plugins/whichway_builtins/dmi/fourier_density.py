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

import numpy as np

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

    @property
    def rows_at_once(self) -> int:
        return max(1, GRID_CELLS_AT_ONCE // max(len(self.waves) ** 2, len(self.z)))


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


class Density:
    """One density per row, fitted to the points (first[i], second[row, i]), given as ranks."""

    def __init__(self, grid: Grid, first: Ints, second: Ints, keep: Filter) -> None:
        from whichway_builtins.dmi.fourier_kernels import bin_points, filter_coefficients

        rows, n = second.shape
        nodes = len(grid.waves)
        counts, r = np.zeros((rows, nodes, nodes), np.float32), np.empty(rows)
        bin_points(first, second, grid.node, grid.past, grid.z, counts, r)
        # Ranks cannot tell a correlation nearer to 1 than this from a perfect one.
        self.r = np.clip(r, n**-2.0 - 1, 1 - n**-2.0)

        sums = grid.waves_across @ counts @ grid.waves
        filtered, total_gain = np.zeros_like(sums), np.zeros(rows)
        filter_coefficients(
            sums,
            self.r,
            2 * np.pi / grid.period,
            n,
            (grid.crowding + keep.rarity) / n,
            keep.skirt,
            np.empty((4, *grid.crowding.shape)),
            np.empty((grid.crowding.size, 2), np.int64),
            filtered,
            total_gain,
        )
        self.grid = grid
        self.surface = grid.waves @ filtered @ grid.waves_across
        self.bump = (total_gain / (n * grid.period**2)).astype(np.float32)[:, None]

    def log_at(self, first: Ints, second: Ints, bumps: float) -> Floats:
        """Log density after adding `bumps` times the height that one point gives itself.

        A Fourier estimate can be negative; it is floored, since dropping points would bias MI.
        """
        from whichway_builtins.dmi.fourier_kernels import read_points

        grid = self.grid
        departure, log_start = np.empty((2, *second.shape), np.float32)
        read_points(
            first, second, grid.node, grid.past, grid.z, self.surface, self.r, departure, log_start
        )
        density = np.exp(log_start) + departure / grid.period**2 + bumps * self.bump
        logs: Floats = np.log(np.maximum(density, self.bump / 2))
        return logs


def mutual_information(partners: Ints, keep: Filter = Filter()) -> tuple[Floats, Floats]:
    """MI of each row in nats, which noise can make negative, and the MI of its fitted Gaussian."""
    rows, n = partners.shape
    grid, ranks = grid_for(n), np.arange(n, dtype=np.uint32)
    partners = np.ascontiguousarray(partners, dtype=np.uint32)
    mean_log, r = np.empty((2, rows))
    for start in range(0, rows, grid.rows_at_once):
        some = slice(start, start + grid.rows_at_once)
        density = Density(grid, ranks, partners[some], keep)
        logs = density.log_at(ranks, partners[some], -OWN_SHARE)
        mean_log[some], r[some] = logs.mean(axis=1, dtype=np.float64), density.r
    return mean_log + 2 * NORMAL_ENTROPY, -np.log1p(-(r**2)) / 2


def held_out_information(partners: Ints, half: Mask) -> Floats:
    """log f(x, y)/(f(x) f(y)) at each point, with f fitted to the half that it is not in."""
    grid = grid_for(len(half))
    terms: Floats = np.log(2 * np.pi) + (grid.z**2 + grid.z[partners] ** 2) / 2
    halves = [np.flatnonzero(side).astype(np.uint32) for side in (half, ~half)]
    for start in range(0, len(partners), grid.rows_at_once):
        some = slice(start, start + grid.rows_at_once)
        points = [(one, partners[some].take(one, axis=1).astype(np.uint32)) for one in halves]
        for fitted, held in (points, points[::-1]):
            density = Density(grid, *fitted, Filter())
            terms[some, held[0]] += density.log_at(*held, 1 - OWN_SHARE)
    return terms
