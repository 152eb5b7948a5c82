"""Each site's normal scores, against the martingale residuals of the null Cox model."""

import numpy as np
from scipy.special import gammainc, gammaincc, log_ndtr, ndtri_exp

from whichway_builtins.association.linear_model.model import Model, measured_width
from whichway_builtins.association.notes import NOTES, Fault
from whichway_builtins.association.outcome.models import CoxModel, within_strata
from whichway_builtins.numerics.ordering import order_rows
from whichway_core import Block, Covariates, Floats, Ints, Phenotype, Scores
from whichway_numerics.basis import extend_basis
from whichway_numerics.compiled import compiled, read_only
from whichway_numerics.groups import Grouping
from whichway_numerics.tails import FEWEST_FREEDOMS, log_p_of_f
from whichway_numerics.tied_scores import place_normal_scores

# The fewest events that a sample is expected to have, as a share of the mean.
LEAST_SHARE = 0.05


class RankTest:
    """The linear model's z, corrected for two things that censoring brings.

    The residuals vary most in the samples that are expected to have events, so the site's own
    variance there is the one that counts. And with few events they are skewed, as is a site with
    many tied values, which lengthens one tail of z.

    Strata are taken out of each site as means, since a column for each would cost n³.
    """

    def __init__(self, y: Phenotype, covariates: Covariates) -> None:
        null = CoxModel(y, covariates.plain[:, : measured_width(covariates)])
        smooth = within_strata(covariates.smooth, y)
        self.strata, groups = y.strata, covariates.groups
        if y.strata is not None and groups is not None:
            # Groups of whole strata have nothing left to share.
            groups = None if Grouping(y.strata).constant_within(1.0 * groups) else groups
        adjusted = Covariates(smooth[:, 1:], groups=groups)
        self.model = Model(Phenotype(null.residuals), adjusted, FEWEST_FREEDOMS)
        # From the covariates alone: a sample's own follow-up would tie the variance to the score.
        # The root of the risk lets the chance of an event curve, and level off.
        basis = extend_basis(null.basis, np.sqrt(null.risk)[:, None])
        expected = basis @ (null.expected @ basis)
        self.expected = np.maximum(expected, LEAST_SHARE * expected.mean())
        if y.strata is not None:  # A stratum counts as much as its own residuals vary.
            strata = Grouping(y.strata)
            own, typical = strata.sums(np.column_stack([null.residuals**2, self.expected])).T
            own *= strata.sizes / np.maximum(strata.sizes - 1, 1)
            self.expected *= (own / typical)[y.strata]
        # What the covariates leave of each sample's variance.
        self.kept = 1 - (smooth**2).sum(axis=1)

    @np.errstate(invalid="ignore", divide="ignore")
    def score(self, block: Block) -> Scores:
        """Test every site of the block."""
        ranked = block.shared("normal scores", lambda: block.with_values(_scores(block)))
        if self.strata is not None:
            ranked = ranked.with_values(_less_means(ranked.values, self.strata)[0])
        found = self.model.estimate(ranked)
        moments, (site, tested) = np.empty((2, len(block))), self.model.residuals(ranked)
        _moments(ranked.values, site, tested.copy(), self.expected, self.kept, moments)
        variance_ratio, skew = moments
        fault = found.fault
        if self.strata is not None:
            gaps = np.isnan(ranked.values)
            within, spent = _less_means(np.where(gaps, np.nan, tested), self.strata)
            room = ~np.isnan(within) * self.kept
            too_few = (room - spent).sum(axis=1) < FEWEST_FREEDOMS
            fault = np.where((fault == 0) & too_few, Fault.FEW_SAMPLES, fault)
            # The model does not know that the strata's means took freedom from site and residuals.
            variance_ratio *= np.einsum("rn,n->r", room, self.expected)
            variance_ratio /= np.einsum("rn,n->r", room - spent, self.expected)
            variance_ratio *= np.nansum(within**2, axis=1) / np.sum(tested**2, axis=1)
        f = np.where(fault, np.nan, found.explained / found.variance)
        z = -ndtri_exp(log_p_of_f(f, found.rank, found.freedom) - np.log(2))
        z /= np.sqrt(variance_ratio)
        return Scores(z, {"log_p": _log_p(z, skew), "note": NOTES[fault]})


def _log_p(z: Floats, skew: Floats) -> Floats:
    """Both tails of the standardised gamma with this skewness; the normal's where that is more."""
    shape = 4 / np.maximum(skew, 1e-3) ** 2
    log_p: Floats = np.log(2) + log_ndtr(-z)
    far = np.flatnonzero(z > 1.5)  # Nearer in, the normal's is always more.
    shape, reach = shape[far], z[far] * np.sqrt(shape[far])
    tails = gammaincc(shape, shape + reach) + gammainc(shape, np.maximum(shape - reach, 0))
    # Where that underflows, the long tail's exponential bound takes over.
    bound = shape * np.log1p(reach / shape) - reach
    log_p[far] = np.maximum(
        log_p[far], np.where(tails > 1e-300, np.log(tails), np.minimum(bound, np.log(1e-300)))
    )
    return log_p


def _scores(block: Block) -> Floats:
    """Each row's normal scores. Gaps and infinities stay, for the linear model to judge."""
    values, ordering = read_only(block.values), order_rows(block.values, block.keys)
    scores = np.empty(values.shape)
    place_normal_scores(values, ordering.samples, ordering.observed, scores)
    np.copyto(scores, values, where=~np.isfinite(values))
    return scores


@compiled
def _less_means(values: Floats, strata: Ints) -> tuple[Floats, Floats]:
    """The values less their strata's means, and each one's weight in its mean.

    A value that is alone in its stratum says nothing, and becomes a gap.
    """
    within, weights = np.full(values.shape, np.nan), np.zeros(values.shape)
    sums, counts = np.empty(len(strata)), np.empty(len(strata))
    for row in range(len(values)):
        sums[:] = counts[:] = 0.0
        for i, stratum in enumerate(strata):
            if values[row, i] == values[row, i]:
                sums[stratum] += values[row, i]
                counts[stratum] += 1
        for i, stratum in enumerate(strata):
            if values[row, i] == values[row, i] and counts[stratum] > 1:
                weights[row, i] = 1 / counts[stratum]
                within[row, i] = values[row, i] - sums[stratum] * weights[row, i]
    return within, weights


@compiled
def _moments(
    values: Floats, site: Floats, tested: Floats, expected: Floats, kept: Floats, moments: Floats
) -> None:
    """For each row: its variance where events are expected, over its variance; and the skewness
    of a gamma that is at least as skewed and as heavy-tailed as z."""
    for row in range(len(site)):
        second = third = fourth = length = cubes = quartics = 0.0
        weighted = room = weighted_room = count = 0.0
        for i in range(site.shape[1]):
            error, weight = site[row, i], tested[row, i]
            seen = 1.0 if values[row, i] == values[row, i] else 0.0
            second += error * error
            third += error * error * error
            fourth += (error * error) ** 2
            weighted += expected[i] * error * error
            room += seen * kept[i]
            weighted_room += seen * expected[i] * kept[i]
            length += weight * weight
            cubes += weight * weight * weight
            quartics += (weight * weight) ** 2
            count += seen
        moments[0, row] = weighted / weighted_room / (second / room)
        skew = third * cubes * np.sqrt(count) / (second * length) ** 1.5
        kurtosis = (count * fourth / second**2 - 3) * (count * quartics / length**2 - 3) / count
        moments[1, row] = np.sqrt(max(skew * skew, kurtosis / 1.5))
