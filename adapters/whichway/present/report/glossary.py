"""The meaning of the words that the built-in plugins put in the tables."""

PATTERNS = {
    "trend": "The site's level rises or falls with the phenotype, or differs between its groups.",
    "curve": "The site's level bends with the phenotype, as in a U-shape or a wave.",
    "spread": "The site's variability changes with the phenotype, or the phenotype bends with the "
    "site. Batches often cause this.",
    "mixed": "None of these leads. For a site that is not significant, a pattern means little.",
}

CALLED = "fits one way only"
REASONS = {
    CALLED: "A model with independent noise fits in the called direction, and fails in the other.",
    "categorical variable": "The phenotype has unordered levels, which carry no sign of direction.",
    "two-level variable": "A variable with two values carries no sign of direction.",
    "constant variable": "A variable does not vary.",
    "too few samples": "The models cannot be checked in so few samples.",
    "few distinct values": "A variable is too coarse for its noise to be checked.",
    "many tied values": "Many samples share one value, which can mimic a direction.",
    "fit failed": "A model could not be fitted.",
    "association too weak": "A call needs stronger evidence than significance does.",
    "could be Gaussian": "On some scale the pair is linear and normal, which looks the same both "
    "ways. This is the usual case for a weak or straight relation.",
    "no model fits": "No model leaves independent noise in either direction.",
    "fits both ways": "Neither direction can be rejected.",
    "weak or mixed evidence": "The fit and the likelihood do not clearly favour the same side.",
    "two-state variable": "The seeming cause is on or off, or mostly at one level; such a variable "
    "looks like a cause whether or not it is one.",
    "line with Gaussian noise": "The model that fits is also what the opposite direction often "
    "leaves behind.",
    "depends on the scale": "On another scale, such as M-values, the other direction does as well.",
    "statistic disagrees": "The direction statistic has the other sign.",
}

_LINEAR = "Positive favours the site as the cause. It assumes a linear relation"
STATISTICS = {
    "t_kernel": f"{_LINEAR}, and often points the wrong way on a curve.",
    "t_skew": f"{_LINEAR} and a skewed cause.",
    "t_tanh": f"{_LINEAR} and a heavy-tailed cause.",
    "t_entropy": f"{_LINEAR} and variables that are not Gaussian.",
    "location_scale": "Positive favours the site as the cause. It allows for curves, and for noise "
    "whose size varies.",
    "dmi_delta": "Positive means that the site is the better predictor. This is predictive "
    "asymmetry, not causation, and it never enters a call.",
}
PLUGIN = "A plugin of the study's own."
