"""The noise-shape call: an arrow only where a noise model fits one way and fails the other."""

import numpy as np

from whichway_builtins.direction.noise_shape.amounts import reverses_on_logs
from whichway_builtins.direction.noise_shape.location_scale import likelihood_ratios
from whichway_builtins.direction.noise_shape.raw_values import (
    finite_logit,
    is_proportion,
    why_unsuitable,
)
from whichway_builtins.direction.noise_shape.reasons import Reason
from whichway_builtins.direction.noise_shape.rule import unweighed, weigh
from whichway_builtins.direction.noise_shape.thresholds import TUNED, Thresholds
from whichway_builtins.direction.noise_shape.untied_pairs import untied_pairs
from whichway_builtins.numerics.replicates import without_replicates
from whichway_core import Block, Columns, Floats, Kind, Mask, Problem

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
    if problem.y.kind is not Kind.CONTINUOUS:
        return with_call(unweighed(len(block), KINDS[problem.y.kind]))

    y = problem.y.values
    xs = without_replicates(block.values, y, problem.covariates)
    columns = unweighed(len(xs), Reason.FAILED)
    unsuitable = why_unsuitable(xs, y, problem.covariates.smooth.shape[1] - 1, thresholds)
    fitted = np.flatnonzero(unsuitable != Reason.TWO_LEVELS.value)
    for pairs in untied_pairs(xs[fitted], y, problem.covariates):
        for name, column in weigh(pairs, thresholds).items():
            columns[name][fitted[pairs.rows]] = column
    refused = unsuitable != ""
    columns["reason"][refused], columns["model"][refused] = unsuitable[refused], ""
    columns["p_x_to_y"][refused] = columns["p_y_to_x"][refused] = np.nan

    called = np.flatnonzero(columns["reason"] == Reason.CALLED.value)
    holds = _holds_for_logits(xs[called], problem, columns["score"][called])
    holds &= ~reverses_on_logs(xs[called], problem, columns["score"][called], thresholds)
    columns["reason"][called[~holds]] = Reason.SCALE.value
    return with_call(columns)


def with_call(columns: Columns) -> Columns:
    """The columns, with the `call` that follows from their `reason` and `score`."""
    arrow = np.where(columns["score"] > 0, "x_to_y", "y_to_x")
    call = np.where(columns["reason"] == Reason.CALLED.value, arrow, "undetermined")
    return columns | {"call": call.astype(object)}


def _holds_for_logits(xs: Floats, problem: Problem, score: Floats) -> Mask:
    """Whether `location_scale` keeps its side when a proportion is replaced by its logit.

    A call always has that statistic's sign, so beta and M-values cannot get opposite ones.
    """
    holds = np.ones(len(xs), bool)
    y, covariates = problem.y.values, problem.covariates
    if (rows := is_proportion(xs)).any():
        holds[rows] = likelihood_ratios(finite_logit(xs[rows]), y, covariates) * score[rows] > 0
    if len(xs) and is_proportion(y):
        holds &= likelihood_ratios(xs, finite_logit(y), covariates) * score > 0
    return holds
