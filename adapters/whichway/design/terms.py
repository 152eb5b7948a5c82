"""A term is one named test: a phenotype with its own samples, covariates and statistic."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from whichway.design.options import Range, TimeToEvent


@dataclass(frozen=True, eq=False)
class Term:
    """The choices for one test, by column name.

    `phenotype` and `covariates` may be interactions. A `groups` or `factors` of None is decided
    from the data, and a `statistic` of None from the design.
    """

    name: str
    phenotype: str | TimeToEvent
    covariates: Sequence[str] = ()
    subset: Mapping[str, Range | Sequence[str]] = field(default_factory=dict)
    reference: Mapping[str, str] = field(default_factory=dict)
    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    ordered: Mapping[str, Sequence[str]] = field(default_factory=dict)
    strata: str | None = None
    groups: str | bool | None = None
    factors: int | None = None
    statistic: Any = None
    inference: Any = None
    sensitivity: bool = False
    """Whether it only checks a main analysis, and so counts in no `q_study`."""
    names_its_statistic: bool = False
    """If not, it inherits the study's, which is replaced where it cannot test this phenotype."""


def name_of(phenotype: str | TimeToEvent) -> str:
    return phenotype if isinstance(phenotype, str) else f"time to {phenotype.event}"
