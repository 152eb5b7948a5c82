"""Pooling linear effects. Arrays are cohorts × sites, with NaN where a cohort lacks a site."""

import numpy as np
from scipy.special import gammaincc, gammaln

from whichway.data.p_values import as_log_p, as_p, as_z
from whichway_core import Columns, Floats
from whichway_numerics.tails import log_p_of_f

Z_95 = 1.959963984540054
# From this size on, a cohort's weight is sure enough for Cochran's χ².
SMALL_COHORT = 50


def log_chi_square_tail(statistic: Floats, freedom: Floats) -> Floats:
    """Also where the tail is too small for a float, by its expansion there (DLMF 8.11.2)."""
    a, x = freedom / 2, statistic / 2
    log_p: Floats = np.log(np.maximum(gammaincc(a, x), 1e-300))
    tiny = log_p < -650
    a, x = a[tiny], x[tiny]
    log_p[tiny] = a * np.log(x) - x - gammaln(a) - np.log(x - a + 1)
    return log_p


@np.errstate(invalid="ignore", divide="ignore")
def normal_se(effect: Floats, se: Floats, p_linear: Floats) -> Floats:
    """The standard error with which a normal test would give the cohort's own p-value.

    It exceeds `se` in a small cohort, whose t has long tails, and where a guard raised the p-value.
    """
    widened: Floats = np.fmax(se, np.abs(effect / as_z(np.log(p_linear))))
    return widened


def null_weights(se: Floats, widened: Floats) -> Floats:
    """One over the standard error that a fit without the effect would give.

    1 / se grows with a cohort's own t, which is why inverse variances favour flukes. The fit
    without the effect has a standard error √(1 + t²/df) times as large, and (t / z)² is just above
    that, so no table has to state its degrees of freedom.
    """
    return se / widened**2


@np.errstate(invalid="ignore", divide="ignore")
def pool_effects(effect: Floats, se: Floats, p_linear: Floats, n: Floats) -> Columns:
    """Inverse-variance estimates, as METAL's. Their tests and intervals have a guard.

    The guard adds up the cohorts' exact z-scores, by `null_weights`. A p-value is the larger of the
    two tests', and an interval covers both tests' intervals. With normal tests they are the same.
    """
    usable, widened = ~np.isnan(effect + se), normal_se(effect, se, p_linear)
    effect, variance = np.where(usable, effect, 0), np.where(usable, se**2, np.inf)
    fixed, fixed_se = _weighted_mean(effect, 1 / variance)
    spread = _heterogeneity(effect - fixed, 1 / variance, n)
    random, random_se = _weighted_mean(effect, 1 / (variance + np.nan_to_num(spread["tau2"])))
    weights = np.where(usable, null_weights(se, widened), 0)
    shares = np.where(usable, weights / widened, 0)
    guard, _ = _weighted_mean(effect, shares)
    guard_se = np.sqrt(np.sum(weights**2, axis=0)) / shares.sum(axis=0)

    def guarded(estimate: Floats, error: Floats) -> tuple[Floats, ...]:
        # Where every cohort's p-value is 1, the guard has no estimate, and its z is 0.
        z = np.sign(estimate) * np.nan_to_num(guard / guard_se)
        p = as_p(as_log_p(np.minimum(np.abs(estimate / error), np.maximum(z, 0))))
        ends = [estimate + side * error for side in (-Z_95, Z_95)]
        ends += [guard + side * guard_se for side in (-Z_95, Z_95)]
        # The guard's own estimate leans towards 0, so its width also goes outwards from ours.
        ends += [estimate + np.sign(estimate) * Z_95 * guard_se]
        return estimate, error, np.fmin.reduce(ends), np.fmax.reduce(ends), p

    names = "effect se effect_low effect_high p_linear"
    names += " effect_random se_random random_low random_high p_random"
    numbers = (*guarded(fixed, fixed_se), *guarded(random, random_se))
    return dict(zip(names.split(), numbers, strict=True)) | spread


def _weighted_mean(effect: Floats, weights: Floats) -> tuple[Floats, Floats]:
    total = np.where(weights.any(axis=0), weights.sum(axis=0), np.nan)
    return np.sum(weights * effect, axis=0) / total, total**-0.5


def _heterogeneity(deviations: Floats, weights: Floats, n: Floats) -> Columns:
    """Q with its p-value, I² in percent, and DerSimonian and Laird's τ²; NaN for one cohort.

    Small cohorts' weights are noisy, which Welch's (1951) F allows for.
    """
    count, total = np.count_nonzero(weights, axis=0), weights.sum(axis=0)
    freedom = np.where(count > 1, count - 1, np.nan)
    q = np.where(count > 1, np.sum(weights * deviations**2, axis=0), np.nan)
    excess = np.maximum(q - freedom, 0)
    log_p = log_chi_square_tail(q, freedom)
    is_small = (n < SMALL_COHORT) & (weights > 0)
    noise = np.sum((1 - weights / total) ** 2 / np.maximum(n - 2, 1), axis=0, where=is_small)
    noisy = (noise > 0) & (count > 1)
    k, noise = count[noisy], noise[noisy] / (count[noisy] ** 2 - 1)
    log_p[noisy] = log_p_of_f(q[noisy] / (k - 1) / (1 + 2 * (k - 2) * noise), k - 1, 1 / noise / 3)
    return {
        "cochran_q": q,
        "p_heterogeneity": as_p(log_p),
        "i2": 100 * excess / np.maximum(q, freedom),
        "tau2": excess / (total - np.sum(weights**2, axis=0) / total),
    }
