"""Permutations of each site's own residuals, for a statistic whose null depends on the site."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from whichway_builtins.inference.permutation.effort import TAIL, Effort
from whichway_builtins.inference.permutation.freedman_lane import FreedmanLane
from whichway_builtins.inference.permutation.shared_null import BATCH_CELLS, lowered
from whichway_builtins.inference.permutation.shuffles import Shuffles
from whichway_builtins.inference.permutation.site_tail import Draws, SiteTail
from whichway_core import Block, Columns, Floats, InputError, Ints, Problem, Statistic

FEWEST_ORDERS = 1_000
SITES_TOGETHER = 256
# More permutations before stopping call for a more exact tail too.
CHAINS_PER_STOP, MOST_CHAINS = 2, 200
_LARGEST = 1e300

Score: TypeAlias = Callable[[Ints, Floats], Floats]
"""The statistics of some rows of a block, given shuffled residuals for each."""


@dataclass(eq=False)
class _ShuffledSite:
    """`reached` of the `done` permutations have equalled or passed the site's `statistic`."""

    row: int
    statistic: float
    observed: Ints
    residuals: Floats
    shuffles: Shuffles
    generator: np.random.Generator
    reached: int = 0
    done: int = 0


class PerSiteTest:
    """Freedman and Lane's (1983) permutations with Besag and Clifford's (1991) early stopping."""

    def __init__(self, statistic: Statistic, problem: Problem, effort: Effort) -> None:
        self.score = statistic.bind(problem.y, problem.covariates)
        self.problem, self.effort = problem, effort
        n, width = problem.covariates.with_noise.shape
        self.shuffles = Shuffles(problem, np.arange(n))
        self.model = FreedmanLane(problem.covariates)
        # A row with gaps has a Gram matrix of its own.
        self.most_rows = max(BATCH_CELLS // max(n, width**2 // 8), 1)
        if grouping := problem.covariates.grouping:
            orders = self.shuffles.log_group_orders
            if grouping.constant_within(problem.y.values) and orders < math.log(FEWEST_ORDERS):
                raise InputError(
                    f"The phenotype has one value in each of {len(grouping.sizes)} groups, and too "
                    f"few of those are of equal size to permute them for {statistic.name!r}. "
                    "Use the statistic 'spectral' or 'linear'."
                )

    def __call__(self, block: Block) -> Columns:
        scores, gappy = self.score(block), np.isnan(block.values).any(axis=1)
        log_p, log_mid_p, done = np.full((3, len(block)), np.nan)
        flags, step = np.full(len(block), "", object), min(SITES_TOGETHER, self.most_rows)
        for kind in (gappy, ~gappy):  # Apart, since a fit that allows for gaps rounds differently.
            defined = np.flatnonzero(kind & ~np.isnan(scores.estimate))
            for rows in (defined[start : start + step] for start in range(0, len(defined), step)):
                sites, score = self._sites(block.take(rows), _finite(scores.estimate[rows]))
                self._count(sites, score)
                for row, site in zip(rows, sites, strict=True):
                    log_p[row], log_mid_p[row], flags[row] = self._log_p(site, score)
                    done[row] = site.done
        found = {"log_p": log_p, "log_mid_p": log_mid_p, "p_flag": flags, "permutations": done}
        return {**scores.columns(), **found}

    def _sites(self, block: Block, statistics: Floats) -> tuple[list[_ShuffledSite], Score]:
        parts, sites = self.model.decomposed(block.values.astype(float)), []
        for row, residuals in enumerate(parts.residuals):
            observed, shuffles = np.flatnonzero(~np.isnan(block.values[row])), self.shuffles
            if len(observed) < len(residuals):
                shuffles = Shuffles(self.problem, observed)
            generator = np.random.default_rng(int(block.keys[row]))
            own = statistics[row], observed, residuals[observed]
            sites.append(_ShuffledSite(row, *own, shuffles, generator))

        def score(rows: Ints, shuffled: Floats) -> Floats:
            values = self.model.rebuilt(parts, rows, shuffled)
            copies = Block(values, block.sites[rows], block.samples, block.keys[rows])
            return _finite(self.score(copies).estimate)

        return sites, score

    def _log_p(self, site: _ShuffledSite, score: Score) -> tuple[float, float, str]:
        """The logs of the p-value and of the mid-p-value, and a flag."""
        reached, done, effort = site.reached, site.done, self.effort
        if reached == effort.stop_after:
            # Anywhere down to the next value that stopping can give, so that null p are uniform.
            least = reached / (done + 1)
            log_p = math.log(reached / done - site.generator.random() * (reached / done - least))
            return log_p, log_p, ""
        if effort.follows_tail and reached < TAIL * done:
            log_p, flag = self._tail(site, score)
            # One that went on must come out below any that stopped, and above one order in all.
            log_p = min(log_p, math.log(TAIL * done / (done + 1)))
            log_p = max(log_p, -math.lgamma(len(site.observed) + 1))
            return log_p, log_p, flag
        # A test that ran to the end counts the observed order too.
        log_p, log_mid_p = np.log((reached + np.array([1, 0.5])) / (done + 1))
        return log_p, log_mid_p, "" if reached else "floor"

    def _count(self, sites: list[_ShuffledSite], score: Score) -> None:
        """Permute the sites side by side, a few times each, until all have stopped."""
        stop_after, permutations, _ = self.effort
        waiting = deque(sites)
        while waiting:
            batch: list[_ShuffledSite] = []
            edges = [0]
            while waiting and edges[-1] < self.most_rows:
                batch.append(site := waiting.popleft())
                # Few enough that little is drawn past the stop.
                size = max(stop_after - site.reached, site.done // 3)
                edges.append(edges[-1] + min(size, permutations - site.done, self.most_rows))
            shuffled = np.full((edges[-1], len(self.problem.y.values)), np.nan)
            for site, (start, stop) in zip(batch, pairwise(edges), strict=True):
                orders = site.shuffles.draw(stop - start, site.generator)
                shuffled[start:stop, site.observed] = site.residuals[orders]
            rows = np.repeat([site.row for site in batch], np.diff(edges))
            sought = lowered(np.repeat([site.statistic for site in batch], np.diff(edges)))
            reaches = (score(rows, shuffled) >= sought).tolist()
            for site, (start, stop) in zip(batch, pairwise(edges), strict=True):
                for reached in reaches[start:stop]:
                    site.reached, site.done = site.reached + reached, site.done + 1
                    if site.reached == stop_after or site.done == permutations:
                        break
                else:
                    waiting.append(site)

    def _tail(self, site: _ShuffledSite, score: Score) -> tuple[float, str]:
        observed = site.shuffles.noise_like(site.residuals, site.generator)
        # Residuals are dealt out by size, so that a small move changes the site little.
        by_size = site.residuals[site.shuffles.ranked(observed)]

        def of_noise(noise: Floats) -> Floats:
            if len(noise) > self.most_rows:
                return np.concatenate([of_noise(half) for half in np.array_split(noise, 2)])
            shuffled = np.full((len(noise), len(self.problem.y.values)), np.nan)
            places = site.observed[site.shuffles.ranked(noise)]
            shuffled[np.arange(len(noise))[:, None], places] = by_size
            return score(np.full(len(noise), site.row), shuffled)

        tail = SiteTail(of_noise, Draws(observed, np.array([site.statistic])), site.generator)
        found = tail.log_p(min(CHAINS_PER_STOP * self.effort.stop_after, MOST_CHAINS))
        site.done += tail.calls
        return found


def _finite(statistics: Floats) -> Floats:
    """A permutation whose statistic is NaN counts against its site."""
    finite: Floats = np.fmin(statistics, _LARGEST, dtype=float).clip(-_LARGEST)
    return finite
