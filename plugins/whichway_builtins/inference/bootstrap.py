"""Bootstrap intervals for antisymmetric statistics."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar

import numpy as np
from scipy.special import ndtr, stdtrit

from whichway_builtins.inference.allowance import covariate_share, widened
from whichway_builtins.inference.levels import check_level
from whichway_builtins.inference.resamples import (
    FEWEST_TO_RESAMPLE,
    draw_halves,
    draw_samples,
    independent_units,
)
from whichway_core import (
    About,
    Block,
    Columns,
    Floats,
    InputError,
    Ints,
    Kind,
    PairStatistic,
    Problem,
    Procedure,
    Scores,
    Statistic,
    Trait,
)
from whichway_core.offers import offers
from whichway_numerics.residuals import Regression

SITES_AT_ONCE = 256
FEWEST_RESAMPLES = 20
# The share of the resamples that may have no value.
MOST_FAILED = 0.1
# How much resamples understate the spread, for each unit of `covariate_share`. Set by simulation.
LOST_SPREAD = 3.0


@dataclass(frozen=True)
class Bootstrap:
    """An interval from resampling, and the share of resamples with each sign.

    Whole groups are drawn, or else samples within strata, and the covariates are refitted in every
    resample. A statistic that is `misled_by_repeats` gets random halves of them instead.
    """

    resamples: int = 500
    level: float = 0.95

    name: ClassVar[str] = "bootstrap"
    requires: ClassVar[tuple[Trait, ...]] = (Trait.DIRECTION, Trait.ASYMMETRY)
    about: ClassVar[About] = About(
        "The range of the statistic over resamples. A wrong model gives a stable wrong sign, so an "
        "interval that excludes zero is no call.",
        "{resamples} bootstrap resamples",
        columns={
            "share_x_to_y": "The share of resamples in which the statistic was positive.",
            "share_y_to_x": "The share of resamples in which the statistic was negative.",
            "share_positive": "The share of resamples in which the statistic was positive.",
            "share_negative": "The share of resamples in which the statistic was negative.",
        },
    )

    def __post_init__(self) -> None:
        check_level(self.name, self.level)
        if self.resamples < FEWEST_RESAMPLES:
            raise InputError(
                f"'bootstrap' needs at least {FEWEST_RESAMPLES} resamples, not {self.resamples}."
            )

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        score = statistic.bind(problem.y, problem.covariates)
        positive, negative = "share_positive", "share_negative"
        if Trait.DIRECTION in statistic.traits:
            positive, negative = "share_x_to_y", "share_y_to_x"
        summarise = _from_halves if offers(statistic).misled_by_repeats else _from_resamples

        def infer(block: Block) -> Columns:
            scores = score(block)
            low, high, above, below = np.full((4, len(block)), np.nan)
            note = np.array(scores.details.get("note", [""] * len(block)), dtype=object)
            observed = _with_errors(scores)
            for rows in _with_the_same_gaps(block, np.flatnonzero(np.isfinite(scores.estimate))):
                samples = np.flatnonzero(~np.isnan(block.values[rows[0]]))
                units = independent_units(samples, problem.covariates).max() + 1
                if problem.covariates.groups is not None and units < FEWEST_TO_RESAMPLE:
                    note[rows] = f"no interval: fewer than {FEWEST_TO_RESAMPLE} independent groups"
                    continue
                resampled = self._resample(statistic, problem, block.take(rows), samples)
                for row, own in zip(rows, resampled, strict=True):
                    own = own[:, np.isfinite(own[0])]
                    if own.shape[1] < (1 - MOST_FAILED) * self.resamples:
                        note[row] = "no interval: too many resamples have no value"
                        continue
                    tail = (1 - self.level) / 2
                    low[row], high[row] = summarise(observed[:, row], own, tail, units, problem)
                    above[row], below[row] = np.mean(own[0] > 0), np.mean(own[0] < 0)
            found = {"low": low, "high": high, positive: above, negative: below, "note": note}
            return widened(scores.columns() | found, statistic, block, problem, resampled=True)

        return infer

    def _resample(
        self, statistic: Statistic, problem: Problem, block: Block, observed: Ints
    ) -> Floats:
        """(sites × 2 × resamples) estimates and errors, for sites that lack the same samples."""
        if offers(statistic).misled_by_repeats:
            halves = draw_halves(observed, problem, self.resamples)
            return np.dstack([_score_anew(statistic, problem, block, half) for half in halves])
        draws = draw_samples(observed, problem, self.resamples)
        # A `PairStatistic` with a `bind` of its own may need more than `adjust` and a score.
        if isinstance(statistic, PairStatistic) and (
            offers(statistic).score_resamples or type(statistic).bind is PairStatistic.bind
        ):
            return np.dstack([_score_together(statistic, problem, block, draw) for draw in draws])
        return np.dstack([_score_anew(statistic, problem, block, one) for one in chain(*draws)])


def _from_resamples(
    observed: Floats, resampled: Floats, tail: float, units: int, problem: Problem
) -> tuple[float, float]:
    """The span of the percentile interval and the pivotal one, studentised where there is `se`.

    Under heavy tails, either alone is too short on one side.
    """
    (estimate, error), (estimates, errors) = observed, resampled
    reflected = estimate - (estimates - estimate) * np.nan_to_num(error / errors, nan=1.0)
    if problem.covariates:
        # The error of their fit blurs the residuals and shrinks the estimate. Resamples start from
        # blurred residuals, and show only about half of that bias, and too little spread.
        reflected -= estimates.mean() - estimate
        reflected += LOST_SPREAD * covariate_share(problem) * (reflected - reflected.mean())
    tail = float(ndtr(stdtrit(units - 1, tail)))  # Few groups tell their own spread poorly.
    # Each end is the same quantile from its own side, so swapping x and y mirrors them exactly.
    sides = [[estimates, reflected], [-estimates, -reflected]]
    low, high = np.quantile(sides, tail, axis=2, method="weibull").min(axis=1)
    return low, -high


def _from_halves(
    observed: Floats, halves: Floats, tail: float, units: int, problem: Problem
) -> tuple[float, float]:
    """Student's interval. A half has a bias of its own, so only their spread is used."""
    reach = -stdtrit(min(halves.shape[1], units) - 1, tail) * halves[0].std(ddof=1)
    return observed[0] - reach, observed[0] + reach


def _with_errors(scores: Scores) -> Floats:
    """(2 × rows): the estimates, and their standard errors or NaN."""
    errors = scores.details.get("se", np.zeros(len(scores.estimate)))
    return np.stack([scores.estimate, np.where(errors > 0, errors, np.nan)])


def _with_the_same_gaps(block: Block, rows: Ints) -> Iterator[Ints]:
    """Such sites share their resamples, and so the work on the covariates and the phenotype."""
    groups = defaultdict(list)
    for row in rows:
        groups[np.packbits(np.isnan(block.values[row])).tobytes()].append(row)
    for group in groups.values():
        for start in range(0, len(group), SITES_AT_ONCE):
            yield np.array(group[start : start + SITES_AT_ONCE])


def _score_together(statistic: PairStatistic, problem: Problem, block: Block, draw: Ints) -> Floats:
    """Each site's resamples as the rows of one call, with their counts as regression weights."""
    count, n = len(draw), len(problem.y.values)
    flat = draw + n * np.arange(count)[:, None]
    regression = None
    if problem.covariates:
        weights = np.bincount(flat.ravel(), minlength=count * n).reshape(count, n)
        regression = Regression(problem.covariates.smooth, weights.astype(np.float64))

    def drawn(values: Floats, adjust: bool = True) -> Floats:
        values = values.astype(np.float64, copy=False)
        if regression is None or not adjust:
            return values.take(draw)
        return statistic.adjust(np.broadcast_to(values, (count, n)), regression).take(flat)

    y = drawn(problem.y.values, adjust=problem.y.kind is Kind.CONTINUOUS)
    score = offers(statistic).score_resamples or statistic.score
    return np.array([_with_errors(score(drawn(x), y)) for x in block.values])


def _score_anew(statistic: Statistic, problem: Problem, block: Block, samples: Ints) -> Floats:
    """One resample as a study of its own, for a statistic that handles covariates itself."""
    y = replace(problem.y, values=problem.y.values[samples])
    drawn = Block(block.values[:, samples], block.sites, block.samples[samples], block.keys)
    try:
        return _with_errors(statistic.bind(y, problem.covariates.take(samples))(drawn)).T
    except InputError:  # A resample can lose a level that the statistic needs.
        return np.full((len(block), 2), np.nan)
