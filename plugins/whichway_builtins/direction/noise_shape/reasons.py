"""The noise-shape call in its own words, and why it is made or withheld."""

from enum import StrEnum

import numpy as np

from whichway_builtins.references import IMMER
from whichway_core import About, Array, Mask


class Reason(StrEnum):
    """Why a call was not made, in order of precedence, and last why one was."""

    CATEGORICAL = "categorical variable"
    TIME_TO_EVENT = "time to event"
    INTERACTION = "interaction"
    CONSTANT = "constant variable"
    TWO_LEVELS = "two-level variable"
    FEW_SAMPLES = "too few samples"
    FEW_VALUES = "few distinct values"
    TIED = "many tied values"
    FAILED = "fit failed"
    WEAK = "association too weak"
    GAUSSIAN = "could be Gaussian"
    NEITHER = "no model fits"
    BOTH = "fits both ways"
    CLOSE = "weak or mixed evidence"
    TWO_STATES = "two-state variable"
    GAUSSIAN_NOISE = "line with Gaussian noise"
    SATURATES = "could be saturation"
    SCALE = "depends on the scale"
    DISAGREES = "statistic disagrees"
    CALLED = "fits one way only"


def first_that_applies(
    objections: dict[Reason, Mask], otherwise: str = Reason.CALLED.value
) -> Array:
    """For each row, the phrase of the first objection that is raised against it."""
    phrases = [reason.value for reason in objections]
    return np.select(list(objections.values()), phrases, otherwise).astype(object)


MEANINGS = {
    Reason.CATEGORICAL: "A variable has unordered levels, which carry no sign of direction.",
    Reason.TIME_TO_EVENT: "Censoring hides the noise of a time to event.",
    Reason.INTERACTION: "A product of two variables is no single cause or effect.",
    Reason.CONSTANT: "A variable does not vary, or the covariates explain it in full.",
    Reason.TWO_LEVELS: "A variable with two values carries no sign of direction.",
    Reason.FEW_SAMPLES: "The models cannot be checked in so few independent samples.",
    Reason.FEW_VALUES: "A variable is too coarse for its noise to be checked.",
    Reason.TIED: "Many samples share one value, which can mimic a direction.",
    Reason.FAILED: "A model could not be fitted.",
    Reason.WEAK: "The shape of the noise can be read only in a strong association.",
    Reason.GAUSSIAN: "On some scale the pair is linear and normal, which looks the same both "
    "ways. This is the usual case for a weak or straight relation.",
    Reason.NEITHER: "No model leaves independent noise in either direction.",
    Reason.BOTH: "Neither direction can be rejected.",
    Reason.CLOSE: "The fit and the likelihood do not clearly favour the same side.",
    Reason.TWO_STATES: "The seeming cause is on or off, or mostly at one level; such a variable "
    "looks like a cause whether or not it is one.",
    Reason.GAUSSIAN_NOISE: "The model that fits is also what the opposite direction often "
    "leaves behind.",
    Reason.SATURATES: "The seeming cause piles up near a limit, as an effect that saturates "
    "does. Such an effect looks like a cause.",
    Reason.SCALE: "On another scale, such as M-values, the other direction does as well.",
    Reason.DISAGREES: "The direction statistic has the other sign.",
    Reason.CALLED: "A model with independent noise fits in one direction, and fails in the other.",
}
HOYER = (
    "Hoyer PO, Janzing D, Mooij JM, Peters J, Schölkopf B (2009). Nonlinear causal discovery with "
    "additive noise models. Advances in Neural Information Processing Systems 21, 689–696."
)
NOISE_SHAPE = About(
    description="An effect often looks like a function of its cause plus independent noise, while "
    "the reverse description fails. This can rule out an arrow, but never a common cause.",
    methods="Linear, additive-noise and location-scale models were fitted in both directions. A "
    "direction was rejected only where the residuals were independent of the supposed cause in "
    "the other direction alone, the likelihood agreed, and the pair could not be a rescaled "
    "Gaussian one.",
    references=(HOYER, IMMER),
    columns={
        "model": "The noise model that was checked: linear, additive or location-scale.",
        "p_x_to_y": "That model's fit in this direction. A small p-value counts against it.",
        "p_y_to_x": "That model's fit in this direction. A small p-value counts against it.",
        "score": "A forced choice, for benchmarks. It follows the variables' own distributions "
        "as much as their relation, so it is no evidence of direction, alone or pooled.",
    },
    terms={reason.value: meaning for reason, meaning in MEANINGS.items()},
)
