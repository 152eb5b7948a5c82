"""Where the marks of a forest plot go. The page draws them, so their labels stay text."""

from typing import Any

import numpy as np
import pandas as pd

from whichway.data.p_values import effect_interval
from whichway.present.charts.axes import round_ticks

FIXED = ("effect_low", "effect", "effect_high")
RANDOM = ("random_low", "effect_random", "random_high")


def forest(site: dict[str, Any], cohorts: pd.DataFrame) -> dict[str, Any]:
    """Each cohort's 95% interval, with a square that grows with its weight; then the pooled ones.

    A line is (label, text, places, the square's size). The places are those of its ends and its
    middle, in percent of the width, and a pooled line has no square.
    """
    labels = [*cohorts["cohort"], "Fixed effects", "Random effects"]
    effect, se, p_linear = (cohorts[name].to_numpy() for name in ("effect", "se", "p_linear"))
    lows, highs = effect_interval(effect, se, p_linear)
    pooled = [[site[name] for name in names] for names in (FIXED, RANDOM)]
    ends = np.vstack([np.column_stack([lows, effect, highs]), pooled])
    low, high = min(np.nanmin(ends), 0), max(np.nanmax(ends), 0)

    def place(value: Any) -> Any:
        return np.round(4 + 92 * (value - low) / (high - low), 1)

    digits, lines = max(1 - int(np.floor(np.log10(site["se"]))), 0), []
    for label, own, size in zip(labels, ends, [*(4 + 7 * np.nanmin(se) / se), 0, 0], strict=True):
        text = "{1} ({0} to {2})".format(*(f"{end:.{digits}f}".replace("-", "−") for end in own))
        drawn = ("not tested", ()) if np.isnan(own).any() else (text, tuple(place(own)))
        lines.append((label, *drawn, round(size, 1)))
    ticks = [(place(one), f"{one:g}".replace("-", "−")) for one in round_ticks(low, high, 3)]
    return {"lines": lines, "zero": place(0), "ticks": ticks}
