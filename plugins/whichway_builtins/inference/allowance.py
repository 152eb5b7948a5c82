"""Room in an interval for a bias that a statistic knows of, and that its samples cannot show."""

import numpy as np

from whichway_core import Block, Columns, Problem, Statistic
from whichway_core.offers import offers


def covariate_share(problem: Problem) -> float:
    """The share of each variable's noise that fitting the covariates mixes with other samples'."""
    samples, terms = problem.covariates.smooth.shape
    return float((terms - 1) / samples)


def widened(
    columns: Columns, statistic: Statistic, block: Block, problem: Problem, *, resampled: bool
) -> Columns:
    """The columns, with `low` and `high` moved by the statistic's `allowance`, if it has one."""
    allowance = offers(statistic).allowance
    if allowance is None:
        return columns
    estimate = columns["estimate"]
    inward, outward = allowance(estimate, block, problem, resampled)
    below, above = np.where(estimate > 0, [inward, outward], [outward, inward])
    return columns | {"low": columns["low"] - below, "high": columns["high"] + above}
