"""The noise-shape call in its own words, for whichever plugin offers it."""

from whichway_builtins.direction.noise_shape.reasons import MEANINGS
from whichway_builtins.references import IMMER
from whichway_core import About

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
