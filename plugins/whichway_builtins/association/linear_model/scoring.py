"""The search for the variance between groups, and the test that follows from it.

The samples' covariance is σ²(I + γZZᵀ), where Z marks the groups. The residuals split into N
independent contrasts with variances σ²(1 + γλ). Whitened at a trial γ, a contrast's square has the
mean σ²(1 + δμ), where μ = λ / (1 + γλ) and δ is the error in γ. So the straight line through the
squares against μ gives the next γ (this is Fisher scoring). That line, read at the μ of a tested
effect, also gives the effect's variance, and the line's own error gives Satterthwaite's freedoms.
"""

import numpy as np

from whichway_core import Floats
from whichway_numerics.compiled import compiled

LARGEST_RATIO = 1e6
# In units of a typical μ: a sum of squares too small to fit a line to, and a distance too long to
# go without one.
NO_SPREAD, TOO_FAR = 1e-3, 0.1


@compiled
def fit_line(
    moment: float, first: float, second: float, freedom: float
) -> tuple[float, float, float]:
    """The mean of μ, its sum of squares about that, and the line's slope over its mean height.

    `first` and `second` are the sums of μ and μ²; `moment` is its mean, weighted by the squares.
    """
    mean = first / freedom
    spread = second - first * mean
    if not spread > NO_SPREAD:  # The data cannot tell the two variances apart.
        return mean, 0.0, 0.0
    return mean, spread, (moment - mean) * freedom / spread


@compiled
def step_of(line: tuple[float, float, float]) -> float:
    """δ: the line's slope over its height at μ = 0, or a long step where that is not positive."""
    mean, _, slope = line
    return slope / max(1 - slope * mean, 1e-2)


@compiled
def next_ratio(
    ratio: float, step: float, search: tuple[float, float, float, float]
) -> tuple[float, tuple[float, float, float, float]]:
    """Scoring, hastened by secants. `search` holds the bracket, and the last γ with its step."""
    low, high, last_ratio, last_step = search
    low, high = (ratio, high) if step > 0 else (low, ratio)
    stretch = (ratio - last_ratio) / (last_step - step)
    following = ratio + step * (min(stretch, 10.0) if stretch > 0 else 1.0)
    following = min(max(following, 0.0), LARGEST_RATIO)
    if following != ratio and not low < following < high:
        following = (max(low, 0.0) + high) / 2
    return following, (low, high, ratio, step)


@compiled
def read_line(
    line: tuple[float, float, float], places: Floats, sway: float, rank: int, freedom: float
) -> tuple[float, float]:
    """The correction to σ² for tested effects whose μ are `places`, and its freedoms.

    The line is level unless γ rests on a bound. There the bounded variance is biased, and with few
    groups no choice of freedoms calibrates it; the line's height gives a balanced design its
    exact test. `sway` is the variance of the effects' slopes in γ, by which the error in γ adds to
    theirs (Kenward and Roger 1997). Levels with few freedoms rule an F-test's tail, so weigh most.
    """
    mean, spread, slope = line
    place = unsure = 0.0
    for j in range(len(places)):
        if rank == len(places) or abs(places[j]) > 1e-6:  # A redundant level has none.
            distance = places[j] - mean
            if spread == 0 and distance > TOO_FAR:
                return 1.0, 0.0
            place += distance / rank
            unsure += (distance * distance / max(spread, NO_SPREAD)) ** 2 / rank
    if mean > 0:  # Further out, the squares within groups would count against the variance.
        place = min(place, spread / (freedom * mean))
    if slope > 0:  # Groups of identical values: their want of variance is no evidence.
        place = max(place, 0.0)
    correction = max(1 + slope * place, 1e-12) * (1 + 4 * sway / rank / max(spread, NO_SPREAD))
    return correction, max(1 / (1 / freedom + np.sqrt(unsure)), 1.0)
