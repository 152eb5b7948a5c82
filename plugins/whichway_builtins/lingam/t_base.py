"""What the statistics of the linear non-Gaussian model share: batching, and their assumptions."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from whichway_builtins.inference.allowance import covariate_share
from whichway_builtins.lingam.linear_misfit import misfit, misfit_of_ranks
from whichway_builtins.numerics.coarseness import Coarseness
from whichway_builtins.numerics.replicates import without_replicates
from whichway_builtins.numerics.standard_pairs import (
    StandardPairs,
    looks_gaussian,
    mean_product,
    standardize,
)
from whichway_core import (
    About,
    Array,
    Block,
    Columns,
    Covariates,
    Floats,
    Mask,
    PairStatistic,
    Phenotype,
    Problem,
    Scorer,
    Scores,
    Trait,
)
from whichway_numerics.basis import NEGLIGIBLE
from whichway_numerics.residuals import Regression

HOLD = "hold"
TOO_FEW = "too few samples to check"
STEPPED = "a variable is too coarse"
FEWEST_TO_CHECK = 30
LEAST_CORRELATION_Z = 3.0
# Points of χ² with 8 degrees of freedom, at p = 0.0005 and 0.01.
MISFIT, DOUBT = 28.0, 20.1
# Ranking fixes the margins, which takes about one degree of freedom.
DOUBT_ON_RANKS = 18.5
# How much more the worse direction's χ² must be.
CLEAR_GAP = 10.0
# The slope's own error inflates the misfit of very skewed noise, but never to this share.
SHARE_OF_REVERSE = 0.1
# These two belong to `per_skewness` and `blur_power`.
MOST_SKEW_COUNTED = 2.0
SEEN_BLUR = 1.5

ASSUMPTIONS = {
    TOO_FEW: f"There are fewer than {FEWEST_TO_CHECK}.",
    STEPPED: "It has few distinct values or many tied ones, as a questionnaire item does. The "
    "sign then follows where its steps fall.",
    "no clear correlation": "A linear model has no direction without one.",
    "no linear model fits": "The residual depends on the regressor both ways round, as with a "
    "curve, a changing spread or a common cause.",
    "both variables look Gaussian": "A Gaussian pair fits equally well both ways.",
    "a linear model fits both ways": "Neither direction fits clearly worse.",
    "the pair may be Gaussian on another scale": "The sign may come from the scale alone.",
    "the linear model fits the other way": "The sign is against the direction that fits.",
    HOLD: "No fault was found in the linear model. A hidden common cause remains possible.",
}


def about_linear(
    assumes: str, methods: str, *references: str, caveats: dict[str, str], has_se: bool = False
) -> About:
    """The words of one statistic, around those that all of them share."""
    columns = {"assumptions": "`hold`, or the first reason why the sign does not apply."}
    return About(
        f"Positive favours x, the site, as the cause. It assumes a linear relation and {assumes}. "
        "On a curve it often points the wrong way.",
        methods,
        references,
        columns | ({"se": "The standard error, from the influence function."} if has_se else {}),
        ASSUMPTIONS | caveats,
    )


class Contrast(NamedTuple):
    """One estimate per row, further details, and the statistic's own reasons for doubt."""

    estimate: Floats
    details: Columns
    caveats: dict[str, Mask]


class LinearDirection(PairStatistic):
    """Subclasses write `contrast`. A degenerate pair has NaN for ρ, and must score NaN."""

    traits: ClassVar[Trait] = Trait.DIRECTION | Trait.CONTINUOUS
    # Fewer resamples than for one pair, or the top sites would take longer than the scan.
    scan_inference: ClassVar = {"name": "bootstrap", "resamples": 100}

    # The estimate falls short of the truth in two ways; both sizes were set by simulation.
    per_skewness: ClassVar[float] = 0.0
    """Most samples of a long tail show less than it holds. The share lost for each unit of skew."""
    blur_power: ClassVar[float] = 2.0
    """Fitting covariates makes residuals more Gaussian, and shrinks the estimate by this power of
    the share of freedom left. Resamples show about `SEEN_BLUR` of that power themselves."""

    @abstractmethod
    def contrast(self, pairs: StandardPairs) -> Contrast: ...

    def adjust(self, values: Floats, regression: Regression) -> Floats:
        # Standardising would blow a residual of pure rounding error up into a variable.
        shifted = values - np.fmin.reduce(values, axis=1, keepdims=True)
        residuals = regression.residuals(shifted)
        left, before = np.fmax.reduce(np.abs(residuals), axis=1), np.fmax.reduce(shifted, axis=1)
        residuals[left < NEGLIGIBLE * before] = 0
        return residuals

    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        return partial(_with_sample_checks, super().bind(y, covariates), y, covariates)

    def allowance(
        self, estimate: Floats, block: Block, problem: Problem, resampled: bool
    ) -> tuple[Floats, Floats]:
        """How much nearer to zero, and how much further from it, the truth may lie."""
        skew = np.zeros(len(block))
        if self.per_skewness:
            for rows, x, y in self.complete_pairs(problem.y, problem.covariates, block):
                skew[rows] = np.fmax(*(np.abs(_skewness(values)) for values in (x, y)))
        tails = 1 + self.per_skewness * np.clip(skew - 1, 0, MOST_SKEW_COUNTED)
        blur = (1 - covariate_share(problem)) ** (resampled * SEEN_BLUR - self.blur_power)
        return np.zeros(len(block)), np.abs(estimate) * (tails * blur - 1)

    def score(self, x: Floats, y: Floats) -> Scores:
        return in_batches(self.contrast, x, y, checked=True)

    def estimates(self, x: Floats, y: Floats) -> Floats:
        """`score`'s estimates alone."""
        return in_batches(self.contrast, x, y).estimate

    def score_resamples(self, x: Floats, y: Floats) -> Scores:
        """`score` without the check of the assumptions, which the bootstrap has no use for."""
        return in_batches(self.contrast, x, y)


@np.errstate(all="ignore")
def _skewness(values: Floats) -> Floats:
    standard = standardize(values)[0]
    return mean_product(standard**2, standard)[:, 0]


def _with_sample_checks(
    score: Scorer, y: Phenotype, covariates: Covariates, block: Block
) -> Scores:
    """The scores, with the faults in their assumptions that adjusted rows no longer show."""
    scores = score(block)
    assumptions = scores.details["assumptions"]
    # Replicates make a chance misfit look clear.
    if covariates.groups is not None and len(rows := np.flatnonzero(assumptions == HOLD)):
        thinned = without_replicates(block.values[rows], y.values, covariates)
        assumptions[rows] = score(block.take(rows).with_values(thinned)).details["assumptions"]
    # Two questionnaire items that cut a Gaussian at different points fit a line one way only.
    stepped = block.shared(("coarse", y), lambda: Coarseness.of(block.values, y.values).is_stepped)
    assumptions[stepped & (assumptions != "") & (assumptions != TOO_FEW)] = STEPPED
    return scores


@np.errstate(all="ignore")  # NaN passes quietly through a degenerate row.
def in_batches(
    contrast: Callable[[StandardPairs], Contrast], x: Floats, y: Floats, checked: bool = False
) -> Scores:
    """The contrast of all rows and, if `checked`, their `assumptions` and notes."""
    batches = []
    for pairs in StandardPairs.batches(x, y):
        estimate, details, caveats = contrast(pairs)
        batches.append(columns := {"estimate": estimate, **details})
        if checked:
            first = np.where(np.isnan(estimate), "", _assumptions(pairs, estimate, caveats))
            columns |= {"assumptions": first, "note": pairs.notes()}
    joined = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return Scores.from_columns(joined)


def _assumptions(pairs: StandardPairs, estimate: Floats, caveats: dict[str, Mask]) -> Array:
    """For each row, the first reason why its sign does not apply, or else "hold"."""
    if pairs.n < FEWEST_TO_CHECK:
        return np.full(len(estimate), TOO_FEW, dtype=object)
    x, y = np.broadcast_arrays(pairs.x, pairs.y)
    forward, backward = misfit(pairs.x, pairs.y_noise), misfit(pairs.y, pairs.x_noise)
    better, worse = np.minimum(forward, backward), np.maximum(forward, backward)
    both_fit = ~(worse > np.maximum(DOUBT, better + CLEAR_GAP))
    none_fits = better > np.maximum(MISFIT, SHARE_OF_REVERSE * worse)
    # Where one way fits, try the ranks in the other: the difference may come from the scales.
    if (only_scale := ~both_fit & ~none_fits).any():
        xs, ys, from_x = x[only_scale], y[only_scale], (forward > backward)[only_scale, None]
        worse_way = np.where(from_x, xs, ys), np.where(from_x, ys, xs)
        only_scale[only_scale] = ~(misfit_of_ranks(*worse_way) > DOUBT_ON_RANKS)
    gaussian = both_fit | only_scale
    if gaussian.any():
        gaussian[gaussian] = looks_gaussian(x[gaussian]) & looks_gaussian(y[gaussian])
    reasons = {
        "no clear correlation": np.abs(pairs.rho[:, 0]) * pairs.n**0.5 < LEAST_CORRELATION_Z,
        "no linear model fits": none_fits,
        "both variables look Gaussian": gaussian,
        **caveats,
        "a linear model fits both ways": both_fit,
        "the pair may be Gaussian on another scale": only_scale,
        "the linear model fits the other way": ~(estimate * (backward - forward) > 0),
        HOLD: np.ones(len(estimate), dtype=bool),
    }
    first: Array = np.array(list(reasons), dtype=object)[np.argmax(list(reasons.values()), axis=0)]
    return first
