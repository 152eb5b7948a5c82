"""Permutations of each site's own residuals, for a statistic whose null depends on the site."""

import math

import numpy as np

from whichway_builtins.inference.permutation.shared_null import BATCH_CELLS, lowered
from whichway_builtins.inference.permutation.shuffles import Shuffles
from whichway_builtins.numerics.ordering import order_rows
from whichway_builtins.numerics.projection import projection_of
from whichway_core import Block, Columns, Floats, InputError, Problem, Statistic
from whichway_numerics.groups import Grouping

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
            self.split = grouping.split(problem.covariates.smooth)
            self.projection = projection_of(problem.covariates)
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
        if covariates.grouping:
            return self._decompose_in_groups(values, covariates.grouping)
        regression = covariates.regression(1.0 * observed)
        residuals = regression.residuals(values)
        scale = regression.scale(residuals)[0]
        regained = _regained(observed.sum(), covariates.smooth.shape[1])
        return regression.fit(values)[0], scale, regained * residuals[0] / scale

    def _decompose_in_groups(
        self, values: Floats, grouping: Grouping
    ) -> tuple[Floats, Floats, Floats]:
        """With slopes within and between groups, since one for both would mix their variances."""
        observed, spread = ~np.isnan(values[0]), np.nanstd(values) or 1.0
        standard = np.nan_to_num((values - np.nanmean(values)) / spread).astype(np.float32)
        ordering = order_rows(values, np.zeros(1, np.uint64))
        residuals = spread * self.projection.residuals(standard, ordering)[0].astype(np.float64)
        counts, sums = grouping.sums(np.column_stack([observed, np.nan_to_num(residuals)])).T
        means, groups = (sums / np.maximum(counts, 1))[grouping.codes], np.count_nonzero(counts)
        between = _regained(int(groups), self.split.between.shape[1]) * means
        within = _regained(observed.sum() - groups, self.split.within.shape[1]) * (
            residuals - means
        )
        return values[0] - residuals, np.ones(values.size), between + within


def _regained(dimension: int, lost: int) -> float:
    """The refit shrinks permuted residuals a second time; this factor undoes the first."""
    return math.sqrt(dimension / max(dimension - lost, 1))
