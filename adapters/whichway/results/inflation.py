"""Genomic inflation, overall and for each pattern."""

import numpy as np
from scipy.special import ndtri, ndtri_exp

from whichway_core import Columns, Floats

FEWEST_SITES = 100
INFLATED = 1.1
_MEDIAN_Z = ndtri(0.75)


def inflation(log_p: Floats) -> float | None:
    """Genomic λ: the median χ²(1) that the p-values imply, over its value under the null."""
    tested = log_p[~np.isnan(log_p)]
    if len(tested) < FEWEST_SITES:
        return None
    return float((ndtri_exp(np.median(tested) - np.log(2)) / _MEDIAN_Z) ** 2)


def pattern_inflation(columns: Columns) -> dict[str, float]:
    """λ of each standard normal column `z_<pattern>`."""
    sizes = {n[2:]: np.abs(z[~np.isnan(z)]) for n, z in columns.items() if n.startswith("z_")}
    return {
        name: float((np.median(size) / _MEDIAN_Z) ** 2)
        for name, size in sizes.items()
        if len(size) >= FEWEST_SITES
    }


def inflated(patterns: dict[str, float], sites: int) -> list[str]:
    """The patterns whose λ is high, and two standard errors above 1."""
    limit = max(INFLATED, 1 + 2 * 2.33 / np.sqrt(max(sites, 1)))
    return [name for name, value in patterns.items() if value > limit]
