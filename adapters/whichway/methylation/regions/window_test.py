"""Testing a window's sites together.

A weighted sum of the sites' effects is the effect on the same sum of their values, and the
variance that their residual correlation gives is that sum's own. So each window becomes one
made-up site, and the tests of single sites see to covariates, groups and times to an event.
"""

from functools import cached_property

import numpy as np

from whichway.data.matrix import Rows
from whichway.engine import defaults
from whichway.engine.blocks import as_block, for_samples
from whichway.engine.plan import SiteTest
from whichway.methylation.association import as_tested
from whichway.methylation.scan import Scan
from whichway.methylation.slope_guard import guarded, widened_se, with_own_se
from whichway_core import Array, Block, Covariates, Floats, Ints, Kind, Mask, Scorer
from whichway_numerics.residuals import Regression, observed_residuals, without
from whichway_numerics.tied_scores import tied_scores

# A pooled variance is wrong where the samples that weigh most in the test have more or less data
# than the rest. This is the difference in the log of the amount from which it matters.
UNEVEN = 0.05
# A t-test holds whatever a site's outliers if the phenotype's tails are no heavier than normal.
HEAVY_TAILS = 3.5


class WindowTest:
    """One term's test of windows."""

    def __init__(self, scan: Scan, test: SiteTest) -> None:
        self.scan, self.test, self.design = scan, test, test.design
        covariates = self.design.covariates
        self.by_ranks = _needs_ranks(test)
        self.basis = covariates.smooth if self.by_ranks else covariates.plain
        self.pooled = self._pooled()

    @np.errstate(invalid="ignore", divide="ignore")
    def log_p(self, rows: Rows, starts: Ints) -> Floats:
        """For windows whose sites are `rows`, window i starting at `starts[i]`."""
        block, depths = self._own_samples(rows)
        values = as_tested(self.test, block, depths, self.scan.cohort.scale).values
        observed = ~np.isnan(values)
        residuals = observed_residuals(values, self.basis)
        spread = np.sqrt(np.einsum("rn,rn->r", residuals, residuals) / observed.sum(axis=1))
        residuals /= np.where(spread > 0, spread, 1)[:, None]
        amounts = observed if depths is None else observed * depths
        amounts = np.add.reduceat(amounts, starts, dtype=float)
        sums = np.where(amounts > 0, np.add.reduceat(residuals, starts), np.nan)
        summed = Block.of(self._ranked(sums) if self.by_ranks else sums)
        if self.pooled is None:
            return self._sandwich(summed).details["log_p"]
        log_p = self.pooled(summed).details["log_p"]
        if len(uneven := np.flatnonzero(self._is_uneven(amounts))):
            robust = self._sandwich(summed.take(uneven)).details["log_p"]
            log_p[uneven] = np.maximum(log_p[uneven], robust)
        return log_p

    @np.errstate(invalid="ignore")
    def effects(self, rows: Rows, starts: Ints, log_p: Floats) -> tuple[Floats, Floats]:
        """`effect` and `se` of each window's mean methylation, as the site table defines them.

        The window's own `log_p` is their guard.
        """
        values = self._own_samples(rows)[0].values
        observed = ~np.isnan(values)
        # Centred first, or a sample's mean would depend on which of the sites it lacks.
        centred = np.where(observed, values - np.nanmean(values, axis=1, keepdims=True), 0)
        means = np.add.reduceat(centred, starts) / np.add.reduceat(observed, starts, dtype=float)
        block = Block.of(means)
        fit = self._linear(block).details
        if self.design.covariates.grouping:
            fit = with_own_se(fit, (self.pooled or self._sandwich)(block).details)
        log_p = guarded(fit["log_p"], log_p) if self.test.guard else fit["log_p"]
        return fit["effect"], widened_se(fit, log_p)

    def _pooled(self) -> Scorer | None:
        """The test with one variance for all samples, which an interaction cannot have."""
        y, covariates = self.design.y, self.design.covariates
        if y.kind is Kind.INTERACTION:
            return None
        statistics = self.scan.plan.registry.statistics
        if self.test.method.statistic.name == defaults.VISITS_STATISTIC:  # Only slopes have signs.
            slopes = statistics.get({"name": defaults.VISITS_STATISTIC, "bend": False})
            return slopes.bind(y, covariates)
        if y.kind is Kind.TIME_TO_EVENT:  # A Cox model with every factor would overfit few events.
            return statistics.get(defaults.TIME_TO_EVENT_STATISTIC).bind(y, covariates)
        return self.test.effects.bind(y, Covariates(self.basis[:, 1:], groups=covariates.groups))

    def _own_samples(self, rows: Rows) -> tuple[Block, Array | None]:
        whole = as_block(rows, self.scan.cohort.sample_ids, self.scan.plan.settings.seed)
        block = for_samples(whole, self.design.samples)
        depths = None if rows.depths is None else rows.depths.take(self.design.samples, 1)
        return block.with_values(block.values.astype(float)), depths

    def _ranked(self, sums: Floats) -> Floats:
        """Normal scores, so that one odd person makes no region, of sums with an even spread."""
        observed, covariates = ~np.isnan(sums), self.design.covariates
        if self._spread_basis.shape[1] > 1 and len(sums[0]) >= 10 * covariates.plain.shape[1]:
            fit = Regression(self._spread_basis, None if observed.all() else 1.0 * observed)
            sums = sums / fit.scale(sums)
        return np.where(observed, tied_scores(sums), np.nan)

    def _is_uneven(self, amounts: Floats) -> Mask:
        """From each sample's number of values, or of reads, in each window."""
        if self.design.y.kind is Kind.TIME_TO_EVENT:  # There is no sandwich for it.
            return np.zeros(len(amounts), bool)
        y = self.design.y.values
        weights = (amounts > 0) * without(y, self.basis) ** 2
        logs = np.log(np.maximum(amounts, 1))
        weighted = (weights * logs).sum(axis=1) / weights.sum(axis=1)
        uneven: Mask = np.abs(weighted - logs.sum(axis=1) / (amounts > 0).sum(axis=1)) > UNEVEN
        return uneven

    @cached_property
    def _spread_basis(self) -> Floats:
        """The measured covariates and each sample's noise level."""
        covariates = self.design.covariates
        noise = [] if covariates.noise is None else [covariates.noise]
        return Covariates(np.hstack([covariates.measured, *noise])).plain

    @cached_property
    def _sandwich(self) -> Scorer:
        statistic = self.scan.plan.registry.statistics.get(defaults.INTERACTION_STATISTIC)
        return statistic.bind(self.design.y, self.design.covariates)

    @cached_property
    def _linear(self) -> Scorer:
        return self.test.effects.bind(self.design.y, self.design.covariates)


def _needs_ranks(test: SiteTest) -> bool:
    """A small study needs the power of the values themselves; an interaction, their scale."""
    y, basis = test.design.y, test.design.covariates.plain
    if y.kind in (Kind.INTERACTION, Kind.TIME_TO_EVENT):
        return y.kind is Kind.TIME_TO_EVENT
    if test.method.statistic == test.effects:  # The user asked for the plain linear model.
        return False
    squares = without(y.values, basis) ** 2
    return not test.sees_means_only or np.mean(squares**2) / np.mean(squares) ** 2 > HEAVY_TAILS
