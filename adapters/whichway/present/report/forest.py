"""Where the marks of a forest plot go. The page draws them, so their labels stay text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.p_values import effect_interval
from whichway.present.charts.axes import round_ticks

FIXED = ("effect_low", "effect", "effect_high")
RANDOM = ("random_low", "effect_random", "random_high")


@dataclass(frozen=True)
class Interval:
    """One line of a forest plot. `places` are the ends and the middle, in percent of the width."""

    label: str
    text: str
    places: tuple[float, float, float] | None
    size: float = 0.0
    is_pooled: bool = False


@dataclass(frozen=True)
class Forest:
    lines: list[Interval]
    zero: float
    ticks: list[tuple[float, str]]


def forest(site: dict[str, Any], cohorts: pd.DataFrame) -> Forest:
    """Each cohort's 95% interval, with a square whose area is its weight, then the pooled ones."""
    labels = [*cohorts["cohort"], "Fixed effects", "Random effects"]
    effect, se, p_linear = (cohorts[name].to_numpy() for name in ("effect", "se", "p_linear"))
    lows, highs = effect_interval(effect, se, p_linear)
    pooled = [[site[name] for name in names] for names in (FIXED, RANDOM)]
    ends = np.vstack([np.column_stack([lows, effect, highs]), pooled])
    low, high = min(np.nanmin(ends), 0), max(np.nanmax(ends), 0)

    def place(value: Any) -> Any:
        return np.round(4 + 92 * (value - low) / (high - low), 1)

    digits = max(1 - int(np.floor(np.log10(site["se"]))), 0)
    sizes = [*(4 + 7 * np.nanmin(se) / se), 0, 0]
    lines = []
    for at, (label, own) in enumerate(zip(labels, ends, strict=True)):
        if np.isnan(own).any():
            lines.append(Interval(label, "not tested", None))
            continue
        text = "{1} ({0} to {2})".format(*(f"{end:.{digits}f}".replace("-", "−") for end in own))
        lines.append(
            Interval(label, text, tuple(place(own)), round(sizes[at], 1), at >= len(cohorts))
        )
    ticks = [(place(one), f"{one:g}".replace("-", "−")) for one in round_ticks(low, high, 3)]
    return Forest(lines, place(0), ticks)
