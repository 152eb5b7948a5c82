"""Statistics of the form ρ·E[x·g(y) − y·g(x)], and their sampling variance."""

import numpy as np

from whichway_builtins.numerics.standard_pairs import StandardPairs, mean_product
from whichway_core import Floats
from whichway_numerics.compiled import compiled

# The jackknife's correction raises a sample's influence at most fourfold.
LEAST_KEPT = 0.25


def moment_contrast(pairs: StandardPairs, g_x: Floats, g_y: Floats) -> Floats:
    return (pairs.rho * (mean_product(pairs.x, g_y) - mean_product(pairs.y, g_x)))[:, 0]


def contrast_variance(
    pairs: StandardPairs, curves: tuple[Floats, Floats], slopes: tuple[Floats, Floats]
) -> Floats:
    """The variance of the contrast, from its influence function, given g and g′ at x and y."""
    x, y, rho = pairs.x, pairs.y, pairs.rho[:, 0]
    forward, backward = np.empty((2, *x.shape))
    # The same code for both, so that swapping x and y changes no digit.
    _influences(x, y, curves[1], slopes[1], rho, forward)
    _influences(y, x, curves[0], slopes[0], rho, backward)
    forward -= backward
    return mean_product(forward, forward)[:, 0] / pairs.n


@compiled
def _influences(
    first: Floats, second: Floats, curves: Floats, slopes: Floats, correlations: Floats, out: Floats
) -> None:
    """Each sample's influence on ρ·E[u·g(v)], where means and variances are estimated too.

    The rows of `first` are u, and those of `second` are v. Either may have one row.
    """
    n = out.shape[1]
    share = 1 / n
    for row in range(len(out)):
        us, own, rho = first[row % len(first)], row % len(second), correlations[row]
        vs, g, slope, found = second[own], curves[own], slopes[own], out[row]
        moment = by_u_mean = by_v_mean = by_v_scale = 0.0
        for i in range(n):
            moment, by_u_mean = moment + us[i] * g[i] * share, by_u_mean + g[i] * share
            by_v_mean += us[i] * slope[i] * share
            by_v_scale += us[i] * vs[i] * slope[i] * share
        for i in range(n):
            u, v = us[i], vs[i]
            shifts = u * by_u_mean + v * by_v_mean
            scales = (u * u - 1) * moment + (v * v - 1) * by_v_scale
            on_rho = u * v - rho * (u * u + v * v) / 2
            influence = rho * (u * g[i] - moment - shifts - scales / 2) + moment * on_rho
            # As in the jackknife, leaving a remote sample out moves more than its influence.
            distance = (u * u + v * v - 2 * rho * u * v) * (1 / (1 - rho * rho))
            kept = 1 - (1 + distance) * (1 / (n + 1))
            found[i] = influence / (kept if kept > LEAST_KEPT else LEAST_KEPT)
