"""Permutations of each site's own residuals, for a statistic whose null depends on the site."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from whichway_builtins.inference.permutation.freedman_lane import FreedmanLane, Score
from whichway_builtins.inference.permutation.shared_null import BATCH_CELLS, lowered
from whichway_builtins.inference.permutation.shuffles import Shuffles
from whichway_builtins.inference.permutation.site_tail import Draws, SiteTail
from whichway_builtins.numerics.long_keys import random_bits
from whichway_core import Array, Block, Columns, Floats, InputError, Ints, Problem, Statistic

# A p-value's relative error is about one over the root of these. In a scan, nearly all the cost is
# in sites whose p-value matters to nobody.
THOROUGH_STOP, SCAN_STOP = 20, 3
# Beyond about so many for each that must reach the statistic, splitting costs less.
PLAIN_PER_STOP, FEWEST_PLAIN, MOST_PLAIN = 100, 1_000, 9_999
FEWEST_ORDERS = 1_000
CELLS_IN_CACHE = 2**15
# More permutations before stopping call for a more exact tail too.
CHAINS_PER_STOP, MOST_CHAINS = 2, 200
_LARGEST = 1e300
# Between the seeds of a site's permutations, which thus depend on its key and their number alone.
_SEED_STEP = np.uint64(0xD1342543DE82EF95)


class Effort(NamedTuple):
    """A site stops once `stop_after` permutations reach its statistic, or after `permutations`.

    If fewer than `tail_below` have reached it by then, it goes on by splitting.
    """

    stop_after: int
    permutations: int
    tail_below: int

    @classmethod
    def of(cls, stop_after: int | None, permutations: int | None, problem: Problem) -> Self:
        if permutations:
            return cls(stop_after or THOROUGH_STOP, permutations, 0)
        stop_after = stop_after or (THOROUGH_STOP if problem.thorough else SCAN_STOP)
        permutations = min(max(PLAIN_PER_STOP * stop_after, FEWEST_PLAIN), MOST_PLAIN)
        return cls(stop_after, permutations, min(stop_after, round(MOST_PLAIN / PLAIN_PER_STOP)))


class PerSiteTest:
    """Freedman and Lane's (1983) permutations with Besag and Clifford's (1991) early stopping."""

    def __init__(self, statistic: Statistic, problem: Problem, effort: Effort) -> None:
        self.model, self.problem, self.effort = FreedmanLane(statistic, problem), problem, effort
        n, width = problem.covariates.with_noise.shape
        # A site with gaps has a Gram matrix of its own.
        self.sites_at_once = max(BATCH_CELLS // max(n, width**2 // 8), 1)
        self.rows_at_once = min(CELLS_IN_CACHE // n + 4, self.sites_at_once)
        grouping = problem.covariates.grouping
        if grouping and grouping.constant_within(problem.y.values):
            orders = Shuffles(problem, np.ones((1, n), bool)).log_group_orders(0)
            if orders < math.log(FEWEST_ORDERS):
                raise InputError(
                    f"The phenotype has one value in each of {len(grouping.sizes)} groups, and too "
                    f"few of those are of equal size to permute them for {statistic.name!r}. "
                    "Use the statistic 'spectral' or 'linear'."
                )

    def __call__(self, block: Block) -> Columns:
        scores, gaps = self.model.scorer(block), np.isnan(block.values).sum(axis=1)
        log_p, log_mid_p, done = np.full((3, len(block)), np.nan)
        flags, step = np.full(len(block), "", object), self.sites_at_once
        # Complete sites go apart, since a fit that allows for gaps rounds differently.
        for kind in (gaps > 0, gaps == 0):
            defined = np.flatnonzero(kind & ~np.isnan(scores.estimate))
            defined = defined[np.argsort(gaps[defined])]  # Copies of one length are scored at once.
            for rows in (defined[start : start + step] for start in range(0, len(defined), step)):
                found = self._test(block.take(rows), _finite(scores.estimate[rows]))
                log_p[rows], log_mid_p[rows], flags[rows], done[rows] = found
        tested = {"log_p": log_p, "log_mid_p": log_mid_p, "p_flag": flags, "permutations": done}
        return scores.columns() | tested

    def _test(self, block: Block, statistics: Floats) -> tuple[Array, ...]:
        """The logs of the p-values and of the mid-p-values, flags, and counts of permutations."""
        observed, effort, step = ~np.isnan(block.values), self.effort, self.rows_at_once
        shuffles = Shuffles(self.problem, observed)
        residuals, score = self.model.taken_apart(block)

        def permuted(sites: Ints, numbers: Ints) -> Floats:
            seeds = block.keys[sites] + _SEED_STEP * numbers.astype(np.uint64)
            return _finite(score(sites, shuffles.shuffled(residuals[sites], sites, seeds)))

        def dealt(site: int, deal: Callable[[Floats], Floats], noise: Floats) -> Floats:
            return _finite(_in_steps(score, np.full(len(noise), site), deal(noise), step))

        reached, done = self._count(partial(_in_steps, permuted, step=step), lowered(statistics))
        stopped = reached == effort.stop_after
        # One that stopped lies anywhere down to the next value that stopping can give, so that
        # null p-values are uniform. One that ran to the end counts the observed order too.
        place = np.array([random_bits(key, 0) for key in block.keys]) * 2.0**-32
        to_the_end = (reached + np.array([[1], [0.5]])) / (done + 1)
        log_p, log_mid_p = np.log(np.where(stopped, reached / (done + place), to_the_end))
        flags = np.where(reached, "", "floor").astype(object)
        chains = min(CHAINS_PER_STOP * effort.stop_after, MOST_CHAINS)
        for site in np.flatnonzero(reached < effort.tail_below):
            generator = np.random.default_rng(int(block.keys[site]))
            own, deal = shuffles.by_noise(int(site), residuals[site], generator)
            start = Draws(own, statistics[site, None])
            tail = SiteTail(partial(dealt, int(site), deal), start, generator)
            found, flags[site] = tail.log_p(chains)
            # It must come out below any that stopped, and above one order in all.
            found = min(found, math.log(effort.tail_below / (done[site] + 1)))
            log_p[site] = log_mid_p[site] = max(found, -math.lgamma(observed[site].sum() + 1))
            done[site] += tail.calls
        return log_p, log_mid_p, flags, done

    def _count(self, permuted: Score, sought: Floats) -> tuple[Ints, Ints]:
        """How many permutations reached `sought` at each site before it stopped, of how many."""
        stop_after, permutations, _ = self.effort
        reached, done = np.zeros((2, len(sought)), np.intp)
        while len(going := np.flatnonzero((reached < stop_after) & (done < permutations))):
            # Few enough that little is drawn past the stop.
            sizes = np.maximum(stop_after - reached, done // 8).clip(max=permutations - done)[going]
            sites, starts = np.repeat(going, sizes), np.repeat(sizes.cumsum() - sizes, sizes)
            numbers = done[sites] + 1 + np.arange(len(sites)) - starts
            hits = permuted(sites, numbers) >= sought[sites]
            earlier = hits.cumsum() - hits
            counted = reached[sites] + earlier - earlier[starts] < stop_after
            done += np.bincount(sites[counted], minlength=len(done))
            reached += np.bincount(sites[counted & hits], minlength=len(done))
        return reached, done


def _in_steps(score: Score, sites: Ints, rows: Array, step: int) -> Floats:
    starts = range(0, len(sites), step)
    return np.concatenate([score(sites[at : at + step], rows[at : at + step]) for at in starts])


def _finite(statistics: Floats) -> Floats:
    """A permutation whose statistic is NaN counts against its site."""
    finite: Floats = np.maximum(np.fmin(statistics, _LARGEST, dtype=float), -_LARGEST)
    return finite
