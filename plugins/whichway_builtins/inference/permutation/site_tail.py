"""One site's p-value beyond the reach of plain permutations, by multilevel splitting.

Each level keeps the permutations above a threshold and shuffles them a little at a time, refusing
the moves that fall below it, so each reaches ten times further (Au and Beck, 2001). By itself that
can overlook a rare way to a large statistic, such as an outlier of the site meeting one of the
phenotype, and give a p-value far too small. So the observed order is walked down through the
levels, and its path is made one of the lineages (conditional sequential Monte Carlo: Andrieu,
Doucet and Holenstein, 2010). Under the null it is then a draw like any other, and the p-value is
valid however poorly the moves mix.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whichway_builtins.inference.permutation.shared_null import lowered, next_move
from whichway_core import Floats, Ints

STEPS = 10
"""Moves in a chain. One draw in this many passes to the next level."""
FEWEST_CHAINS = 10
# For a second search for thresholds, where the first stuck on a tie or misjudged their depth.
MORE_CHAINS = 50
# The share of the noise that a move redraws at first, and the fewest entries that it ever does.
FIRST_MOVE, FEWEST_MOVED = 0.4, 2
# Above this, p-values are counted; the last threshold lies far enough below it for that.
DEEPEST_P, LAST_THRESHOLD = 1e-8, 1e-10
# A site that seems this many times rarer than the last threshold has its p-value extrapolated.
PAST_DOUBT = 10
# The moves that bring such a site down to a typical draw above that threshold.
LONG_WALK = 100
# A statistic with few distinct values may gain much less than tenfold from a level.
MOST_LEVELS = 25


class Draws(NamedTuple):
    """Rows of uniform noise, each of which stands for a permutation, and their statistics."""

    noise: Floats
    statistics: Floats

    def take(self, rows: Ints) -> "Draws":
        return Draws(self.noise[rows], self.statistics[rows])


class Threshold(NamedTuple):
    """About exp(`log_mass`) of the null lies above `value`. `move` is the share to redraw."""

    value: float
    log_mass: float
    move: float


@dataclass
class SiteTail:
    """`score` gives the statistic for each row of noise. It counts `calls` and `refused` moves."""

    score: Callable[[Floats], Floats]
    observed: Draws
    generator: np.random.Generator
    calls: int = 0
    refused: int = 0

    def log_p(self, fewest_chains: int) -> tuple[float, str]:
        """The natural log of the p-value, and its flag."""
        sought = lowered(self.observed.statistics)[0]
        for chains in (FEWEST_CHAINS, MORE_CHAINS):
            thresholds, is_stuck = self._thresholds(sought, chains)
            if is_stuck:
                continue
            is_beyond = bool(thresholds) and thresholds[-1].log_mass < math.log(LAST_THRESHOLD)
            if not is_beyond or (fall := _fall(thresholds, sought)) < math.log(PAST_DOUBT):
                break
            # Only the mass above the last threshold is needed, and any draw from there will do.
            ancestor = self._walk(self.observed, thresholds[-1], LONG_WALK)[-1]
            log_mass = self._split(ancestor, thresholds, max(fewest_chains, chains))[0]
            if log_mass < math.log(DEEPEST_P):
                return log_mass - fall, "extrapolated"
        # Each level adds its error, so a deeper site gets more chains.
        chains = max(fewest_chains, FEWEST_CHAINS * len(thresholds))
        log_mass, statistics = self._split(self.observed, thresholds, chains)
        reached = np.sum(statistics >= sought)
        return log_mass + math.log(reached / len(statistics)), "" if reached > 1 else "floor"

    def _thresholds(self, sought: float, chains: int) -> tuple[list[Threshold], bool]:
        """Rising thresholds below `sought`, and whether they ended because all draws were tied.

        They come from a small run that the observed order takes no part in.
        """
        found: list[Threshold] = []
        draws, log_mass, move = self._plain(chains * STEPS), 0.0, FIRST_MOVE
        while len(found) < MOST_LEVELS and (value := _next_value(draws.statistics)) < sought:
            survivors = np.flatnonzero(draws.statistics >= value)
            log_mass += math.log(len(survivors) / len(draws.statistics))
            found.append(Threshold(value, log_mass, move))
            if log_mass < math.log(LAST_THRESHOLD):
                break
            starts = draws.take(np.resize(self.generator.permutation(survivors), chains))
            refused = self.refused
            draws = _joined(self._walk(starts, found[-1], STEPS))
            move = next_move(move, 1 - (self.refused - refused) / len(draws.noise))
            move = max(move, FEWEST_MOVED / draws.noise.shape[1])
        return found, bool(draws.statistics.max() < sought and np.isinf(value))

    def _split(
        self, ancestor: Draws, thresholds: list[Threshold], chains: int
    ) -> tuple[float, Floats]:
        """The log of the null's mass above the last threshold, and statistics drawn from there."""
        # A move is as likely as its reverse, so walking on from a draw gives its ancestors.
        lineage = []
        for threshold in reversed(thresholds):
            place = int(self.generator.integers(STEPS))
            *before, start = self._walk(ancestor, threshold, place + 1)
            after = self._walk(ancestor, threshold, STEPS - 1 - place)
            lineage.append(_joined([ancestor, *before, *after]))
            ancestor = start
        # At every level, the observed order's ancestor is the first draw.
        draws, log_mass = _joined([ancestor, self._plain(chains * STEPS - 1)]), 0.0
        for threshold, own_chain in zip(thresholds, reversed(lineage), strict=True):
            survivors = np.flatnonzero(draws.statistics >= threshold.value)
            log_mass += math.log(len(survivors) / len(draws.statistics))
            # Survivors take turns to start the chains, of which a random one is the ancestor's.
            own = int(self.generator.integers(chains))
            turns = np.insert(self.generator.permutation(survivors[1:]), own % len(survivors), 0)
            starts = draws.take(np.delete(np.resize(turns, chains), own))
            draws = _joined([own_chain, *self._walk(starts, threshold, STEPS)])
        return log_mass, draws.statistics

    def _walk(self, draws: Draws, threshold: Threshold, steps: int) -> list[Draws]:
        """The draws after each step."""
        path = []
        for _ in range(steps):
            fresh = self._noise(len(draws.noise)) / np.float32(threshold.move)
            moved = self._scored(np.where(fresh < 1, fresh, draws.noise))
            kept = moved.statistics >= threshold.value
            self.refused += int(np.sum(~kept))
            draws = Draws(
                np.where(kept[:, None], moved.noise, draws.noise),
                np.where(kept, moved.statistics, draws.statistics),
            )
            path.append(draws)
        return path

    def _plain(self, count: int) -> Draws:
        return self._scored(self._noise(count))

    def _noise(self, count: int) -> Floats:
        return self.generator.random((count, self.observed.noise.shape[1]), np.float32)

    def _scored(self, noise: Floats) -> Draws:
        self.calls += len(noise)
        return Draws(noise, self.score(noise))


def _joined(draws: list[Draws]) -> Draws:
    return Draws(*map(np.concatenate, zip(*draws, strict=True)))


def _next_value(statistics: Floats) -> float:
    """Just below the top tenth, or above a tie that fills the rest; infinite if all are tied."""
    ordered = np.sort(statistics)
    below = lowered(ordered[-(len(ordered) // STEPS) :])
    return float(below[below > ordered[0]].min(initial=np.inf))


def _fall(thresholds: list[Threshold], sought: float) -> float:
    """How far the log of the tail falls from the last threshold to `sought`, at least.

    A tail that has been steepening is carried on as an exponential, and any other as a power law.
    """
    (first, log_first, _), (last, log_last, _) = thresholds[0], thresholds[-1]
    middle, log_middle, _ = thresholds[len(thresholds) // 2]
    rate = (log_middle - log_last) / (last - middle)
    if rate > (log_first - log_middle) / (middle - first):
        return rate * (sought - last)
    power = (log_middle - log_last) / math.log((last - first) / (middle - first))
    return power * math.log((sought - first) / (last - first))
