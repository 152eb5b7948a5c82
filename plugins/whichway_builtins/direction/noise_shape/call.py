"""The noise-shape call: an arrow only where a noise model fits one way and fails the other."""

import numpy as np

from whichway_builtins.direction.noise_shape.reasons import Reason, first_that_applies
from whichway_builtins.direction.noise_shape.rule import weigh
from whichway_builtins.direction.noise_shape.scales import holds_for_logits, reverses_on_logs
from whichway_builtins.direction.noise_shape.thresholds import TUNED, Thresholds
from whichway_builtins.direction.noise_shape.untie import untied_pairs
from whichway_builtins.numerics.coarseness import Coarseness
from whichway_builtins.numerics.replicates import without_replicates
from whichway_core import Array, Block, Columns, Floats, Kind, Problem

KINDS = {
    Kind.TWO_LEVEL: Reason.TWO_LEVELS,
    Kind.CATEGORICAL: Reason.CATEGORICAL,
    Kind.TIME_TO_EVENT: Reason.TIME_TO_EVENT,
    Kind.INTERACTION: Reason.INTERACTION,
}


def judge(block: Block, problem: Problem, thresholds: Thresholds = TUNED) -> Columns:
    """Call the direction between each row of a block (x) and the phenotype (y).

    Parameters
    ----------
    block
        May have gaps. A row within [0, 1] counts as a proportion, and is checked as a logit too.
    problem
        The phenotype, of any kind, and the covariates. Where samples of one group repeat each
        other, only the first count.
    thresholds
        The rule's tuned numbers.

    Returns
    -------
    One entry per row of: `call` ("x_to_y", "y_to_x" or "undetermined"), `reason`, `model`, that
    model's fit p-values `p_x_to_y` and `p_y_to_x`, the forced choice `score`, and `estimate`,
    which is the statistic `location_scale`. Without a fit, as for two levels, the score is 0.
    """
    y, rows = problem.y.values, len(block)
    columns: Columns = {
        name: np.full(rows, np.nan) for name in ("estimate", "p_x_to_y", "p_y_to_x")
    }
    reason = np.full(rows, KINDS.get(problem.y.kind, Reason.FAILED).value, object)
    columns |= {"score": np.zeros(rows), "reason": reason, "model": np.full(rows, "", object)}
    if problem.y.kind is not Kind.CONTINUOUS:
        return with_call(columns)

    xs = without_replicates(block.values, y, problem.covariates)
    unsuitable = _why_unsuitable(xs, y, problem.covariates.smooth.shape[1] - 1, thresholds)
    fitted = np.flatnonzero(unsuitable != Reason.TWO_LEVELS.value)
    for pairs in untied_pairs(xs[fitted], y, problem.covariates):
        for name, column in weigh(pairs, thresholds).items():
            columns[name][fitted[pairs.rows]] = column
    refused = unsuitable != ""
    reason[refused], columns["model"][refused] = unsuitable[refused], ""
    columns["p_x_to_y"][refused] = columns["p_y_to_x"][refused] = np.nan

    called = np.flatnonzero(reason == Reason.CALLED.value)
    holds = holds_for_logits(xs[called], problem, columns["score"][called])
    holds &= ~reverses_on_logs(xs[called], problem, columns["score"][called], thresholds)
    reason[called[~holds]] = Reason.SCALE.value
    return with_call(columns)


def with_call(columns: Columns) -> Columns:
    """The columns, with the `call` that follows from their `reason` and `score`."""
    arrow = np.where(columns["score"] > 0, "x_to_y", "y_to_x")
    call = np.where(columns["reason"] == Reason.CALLED.value, arrow, "undetermined")
    return columns | {"call": call.astype(object)}


def _why_unsuitable(xs: Floats, y: Floats, covariate_terms: int, limits: Thresholds) -> Array:
    """For each row of `xs`, which may have gaps, the reason why it allows no call, or ""."""
    n, coarseness = np.count_nonzero(~np.isnan(xs), axis=1), Coarseness.of(xs, y)
    objections = {
        Reason.CONSTANT: (coarseness.values == 1) & (n > 1),
        Reason.TWO_LEVELS: (coarseness.values == 2) & (n > 2),
        Reason.FEW_SAMPLES: n - covariate_terms < limits.fewest_samples,
        Reason.FEW_VALUES: coarseness.values < limits.fewest_values,
        Reason.TIED: (coarseness.tie > limits.largest_tie)
        | (coarseness.pile > limits.largest_pile),
    }
    return first_that_applies(objections, otherwise="")
