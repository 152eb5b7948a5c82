"""The ordinary linear model of a site on the phenotype and the covariates."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import betainc, betaln, hyp2f1, log_ndtr

from whichway_core import (
    Block,
    Covariates,
    Floats,
    InputError,
    Ints,
    Kind,
    Phenotype,
    Scorer,
    Scores,
    Trait,
)
from whichway_core.covariates import extend_basis

# A share of the sum of squares that only rounding error would leave.
NOTHING_LEFT = 1e-11
FEWEST_FREEDOMS = 2
MANY_FREEDOMS, SMALL_SHARE = 200, 0.1
NOTES = np.array(
    [
        "",
        "infinite values",
        "constant",
        "too few samples",
        "determined by the covariates",
        "phenotype does not vary among the observed",
        "perfectly correlated with the phenotype",
    ],
    dtype=object,
)


@dataclass(frozen=True)
class Linear:
    """The size of the partial correlation, with the t-test (the F-test for unordered levels).

    Details: `n`, `effect` and `se` in the site's units per unit of the phenotype, and `log_p`.
    """

    name: ClassVar[str] = "linear"
    traits: ClassVar[Trait] = (
        Trait.DEPENDENCE | Trait.ANALYTIC | Trait.CATEGORICAL | Trait.INTERACTION | Trait.MEANS_ONLY
    )

    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        from whichway_builtins.association.least_squares import Centred, Fit

        has_levels = y.kind is Kind.CATEGORICAL
        terms = y.values[:, None] == np.unique(y.values) if has_levels else y.values[:, None]
        terms = terms - terms.mean(axis=0)
        design = extend_basis(covariates.plain, terms)
        tested = np.ascontiguousarray(design[:, covariates.plain.shape[1] :].T)
        if not len(tested):
            raise InputError("The covariates determine the phenotype, so nothing is left to test.")
        per_unit = np.nan if has_levels else 1 / (tested[0] @ terms[:, 0])

        def score(block: Block) -> Scores:
            rows = block.shared("centred", lambda: Centred.of(block.values))
            fit = block.shared(
                ("linear fit", covariates.fingerprint), lambda: Fit.of(rows, covariates.plain)
            )
            coefficients, length, rank = fit.extended(tested, design)
            n = len(y.values) - np.diff(rows.starts)
            freedom = n - fit.rank - rank
            explained = np.einsum("rk,rk->r", coefficients, coefficients)
            residual = fit.residual - explained
            faults = [
                ~np.isfinite(rows.total),
                (rows.total == 0) & (n > 1),
                freedom < FEWEST_FREEDOMS,
                fit.residual <= NOTHING_LEFT * rows.total,
                rank == 0,
                residual <= NOTHING_LEFT * fit.residual,
            ]
            fault = np.zeros(len(block), np.intp)
            if np.any(faults):
                fault = np.select(faults, range(1, len(NOTES)))
            usable = np.where(fault, np.nan, 1.0)
            share = usable * explained / fit.residual
            details = {
                "n": n,
                "effect": usable * coefficients[:, 0] * per_unit / length,
                "se": np.sqrt(usable * residual / freedom) * per_unit / length,
                "log_p": _log_p(share, freedom, rank),
                "note": NOTES[fault],
            }
            return Scores(np.sqrt(share), details)

        return np.errstate(invalid="ignore")(score)


def _log_p(share: Floats, freedom: Ints, rank: Ints) -> Floats:
    """From the share of the variance that `rank` columns explain.

    A t-test with many freedoms takes Hill's (1970) normal deviate, which is good to seven digits
    there and several times as quick.
    """
    y, b = (0.5 - freedom) * np.log1p(-share), 48 * (freedom - 0.5) ** 2
    series = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b) + y + 3
    log_p: Floats = np.log(2) + log_ndtr(-(series / b + 1) * np.sqrt(y))
    if (exact := (rank > 1) | (freedom < MANY_FREEDOMS) | (share > SMALL_SHARE)).any():
        log_p[exact] = _log_beta_tail(1 - share[exact], freedom[exact] / 2, rank[exact] / 2)
    return np.minimum(log_p, 0)


def _log_beta_tail(x: Floats, a: Floats, b: Floats) -> Floats:
    """log Iₓ(a, b), also where it is too small for a float (DLMF 8.17.8)."""
    tail = betainc(a, b, x)
    log_tail: Floats = np.log(np.maximum(tail, 1e-290))
    if (tiny := tail < 1e-290).any():
        x, a, b = x[tiny], a[tiny], b[tiny]
        series = np.log(hyp2f1(a + b, 1, a + 1, x))
        log_tail[tiny] = a * np.log(x) + b * np.log1p(-x) - np.log(a) - betaln(a, b) + series
    return log_tail
