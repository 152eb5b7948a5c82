"""The noise-shape call, as a kind of evidence."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.direction.noise_shape.about import NOISE_SHAPE
from whichway_builtins.direction.noise_shape.call import judge
from whichway_builtins.direction.noise_shape.thresholds import TUNED, Thresholds
from whichway_core import About, Claims, Needs, Question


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
        call, reason = columns.pop("call"), columns.pop("reason")
        return Claims(reason, supports=np.where(call == "undetermined", "", call), columns=columns)
