"""Why a call was made or withheld."""

from enum import StrEnum

import numpy as np

from whichway_core import Array, Mask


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
