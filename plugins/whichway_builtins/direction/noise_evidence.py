"""The noise-shape call, as a kind of evidence."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from whichway_builtins.direction.noise_shape.call import judge
from whichway_builtins.direction.noise_shape.reasons import NOISE_SHAPE, Reason
from whichway_builtins.direction.noise_shape.thresholds import TUNED, Thresholds
from whichway_builtins.numerics.replicates import without_replicates
from whichway_core import About, Block, Claims, Columns, Needs, Problem, Question

SHORT_OF_A_CALL = (Reason.CLOSE.value, Reason.BOTH.value)


@dataclass(frozen=True)
class NoiseShape:
    """Supports the arrow along which a noise model fits, where the other way fails."""

    thresholds: Thresholds = TUNED

    name = "noise_shape"
    needs = Needs.NOTHING
    fooled_by_markers = True
    # The column `estimate` is this statistic, so a scan need not compute it again.
    statistic = "location_scale"
    about: ClassVar[About] = NOISE_SHAPE

    def weigh(self, question: Question) -> Claims:
        """The columns are those of `judge`."""
        x = question.x
        # A proportion is checked on its logit scale too, and is known by its range.
        proportions = x.with_values(x.values / 100) if question.x_in_percent else x
        columns = judge(proportions, question.problem, self.thresholds)
        if question.problem.covariates.groups is not None:
            self._look_again(proportions, question.problem, columns)
        call, reason = columns.pop("call"), columns.pop("reason")
        if question.term:  # In a scan's table, a forced choice would pass for evidence.
            del columns["score"]
        return Claims(reason, supports=np.where(call == "undetermined", "", call), columns=columns)

    def _look_again(self, block: Block, problem: Problem, columns: Columns) -> None:
        """Let a second sample of each group settle a row that leans one way without it.

        `judge` sets replicates aside, and with them what they add. Where the rest has passed its
        guards, pairs make no more false calls; larger sets of near copies do.
        """
        rows = np.flatnonzero(np.isin(columns["reason"], SHORT_OF_A_CALL))
        if not len(rows):
            return
        covariates, xs = problem.covariates, block.values[rows]
        assert covariates.groups is not None
        order = np.argsort(covariates.groups, kind="stable")
        in_order = covariates.groups[order]
        first_two = np.empty(len(order), bool)
        first_two[order] = np.arange(len(order)) - in_order.searchsorted(in_order) < 2
        thinned = without_replicates(xs, problem.y.values, covariates)
        fuller = np.where(first_two, xs, thinned)
        gains = (np.isnan(thinned) & ~np.isnan(fuller)).any(axis=1)
        if not gains.any():
            return
        rows, ungrouped = rows[gains], replace(problem, covariates=replace(covariates, groups=None))
        again = judge(block.take(rows).with_values(fuller[gains]), ungrouped, self.thresholds)
        settled = (again["call"] != "undetermined") & (again["score"] * columns["score"][rows] > 0)
        for name, column in again.items():
            columns[name][rows[settled]] = column[settled]
