"""Statistics of the form ρ·E[x·g(y) − y·g(x)], and their sampling variance."""

import numpy as np

from whichway_builtins.numerics.standard_pairs import StandardPairs, mean_product, row_mean
from whichway_core import Floats

LEAST_KEPT = 0.25


def moment_contrast(pairs: StandardPairs, g_x: Floats, g_y: Floats) -> Floats:
    return (pairs.rho * (mean_product(pairs.x, g_y) - mean_product(pairs.y, g_x)))[:, 0]


def contrast_variance(
    pairs: StandardPairs, curves: tuple[Floats, Floats], slopes: tuple[Floats, Floats]
) -> Floats:
    """Of the contrast, from its influence function, given g and g′ at x and at y."""
    x, y, rho = pairs.x, pairs.y, pairs.rho
    rho_influence = x * y - rho * (x**2 + y**2) / 2

    def influence(u: Floats, v: Floats, g_v: Floats, slope_v: Floats) -> Floats:
        """Of ρ·E[u·g(v)], where both means and both variances are estimated too."""
        moment = mean_product(u, g_v)
        shifts = u * row_mean(g_v) + v * mean_product(u, slope_v)
        scales = (u**2 - 1) * moment + (v**2 - 1) * mean_product(u * v, slope_v)
        return rho * (u * g_v - moment - shifts - scales / 2) + moment * rho_influence

    total = influence(x, y, curves[1], slopes[1]) - influence(y, x, curves[0], slopes[0])
    # As in the jackknife, leaving a remote sample out moves more than its first-order influence.
    leverage = (1 + (x**2 + y**2 - 2 * rho * (x * y)) / (1 - rho**2)) / (pairs.n + 1)
    total /= np.maximum(1 - leverage, LEAST_KEPT)
    return mean_product(total, total)[:, 0] / pairs.n
