"""The instrument evidence in its own words, for either variable as the exposure."""

import re
from functools import partial

from whichway_builtins.direction.arrow_test import ArrowTest, with_ends
from whichway_builtins.direction.instruments import rule
from whichway_builtins.direction.instruments.rule import Ruling
from whichway_core import About
from whichway_core.evidence import X_TO_Y, Y_TO_X
from whichway_core.locus import LEAST_F

_NO_FURTHER_EFFECT = (
    f"p > {rule.CALL_LEVEL} for an excess, p > {rule.SHORTFALL_LEVEL} for a shortfall"
)
DAVEY_SMITH = (
    "Davey Smith G, Ebrahim S (2003). 'Mendelian randomization': can genetic epidemiology "
    "contribute to understanding environmental determinants of disease? International Journal of "
    "Epidemiology 32, 1–22."
)
HEMANI = (
    "Hemani G, Tilling K, Davey Smith G (2017). Orienting the causal relationship between "
    "imprecisely measured traits using GWAS summary data. PLoS Genetics 13, e1007081."
)

DESCRIPTION = (
    "If {exposure} causes {outcome}, whatever moves {exposure} must move {outcome} too, by an "
    "amount that their slope predicts. The {} is such a thing, unless it has a route of its own to "
    "{outcome}."
)
METHODS = (
    f"Where the {{}} was strong (F > {LEAST_F} for one column), the effect of {{exposure}} "
    "on {outcome} was estimated by two-stage least squares. It was favoured where the {} had the "
    f"effect on {{outcome}} that their slope predicts (one-sided p ≤ {rule.REACH_LEVEL}) without "
    "explaining the whole association, and ruled out where that effect fell short "
    f"(p ≤ {rule.LEVEL}) and was compatible with none."
)
CALLING = {
    "x": " A call from genotypes also needed the variants to have no further effect on {y} "
    f"given {{x}} ({_NO_FURTHER_EFFECT}), or independent variants to agree.",
    "y": " A supplied instrument was assumed to reach {x} only through {y}. In a scan, a call "
    f"needed it to have no further effect given {{y}} ({_NO_FURTHER_EFFECT}).",
}
UNIT = "change in {outcome_scale}, {per_exposure}"
MEANINGS = {
    Ruling.NO_SLOPE: "The test needs a slope, which unordered levels, an interaction and a time "
    "to event do not have. A contrast of two levels has one.",
    Ruling.FEW_SAMPLES: "Too few samples have the {} and both variables.",
    Ruling.CONSTANT: "The {} or a variable does not vary once the covariates are taken out. An "
    "instrument must not be a covariate too.",
    Ruling.WEAK: "The {} moves {exposure} too little to be relied on.",
    Ruling.NO_TREND: "The relation has no clear slope, so it predicts no effect of the {}.",
    Ruling.DISAGREE: "Its variants or columns imply different effects, so some have another route.",
    Ruling.NO_EFFECT: "The {} moves {exposure}, but {outcome} does not follow. An effect of "
    "{exposure} is not what relates them, though a small one may remain.",
    Ruling.NEITHER: "The effect of the {} on {outcome} is real, but too small or of the wrong sign "
    "for {exposure} to be the whole cause.",
    Ruling.UNDECIDED: "The effect of the {} on {outcome} cannot be told from none, or from the "
    "prediction. More samples would help.",
    Ruling.WHOLE: "Given the {}, no clear association is left. It may act on each variable "
    "separately.",
    Ruling.TOO_STRONG: "The {} moves {outcome} more than it could through {exposure}.",
    Ruling.LINKED: "Another one, which goes with the chosen {}, accounts better for {outcome}.",
    Ruling.SECOND_ROUTE: "The {} moves {outcome} in the predicted way, but not only through "
    "{exposure} as it was measured. Either that holds error, or the {} or one linked to it acts "
    "on each separately.",
    Ruling.FEW_PARTS: "The {} moves {outcome} as predicted. So it would if some of its variants "
    "acted on a common cause, and the study is too small to tell.",
    Ruling.AS_PREDICTED: "The {} moves {outcome} as it would if {exposure} were the cause, and "
    "says no more about {outcome} once {exposure} is known.",
    Ruling.PARTS_AGREE: "Independent variants each move {outcome} in proportion to their effect on "
    "{exposure}, which routes of their own would hardly do.",
    Ruling.ASSUMED: "The {} moves {outcome} as it would if {exposure} were the cause. It was "
    "supplied, so the call rests on its reaching {outcome} only through {exposure}: true of a "
    "randomised arm, but often not of a published score.",
}
VALID = "another {}, with no route of its own to {outcome}"
TO_SETTLE = {
    Ruling.NO_SLOPE: "a contrast of two levels, or a measurement, in place of {y}",
    Ruling.FEW_SAMPLES: "more samples with the {}",
    Ruling.CONSTANT: "another {}, which the covariates do not determine",
    Ruling.WEAK: "a stronger {}, or more samples",
    Ruling.NO_TREND: "an analysis within a range where the relation has a slope",
    Ruling.SECOND_ROUTE: "a second, independent {}, or {exposure} measured with less error",
    Ruling.FEW_PARTS: "more samples, or a randomised arm",
    **dict.fromkeys(
        [Ruling.DISAGREE, Ruling.NEITHER, Ruling.WHOLE, Ruling.TOO_STRONG, Ruling.LINKED],
        VALID,
    ),
}
FIGURES = with_ends(
    effect="The change in {outcome} for one unit of {exposure}, by two-stage least squares. It is "
    "left empty where that arrow is ruled out.",
    observed="The correlation of the {} with {outcome}, given the covariates. The {} is turned so "
    "as to raise {exposure}.",
    predicted="What that correlation would be if {exposure} were the cause.",
) | {
    "f": "The strength of the {}: its F statistic for {exposure}.",
    "r2": "The share of the variance of {exposure} that the {} explains.",
    "p_direct": "Near 0, the {} moves {outcome} by more than {exposure} passes on; near 1, by "
    "less.",
    "n": "The samples that have the {} and both variables.",
    "n_needed": "The independent samples with which the {} would decide four times in five.",
}


def words_for(exposure: str) -> tuple[ArrowTest, About]:
    """For an instrument of "x" or of "y"."""
    arrow, fill = X_TO_Y if exposure == "x" else Y_TO_X, partial(_fill, exposure)
    name = f"instruments_{exposure}"
    test = ArrowTest(name, arrow, rule.CLAIMING, MEANINGS, TO_SETTLE, FIGURES, fill)
    return test, test.about(DESCRIPTION, METHODS + CALLING[exposure], DAVEY_SMITH, HEMANI)


def _fill(exposure: str, text: str) -> str:
    sides = {"exposure": exposure, "outcome": "y" if exposure == "x" else "x"}
    named = text.replace("{}", f"{{instrument_{exposure}}}")
    return re.sub(r"(exposure|outcome)(?=\w*\})", lambda found: sides[found[0]], named)
