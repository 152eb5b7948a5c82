"""The curve drawn through a scatter. It guides the eye, and enters no test."""

from dataclasses import dataclass

import numpy as np

from whichway_core import Floats

SAMPLES_IN_A_WINDOW = 100
PLACES = np.linspace(0, 1, 41)


@dataclass(frozen=True, eq=False)
class Smooth:
    x: Floats
    mean: Floats
    sd: Floats
    line: Floats


def smooth(x: Floats, y: Floats) -> Smooth:
    """Local lines (LOWESS) through the values, and through their distances from that curve."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    # Places by rank as well as by value, so that the curve follows a crowded end, such as birth.
    grid = np.unique([np.quantile(x, PLACES), x.min() + PLACES * np.ptp(x)])
    share = float(np.clip(SAMPLES_IN_A_WINDOW / len(x), 0.12, 1))
    line = np.polyval(np.polyfit(x - x.mean(), y, 1), grid - x.mean())

    def curve(values: Floats, share: float, otherwise: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):  # A window of ties has no line.
            fit = lowess(values, x, frac=share, it=0, xvals=grid)
        known = np.isfinite(fit)
        return np.interp(grid, grid[known], fit[known]) if known.any() else otherwise

    mean = curve(y, share, line)
    distances = np.abs(y - np.interp(x, grid, mean))
    deviation = curve(distances, min(2.5 * share, 1), np.full(len(grid), distances.mean()))
    return Smooth(grid, mean, np.sqrt(np.pi / 2) * np.maximum(deviation, 0), line)
