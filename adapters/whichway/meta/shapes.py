"""Pooling the cohorts' tests of any shape, and whether what they show replicates.

Arrays are cohorts × sites, with NaN where a cohort lacks a site.
"""

from functools import cache

import numpy as np
from scipy.special import bdtr, chdtrc, ndtri, stdtr

from whichway.data.p_values import as_log_p, as_z
from whichway.engine.combining import combined_log_p
from whichway.meta.effects import log_chi_square_tail
from whichway.results.meta_result import LABELS, NO_SIGN, ONE_COHORT, OPPOSITE, REPLICATES
from whichway_core import Columns, Combiner, Floats, GroupedP, Mask

TREND = "trend"
# A U is still a U when the phenotype is reversed, so these patterns keep their sign.
SYMMETRIC = ("curve", "mixed")
# Most real shapes have some trend, and most are nothing else.
TREND_SHARE = 0.6
# Evidence without a sign counts for this much, and so adds at most that share of false hits.
UNSIGNED_SHARE = 0.05
# A score shows a cohort's evidence if it holds half of it, or is as large as this.
CLEAR_PATTERN = 4.0
# At most this share of the hits that have one true sign are lost as contradictions.
OPPOSITE_P = 0.01
# The customary level of a replication, which is one-sided since the sign is given.
REPLICATION_P = 0.05


@np.errstate(invalid="ignore", divide="ignore")
def pool_shapes(log_p: Floats, patterns: Columns, weights: Floats, combiner: Combiner) -> Columns:
    """`log_p`, Fisher's `log_p_any` and, as positions, `pattern`, `replication` and `lead_cohort`.

    Each pattern's signed z-scores are added up (Stouffer's method), so cohorts support each other
    only with the same shape and sign. The trend, which comes first, is tested alone and together
    with each other pattern. A `pattern` of −1 is evidence that no signed score shows.
    """
    count, sites = np.sum(~np.isnan(log_p), axis=0), np.arange(log_p.shape[1])
    fisher = _fisher(np.nansum(log_p, axis=0), count)
    z = np.stack(list(patterns.values()))
    weights = np.where(np.isnan(z + log_p), 0, weights)
    z = np.where(weights > 0, z, 0)
    pooled = np.sum(weights * z, axis=1) / np.sqrt(np.sum(weights**2, axis=1))
    # The log of the tail of χ² on two degrees of freedom.
    tests = [as_log_p(pooled[0]), *(-(pooled[0] ** 2 + pooled[1:] ** 2) / 2)]
    joined = _joined(np.column_stack(tests), combiner)
    # A site of one cohort keeps its own p-value, and unordered levels have no other.
    is_unsigned = np.isnan(joined)
    joined = np.where((count == 1) | is_unsigned, fisher, joined)
    repeated = _repeated_without_sign(log_p, z, count)
    is_unsigned |= repeated - np.log(UNSIGNED_SHARE) < joined
    joined = np.fmin(joined, repeated - np.log(UNSIGNED_SHARE))

    # Strong opposite slopes agree in their side effects on other patterns, so the strongest rules.
    strongest = np.argmax(np.sum(z**2, axis=1), axis=0)
    is_opposite = _are_opposite(z[strongest, :, sites].T, weights[strongest, :, sites].T > 0)
    pattern = np.where(is_opposite, strongest, np.argmax(np.nan_to_num(np.abs(pooled)), axis=0))
    z, weights = z[pattern, :, sites].T, weights[pattern, :, sites].T
    across = _across_cohorts((z / weights)[:, is_opposite])
    joined[is_opposite] = np.maximum(joined[is_opposite], across)

    z *= np.sign(pooled[pattern, sites])
    lead = np.argmax(np.where(is_unsigned, np.nan_to_num(-log_p), z), axis=0)
    others = np.arange(len(z))[:, None] != lead
    without_lead = np.sum(others * weights * z, axis=0) / np.linalg.norm(others * weights, axis=0)
    findings = {
        OPPOSITE: is_opposite,
        NO_SIGN: is_unsigned & ~np.isnan(repeated),
        REPLICATES: without_lead >= -ndtri(REPLICATION_P),
    }
    codes = [LABELS.index(label) for label in findings]
    replication = np.select(list(findings.values()), codes, LABELS.index(ONE_COHORT))
    return {
        "log_p": joined,
        "log_p_any": fisher,
        "pattern": np.where(is_unsigned & ~is_opposite, -1, pattern).astype(np.int8),
        "replication": replication.astype(np.int8),
        "lead_cohort": lead.astype(np.int32),
    }


def _fisher(total: Floats, count: Floats) -> Floats:
    return log_chi_square_tail(-2 * total, np.where(count > 0, 2 * count, np.nan))


def _repeated_without_sign(log_p: Floats, z: Floats, count: Floats) -> Floats:
    """Fisher's log p-value for what no signed score shows, such as a wave or unordered levels.

    It is NaN unless such evidence remains without its strongest cohort.
    """
    is_shown = np.max(z**2, axis=0) >= np.minimum(as_z(log_p) ** 2 / 2, CLEAR_PATTERN**2)
    log_p = np.where(is_shown | np.isnan(log_p), 0, log_p)
    total = log_p.sum(axis=0)
    repeats = _fisher(np.minimum(total - log_p.min(axis=0), 0), count - 1) <= np.log(REPLICATION_P)
    return np.where(repeats, _fisher(total, count), np.nan)


def _joined(tests: Floats, combiner: Combiner) -> Floats:
    """Each row's log p-values as one, by a combiner that holds under dependence."""
    known = ~np.isnan(tests)
    log_p: Floats = np.fmin.reduce(tests, axis=1)
    several = known.sum(axis=1) > 1
    if several.any():
        others = tests.shape[1] - 1
        shares = [TREND_SHARE, *[(1 - TREND_SHARE) / others] * others]
        known, tests = known[several], tests[several]
        counts, weights = known.sum(axis=1), np.broadcast_to(shares, tests.shape)[known]
        groups = GroupedP(tests[known], tests[known], np.cumsum(counts) - counts, weights)
        log_p[several] = combined_log_p(combiner, groups)
    return log_p


def _are_opposite(z: Floats, tested: Mask) -> Mask:
    """Gail and Simon's test that the true effect is above 0 in one cohort, and below in another."""
    weaker = np.minimum(*(np.sum(np.maximum(side, 0) ** 2, axis=0) for side in (z, -z)))
    limits = np.array([_gail_simon_limit(cohorts) for cohorts in range(len(z) + 1)])
    found: Mask = weaker >= limits[tested.sum(axis=0)]
    return found


@cache
def _gail_simon_limit(cohorts: int) -> float:
    """At worst, one cohort has all the effect, and a binomial number of the rest stray across 0."""
    if cohorts < 2:
        return np.inf
    limits, strays = np.linspace(0, 2 * cohorts + 20, 2000), np.arange(cohorts)[:, None]
    chances = np.diff(bdtr(strays, cohorts - 1, 0.5), axis=0)
    tails = np.sum(chances * chdtrc(strays[1:], limits), axis=0)
    return float(np.interp(-OPPOSITE_P, -tails, limits))


def _across_cohorts(effects: Floats) -> Floats:
    """The log p-value of a t-test in which each cohort is one observation.

    Where cohorts contradict each other, more people settle nothing, and only more cohorts can.
    """
    count = np.sum(~np.isnan(effects), axis=0)
    t = np.nanmean(effects, axis=0) / np.nanstd(effects, axis=0, ddof=1) * np.sqrt(count)
    log_p: Floats = np.log(2 * stdtr(count - 1, -np.abs(t)))
    return log_p
