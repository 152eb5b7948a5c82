"""The sandwich test of one coefficient, over samples or over clusters of them."""

import numpy as np
from scipy.special import betainc

from whichway_builtins.association.linear_model.model import NOTHING_LEFT, Model
from whichway_builtins.association.linear_model.random_intercept import group_sums
from whichway_builtins.association.linear_model.scoring import LARGEST_RATIO
from whichway_builtins.association.notes import NOTES, Fault
from whichway_core import Block, Covariates, Floats, Ints, Phenotype, Scores
from whichway_numerics.basis import NEGLIGIBLE, extend_basis, orthonormal
from whichway_numerics.compiled import compiled
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import without
from whichway_numerics.tails import FEWEST_FREEDOMS, log_p_of_f

# Groups as few and as large as this each get an intercept, if that leaves enough of the tested
# column. They then need not be clusters, unless the test compares their slopes.
FEW_GROUPS, LARGE_GROUPS, ENOUGH_WITHIN = 100, 5, 0.5
# The variance between groups over that within, as assumed for the degrees of freedom.
WORKING_RATIO = 0.5
SKEW_ALLOWANCE = 1 / 3


class Sandwich:
    """What one design's sites share: the model, the clusters, and their corrections.

    With `own_slopes`, each group may have its own slope on the phenotype, and their mean is tested.
    Without `flips`, the test is Wald's alone, which skewed sites make too bold.
    """

    def __init__(
        self, y: Phenotype, covariates: Covariates, *, own_slopes: bool = False, flips: bool = True
    ) -> None:
        basis, groups = covariates.smooth, covariates.grouping
        self.of_slopes = own_slopes
        if groups and not own_slopes:
            self.of_slopes = _compares_slopes(y.values, covariates, groups.codes)
        if groups and are_few_and_large(groups.codes):
            marks = 1.0 * (groups.codes[:, None] == np.arange(len(groups.sizes)))
            with_marks = extend_basis(basis, marks)
            if _left(y.values, with_marks) >= ENOUGH_WITHIN * _left(y.values, basis):
                basis, groups = with_marks, groups if self.of_slopes else None
        self.groups = groups
        self.model = Model(y, Covariates(basis[:, 1:]), FEWEST_FREEDOMS)
        self.codes = groups.codes if groups else np.arange(len(basis))
        design, tested = self.model.design, self.model.tested[0]
        # Changes within a person are symmetric enough for t, and few people allow few flips.
        is_within = Grouping(self.codes).share_within(tested[:, None]) >= ENOUGH_WITHIN
        self.needs_flips = flips and not (self.of_slopes and is_within)
        own = np.bincount(self.codes, tested**2)
        shared = np.column_stack([np.bincount(self.codes, tested * one) for one in design.T])
        # Residuals are smaller than errors, by the share that the null or the full model fits.
        fitted = np.array([(shared[:, :-1] ** 2).sum(axis=1), (shared**2).sum(axis=1)])
        kept = own - fitted
        self.enlargements = np.divide(own, kept, out=np.zeros_like(kept), where=kept > 1e-9 * own)
        scaled = shared * np.sqrt(self.enlargements[1])[:, None]
        diagonal, taken = self.enlargements[1] * kept[1], (scaled**2).sum(axis=1)
        scatter = (diagonal**2).sum() + ((scaled.T @ scaled) ** 2).sum() - (taken**2).sum()
        freedom = diagonal.sum() ** 2 / scatter if scatter > 0 else 0.0
        units = self._sums(tested[None], tested[None])[-1, 0]
        self.freedom_per_unit = min(freedom / units, 1.0)
        # A cluster that the model fits exactly has no residual to show its variance.
        self.is_blind = diagonal.sum() < ENOUGH_WITHIN
        self.fault = Fault.FEW_GROUPS if groups else Fault.FEW_SAMPLES

    def _sums(self, residuals: Floats, tested: Floats) -> Floats:
        sums = np.empty((6, len(residuals)))
        _add_up(residuals, np.ascontiguousarray(tested), self.codes, self.enlargements, sums)
        return sums

    def _whitened(self, block: Block) -> tuple[Floats, Floats]:
        """The residuals of each site and of the tested column, less a share of their groups' means.

        The share is that of generalised least squares at the site's own correlation within groups.
        Without it, people's levels would blur every change within them.
        """
        residuals, tested = self.model.residuals(block)
        if not (groups := self.groups):
            return residuals, tested
        seen = np.isfinite(block.values)
        sizes, errors = group_sums(groups, seen), self.model.errors(block)
        between = np.sum(group_sums(groups, errors) ** 2 / np.maximum(sizes, 1), axis=1)
        count, n = np.count_nonzero(sizes, axis=1), sizes.sum(axis=1)
        within = (np.sum(errors**2, axis=1) - between) / (n - count)
        ratio = np.clip(np.nan_to_num((between / count / within - 1) * count / n), 0, LARGEST_RATIO)
        share = (1 - (1 + sizes * ratio[:, None]) ** -0.5) / np.maximum(sizes, 1)
        of_sites, of_tested = (
            rows - seen * (share * group_sums(groups, rows))[:, groups.codes]
            for rows in (residuals, tested)
        )
        return of_sites, of_tested

    @np.errstate(invalid="ignore", divide="ignore")
    def score(self, block: Block) -> Scores:
        """Test every site of the block."""
        found = self.model.estimate(block)
        residuals, tested = self._whitened(block)
        total, null_variance, fourth, variance, skew, units = self._sums(residuals, tested)
        samples, width = self.model.design.shape
        for_gaps = found.n / found.freedom * (samples - width) / samples
        freedom = units * self.freedom_per_unit / for_gaps
        too_few = ~(freedom > 1 - 1e-9) | ~(variance > NOTHING_LEFT * null_variance) | self.is_blind
        fault = np.where((found.fault == 0) & too_few, self.fault, found.fault)
        t = np.where(fault, np.nan, total / np.sqrt(variance * for_gaps))
        # Skewed errors that miss their long tail shift the effect and shrink its variance too.
        f = t * t / (1 + SKEW_ALLOWANCE * np.maximum(-skew * t, 0))
        log_p = log_p_of_f(f, np.ones(len(t), int), freedom)
        if self.needs_flips:
            square = total**2 / (null_variance * for_gaps)
            log_p = np.maximum(log_p, _log_p_of_flips(square, fourth / null_variance**2))
        details = {"log_p": log_p, "note": NOTES[fault]}
        if self.groups and self.of_slopes and self.groups.sizes.max() > 2:
            se = np.sqrt(variance * for_gaps) / np.sum(tested**2, axis=1) * abs(self.model.per_unit)
            details |= {"se_trend": np.where(fault, np.nan, se), "freedom_trend": freedom}
        return Scores(np.where(fault, np.nan, found.correlation), details)


def are_few_and_large(codes: Ints) -> bool:
    """Whether these groups can each have an intercept, at little cost."""
    return bool(codes.max() + 1 <= min(FEW_GROUPS, len(codes) / LARGE_GROUPS))


def _compares_slopes(y: Floats, covariates: Covariates, codes: Ints) -> bool:
    """Whether a slope for each group, on one covariate, would take most of the tested column.

    So it is with arm × years: each person has one slope, and people are what is compared.
    """
    groups = Grouping(codes)
    if groups.constant_within(y):
        return False
    within = groups.deviations(np.column_stack([covariates.measured, y]))
    varies = within.std(axis=0) > NEGLIGIBLE * np.append(covariates.measured.std(axis=0), 0)
    within = within[:, varies]

    def left(columns: Floats) -> float:
        return _left(columns[:, -1], orthonormal(columns[:, :-1]))

    least = ENOUGH_WITHIN * left(within)
    for column in within.T[:-1, :, None]:
        slopes = groups.sums(column * within) / np.maximum(groups.sums(column**2), 1e-300)
        rest = within - column * slopes[codes]
        if left(rest * (rest.std(axis=0) > NEGLIGIBLE * within.std(axis=0))) < least:
            return True
    return False


def _left(values: Floats, basis: Floats) -> float:
    """The sum of squares about the fit on an orthonormal basis."""
    return float(np.sum(without(values, basis) ** 2))


def _log_p_of_flips(square: Floats, fourth: Floats) -> Floats:
    """How often Σ±a reaches this `square`, given Σa² = 1 and Σa⁴, by a beta of that kurtosis."""
    terms = 3 / fourth - 2
    log_p: Floats = np.log(betainc((terms - 1) / 2 + 1e-9, 0.5, np.maximum(1 - square / terms, 0)))
    return log_p


@compiled
def _add_up(
    residuals: Floats, tested: Floats, codes: Ints, enlargements: Floats, sums: Floats
) -> None:
    """For each row: the score; the sums of its terms' squares and fourth powers under the null;
    their sum of squares under the full model; its skewness; and the effective number of terms."""
    clusters = enlargements.shape[1]
    terms, squares, totals = np.empty(clusters), np.empty(clusters), np.empty(clusters)
    for row in range(len(residuals)):
        terms[:] = squares[:] = totals[:] = 0.0
        for sample in range(len(codes)):
            own, weight = np.uintp(codes[sample]), tested[row, sample]
            terms[own] += weight * residuals[row, sample]
            squares[own] += weight * weight
            totals[own] += weight
        score, length = terms.sum(), squares.sum()
        null = fourth = full = size = scatter = 0.0
        for cluster in range(clusters):
            square = enlargements[0, cluster] * terms[cluster] * terms[cluster]
            null += square
            fourth += square * square
            rest = terms[cluster] - squares[cluster] * (score / length)
            full += enlargements[1, cluster] * rest * rest
            working = squares[cluster] + WORKING_RATIO * totals[cluster] * totals[cluster]
            size += working
            scatter += working * working
        second = third = cubes = 0.0
        for sample in range(len(codes)):
            weight = tested[row, sample]
            error = residuals[row, sample] - weight * (score / length)
            second += error * error
            third += error * error * error
            cubes += weight * weight * weight
        sums[0, row], sums[1, row], sums[2, row], sums[3, row] = score, null, fourth, full
        sums[4, row] = third * cubes * np.sqrt(len(codes)) / (second * length) ** 1.5
        sums[5, row] = size * size / scatter
