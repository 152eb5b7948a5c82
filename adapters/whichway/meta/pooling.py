"""The arithmetic of pooling, with one cohort in memory at a time. NaN is a site that it lacks."""

from collections import defaultdict

import numpy as np
from scipy.special import gammaincc, gammaln, log_ndtr

from whichway.data.p_values import as_z
from whichway.engine.combining import combined_log_p
from whichway_core import Columns, Combiner, Floats, GroupedP, Ints

TREND = "z_trend"
TREND_SHARE = 0.6
SITES_AT_ONCE = 2**17


def two_sided(z: Floats) -> Floats:
    """The log of a standard normal statistic's p-value."""
    log_p: Floats = np.log(2) + log_ndtr(-np.abs(z))
    return log_p


def log_chi_square_tail(statistic: Floats, freedom: Floats) -> Floats:
    """Also where the tail is too small for a float, by its expansion there (DLMF 8.11.2)."""
    a, x = freedom / 2, statistic / 2
    log_p: Floats = np.log(np.maximum(gammaincc(a, x), 1e-300))
    tiny = log_p < -650
    a, x = a[tiny], x[tiny]
    log_p[tiny] = a * np.log(x) - x - gammaln(a) - np.log(x - a + 1)
    return log_p


class WeightedMean:
    """Effects weighted by 1 / (se² + `between`), with Cochran's Q, by Welford's updates."""

    def __init__(self, sites: int, between: Floats | float = 0.0) -> None:
        self.between = between
        self.count, self.weight, self.squared, self.mean, self.scatter = np.zeros((5, sites))

    def add(self, effect: Floats, se: Floats) -> None:
        usable = np.isfinite(effect) & (se > 0) & np.isfinite(se)
        weight = np.divide(1, se**2 + self.between, out=np.zeros(len(se)), where=usable)
        step = np.where(usable, effect - self.mean, 0)
        self.count += usable
        self.weight += weight
        self.squared += weight**2
        share = np.divide(weight, self.weight, out=np.zeros(len(se)), where=usable)
        self.mean += share * step
        self.scatter += weight * (1 - share) * step**2

    def estimate(self) -> tuple[Floats, Floats, Floats]:
        """The effect, its standard error and the log of its p-value."""
        se = 1 / np.sqrt(np.where(self.count > 0, self.weight, np.nan))
        effect = np.where(self.count > 0, self.mean, np.nan)
        return effect, se, two_sided(effect / se)

    @np.errstate(invalid="ignore", divide="ignore")
    def heterogeneity(self) -> Columns:
        """Q with its p-value, I² in percent, and DerSimonian and Laird's τ²; NaN for one cohort."""
        freedom = np.where(self.count > 1, self.count - 1, np.nan)
        excess = np.maximum(self.scatter - freedom, 0)
        return {
            "cochran_q": self.scatter + 0 * freedom,
            "log_p": log_chi_square_tail(self.scatter, freedom),
            "i2": 100 * excess / np.maximum(self.scatter, freedom),
            "tau2": excess / (self.weight - self.squared / self.weight),
        }


class AnyShape:
    """The cohorts' own tests, combined.

    Fisher's method alone ignores that cohorts agree on a shape, and so loses much. Each signed
    pattern is therefore added up across cohorts too (Stouffer's method, weighted by √n). The
    trend is tested alone and together with each other pattern, since real shapes mostly have
    some, and a combiner that holds under dependence joins all of these tests.
    """

    def __init__(self, sites: int) -> None:
        self.count, self.log_p = np.zeros((2, sites))
        self.patterns: dict[str, Floats] = defaultdict(lambda: np.zeros((2, sites)))

    def add(self, log_p: Floats, n: Floats, effect: Floats, patterns: Columns) -> None:
        """Without a `z_trend`, a cohort's p-value and the sign of its `effect` stand for one."""
        tested = ~np.isnan(log_p)
        self.count += tested
        self.log_p += np.where(tested, log_p, 0)
        if TREND not in patterns:
            patterns = patterns | {TREND: np.sign(effect) * as_z(log_p)}
        for name, z in patterns.items():
            if (usable := tested & np.isfinite(z)).any():
                self.patterns[name][0] += np.where(usable, np.sqrt(n) * z, 0)
                self.patterns[name][1] += np.where(usable, n, 0)

    @np.errstate(invalid="ignore", divide="ignore")
    def combined(self, combiner: Combiner) -> Floats:
        """The log of each site's p-value. A site of one cohort keeps its own."""
        log_p = np.where(self.count > 0, self.log_p, np.nan)
        others = [name for name in self.patterns if name != TREND]
        shares = [TREND_SHARE, *[(1 - TREND_SHARE) / (1 + len(others))] * (1 + len(others))]
        several = np.flatnonzero(self.count > 1)
        for start in range(0, len(several), SITES_AT_ONCE):
            rows = several[start : start + SITES_AT_ONCE]
            fisher = log_chi_square_tail(-2 * self.log_p[rows], 2 * self.count[rows])
            trend = self._z(TREND, rows)
            # The log of the tail of χ² on two degrees of freedom.
            with_trend = (-(trend**2 + self._z(name, rows) ** 2) / 2 for name in others)
            parts = np.column_stack([two_sided(trend), fisher, *with_trend])
            known = ~np.isnan(parts)
            counts, weights = known.sum(axis=1), np.broadcast_to(shares, parts.shape)[known]
            groups = GroupedP(parts[known], parts[known], np.cumsum(counts) - counts, weights)
            log_p[rows] = combined_log_p(combiner, groups)
        return log_p

    def _z(self, pattern: str, rows: Ints) -> Floats:
        total, n = self.patterns[pattern]
        z: Floats = total[rows] / np.sqrt(n[rows])
        return z
