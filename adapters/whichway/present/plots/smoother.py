"""The curve drawn through a scatter. It guides the eye, and enters no test."""

from dataclasses import dataclass

import numpy as np

from whichway_core import Floats
from whichway_core.covariates import natural_spline

KNOT_COUNTS = (3, 4, 5, 7, 9)
SAMPLES_PER_KNOT = 10
GRID = np.linspace(0, 1, 160)
# For each parameter, in units of −2 log likelihood: between the AIC's and the BIC's.
PENALTY = 4.0
LOG_OFFSET = 0.01
# An end is crowded when this share of the range holds well over its share of the samples.
CROWDED = 0.1


@dataclass(frozen=True, eq=False)
class Smooth:
    x: Floats
    mean: Floats
    sd: Floats
    line: Floats


def smooth(x: Floats, y: Floats) -> Smooth:
    """Natural cubic splines for the mean and the spread, each as simple as the data allow."""
    unit = (x - x.min()) / np.ptp(x)
    places = np.concatenate([unit, GRID])
    straight = np.column_stack([np.ones(len(places)), places])
    # A spline overshoots after a steep start, such as age's at birth, unless it is one in log x.
    scales = [places] + [
        np.log(distance + LOG_OFFSET)
        for distance in (places, 1 - places)
        if np.mean(distance[: len(x)] < CROWDED) > 1.5 * CROWDED
    ]
    most = min(len(x) // SAMPLES_PER_KNOT, len(np.unique(x)))
    bases = [straight]
    for count in (count for count in KNOT_COUNTS if count <= most):
        for scale in scales:
            knots = np.unique(np.quantile(scale[: len(x)], np.linspace(0.03, 0.97, count)))
            bases += [_spline_design(scale, knots)] if len(knots) > 2 else []
    mean, residuals = _best_fit(bases, y)
    deviation = _best_fit(bases[: 1 + len(scales)], np.abs(residuals))[0]
    sd = np.sqrt(np.pi / 2) * np.maximum(deviation, 0)
    return Smooth(x.min() + GRID * np.ptp(x), mean, sd, _best_fit([straight], y)[0])


def _best_fit(bases: list[Floats], y: Floats) -> tuple[Floats, Floats]:
    """The fit on the grid, and the residuals. Each basis has the samples' rows, then the grid's."""
    fits, n = [], len(y)
    for basis in bases:
        fitted = basis @ np.linalg.lstsq(basis[:n], y)[0]
        residuals = y - fitted[:n]
        cost = residuals @ residuals * np.exp(PENALTY * basis.shape[1] / n)
        fits.append((cost, fitted[n:], residuals))
    return min(fits, key=lambda fit: fit[0])[1:]


def _spline_design(x: Floats, knots: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x, natural_spline(x, knots)])
