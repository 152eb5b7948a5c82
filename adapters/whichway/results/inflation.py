"""Genomic inflation, overall and for each pattern, and when it is more than chance."""

from collections.abc import Iterable

import numpy as np
from scipy.special import ndtri

from whichway.data.p_values import as_z
from whichway.design.record import DesignRecord
from whichway.results.term_table import TermTable
from whichway_core import Floats

FEWEST_SITES = 100
# With fewer samples a pattern's z-score is too far from normal to be judged by its median.
FEWEST_TO_JUDGE = 40
INFLATED, DEFLATED = 1.1, 0.85
OVERALL = "overall"
"""Stands for the p-values themselves, where they are inflated and no pattern is."""

_MEDIAN_Z = ndtri(0.75)
_SCATTER = 2.33  # The standard error of log λ at one site.
_STANDARD_ERRORS = 2.6


def inflation(log_p: Floats) -> float | None:
    """Genomic λ: the median χ²(1) that the p-values imply, over its value under the null."""
    tested = log_p[~np.isnan(log_p)]
    if len(tested) < FEWEST_SITES:
        return None
    return float((as_z(np.array(_median(tested))) / _MEDIAN_Z) ** 2)


def deflation(log_p: Floats, samples: int) -> float | None:
    """λ, if it is well below 1 and below what chance gives so many sites."""
    found = inflation(log_p) if samples >= FEWEST_TO_JUDGE else None
    limit = min(DEFLATED, 1 / _by_chance(int(np.count_nonzero(~np.isnan(log_p)))))
    return found if found and found < limit else None


def _by_chance(sites: int) -> float:
    """The λ that so many independent sites seldom pass."""
    return float(np.exp(_STANDARD_ERRORS * _SCATTER / np.sqrt(max(sites, 1))))


def inflation_limit(tested: int, design: DesignRecord) -> float:
    """Above this, a λ is inflated."""
    return max(INFLATED, _by_chance(tested), design.get("chance_lambda", 0))


def z_inflation(z: Floats) -> float | None:
    """λ of z-scores that are standard normal under the null."""
    sizes = np.abs(z[~np.isnan(z)])
    return float(_median(sizes) / _MEDIAN_Z) ** 2 if len(sizes) >= FEWEST_SITES else None


def _median(values: Floats) -> float:
    """Reorders the values. NumPy's own looks for several ranks at once, by a far slower way."""
    middle = len(values) // 2
    values.partition(middle)
    return (float(values[middle]) + float(values[: len(values) - middle].max())) / 2


def judge_inflation(
    sites: TermTable, term: str, patterns: Iterable[str], design: DesignRecord
) -> tuple[float | None, dict[str, float], list[str]]:
    """A term's λ, that of each of its statistic's patterns, and the names of the inflated ones.

    Inflated is above 1.1, and above what chance gives so many sites: independent ones or, where
    the design has a `chance_lambda`, ones as correlated as these.
    """
    log_p = sites.column(term, "log10_p")
    log_p *= np.log(10)
    overall, tested = inflation(log_p), int(np.count_nonzero(~np.isnan(log_p)))
    del log_p
    by_pattern = {
        name: value
        for name in patterns
        if f"z_{name}" in sites and (value := z_inflation(sites.column(term, f"z_{name}")))
    }
    limit = inflation_limit(tested, design)
    judged = by_pattern if design["n"] >= FEWEST_TO_JUDGE else {}
    inflated = [name for name, value in judged.items() if value > limit]
    if not inflated and overall and overall > limit:
        return overall, by_pattern | {OVERALL: overall}, [OVERALL]
    return overall, by_pattern, inflated
