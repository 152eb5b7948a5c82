"""Inference from a statistic's own formula."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from whichway_builtins.inference.allowance import widened
from whichway_builtins.inference.levels import check_level
from whichway_core import About, Block, Columns, Problem, Procedure, Statistic, Trait


@dataclass(frozen=True)
class Analytic:
    """The statistic's own p-value or, where it gives a standard error, a normal interval."""

    level: float = 0.95

    name: ClassVar[str] = "analytic"
    requires: ClassVar[Trait] = Trait.ANALYTIC
    about: ClassVar[About] = About(
        description="A p-value or an interval from a formula, without resampling.",
        methods="the statistic's analytic distribution",
    )

    def __post_init__(self) -> None:
        check_level(self.name, self.level)

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        score = statistic.bind(problem.y, problem.covariates)

        def infer(block: Block) -> Columns:
            columns = score(block).columns()
            if "log_p" in columns:
                return columns
            estimate, margin = columns["estimate"], ndtri((1 + self.level) / 2) * columns["se"]
            interval = {"low": estimate - margin, "high": estimate + margin}
            if problem.covariates.groups is not None and Trait.GROUPED not in statistic.traits:
                note = np.full(len(block), "no interval: the formula ignores groups", object)
                return columns | dict.fromkeys(interval, np.nan * estimate) | {"note": note}
            return widened(columns | interval, statistic, block, problem, resampled=False)

        return infer
