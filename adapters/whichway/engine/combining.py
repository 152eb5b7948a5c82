"""Calling a combiner of p-values."""

import numpy as np

from whichway.engine.blocks import blaming
from whichway_core import Combiner, Floats, GroupedP, PluginError


def combined_log_p(combiner: Combiner, groups: GroupedP) -> Floats:
    with blaming(f"The combiner {combiner.name!r}"):
        log_p = np.asarray(combiner.combine(groups), float)
        if log_p.shape != groups.starts.shape or (log_p > 1e-9).any():
            raise PluginError("it must return the natural log of one p-value per gene.")
    return log_p
