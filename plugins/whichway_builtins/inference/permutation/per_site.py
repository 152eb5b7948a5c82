"""Permutations of each site's own residuals, for a statistic whose null depends on the site."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from whichway_builtins.inference.permutation.effort import TAIL, Effort
from whichway_builtins.inference.permutation.shared_null import BATCH_CELLS, lowered
from whichway_builtins.inference.permutation.shuffles import Shuffles
from whichway_builtins.inference.permutation.site_tail import Draws, SiteTail
from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.projection import projection_of
from whichway_core import Block, Columns, Floats, InputError, Ints, Problem, Statistic
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import centred

FEWEST_ORDERS = 1_000
LARGEST = 1e300
SITES_TOGETHER = 256
CHAINS_PER_STOP, MOST_CHAINS = 2, 200


@dataclass(eq=False)
class _ShuffledSite:
    """A site as `fit` + `scale` × `residuals`, of which the last are exchangeable under the null.

    `reached` of the `done` permutations have equalled or passed its `statistic`.
    """

    row: int
    observed: Ints
    fit: Floats
    scale: Floats
    residuals: Floats
    shuffles: Shuffles
    generator: np.random.Generator
    statistic: float
    reached: int = 0
    done: int = 0

    def fill(self, values: Floats, residuals: Floats) -> None:
        """Rebuild rows of the site, which are NaN so far, from rows of shuffled residuals."""
        columns = self.observed if len(self.observed) < values.shape[1] else slice(None)
        values[:, columns] = self.fit + self.scale * residuals


class PerSiteTest:
    """Freedman and Lane's (1983) permutations with Besag and Clifford's (1991) early stopping."""

    def __init__(self, statistic: Statistic, problem: Problem, effort: Effort) -> None:
        self.score = statistic.bind(problem.y, problem.covariates)
        self.problem, self.effort = problem, effort
        n, width = problem.covariates.with_noise.shape
        self.shuffles = Shuffles(problem, np.arange(n))
        # A row with gaps has a Gram matrix of its own.
        self.most_rows = max(BATCH_CELLS // max(n, width**2 // 8), 1)
        if grouping := problem.covariates.grouping:
            self.split = grouping.split(problem.covariates.smooth)
            self.projection = projection_of(problem.covariates)
            orders = self.shuffles.log_group_orders
            if grouping.constant_within(problem.y.values) and orders < math.log(FEWEST_ORDERS):
                raise InputError(
                    f"The phenotype has one value in each of {len(grouping.sizes)} groups, and too "
                    f"few of those are of equal size to permute them for {statistic.name!r}. "
                    "Use the statistic 'spectral' or 'linear'."
                )

    def __call__(self, block: Block) -> Columns:
        scores = self.score(block)
        log_p, log_mid_p, done = np.full((3, len(block)), np.nan)
        flags = np.full(len(block), "", object)
        rows, step = np.flatnonzero(~np.isnan(scores.estimate)), min(SITES_TOGETHER, self.most_rows)
        for start in range(0, len(rows), step):
            sites = self._sites(block, rows[start : start + step], _finite(scores.estimate))
            self._count(block, sites)
            for site in sites:
                row = site.row
                log_p[row], log_mid_p[row], flags[row] = self._log_p(block, site)
                done[row] = site.done
        found = {"log_p": log_p, "log_mid_p": log_mid_p, "p_flag": flags, "permutations": done}
        return {**scores.columns(), **found}

    def _log_p(self, block: Block, site: _ShuffledSite) -> tuple[float, float, str]:
        """The logs of the p-value and of the mid-p-value, and a flag."""
        reached, done, effort = site.reached, site.done, self.effort
        if reached == effort.stop_after:
            # Anywhere down to the next value that stopping can give, so that null p are uniform.
            least = reached / (done + 1)
            log_p = math.log(reached / done - site.generator.random() * (reached / done - least))
            return log_p, log_p, ""
        if effort.follows_tail and reached < TAIL * done:
            log_p, flag = self._tail(block, site)
            # One that went on must come out below any that stopped, and above one order in all.
            log_p = min(log_p, math.log(TAIL * done / (done + 1)))
            log_p = max(log_p, -math.lgamma(len(site.observed) + 1))
            return log_p, log_p, flag
        # A test that ran to the end counts the observed order too.
        log_p, log_mid_p = np.log((reached + np.array([1, 0.5])) / (done + 1))
        return log_p, log_mid_p, "" if reached else "floor"

    def _count(self, block: Block, sites: list[_ShuffledSite]) -> None:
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
            values = np.full((edges[-1], block.values.shape[1]), np.nan)
            for site, (start, stop) in zip(batch, pairwise(edges), strict=True):
                shuffled = site.residuals[site.shuffles.draw(stop - start, site.generator)]
                site.fill(values[start:stop], shuffled)
            rows = np.repeat([site.row for site in batch], np.diff(edges))
            sought = lowered(np.repeat([site.statistic for site in batch], np.diff(edges)))
            reaches = (self._statistics(block, rows, values) >= sought).tolist()
            for site, (start, stop) in zip(batch, pairwise(edges), strict=True):
                for reached in reaches[start:stop]:
                    site.reached, site.done = site.reached + reached, site.done + 1
                    if site.reached == stop_after or site.done == permutations:
                        break
                else:
                    waiting.append(site)

    def _tail(self, block: Block, site: _ShuffledSite) -> tuple[float, str]:
        observed = site.shuffles.noise_like(site.residuals, site.generator)
        # Residuals are dealt out by size, so that a small move changes the site little.
        by_size = site.residuals[site.shuffles.ranked(observed)]

        def score(noise: Floats) -> Floats:
            if len(noise) > self.most_rows:
                return np.concatenate([score(half) for half in np.array_split(noise, 2)])
            residuals = np.empty((len(noise), len(site.observed)))
            residuals[np.arange(len(noise))[:, None], site.shuffles.ranked(noise)] = by_size
            values = np.full((len(noise), block.values.shape[1]), np.nan)
            site.fill(values, residuals)
            return self._statistics(block, np.full(len(noise), site.row), values)

        tail = SiteTail(score, Draws(observed, np.array([site.statistic])), site.generator)
        found = tail.log_p(min(CHAINS_PER_STOP * self.effort.stop_after, MOST_CHAINS))
        site.done += tail.calls
        return found

    def _statistics(self, block: Block, rows: Ints, values: Floats) -> Floats:
        """Of permutations of these rows."""
        copies = Block(values, block.sites[rows], block.samples, block.keys[rows])
        return _finite(self.score(copies).estimate)

    def _sites(self, block: Block, rows: Ints, statistics: Floats) -> list[_ShuffledSite]:
        sites = []
        gappy = np.isnan(block.values[rows]).any(axis=1)
        # Apart, since a fit that allows for gaps rounds differently.
        for some in filter(len, (rows[~gappy], rows[gappy])):
            values = block.values[some].astype(float)
            for row, own, *parts in zip(some, values, *self._decompose(values), strict=True):
                observed = np.flatnonzero(~np.isnan(own))
                shuffles = self.shuffles
                if len(observed) < len(own):
                    shuffles = Shuffles(self.problem, observed)
                fit, scale, residuals = (part[observed] for part in parts)
                generator = np.random.default_rng(int(block.keys[row]))
                sites.append(
                    _ShuffledSite(
                        row,
                        observed,
                        fit,
                        scale,
                        residuals,
                        shuffles,
                        generator,
                        statistics[row],
                    )
                )
        return sites

    def _decompose(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The fit, scale and residuals of each row."""
        covariates, observed = self.problem.covariates, ~np.isnan(values)
        if not covariates and covariates.noise is None:
            return np.zeros(values.shape), np.ones(values.shape), values
        if covariates.grouping:
            residuals, regained = self._residuals_in_groups(values, covariates.grouping)
            return values - residuals, np.ones(values.shape), regained
        regression = covariates.regression(None if observed.all() else 1.0 * observed)
        fit = regression.fit(values)
        scale = regression.scale(values - fit)
        regained = _regained(observed.sum(axis=1, keepdims=True), covariates.smooth.shape[1])
        return fit, scale, regained * (values - fit) / scale

    def _residuals_in_groups(self, values: Floats, grouping: Grouping) -> tuple[Floats, Floats]:
        """As they are, and regained. One slope within and between groups would mix variances."""
        observed, spread = ~np.isnan(values), np.nanstd(values, axis=1, keepdims=True)
        standard = (centred(values) / np.where(spread > 0, spread, 1)).astype(np.float32)
        ordering = order_rows(values, np.zeros(len(values), np.uint64))
        residuals = spread * self.projection.residuals(standard, ordering)
        counts, sums = (
            grouping.sums(one.T).T for one in (1.0 * observed, np.nan_to_num(residuals))
        )
        means = (sums / np.maximum(counts, 1))[:, grouping.codes]
        samples, groups = (np.count_nonzero(one, 1, keepdims=True) for one in (observed, counts))
        between = _regained(groups, self.split.between.shape[1]) * means
        within = _regained(samples - groups, self.split.within.shape[1]) * (residuals - means)
        return residuals, between + within


def _finite(statistics: Floats) -> Floats:
    """A permutation whose statistic is NaN counts against its site."""
    finite: Floats = np.nan_to_num(
        statistics.astype(float), nan=LARGEST, posinf=LARGEST, neginf=-LARGEST
    )
    return finite


def _regained(dimension: Ints, lost: int) -> Floats:
    """The refit shrinks permuted residuals a second time; this factor undoes the first."""
    factor: Floats = np.sqrt(dimension / np.maximum(dimension - lost, 1))
    return factor
