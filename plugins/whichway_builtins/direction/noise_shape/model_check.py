"""The noise-shape call as an inference procedure, in which a direction statistic has a veto."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from whichway_builtins.direction.noise_shape.call import judge, with_call
from whichway_builtins.direction.noise_shape.location_scale import LocationScale
from whichway_builtins.direction.noise_shape.reasons import NOISE_SHAPE, Reason
from whichway_builtins.direction.noise_shape.thresholds import TUNED, Thresholds
from whichway_core import About, Block, Columns, Problem, Procedure, Scorer, Statistic, Trait
from whichway_core.registry import accepts


@dataclass(frozen=True)
class ModelCheck:
    """Calls a direction where a noise model fits one way only, or says why it does not.

    The columns are those of `judge`, with the statistic's value as `estimate`.
    """

    thresholds: Thresholds = TUNED

    name = "model_check"
    requires = Trait.DIRECTION
    about: ClassVar[About] = replace(
        NOISE_SHAPE, methods="a check of linear, additive and location-scale noise models"
    )

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        if statistic == LocationScale():  # The check computes it on its way.
            return partial(judge, problem=problem, thresholds=self.thresholds)
        defined = accepts(statistic, problem.y.kind)
        scorer = statistic.bind(problem.y, problem.covariates) if defined else None
        return partial(self._judge_with, scorer, problem)

    def _judge_with(self, scorer: Scorer | None, problem: Problem, block: Block) -> Columns:
        columns = judge(block, problem, self.thresholds)
        columns["estimate"] = scorer(block).estimate if scorer else np.full(len(block), np.nan)
        agrees = columns["estimate"] * columns["score"] > 0
        called = columns["reason"] == Reason.CALLED.value
        columns["reason"][called & ~agrees] = Reason.DISAGREES.value
        return with_call(columns)
