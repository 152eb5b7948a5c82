"""What a result says of each test's design. It holds no sample's id, group or value."""

from typing import Any, NotRequired, TypedDict


class DesignRecord(TypedDict):
    phenotype: str
    """The column or interaction that was tested; several terms may share it."""
    kind: str
    levels: list[str] | None
    level_sizes: dict[str, int] | None
    contrast: str
    """What `effect` measures, such as "case − control"; empty where there is no effect."""
    subset: list[str]
    n: int
    dropped_samples: dict[str, int]
    covariates: dict[str, str | list[str]]
    """For each: "numeric", its levels or, where a level is rare enough to mark people, their
    number, as in "48 levels"."""
    dropped_covariates: dict[str, str]
    added_covariates: dict[str, str]
    curves_allowed_for: bool
    strata: str | None
    notes: list[str]
    cautions: list[str]
    statistic: NotRequired[dict[str, Any]]
    inference: NotRequired[dict[str, Any]]
    sees_means_only: NotRequired[bool]
    """Whether the statistic is blind to curves and spreads."""
    sensitivity_of: NotRequired[str]
    """For a sensitivity analysis: the main term that it checks."""
    plotted: NotRequired[dict[str, Any]]
    chance_lambda: NotRequired[float]
    """The λ that 1% of random phenotypes pass at these sites; worked out only where λ is high."""
    missing_share: NotRequired[float]
    structure: NotRequired[Any]
    verdict: NotRequired[Any]
