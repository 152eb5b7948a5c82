"""The tuned numbers of the noise-shape rule, in one place so that a run can record them."""

from dataclasses import dataclass

from whichway_builtins.numerics.coarseness import FEWEST_VALUES, LARGEST_PILE, LARGEST_TIE


@dataclass(frozen=True)
class Thresholds:
    """Chosen on the data of `benchmarks/direction_accuracy.py`; its figures hold for these alone.

    A margin is a difference in log likelihood, and a share runs from 0 to 1.
    """

    # The raw values.
    fewest_samples: int = 50
    fewest_values: int = FEWEST_VALUES
    largest_tie: float = LARGEST_TIE
    largest_pile: float = LARGEST_PILE
    """The share on a floor or a ceiling, which mimics a direction sooner than another tie."""

    # Whether there is a direction to find.
    associated_p: float = 0.001
    gaussian_p: float = 0.1
    """High, since the test is conservative where both margins and the slope are fitted."""
    gaussian_margin: float = 4.0
    """By which a line with non-Gaussian noise must beat the best Gaussian pair."""

    # Whether a model fits one way only.
    fits_p: float = 0.01
    lowest_fit_p: float = 0.001
    """Estimating a model leaves some dependence in sharp-edged noise, so p may be this low…"""
    line_contrast: float = 20.0
    curve_contrast: float = 3.0
    """…where log p is this many times as large the other way. A hidden cause spoils both ways."""
    curve_margin: float = 30.0
    """A curve mimics a direction far more easily than a line does."""
    linear_say: float = 0.02
    """The most nats a sample that `t_entropy` adds to `score`: a gentle curve misleads it."""

    # Mechanisms that a model fits backwards.
    clustered: float = 0.85
    """The share of the variance between two clusters. It is 0.75 for a uniform variable."""
    at_baseline: float = 0.35
    spread_out: float = 0.7
    """Widths of the tightest half, in standard deviations: 1.35 if Gaussian."""
    rescaled_p: float = 0.05
    rescaled_margin: float = 5.0
    amount_spread: float = 0.7
    """A variable's SD over its mean distance from one end, beyond which its log is tried."""

    # Saturation.
    piled_end: float = 0.2
    shouldered_end: float = 0.11
    """The share of the seeming cause at one end, and at each of two ends."""
    soft_edge: float = 1.8
    spiked_edge: float = 0.4
    """Gaps between the outermost values, over those further in. A sharp limit lies between."""
    long_tail: float = 1.0
    """Excess kurtosis."""
    gain_of_a_pile: float = 0.4
    gain_of_shoulders: float = 0.1
    """The most nats a sample that saturation lets a model gain over a trend in the ranks."""
    telling_noise: float = 0.06
    """Nats a sample by which a line's noise must differ from Gaussian to exclude saturation."""


TUNED = Thresholds()
