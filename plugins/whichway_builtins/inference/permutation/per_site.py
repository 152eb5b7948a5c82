"""Permutations of each site's own residuals, for a statistic whose null depends on the site."""

import math

import numpy as np

from whichway_builtins.inference.permutation.shared_null import BATCH_CELLS, lowered
from whichway_builtins.inference.permutation.shuffles import Shuffles
from whichway_core import Block, Columns, Floats, InputError, Problem, Statistic

FEWEST_ORDERS = 1_000


class PerSiteTest:
    """Freedman and Lane's (1983) permutations with Besag and Clifford's (1991) early stopping."""

    def __init__(
        self, statistic: Statistic, problem: Problem, permutations: int, stop_after: int
    ) -> None:
        self.score = statistic.bind(problem.y, problem.covariates)
        self.problem = problem
        self.permutations = permutations
        self.stop_after = stop_after
        if grouping := problem.covariates.grouping:
            self.lost_within = float(np.sum(grouping.deviations(problem.covariates.smooth) ** 2))
            orders = Shuffles(problem, np.arange(len(grouping.codes))).log_group_orders
            if grouping.constant_within(problem.y.values) and orders < math.log(FEWEST_ORDERS):
                raise InputError(
                    f"The phenotype has one value in each of {len(grouping.sizes)} groups, and too "
                    f"few of those are of equal size to permute them for {statistic.name!r}. "
                    "Use the statistic 'spectral' or 'linear'."
                )

    def __call__(self, block: Block) -> Columns:
        scores = self.score(block)
        thresholds = lowered(scores.estimate)
        reached, done = np.full((2, len(block)), np.nan)
        for row in np.flatnonzero(~np.isnan(scores.estimate)):
            site = block.take(slice(row, row + 1))
            reached[row], done[row] = self._count(site, thresholds[row])
        # A test that ran to the end counts the observed order too; one that stopped need not.
        own = reached < self.stop_after
        return {
            **scores.columns(),
            "log_p": np.log((reached + own) / (done + own)),
            "log_mid_p": np.log((reached + own - 0.5) / (done + own)),
            "p_flag": np.where(reached == 0, "floor", "").astype(object),
            "permutations": done,
        }

    def _count(self, site: Block, threshold: float) -> tuple[int, int]:
        """How many permutations reach the threshold, and how many were tried."""
        observed = np.flatnonzero(~np.isnan(site.values[0]))
        fit, scale, residuals = (part[observed] for part in self._decompose(site.values))
        shuffles = Shuffles(self.problem, observed)
        generator = np.random.default_rng(int(site.keys[0]))
        reached = done = 0
        while done < self.permutations:
            size = min(
                max(done, 2 * self.stop_after),
                max(BATCH_CELLS // len(observed), 1),
                self.permutations - done,
            )
            values = np.full((size, site.values.shape[1]), np.nan)
            values[:, observed] = fit + scale * residuals[shuffles.draw(size, generator)]
            copies = site.take(np.zeros(size, np.intp)).with_values(values)
            # A permutation with no finite statistic counts against the site.
            running = reached + np.cumsum(~(self.score(copies).estimate < threshold))
            if running[-1] >= self.stop_after:
                return self.stop_after, done + 1 + int(np.searchsorted(running, self.stop_after))
            reached, done = running[-1], done + size
        return reached, done

    def _decompose(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """One site as fit + scale × residuals, the residuals being exchangeable under the null."""
        covariates, observed = self.problem.covariates, ~np.isnan(values)
        if not covariates and covariates.noise is None:
            return np.zeros(values.size), np.ones(values.size), values[0]
        regression = covariates.regression(1.0 * observed)
        residuals = regression.residuals(values)
        scale = regression.scale(residuals)[0]
        return regression.fit(values)[0], scale, self._regained(residuals[0] / scale)

    def _regained(self, residuals: Floats) -> Floats:
        """The refit shrinks permuted residuals a second time; undo the first."""

        def factor(dimension: float, lost: float) -> float:
            return math.sqrt(dimension / max(dimension - lost, 1))

        basis, grouping = self.problem.covariates.smooth, self.problem.covariates.grouping
        observed = ~np.isnan(residuals)
        if not grouping:
            return factor(observed.sum(), basis.shape[1]) * residuals
        counts, sums = grouping.sums(np.column_stack([observed, np.nan_to_num(residuals)])).T
        means, groups = (sums / np.maximum(counts, 1))[grouping.codes], np.count_nonzero(counts)
        between = factor(int(groups), basis.shape[1] - self.lost_within)
        within = factor(observed.sum() - groups, self.lost_within)
        regained: Floats = between * means + within * (residuals - means)
        return regained
