"""Data-splitting intervals, as in the paper on directed mutual information."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
from scipy.special import ndtri

from whichway_builtins.inference.levels import check_level
from whichway_core import (
    About,
    Block,
    Columns,
    Covariates,
    Floats,
    Ints,
    Mask,
    Phenotype,
    PluginError,
    Problem,
    Procedure,
    Scorer,
    Statistic,
    Trait,
)

FEWEST_SAMPLES = 200


@runtime_checkable
class CrossFitted(Protocol):
    """What `Trait.CROSS_FITTED` promises. A `PairStatistic` needs to add `cross_fit` alone."""

    def complete_pairs(
        self, y: Phenotype, covariates: Covariates, block: Block
    ) -> list[tuple[Ints, Floats, Floats]]: ...

    def cross_fit(self, x: Floats, y: Floats, half: Mask) -> Columns:
        """`terms` (rows × n), each from a fit to the half that its sample is not in.

        Optional, one per row: `below` and `above`, how far from the estimate a known bias may
        put the truth; and `note`, a reason to give no interval.
        """


@dataclass(frozen=True)
class Split:
    """An interval from fitting on each half of the samples and evaluating on the other."""

    level: float = 0.95

    name: ClassVar[str] = "split"
    requires: ClassVar[Trait] = Trait.CROSS_FITTED
    about: ClassVar[About] = About(
        "An interval from fitting on each half of the samples and evaluating on the other.",
        "sample splitting",
        columns={"se": "The standard error, without the interval's allowance for bias."},
    )

    def __post_init__(self) -> None:
        check_level(self.name, self.level)

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        if not isinstance(statistic, CrossFitted):
            raise PluginError(
                f"{statistic.name!r} is CROSS_FITTED, so it must derive from PairStatistic and "
                "define cross_fit(x, y, half)."
            )
        score = statistic.bind(problem.y, problem.covariates)
        return partial(self._infer, statistic, score, problem)

    def _infer(
        self, statistic: CrossFitted, score: Scorer, problem: Problem, block: Block
    ) -> Columns:
        scores = score(block)
        se, low, high = np.full((3, len(block)), np.nan)
        reasons = np.full(len(block), f"fewer than {FEWEST_SAMPLES} samples", object)
        for rows, x, y in statistic.complete_pairs(problem.y, problem.covariates, block):
            if (n := x.shape[1]) >= FEWEST_SAMPLES:
                half = np.random.default_rng(problem.seed).permutation(n) < n // 2
                fit = statistic.cross_fit(x, y, half)
                se[rows], low[rows], high[rows] = self._interval(scores.estimate[rows], fit)
                reasons[rows] = fit.get("note", "")
        reasons[(reasons == "") & ~np.isfinite(se)] = "a half of the samples gave no value"
        withheld = reasons != ""
        se[withheld] = low[withheld] = high[withheld] = np.nan

        notes = np.array(scores.details.get("note", [""] * len(block)), dtype=object)
        explained = withheld & np.isfinite(scores.estimate)
        notes[explained] = "no interval: " + reasons[explained]
        low = np.maximum(low, getattr(statistic, "least", -np.inf))
        return {**scores.columns(), "se": se, "low": low, "high": high, "note": notes}

    def _interval(self, estimate: Floats, fit: Columns) -> tuple[Floats, Floats, Floats]:
        terms = fit["terms"]
        n, held_out = terms.shape[1], terms.mean(axis=1)
        # Where the halves disagree with the whole, the fit itself is in doubt.
        se = np.sqrt(terms.var(axis=1, ddof=1) / n + (estimate - held_out) ** 2)
        reach = ndtri((1 + self.level) / 2) * se
        # Heavy-tailed terms understate their variance: leave room for one more extreme each side.
        below = (held_out - terms.min(axis=1)) / n + fit.get("below", 0)
        above = (terms.max(axis=1) - held_out) / n + fit.get("above", 0)
        return se, estimate - reach - below, estimate + reach + above
