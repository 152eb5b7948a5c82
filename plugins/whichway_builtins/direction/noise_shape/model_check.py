"""A direction call that is made only where a noise model fits one way and fails the other."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from whichway_builtins.direction.noise_shape.location_scale import LocationScale, likelihood_ratios
from whichway_builtins.direction.noise_shape.raw_values import (
    finite_logit,
    is_proportion,
    why_unsuitable,
)
from whichway_builtins.direction.noise_shape.rule import Reason, judge, unjudged
from whichway_builtins.direction.noise_shape.untied_pairs import untied_pairs
from whichway_core import (
    Block,
    Columns,
    Floats,
    Kind,
    Mask,
    Problem,
    Procedure,
    Scorer,
    Statistic,
    Trait,
)
from whichway_core.registry import accepts


@dataclass(frozen=True)
class ModelCheck:
    """Calls a direction where a noise model fits one way only, or says why it does not.

    Columns: `estimate` (the statistic's), `score` (the forced choice; positive means x → y),
    `call`, `reason`, `model`, and that model's fit p-values `p_x_to_y` and `p_y_to_x`.
    """

    name = "model_check"
    requires = Trait.DIRECTION

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        if statistic == LocationScale():  # The check computes it on its way.
            return partial(_check, problem)
        defined = accepts(statistic, problem.y.kind)
        scorer = statistic.bind(problem.y, problem.covariates) if defined else None
        return partial(_check_with, scorer, problem)


def _check(problem: Problem, block: Block) -> Columns:
    xs, y = block.values, problem.y.values
    if problem.y.kind is Kind.CATEGORICAL:  # Its codes are arbitrary, so it leans neither way.
        return _with_call(unjudged(len(xs), Reason.CATEGORICAL) | {"score": np.zeros(len(xs))})

    columns = unjudged(len(xs), Reason.FAILED)
    for pairs in untied_pairs(xs, y, problem.covariates):
        for name, column in judge(pairs).items():
            columns[name][pairs.rows] = column
    for row, x in enumerate(xs):
        if reason := why_unsuitable(x, y, problem.covariates.smooth.shape[1] - 1):
            columns["reason"][row], columns["model"][row] = reason.value, ""
            columns["p_x_to_y"][row] = columns["p_y_to_x"][row] = np.nan

    called = np.flatnonzero(columns["reason"] == Reason.CALLED.value)
    holds = _holds_for_logits(xs[called], problem, columns["score"][called])
    columns["reason"][called[~holds]] = Reason.SCALE.value
    return _with_call(columns)


def _check_with(scorer: Scorer | None, problem: Problem, block: Block) -> Columns:
    columns = _check(problem, block)
    columns["estimate"] = scorer(block).estimate if scorer else np.full(len(block), np.nan)
    agrees = columns["estimate"] * columns["score"] > 0
    columns["reason"][(columns["reason"] == Reason.CALLED.value) & ~agrees] = Reason.DISAGREES.value
    return _with_call(columns)


def _with_call(columns: Columns) -> Columns:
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
