"""One null distribution for every site, followed into its tail by multilevel splitting.

Plain draws give p-values down to a few per cent. Each further level restarts from the most
extreme draws of the last and shuffles them a little at a time, keeping the moves that stay above
its threshold (subset simulation: Au and Beck, 2001). A level costs 16,000 draws and reaches 16
times further, so 5e-8 takes 100,000 draws. Levels are run only when a site needs them, and
each is fixed by the seed: no site's p-value depends on the others.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from whichway_core import Array, Block, Floats, Ints, Mask, PluginError
from whichway_numerics.compiled import compiled

Score: TypeAlias = Callable[[Block], Floats]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

STEPS = 16
DRAWS_PER_CHAIN = 20
# An array's Bonferroni level. The slope carries on from there with less error than a further level.
DEEPEST_P = 6e-8
BATCH_CELLS = 250_000
FEWEST_ROWS = 16
FIRST_MOVE = 0.3
WANTED_ACCEPTANCE = 0.45
FEWEST_SURVIVORS = 10
# Statistics that are equal in exact arithmetic differ by this much in single precision.
TIE_TOLERANCE = 1e-6
FLAGS = np.array(["", "extrapolated", "floor"], dtype=object)


def lowered(statistics: Floats) -> Floats:
    """Just below each statistic, so that a draw which ties with it counts against it."""
    below: Floats = statistics - TIE_TOLERANCE * np.abs(statistics)
    return below


def next_move(move: float, acceptance: float) -> float:
    """The share of the noise to redraw at the next level, whose higher threshold accepts less."""
    change = 0.75 * np.clip(acceptance / WANTED_ACCEPTANCE, 0.5, 1.5) ** 1.5
    return float(min(move * change, 1.0))


@dataclass(frozen=True)
class Sampler:
    """Uniform noise in batches that depend on n and the seed alone, never on the threads."""

    n: int
    draws: int
    seed: int
    threads: int

    def batches(self, rows: int) -> list[range]:
        size = min(max(BATCH_CELLS // self.n, FEWEST_ROWS), self.draws // DRAWS_PER_CHAIN // 2)
        return [range(start, min(start + size, rows)) for start in range(0, rows, size)]

    def generator(self, level: int, batch: range) -> np.random.Generator:
        return np.random.default_rng([self.seed, level, batch.start])

    def noise(self, batch: range) -> Floats:
        return self.generator(0, batch).random((len(batch), self.n), np.float32)

    def map(self, task: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        # The scan's own threads are waiting for the null, so their cores are free.
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(task, items))


@dataclass(frozen=True)
class _Level:
    """Draws from the null beyond the last threshold, which holds a share exp(`log_mass`) of it.

    `recall` rebuilds the noise behind chosen draws: keeping it all would take gigabytes. It
    is quickest while the chains' starts are `remembered`.
    """

    statistics: Floats
    log_mass: float
    recall: Callable[[Ints], Floats]
    next_move: float
    remembered: list[Floats] = field(default_factory=list)


def draw_nulls(scores: Sequence[Score], sampler: Sampler) -> list["SharedNull"]:
    """One null per scorer, from the same noise, so that they share the work of ranking it."""

    def score_batch(batch: range) -> list[Floats]:
        block = Block.of(sampler.noise(batch))
        return [score(block) for score in scores]

    def recall(chosen: Ints) -> Floats:
        def rows_in(batch: range) -> Floats:
            inside = chosen[(chosen >= batch.start) & (chosen < batch.stop)]
            return sampler.noise(batch)[inside - batch.start]

        return np.concatenate(sampler.map(rows_in, batches))

    batches = sampler.batches(sampler.draws)
    drawn = zip(*sampler.map(score_batch, batches), strict=True)
    return [
        SharedNull(score, Levels(sampler, _Level(np.concatenate(parts), 0.0, recall, FIRST_MOVE)))
        for score, parts in zip(scores, drawn, strict=True)
    ]


class SharedNull(NamedTuple):
    score: Score
    levels: "Levels"

    def log_p(self, statistics: Floats) -> tuple[Floats, Array]:
        """Natural-log p-values, and a flag for those beyond the last draw."""
        return self.levels.log_p(statistics, self.score)


class Levels:
    """The draws so far. They hold no scorer, so they can be kept without a study's arrays."""

    def __init__(self, sampler: Sampler, first: _Level) -> None:
        if not np.isfinite(first.statistics).all():
            raise PluginError("it is not finite for every permutation, so it has no null.")
        self._sampler = sampler
        self._chains = sampler.draws // DRAWS_PER_CHAIN
        self._lock = threading.Lock()
        self._thresholds: list[tuple[float, float]] = []
        self._knots: tuple[Floats, Floats] = (np.empty(0), np.empty(0))
        self._open: _Level | None = None
        self._tail_rate = 0.0
        self._record(first)

    def log_p(self, statistics: Floats, score: Score) -> tuple[Floats, Array]:
        """As `SharedNull.log_p`; `score` draws any further level that is needed."""
        sought = lowered(statistics)
        largest = np.fmax.reduce(sought, initial=-np.inf)
        if largest > self._knots[0][-1]:
            with self._lock:
                while self._open and largest > self._knots[0][-1]:
                    self._record(self._deeper(self._open, score))
                if self._open:  # Many phenotypes' nulls may wait here, and never go on.
                    self._open.remembered.clear()
        values, log_tails = self._knots
        place = np.zeros(len(sought), np.uint32)
        _search(values, sought.astype(np.float64, copy=False), place)
        log_p = log_tails[place]
        beyond = sought > values[-1]
        if self._tail_rate:
            extrapolated = log_tails[-1] - self._tail_rate * (sought[beyond] - values[-1])
            log_p[beyond] = np.maximum(extrapolated, -math.lgamma(self._sampler.n + 1))
        log_p[np.isnan(sought)] = np.nan
        return log_p, FLAGS[beyond * (1 if self._tail_rate else 2)]

    def _record(self, level: _Level) -> None:
        """Take a level's draws up to its threshold; the next level covers what lies beyond."""
        ordered = np.sort(level.statistics)
        size = len(ordered)
        threshold = ordered[size - self._chains - 1]
        kept = int(np.searchsorted(lowered(ordered), threshold, side="right"))
        exhausted = size - kept < FEWEST_SURVIVORS  # Few samples have few distinct statistics.
        kept = size if exhausted else kept
        log_tails = level.log_mass + np.log((size - np.arange(kept) + 1) / (size + 1))
        if exhausted:
            at_top = np.searchsorted(ordered, lowered(ordered[-1:])[0])
            log_tails[at_top:] = log_tails[at_top]
        self._thresholds.append((ordered[kept - 1], log_tails[-1]))
        finished = exhausted or log_tails[-1] < math.log(DEEPEST_P)
        if finished and not exhausted:
            (near, log_near), *_, (far, log_far) = self._thresholds[-3:]
            self._tail_rate = (log_near - log_far) / (far - near)
        values, earlier = self._knots
        self._knots = np.append(values, ordered[:kept]), np.append(earlier, log_tails)
        self._open = None if finished else level

    def _deeper(self, level: _Level, score: Score) -> _Level:
        sampler, depth = self._sampler, len(self._thresholds)
        threshold = self._thresholds[-1][0]
        survivors = np.flatnonzero(level.statistics > threshold)
        starts = np.arange(self._chains) % len(survivors)
        recall_earlier, standing = level.recall, level.statistics[survivors][starts]
        remembered = [recall_earlier(survivors)[starts]]
        level.remembered.clear()
        moved = max(round(level.next_move * sampler.n), 1)
        batches = sampler.batches(self._chains)
        statistics = np.empty((STEPS, self._chains))
        accepted = np.empty((STEPS, self._chains), bool)

        def walk(
            states: Floats, batch: range, judge: Callable[[int, Floats], Mask]
        ) -> Iterator[Floats]:
            return _walk(states[batch], moved, sampler.generator(depth, batch), judge)

        def explore(batch: range) -> None:
            def judge(step: int, noise: Floats) -> Mask:
                proposed = score(Block.of(noise))
                accepted[step, batch] = keep = proposed > threshold
                statistics[step, batch] = standing[batch] = np.where(
                    keep, proposed, standing[batch]
                )
                return keep

            for _ in walk(remembered[0], batch, judge):
                pass

        def recall(chosen: Ints) -> Floats:
            states = remembered[0] if remembered else recall_earlier(survivors)[starts]
            steps, chains = np.divmod(chosen, self._chains)
            noise = np.empty((len(chosen), sampler.n), np.float32)

            def replay(batch: range) -> None:
                inside = (chains >= batch.start) & (chains < batch.stop)
                for step, state in enumerate(
                    walk(states, batch, lambda step, _: accepted[step, batch])
                ):
                    wanted = inside & (steps == step)
                    noise[wanted] = state[chains[wanted] - batch.start]

            sampler.map(replay, batches)
            return noise

        sampler.map(explore, batches)
        log_mass = level.log_mass + math.log(len(survivors) / len(level.statistics))
        move = next_move(level.next_move, accepted.mean())
        return _Level(statistics.ravel(), log_mass, recall, move, remembered)


def _walk(
    noise: Floats, moved: int, generator: np.random.Generator, judge: Callable[[int, Floats], Mask]
) -> Iterator[Floats]:
    """Redraw some samples of each row, in place, and undo the moves that `judge` rejects."""
    chains, n = noise.shape
    for step in range(STEPS):
        places = generator.integers(n, size=(chains, moved), dtype=np.uint32)
        values = generator.random((chains, moved), np.float32)
        _exchange(noise, places, values, np.ones(chains, bool), undo=False)
        _exchange(noise, places, values, ~judge(step, noise), undo=True)
        yield noise


@compiled
def _exchange(noise: Floats, places: Ints, values: Floats, rows: Mask, undo: bool) -> None:
    """Swap these rows' values with the noise at their places. The same, backwards, undoes it."""
    moved = places.shape[1]
    for row in range(len(noise)):
        for turn in range(moved if rows[row] else 0):
            move = np.uintp(moved - 1 - turn if undo else turn)
            place = places[row, move]
            noise[row, place], values[row, move] = values[row, move], noise[row, place]


@compiled
def _search(ordered: Floats, sought: Floats, places: Ints) -> None:
    """Move each place from 0 to the first value that is no smaller than its own, or to the last.

    All searches halve their range together, so that none waits for memory alone.
    """
    size = len(ordered)
    while size > 1:
        half = size // 2
        for i in range(len(sought)):
            excess = np.float64(ordered[np.uintp(places[i] + half - 1)] - sought[i])
            places[i] += half & (excess.view(np.int64) >> 63)  # A comparison would branch.
        size -= half
