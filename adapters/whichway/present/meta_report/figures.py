"""Where the marks of the forest and QQ plots go. The page draws them, so their labels stay text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from whichway_core import Floats

Z_95 = 1.959964
QQ_DOTS = 300
# One p-value of 1e-200 would flatten the rest.
TALLEST = 30.0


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
    ticks = MaxNLocator(3, steps=(1, 2, 5, 10)).tick_values(low, high)
    inside = [(place(one), f"{one:.3g}".replace("-", "−")) for one in ticks if low <= one <= high]
    return Forest(lines, place(0), inside)


@dataclass(frozen=True)
class Quantiles:
    """In percent of the plot, from its top left. The null line ends at `null_end` on the right."""

    dots: list[tuple[float, float]]
    null_end: float
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, int]]
    is_cut: bool


def quantiles(log10_p: Floats) -> Quantiles | None:
    """Observed against expected −log10 p, at ranks that thin out where the dots would merge."""
    observed = -np.sort(log10_p[~np.isnan(log10_p)])
    if len(observed) < 2:
        return None
    ranks = np.unique(np.geomspace(1, len(observed), QQ_DOTS).round().astype(int))
    x, y = -np.log10((ranks - 0.5) / len(observed)), np.minimum(observed[ranks - 1], TALLEST)
    width, height = 1.05 * x[0], 1.05 * max(y[0], x[0])

    def ticks(limit: float) -> list[int]:
        values = MaxNLocator(4, integer=True, steps=(1, 2, 5, 10)).tick_values(0, limit)
        return [int(one) for one in values if 0 <= one <= limit and one % 1 == 0]

    return Quantiles(
        list(zip((100 * x / width).round(1), (100 - 100 * y / height).round(1), strict=True)),
        round(100 - 100 * width / height, 1),
        [(round(100 * one / width, 1), one) for one in ticks(width)],
        [(round(100 - 100 * one / height, 1), one) for one in ticks(height)],
        bool(observed[0] > TALLEST),
    )
