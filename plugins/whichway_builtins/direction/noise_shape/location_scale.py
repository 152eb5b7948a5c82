"""The likelihood ratio of the two location-scale noise models."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from whichway_builtins.direction.noise_shape.noise_models import fits_of
from whichway_builtins.inference.allowance import covariate_share
from whichway_builtins.numerics.replicates import without_replicates
from whichway_builtins.numerics.standard_pairs import excess_kurtosis
from whichway_builtins.references import IMMER
from whichway_core import (
    About,
    Block,
    Covariates,
    Floats,
    PairStatistic,
    Phenotype,
    Problem,
    Scorer,
    Scores,
    Trait,
)
from whichway_core.binding import checked_bind

# An excess kurtosis; a uniform variable's is −1.2.
FLAT_TOPPED = -0.7
# The allowances for bias, set by simulation.
USUAL_ROOM, FLAT_ROOM, BLUR_ROOM = 0.05, 0.55, 0.3


@dataclass(frozen=True)
class LocationScale(PairStatistic):
    """How much better effect = f(cause) + g(cause)·noise describes x → y than y → x.

    The estimate is in nats a sample. f and log g are penalised splines, a line and a constant
    where those suffice, and the cause and the noise may have any density.
    """

    name = "location_scale"
    traits = Trait.DIRECTION | Trait.CONTINUOUS
    about: ClassVar[About] = About(
        "Positive favours x, the site, as the cause. It allows for curves, and for noise whose "
        "size varies. Its sign also follows the variables' own distributions, so it is no call.",
        "the location-scale likelihood ratio",
        (IMMER,),
    )
    # Each resample refits six splines, so the default number would take longer than the scan.
    usual_inference: ClassVar = {"name": "bootstrap", "resamples": 80}
    scan_inference: ClassVar = {"name": "bootstrap", "resamples": 24}
    misled_by_repeats = True

    def score(self, x: Floats, y: Floats) -> Scores:
        return _scores(likelihood_ratios(x, y, Covariates.none(x.shape[1])))

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        return partial(_score_block, y.values, covariates)

    def allowance(
        self, estimate: Floats, block: Block, problem: Problem, resampled: bool
    ) -> tuple[Floats, Floats]:
        """How much nearer to zero, and how much further from it, the large-sample value may lie.

        The losing direction needs the more flexible curves, so it gains most from more samples,
        above all where the noise is flat-topped. Fitting covariates blurs the winner's noise.
        """
        inward, blur = np.zeros(len(block)), covariate_share(problem)
        for rows, fits in fits_of(block.values, problem.y.values, problem.covariates):
            noise = fits.side(np.arange(len(rows)), leading=True).noise[-1]
            room = np.where(excess_kurtosis(noise) < FLAT_TOPPED, FLAT_ROOM, USUAL_ROOM)
            inward[rows] = room / np.cbrt(noise.shape[1])
        return inward, BLUR_ROOM * np.sqrt(blur) + 2 * blur * np.abs(estimate)


def likelihood_ratios(xs: Floats, y: Floats, covariates: Covariates) -> Floats:
    """The statistic for each row of `xs`, which may have gaps."""
    ratios = np.full(len(xs), np.nan)
    for rows, fits in fits_of(xs, y, covariates):
        ratios[rows] = fits.ratio
    return ratios


def _score_block(y: Floats, covariates: Covariates, block: Block) -> Scores:
    return _scores(
        likelihood_ratios(without_replicates(block.values, y, covariates), y, covariates)
    )


def _scores(ratios: Floats) -> Scores:
    note = np.where(np.isnan(ratios), "constant, or too few samples", "").astype(object)
    return Scores(ratios, {"note": note})
