"""Everything that a plugin may offer beyond what its kind requires."""

from collections.abc import Callable, Mapping
from typing import Any, cast


class Offers:
    """The optional members of plugins, each with what holds for a plugin that lacks it."""

    # Any plugin.

    about: Any = None
    """An `About`: its own words."""
    input_files: tuple[str, ...] = ()
    """Its options that hold a path, or several. These start from the study's folder, are opened by
    `whichway check`, and count in the checksums and in the decision to resume."""

    # Statistics.

    usual_inference: str | Mapping[str, Any] | None = None
    scan_inference: str | Mapping[str, Any] | None = None
    """For a scan's top sites."""
    interval_inference: str | Mapping[str, Any] | None = None
    """For intervals in `whichway pair`."""
    tested_by: Any = None
    """A rank-based statistic with the same permutation test."""
    survey: Callable[..., Any] | None = None
    """`survey(y, covariates)` gives a function from a block to a few numbers for each site."""
    tuned: Callable[..., Any] | None = None
    """`tuned(columns)` gives a copy that has learnt from the survey of all sites."""
    as_predictor: Callable[..., Any] | None = None
    """As `bind`, but with the phenotype as the outcome. Only `linear` is asked for it."""
    allowance: Callable[..., Any] | None = None
    """`allowance(estimate, block, problem, resampled)`: how much nearer to zero, and how much
    further from it, a known bias may put the truth."""
    least: float = float("-inf")
    """The smallest true value, at which intervals stop."""
    misled_by_repeats: bool = False
    """Whether a resample must not hold a sample twice."""
    estimates: Callable[..., Any] | None = None
    """A `PairStatistic`'s `score`, without the details."""
    score_resamples: Callable[..., Any] | None = None
    """A `PairStatistic`'s `score`, without the checks that only the real data need."""
    cross_fit: Callable[..., Any] | None = None
    """`cross_fit(x, y, half)`, for the trait `CROSS_FITTED`."""

    # The scorer that a statistic's `bind` returns.

    estimate: Callable[..., Any] | None = None
    """A block's estimates, without the details."""

    # Inference procedures.

    allows_groups: bool = False
    """Whether it honours groups, whatever the statistic."""
    bind_many: Callable[..., Any] | None = None
    """`bind_many(statistic, problems)` gives procedures that share work, such as a null."""
    about_for: Callable[..., Any] | None = None
    """`about_for(statistic, problem)`: its words, where they depend on the test."""

    # Evidence.

    fooled_by_markers: bool = False
    """Whether a close marker of the cause looks to it like the cause. In a scan, it then leans."""
    statistic: str | None = None
    """The direction statistic whose estimate it works out anyway, as its column `estimate`."""

    # Stages.

    foresee: Callable[..., Any] | None = None
    """`foresee(scan)`: as `run`, but only what needs no reading of the matrix. Mistakes then show
    at once, and `whichway check` prints its notes."""


class _Lookup:
    """Asks for one member at a time, since some are costly properties."""

    def __init__(self, plugin: object) -> None:
        self._plugin = plugin

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plugin, name, getattr(Offers, name))


def offers(plugin: object) -> Offers:
    return cast(Offers, _Lookup(plugin))
