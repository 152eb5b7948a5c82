"""The curve drawn through a scatter. It guides the eye, and enters no test."""

from typing import NamedTuple

import numpy as np

from whichway_core import Floats

SAMPLES_IN_A_WINDOW = 100
PLACES = np.linspace(0, 1, 41)


class Smooth(NamedTuple):
    x: Floats
    mean: Floats
    sd: Floats
    line: Floats


def smooth(x: Floats, y: Floats) -> Smooth:
    """Local lines (LOWESS) through the values, and through their distances from that curve."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    # Places by rank as well as by value, so that the curve follows a crowded end, such as birth.
    grid = np.unique([np.quantile(x, PLACES), x.min() + PLACES * np.ptp(x)])
    share = float(np.clip(SAMPLES_IN_A_WINDOW / len(x), 0.12, 1))
    line = np.polyval(np.polyfit(x - x.mean(), y, 1), grid - x.mean())

    def curve(values: Floats, share: float, otherwise: Floats) -> Floats:
        fit = _local_lines(x, values, max(int(share * len(x)), 2), grid)
        known = np.isfinite(fit)
        return np.interp(grid, grid[known], fit[known]) if known.any() else otherwise

    mean = curve(y, share, line)
    distances = np.abs(y - np.interp(x, grid, mean))
    deviation = curve(distances, min(2.5 * share, 1), np.full(len(grid), distances.mean()))
    return Smooth(grid, mean, np.sqrt(np.pi / 2) * np.maximum(deviation, 0), line)


@np.errstate(invalid="ignore", divide="ignore")
def _local_lines(x: Floats, y: Floats, count: int, grid: Floats) -> Floats:
    """At each place, a line through the nearest of the sorted x; NaN where all are tied."""
    windows = np.searchsorted((x[:-count] + x[count:]) / 2, grid)[:, None] + np.arange(count)
    offsets = x[windows] - grid[:, None]
    weights = (1 - np.abs(offsets / np.abs(offsets).max(axis=1, keepdims=True)) ** 3) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    centre = np.sum(weights * offsets, axis=1, keepdims=True)
    variance = np.sum(weights * (offsets - centre) ** 2, axis=1, keepdims=True)
    slopes = (offsets - centre) / np.maximum(variance, 1e-12 * x.var())
    fit: Floats = np.sum(weights * (1 - centre * slopes) * y[windows], axis=1)
    return fit
