"""Everything that is measured of an instrument, an exposure and an outcome.

If the exposure causes the outcome, the instrument's effect on the outcome is its effect on the
exposure, times the outcome's slope on the exposure. Under any other explanation it is none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, log_ndtr, ndtr, stdtrit

from whichway_builtins.direction.instruments.sample import Sample, residual_on, span
from whichway_core import Floats

# Error in the exposure flattens the slope, so an instrument's effect may exceed the prediction.
# It would take an exposure that is two-thirds error to exceed it by this factor.
MOST_EXCESS = 3


@dataclass(frozen=True, eq=False)
class Measures:
    """Columns are adjusted for the covariates. Each z is positive along the predicted effect.

    Parameters
    ----------
    instrument
        An orthonormal basis of its columns.
    instrument_bends, exposure_bends
        Curved terms of each, so that a bent effect is not taken for a second route.
    """

    sample: Sample
    instrument: Floats
    exposure: Floats
    outcome: Floats
    instrument_bends: Floats
    exposure_bends: Floats

    @cached_property
    def fitted(self) -> Floats:
        """The part of the exposure that the instrument explains: the first stage."""
        fitted: Floats = self.instrument @ (self.instrument.T @ self.exposure)
        return fitted

    @cached_property
    def r2(self) -> float:
        """The share of the exposure's variance that the instrument explains."""
        return _correlation(self.fitted, self.exposure) ** 2

    @cached_property
    def f(self) -> float:
        """The first stage's F statistic."""
        columns, freedom = self.instrument.shape[1], self.sample.freedom
        variance = self.sample.variance(self.fitted, self.exposure - self.fitted)
        explained = float(self.fitted @ self.fitted) ** 2 * (freedom - columns) / freedom
        return explained / variance / columns if variance else np.inf if explained else 0.0

    @cached_property
    def sign(self) -> float:
        """Of the outcome's slope on the exposure."""
        return float(np.sign(self.exposure @ self.outcome))

    @cached_property
    def observed(self) -> float:
        """The correlation of the instrument with the outcome."""
        return _correlation(self.fitted, self.outcome)

    @cached_property
    def predicted(self) -> float:
        """What that would be if the exposure's effect were the whole relation."""
        return float(np.sqrt(self.r2)) * _correlation(self.exposure, self.outcome)

    @cached_property
    def z_slope(self) -> float:
        """The outcome follows the exposure."""
        return abs(self.sample.z(self.exposure, self.outcome))

    @cached_property
    def z_reach(self) -> float:
        """The instrument reaches the outcome."""
        # Weights fitted given the outcome cannot favour the columns that match it by chance.
        given_outcome = np.column_stack([self.instrument, self.outcome])
        weights = np.linalg.lstsq(given_outcome, self.exposure)[0][:-1]
        blind = self.instrument @ weights if len(weights) > 1 else self.fitted
        return self.sign * self.sample.z(blind, self.outcome)

    @cached_property
    def z_shortfall(self) -> float:
        """The instrument's effect on the outcome is less than the exposure would pass on."""
        return -self.sign * self._z_given(self.fitted, self.exposure, self.exposure_bends)

    @cached_property
    def z_rest(self) -> float:
        """The outcome follows the exposure among samples with the same instrument."""
        return self.sign * self._z_given(self.exposure, self.instrument, self.instrument_bends)

    @cached_property
    def z_excess(self) -> float:
        """The instrument's effect is more than error in the exposure could account for."""
        slope = self.exposure @ self.outcome / (self.exposure @ self.exposure)
        excess = self.fitted @ (self.outcome - MOST_EXCESS * slope * self.exposure)
        return float(self.sign * excess / np.sqrt(self.sample.variance(self.fitted, self.outcome)))

    @cached_property
    def effect(self) -> float:
        """Two-stage least squares: the outcome's change for one unit of the exposure."""
        return float(self.fitted @ self.outcome / (self.fitted @ self.exposure))

    @cached_property
    def p_columns_agree(self) -> float:
        """Sargan's test that every column of the instrument gives the same effect."""
        spare, noise = self.instrument.shape[1] - 1, self.outcome - self.effect * self.exposure
        if not (spare and noise.any()):
            return 1.0
        stray = self.instrument @ (self.instrument.T @ noise)
        return float(chdtrc(spare, self.sample.z(stray, noise) ** 2))

    def p_cause(self, margin: float) -> float:
        """That the instrument reaches the outcome and is not the whole story, both one-sided.

        `z_reach` and `z_rest` are the two parts of the association for which the pair was picked.
        Had either been much lower the pair would not be here, so its null is cut off below.
        Both must be positive.
        """
        z = np.array([self.z_reach, self.z_rest])
        through = self.r2 * self.observed / self.predicted
        shares = np.maximum([through, 1 - through], 1e-12)
        lowest = z * (1 - margin / shares)
        return float(np.exp(log_ndtr(-z) - log_ndtr(-lowest)).max())

    @property
    def p_shortfall(self) -> float:
        """One-sided, for `z_shortfall`."""
        return float(ndtr(-self.z_shortfall))

    def z_rival(self, rival: Floats) -> float:
        """A rival acts on the outcome by itself, in the way that would flatter the instrument."""
        along = self.sign * float(np.sign(rival @ self.fitted))
        return along * self._z_given(rival, self.instrument, self.exposure)

    def z_reach_given(self, rival: Floats) -> float:
        """The instrument reaches the outcome among samples with the same rival."""
        return self.sign * self._z_given(self.fitted, rival)

    def estimates(self) -> dict[str, float]:
        """The causal, observed and predicted effects, each with its 95% interval."""
        variance, fitted, exposure, outcome = (
            self.sample.variance,
            self.fitted,
            self.exposure,
            self.outcome,
        )

        def variance_of_correlation(first: Floats, second: Floats) -> float:
            noise = residual_on(span(first), second)
            return variance(first, noise) / float((first @ first) * (second @ second))

        slope = _correlation(exposure, outcome)
        variances: dict[str, float] = {
            "effect": variance(fitted, outcome - self.effect * exposure)
            / float(fitted @ fitted) ** 2,
            "observed": variance_of_correlation(fitted, outcome),
            "predicted": self.r2 * variance_of_correlation(exposure, outcome)
            + slope**2 * variance_of_correlation(fitted, exposure),
        }
        t = stdtrit(self.sample.freedom - 1, 0.975)
        estimates: dict[str, float] = {}
        for name, spread in variances.items():
            value, half = getattr(self, name), float(t * np.sqrt(spread))
            estimates |= {name: value, f"{name}_low": value - half, f"{name}_high": value + half}
        return estimates

    def _z_given(self, column: Floats, *held: Floats) -> float:
        """The score of a column's correlation with the outcome, with others held fixed."""
        basis, freedom = span(*held), self.sample.freedom
        z = self.sample.z(residual_on(basis, column), residual_on(basis, self.outcome))
        return z * float(np.sqrt(max(freedom - basis.shape[1], 0) / freedom))


def _correlation(first: Floats, second: Floats) -> float:
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / lengths) if lengths else 0.0
