"""Where the marks of a forest plot go. The page draws them, so their labels stay text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whichway.present.charts.axes import round_ticks

Z_95 = 1.959964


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


def forest(site: dict[str, Any], cohorts: pd.DataFrame) -> Forest | None:
    """Each cohort's 95% interval, with a square whose area is its weight, then the pooled ones."""
    if site["effect"] is None:
        return None
    labels = [*cohorts["cohort"], "Fixed", "Random"]
    effects = np.append(cohorts["effect"], [site["effect"], site["effect_random"]])
    errors = np.append(cohorts["se"], [site["se"], site["se_random"]])
    ends = effects[:, None] + Z_95 * errors[:, None] * [-1, 0, 1]
    low, high = min(np.nanmin(ends), 0), max(np.nanmax(ends), 0)

    def place(value: Any) -> Any:
        return np.round(4 + 92 * (value - low) / (high - low), 1)

    digits = max(1 - int(np.floor(np.log10(site["se"]))), 0)
    sizes = 4 + 7 * np.nanmin(errors[:-2]) / errors
    lines = []
    for at, (label, own) in enumerate(zip(labels, ends, strict=True)):
        if np.isnan(own).any():
            lines.append(Interval(label, "not tested", None))
            continue
        text = f"{own[1]:.{digits}f} ± {own[2] - own[1]:.{digits}f}".replace("-", "−")
        lines.append(
            Interval(label, text, tuple(place(own)), round(sizes[at], 1), at >= len(cohorts))
        )
    ticks = [(place(one), f"{one:g}".replace("-", "−")) for one in round_ticks(low, high, 3)]
    return Forest(lines, place(0), ticks)
