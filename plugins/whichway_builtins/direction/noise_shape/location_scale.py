"""The likelihood ratio of the two location-scale noise models."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from whichway_builtins.direction.noise_shape.noise_models import fit_both_ways, likelihood_ratio
from whichway_builtins.direction.noise_shape.untied_pairs import untied_pairs
from whichway_builtins.numerics.replicates import without_replicates
from whichway_builtins.references import IMMER
from whichway_core import (
    About,
    Block,
    Covariates,
    Floats,
    PairStatistic,
    Phenotype,
    Scorer,
    Scores,
    Trait,
)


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

    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        return partial(_score_block, y.values, covariates)


def likelihood_ratios(xs: Floats, y: Floats, covariates: Covariates) -> Floats:
    """The statistic for each row of `xs`, which may have gaps."""
    ratios = np.full(len(xs), np.nan)
    for pairs in untied_pairs(xs, y, covariates):
        for rows, forward, backward in fit_both_ways(*pairs.adjusted):
            ratios[pairs.rows[rows]] = likelihood_ratio(forward, backward)
    return ratios


def _score_block(y: Floats, covariates: Covariates, block: Block) -> Scores:
    return _scores(
        likelihood_ratios(without_replicates(block.values, y, covariates), y, covariates)
    )


def _scores(ratios: Floats) -> Scores:
    note = np.where(np.isnan(ratios), "constant, or too few samples", "").astype(object)
    return Scores(ratios, {"note": note})
