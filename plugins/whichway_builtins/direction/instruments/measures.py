"""Everything that is measured of an instrument, an exposure and an outcome.

If the exposure causes the outcome, the instrument's effect on the outcome is its effect on the
exposure, times the outcome's slope on the exposure. Under any other explanation it is none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, chndtr, log_ndtr, ndtr, stdtrit

from whichway_builtins.direction.arrow_test import intervals
from whichway_builtins.direction.instruments.sample import CompleteCases
from whichway_core import Floats
from whichway_numerics.basis import NEGLIGIBLE, extend_basis, orthonormal
from whichway_numerics.residuals import without

# Error in the exposure flattens the slope, so an instrument's effect may exceed the prediction.
# It would take an exposure that is two-thirds error to exceed it by this factor.
MOST_EXCESS = 3
# A confounder's variants are some of a score's. The parts' test must be able to notice this share.
CONFOUNDED_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Measures:
    """Columns are adjusted for the covariates. Each z is positive along the predicted effect.

    Parameters
    ----------
    instrument
        An orthonormal basis of its columns.
    instrument_bends, exposure_bends
        Curved terms of each, so that a bent effect is not taken for a second route.
    linked, parts, own_variants
        Those of `Instrument` and of `Question`, or no columns.
    """

    sample: CompleteCases
    instrument: Floats
    exposure: Floats
    outcome: Floats
    instrument_bends: Floats
    exposure_bends: Floats
    linked: Floats
    parts: Floats
    own_variants: Floats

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
    def rest(self) -> tuple[Floats, Floats, int]:
        """The exposure and the outcome among samples with the same instrument and variants."""
        return self._given(self.exposure, self.instrument, self.instrument_bends, self.own_variants)

    @cached_property
    def z_rest(self) -> float:
        """The outcome follows the exposure there too."""
        return self.sign * self._z(*self.rest)

    @property
    def reliability(self) -> float:
        """The slope there, over `effect`: for a cause, the share of its rest that is not error.

        It is near 0 where variants act on both variables, and the exposure only marks them.
        """
        exposure, outcome, _ = self.rest
        return float(exposure @ outcome / (exposure @ exposure)) / self.effect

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
    def heterogeneity(self) -> tuple[float, int]:
        """Sargan's χ² and its degrees of freedom: do all columns and parts give the same effect?"""
        columns = extend_basis(self.instrument, self.parts)
        noise = self.outcome - self.effect * self.exposure
        stray = noise - without(noise, columns)
        # A sample's own noise is in its fit, and would pass for noise whose size follows the fit.
        of_others = stray - noise * np.einsum("ij,ij->i", columns, columns)
        variance = self.sample.variance(of_others, noise)
        chi2 = (stray @ stray) * (of_others @ of_others) / variance if variance else 0
        return float(chi2), columns.shape[1] - 1

    @property
    def p_agree(self) -> float:
        """A small one says that they do not."""
        chi2, freedom = self.heterogeneity
        return float(chdtrc(freedom, chi2)) if freedom else 1.0

    @property
    def p_few_parts_act(self) -> float:
        """That the parts would agree this well if only `CONFOUNDED_SHARE` reached the outcome."""
        chi2, freedom = self.heterogeneity
        shares = (orthonormal(self.parts).T @ self.fitted) ** 2 / (self.fitted @ self.fitted)
        # Only what lies in single parts can disagree, and no part can disagree with itself.
        comparable = max(shares.sum() - shares @ shares, 0)
        noncentrality = self.z_reach**2 * comparable * (1 / CONFOUNDED_SHARE - 1)
        return float(chndtr(chi2, freedom, noncentrality)) if freedom else 1.0

    @property
    def z_reach_without_a_part(self) -> float:
        """The instrument reaches the outcome, even without the part that it leans on most."""
        parts = self.parts / np.maximum(np.linalg.norm(self.parts, axis=0), NEGLIGIBLE)
        rests = self.fitted[:, None] - parts * (self.fitted @ parts)
        lengths = np.maximum(
            np.linalg.norm(rests, axis=0), NEGLIGIBLE * np.linalg.norm(self.fitted)
        )
        return self.z_reach_given(parts[:, np.argmin(self.sign * self.outcome @ rests / lengths)])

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

    @cached_property
    def z_linked(self) -> Floats:
        """Each linked variant acts on the outcome by itself, so as to flatter the instrument."""
        along = self.sign * np.sign(self.fitted @ self.linked)
        scores = [self._z_given(one, self.instrument, self.exposure) for one in self.linked.T]
        flattering: Floats = along * scores
        return flattering

    def z_reach_given(self, variant: Floats) -> float:
        """The instrument reaches the outcome among samples with the same variant."""
        return self.sign * self._z_given(self.fitted, variant)

    def estimates(self) -> dict[str, float]:
        """The causal, observed and predicted effects, each with its 95% interval."""
        fitted, exposure, outcome = self.fitted, self.exposure, self.outcome

        def variance_of_correlation(first: Floats, second: Floats) -> float:
            noise = without(second, orthonormal(first[:, None]))
            return self.sample.variance(first, noise) / float((first @ first) * (second @ second))

        of_effect = self.sample.variance(fitted, outcome - self.effect * exposure)
        of_predicted = self.r2 * variance_of_correlation(exposure, outcome)
        of_predicted += _correlation(exposure, outcome) ** 2 * variance_of_correlation(
            fitted, exposure
        )
        return intervals(
            float(stdtrit(self.sample.freedom - 1, 0.975)),
            effect=(self.effect, np.sqrt(of_effect) / (fitted @ fitted)),
            observed=(self.observed, np.sqrt(variance_of_correlation(fitted, outcome))),
            predicted=(self.predicted, np.sqrt(of_predicted)),
        )

    def _z_given(self, column: Floats, *held: Floats) -> float:
        """The score of a column's correlation with the outcome, with others held fixed."""
        return self._z(*self._given(column, *held))

    def _given(self, column: Floats, *held: Floats) -> tuple[Floats, Floats, int]:
        """What others leave of a column and of the outcome, and the freedom that they take."""
        basis, both = orthonormal(np.column_stack(held)), np.column_stack([column, self.outcome])
        rests = without(both, basis)
        rests *= np.linalg.norm(rests, axis=0) > NEGLIGIBLE * np.linalg.norm(both, axis=0)
        return rests[:, 0], rests[:, 1], basis.shape[1]

    def _z(self, column: Floats, outcome: Floats, spent: int) -> float:
        left = max(1 - spent / self.sample.freedom, 0)
        return self.sample.z(column, outcome) * float(np.sqrt(left))


def _correlation(first: Floats, second: Floats) -> float:
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / lengths) if lengths else 0.0
