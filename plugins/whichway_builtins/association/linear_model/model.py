"""Each site's linear model on the phenotype and the covariates, up to the choice of a test."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from whichway_builtins.association.linear_model.kernels import products
from whichway_builtins.association.linear_model.least_squares import Fit
from whichway_builtins.association.linear_model.random_intercept import RandomIntercept, group_sums
from whichway_builtins.association.linear_model.scoring import LARGEST_RATIO
from whichway_builtins.association.notes import Fault
from whichway_core import Block, Covariates, Floats, InputError, Ints, Kind, Mask, Phenotype
from whichway_numerics.basis import extend_basis

# A share of the sum of squares that only rounding error would leave.
NOTHING_LEFT = 1e-11
ALL_BUT_EXACT = 1e-4
# A contrast with a smaller share between groups, or within them, is judged by the other alone.
ONE_SIDED = 0.01
TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Estimates:
    """One entry for each site.

    The F statistic is `explained / rank / variance`, on `rank` and `freedom` degrees of freedom.
    `correlation` is the size of the partial correlation, and `unit_se` the standard error that
    `effect` would have at a `variance` of 1. A `fault` is the first that applies, or 0.
    """

    n: Ints
    effect: Floats
    se: Floats
    unit_se: Floats
    correlation: Floats
    explained: Floats
    variance: Floats
    rank: Ints
    freedom: Floats
    fault: Ints


def measured_width(covariates: Covariates) -> int:
    """How many leading columns of `covariates.plain` span all but the hidden factors."""
    measured = covariates.measured
    return int(Covariates(measured).plain.shape[1])


class Model:
    """The model with all the `covariates` or, given that as `whole`, with the measured ones.

    A site with fewer residual degrees of freedom than `fewest_freedoms` is a fault.
    """

    def __init__(
        self,
        y: Phenotype,
        covariates: Covariates,
        fewest_freedoms: int,
        whole: "Model | None" = None,
    ) -> None:
        self.covariates, self.fewest_freedoms, self.whole = covariates, fewest_freedoms, whole
        nuisance = covariates.plain
        if whole:  # The bases are nested, so both models share one fit.
            nuisance = nuisance[:, : measured_width(covariates)]
        self.width = nuisance.shape[1]
        has_levels = y.kind is Kind.CATEGORICAL
        terms = y.values[:, None] == np.unique(y.values) if has_levels else y.values[:, None]
        self.terms = terms = terms - terms.mean(axis=0)
        self.design = extend_basis(nuisance, terms)
        tested = self.design[:, self.width :]
        if not tested.size:
            raise InputError("The covariates determine the phenotype, so nothing is left to test.")
        self.per_unit = np.nan if has_levels else 1 / (tested[:, 0] @ terms[:, 0])
        self.mixed, self.has_one_variance = None, True
        if groups := covariates.grouping:
            if has_levels:  # Contrasts from within groups to between them, whatever the coding.
                sums = groups.sums(tested)
                # Equal eigenvalues are settled by the samples' order, not by rounding error.
                nudge = tested.T * np.linspace(0, TIE_BREAK, len(tested)) @ tested
                tested[:] = tested @ np.linalg.eigh(sums.T @ sums + nudge)[1]
                between = 1 / groups.sizes @ groups.sums(tested) ** 2
                self.has_one_variance = between.max() < ONE_SIDED or between.min() > 1 - ONE_SIDED
            self.mixed = RandomIntercept(self.design, tested.shape[1], groups)
        self.tested = np.ascontiguousarray(tested.T)

    @np.errstate(invalid="ignore", divide="ignore")
    def estimate(self, block: Block) -> Estimates:
        """Fit every site of the block."""
        fit = self._null_fit(block)
        rows, key = fit.rows, self.covariates.fingerprint
        cross = self._products(block)
        coefficients, length, rank = fit.extended(cross, self.design)
        n = rows.observed
        freedom = (n - fit.rank - rank).astype(float)
        explained = np.einsum("rk,rk->r", coefficients, coefficients)
        residual = np.maximum(fit.residual - explained, 0)
        fault = Fault.first(
            {
                Fault.INFINITE: ~np.isfinite(rows.total),
                Fault.CONSTANT: (rows.total == 0) & (n > 1),
                Fault.FEW_SAMPLES: (freedom < self.fewest_freedoms) | (n < 2),
                Fault.DETERMINED: fit.residual <= NOTHING_LEFT * rows.total,
                Fault.PHENOTYPE_CONSTANT: rank == 0,
                Fault.PERFECT: residual <= NOTHING_LEFT * fit.residual,
            }
        )
        unit_se, variance = self.per_unit / length, residual / freedom
        ordinary = Estimates(
            n=n,
            effect=coefficients[:, 0] * unit_se,
            se=np.sqrt(variance) * unit_se,
            unit_se=unit_se,
            correlation=np.sqrt(explained / fit.residual),
            explained=explained,
            variance=variance,
            rank=rank,
            freedom=freedom,
            fault=fault,
        )
        if not (mixed := self.mixed):
            return ordinary
        add_up = partial(group_sums, mixed.groups, rows.source, rows.means)
        sums = block.shared(("group sums", key), add_up)
        found = mixed.fit(rows, sums, np.hstack([fit.products, cross]), np.flatnonzero(fault == 0))
        return self._with_groups(ordinary, found, length)

    def shares_a_variance(self, found: Estimates) -> Mask:
        """The sites whose `variance` speaks for every tested column, so that it can be moderated.

        Levels that are compared partly within groups and partly between them have two variances.
        Gaps bring that about too.
        """
        if not self.mixed or len(self.tested) == 1:
            return np.ones(len(found.n), bool)
        shares: Mask = (found.n == len(self.design)) & self.has_one_variance
        return shares

    def residuals(self, block: Block) -> tuple[Floats, Floats]:
        """What the covariates leave of each site, and of the first tested column in its samples.

        Both are (sites × samples), by ordinary least squares, with 0 in the gaps.
        """
        fit, nuisance = self._null_fit(block), self.design[:, : self.width]
        of_sites = fit.remainder(fit.rows.values, nuisance)
        tested = np.broadcast_to(self.tested[0], of_sites.shape)
        return of_sites, fit.remainder(tested, nuisance) if len(fit.rows.gaps) else tested

    def errors(self, block: Block) -> Floats:
        """(sites × samples): what the whole model leaves, as `residuals` gives them."""
        fit = Fit.of(block.values, self.design, self.tested[:0])
        return np.nan_to_num(fit.remainder(fit.rows.values, self.design), posinf=0, neginf=0)

    def _null_fit(self, block: Block) -> Fit:
        basis, key = self.covariates.plain, ("linear fit", self.covariates.fingerprint)
        fit = block.shared(key, lambda: Fit.of(block.values, basis, self.tested))
        return fit if self.width == basis.shape[1] else fit.leading(self.width)

    def _products(self, block: Block) -> Floats:
        """The sites' products with the tested columns, which the whole model's design spans."""
        if whole := self.whole:
            known = np.hstack([whole._null_fit(block).products, whole._products(block)])
            return products(known, self.tested @ whole.design)
        fit = self._null_fit(block)
        return block.shared(("tested products", self), lambda: fit.products_with(self.tested))

    def _with_groups(self, ordinary: Estimates, found: Floats, length: Floats) -> Estimates:
        """`variance` becomes what independent samples would need to give the same test."""
        ratio, residual, explained, effect, unscaled, correction, freedom = found.T
        variance = residual / ordinary.freedom
        # With identical replicates the variance within groups is 0, so the corrected one serves.
        reported = np.where(ratio < LARGEST_RATIO, variance, variance * correction)
        inflation = np.where(np.isfinite(length), unscaled * length**2, 1)
        grouped = {
            "effect": effect * self.per_unit,
            "se": np.sqrt(reported * unscaled) * self.per_unit,
            "correlation": np.sqrt(explained / (explained + residual)),
            "explained": explained * inflation,
            "variance": variance * correction * inflation,
            "freedom": freedom,
        }
        fitted = ordinary.fault == 0
        merged = {k: np.where(fitted, v, getattr(ordinary, k)) for k, v in grouped.items()}
        # A perfect fit, such as the same change in every pair, has an error only as γ is capped.
        is_within = inflation < np.sqrt(LARGEST_RATIO)
        bounded = ((ratio >= LARGEST_RATIO) & is_within) | (correction < NOTHING_LEFT)
        perfect = bounded & (variance * correction < ALL_BUT_EXACT * explained)
        fault = Fault.first({Fault.FEW_GROUPS: ~(freedom > 0), Fault.PERFECT: perfect})
        return replace(ordinary, **merged, fault=np.where(fitted, fault, ordinary.fault))
