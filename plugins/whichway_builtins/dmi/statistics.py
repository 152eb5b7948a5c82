"""Mutual information, directed mutual information (DMI) and its asymmetry Δ.

    ER(x|y) = exp H(x|y) / (exp H(x|y) + exp H(y|x)) = (1 + tanh((H(x) − H(y))/2)) / 2
    DMI(x|y) = MI · ER(x|y)            Δ = DMI(x|y) − DMI(y|x)

Each statistic is MI times a weight that is linear in that tanh, which is called `balance` here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, get_args

import numpy as np

from whichway_builtins.dmi.about import DELTA, DMI, MI
from whichway_builtins.dmi.density_rows import (
    FEWEST_DISTINCT,
    FEWEST_FOR_DENSITY,
    adjusted_rows,
    usable_rows,
)
from whichway_builtins.dmi.fourier_density import Filter, mutual_information
from whichway_builtins.dmi.information import Information, Scale
from whichway_builtins.numerics.replicates import without_replicates
from whichway_builtins.numerics.rounding import SortedRows
from whichway_core import (
    About,
    Block,
    Columns,
    Covariates,
    Floats,
    InputError,
    Ints,
    Mask,
    PairStatistic,
    Phenotype,
    Problem,
    Scorer,
    Scores,
    Trait,
)
from whichway_core.arrays import gather_columns
from whichway_core.binding import checked_bind
from whichway_core.errors import suggest
from whichway_numerics.residuals import Regression

TOO_FEW_SAMPLES = f"fewer than {FEWEST_FOR_DENSITY} samples: too few for a density"
TOO_FEW_VALUES = (
    f"a variable has no density: under {FEWEST_DISTINCT} distinct values, an infinite one, "
    "or nothing left after the covariates"
)
NO_ENTROPIES = "many samples share one value (as with excess zeros), so entropies are undefined"
TOO_WEAK = "the dependence is too weak for this many samples to measure"
TOO_SHARP = "the relation is a thinner curve than the density can resolve"
# In nats. With more MI beyond a Gaussian trend, a curve is `TOO_SHARP`.
MOST_BEYOND_TREND = 1.0
# A half of the samples resolves less of a curve, so halves vary less than the whole would.
HALVES_BLUR = 1.4
# In nats × samples: the least MI for an interval, and the MI that a test shrinks by half.
LEAST_EVIDENCE, TEST_SHRINKAGE = 5, 30
# A chance peak matters little to an estimate, but would fill the far tail of a null.
TEST_FILTER = Filter(rarity=12, skirt=0)
DENSITY_TRAITS = Trait.CONTINUOUS | Trait.CROSS_FITTED


@dataclass(frozen=True)
class RankInformation:
    """MI alone, of complete and untied rows, for the permutation test.

    Nearly all of the null's noise is in the part beyond a Gaussian trend, so that part is shrunk
    while it is small. Unshrunk, it would drown a weak trend.
    """

    name: ClassVar[str] = "mi"
    traits: ClassVar[Trait] = Trait.DEPENDENCE | Trait.RANK_BASED | Trait.CONTINUOUS

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        ranks = SortedRows(y.values[None]).ranks[0].astype(np.uint32)

        def score(block: Block) -> Scores:
            total, trend = mutual_information(ranks.take(block.values.argsort(axis=1)), TEST_FILTER)
            rest = np.maximum(total - trend, 0)
            return Scores(trend + rest**2 / (rest + TEST_SHRINKAGE / len(ranks)))

        return score


@dataclass(frozen=True)
class _Directed(PairStatistic):
    scale: Scale = "standard"

    misled_by_repeats: ClassVar[bool] = True
    reports: ClassVar[str]
    weight: ClassVar[tuple[float, float]]
    """The statistic is MI · (weight[0] + weight[1] · balance)."""

    def __post_init__(self) -> None:
        if self.scale not in get_args(Scale):
            hint = suggest(self.scale, get_args(Scale))
            raise InputError(f"{self.name!r} has no scale {self.scale!r}. {hint}")

    def adjust(self, values: Floats, regression: Regression) -> Floats:
        return regression.scaled_residuals(values)

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        def score(block: Block) -> Scores:
            block = block.with_values(without_replicates(block.values, y.values, covariates))
            batches = self._batches(y, covariates, block)
            pieces = [(rows, self._score(xs, ys, mass).columns()) for rows, xs, ys, mass in batches]
            return Scores.from_columns(gather_columns(pieces, len(block)))

        return score

    def complete_pairs(
        self, y: Phenotype, covariates: Covariates, block: Block
    ) -> list[tuple[Ints, Floats, Floats]]:
        return [batch[:3] for batch in self._batches(y, covariates, block)]

    def score(self, x: Floats, y: Floats) -> Scores:
        return self._score(x, y, np.zeros(len(x), bool))

    def estimates(self, x: Floats, y: Floats) -> Floats:
        return self.score(x, y).estimate

    def cross_fit(self, x: Floats, y: Floats, half: Mask) -> Columns:
        """What `split` needs. The entropies enter each sample's term by the delta method."""
        terms, below, above = np.full(x.shape, np.nan), np.zeros(len(x)), np.zeros(len(x))
        notes = np.full(len(x), "", object)
        constant, slope = self.weight
        for rows, sorted_x, sorted_y in usable_rows(x, y):
            pair = Information(sorted_x, sorted_y, self.scale)
            balance = np.tanh((pair.x.entropy - pair.y.entropy) / 2)
            weight, limits = constant + slope * balance, pair.bias_limits()
            per_entropy = slope * (pair.mi + limits[1] / 2) * (1 - balance**2) / 2
            (pull_x, fall_x), (pull_y, fall_y) = pair.x.uncertainty(), pair.y.uncertainty()
            held_out = weight[:, None] * pair.held_out_terms(half)
            terms[rows] = held_out + per_entropy[:, None] * (pull_x - pull_y)
            below[rows] = per_entropy * fall_x - (weight * limits).min(axis=0)
            above[rows] = per_entropy * fall_y + (weight * limits).max(axis=0)
            notes[rows[pair.mi * x.shape[1] < LEAST_EVIDENCE]] = TOO_WEAK
            notes[rows[pair.beyond_trend > MOST_BEYOND_TREND]] = TOO_SHARP
        return {"terms": terms, "below": below, "above": above, "note": notes}

    def _score(self, x: Floats, y: Floats, had_point_mass: Mask) -> Scores:
        mi, h_x, h_y = np.full((3, len(x)), np.nan)
        refusal = TOO_FEW_SAMPLES if x.shape[1] < FEWEST_FOR_DENSITY else TOO_FEW_VALUES
        notes = np.full(len(x), refusal, object)
        for rows, sorted_x, sorted_y in usable_rows(x, y):
            pair = Information(sorted_x, sorted_y, self.scale)
            mass = sorted_x.ties.point_mass | sorted_y.ties.point_mass | had_point_mass[rows]
            mi[rows], notes[rows] = pair.mi, ""
            h_x[rows], h_y[rows] = (np.where(mass, np.nan, v.entropy) for v in (pair.x, pair.y))
            notes[rows[mass]] = NO_ENTROPIES
        details = _quantities(mi, h_x, h_y)
        return Scores(details[self.reports].copy(), {**details, "note": notes})

    def _batches(
        self, y: Phenotype, covariates: Covariates, block: Block
    ) -> Iterator[tuple[Ints, Floats, Floats, Mask]]:
        """`complete_pairs`, and which rows had a point mass that the covariates now hide."""
        unadjusted = Covariates.none(len(y.values)) if covariates else covariates
        for rows, xs, ys in super().complete_pairs(y, unadjusted, block):
            if covariates:
                yield rows, *adjusted_rows(xs, ys, ~np.isnan(block.values[rows]), covariates)
            else:
                yield rows, xs, ys, np.zeros(len(rows), bool)


@dataclass(frozen=True)
class _Dependence(_Directed):
    traits: ClassVar[Trait] = Trait.DEPENDENCE | Trait.RANK_BASED | DENSITY_TRAITS
    least: ClassVar[float] = 0.0
    interval_inference: ClassVar = "split"
    # A permutation leaves the entropy ratio as it is, so DMI's test is MI's.
    tested_by: ClassVar = RankInformation()


@dataclass(frozen=True)
class MutualInformation(_Dependence):
    """Mutual information in nats, from a self-consistent Fourier density."""

    name: ClassVar[str] = "mi"
    about: ClassVar[About] = MI
    reports: ClassVar[str] = "mi"
    weight: ClassVar[tuple[float, float]] = (1.0, 0.0)

    def estimates(self, x: Floats, y: Floats) -> Floats:
        """`score`'s estimates alone, which need no entropies."""
        mi = np.full(len(x), np.nan)
        for rows, sorted_x, sorted_y in usable_rows(x, y):
            mi[rows] = Information(sorted_x, sorted_y, self.scale).mi
        return mi


@dataclass(frozen=True)
class Dmi(_Dependence):
    """Directed mutual information DMI(x|y): MI times the entropy ratio."""

    name: ClassVar[str] = "dmi"
    about: ClassVar[About] = DMI
    reports: ClassVar[str] = "dmi_xy"
    weight: ClassVar[tuple[float, float]] = (0.5, 0.5)


@dataclass(frozen=True)
class DmiDelta(_Directed):
    """Δ = DMI(x|y) − DMI(y|x): positive when x is the better predictor. Not a causal claim."""

    name: ClassVar[str] = "dmi_delta"
    traits: ClassVar[Trait] = Trait.ASYMMETRY | DENSITY_TRAITS
    about: ClassVar[About] = DELTA
    usual_inference: ClassVar = "split"
    reports: ClassVar[str] = "delta"
    weight: ClassVar[tuple[float, float]] = (0.0, 1.0)

    def allowance(
        self, estimate: Floats, block: Block, problem: Problem, resampled: bool
    ) -> tuple[Floats, Floats]:
        """Room for bias in a bootstrap, as in `split`: towards zero, and away from it."""
        below, above = np.zeros((2, len(block)))
        for rows, x, y in self.complete_pairs(problem.y, problem.covariates, block):
            fit = self.cross_fit(x, y, np.arange(x.shape[1]) % 2 == 0)
            below[rows], above[rows] = fit["below"], fit["above"]
        inward, outward = np.where(estimate > 0, [below, above], [above, below])
        return inward, HALVES_BLUR * outward


def _quantities(mi: Floats, h_x: Floats, h_y: Floats) -> Columns:
    balance = np.tanh((h_x - h_y) / 2)
    return {
        "mi": mi,
        "h_x": h_x,
        "h_y": h_y,
        "h_xy": h_x + h_y - mi,
        "h_x_given_y": h_x - mi,
        "h_y_given_x": h_y - mi,
        "er_xy": (1 + balance) / 2,
        "er_yx": (1 - balance) / 2,
        "dmi_xy": mi * (1 + balance) / 2,
        "dmi_yx": mi * (1 - balance) / 2,
        "delta": mi * balance,
    }
