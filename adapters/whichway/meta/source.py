"""What a meta-analysis knows of one cohort, whether that gave a result or another tool's table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from whichway.results.term_table import TermTable
from whichway_core import Kind

PER_UNIT = "per unit of "
UNNAMED = ""
"""Stands for the phenotype of a table that does not name it."""


@dataclass(frozen=True)
class CohortTest:
    """One phenotype of one cohort. None is what the cohort's files do not say."""

    phenotype: str
    model: dict[str, Any]
    """The test, covariates, factors, groups, strata and subset, as far as they are known."""
    n: int | None = None
    contrast: str | None = None
    kind: str | None = None
    levels: Sequence[str] = ()
    sees_means_only: bool = True
    is_inflated: bool = False
    sensitivity_of: str | None = None

    @classmethod
    def of(cls, record: Mapping[str, Any], term: str) -> Self:
        """From the content of run.json."""
        design = record["phenotypes"][term]
        structure = design.get("structure") or {}
        batches = [name.strip("'") for name in structure.get("batches", ())]
        added = [*design.get("added_covariates", ()), *batches]
        model = {
            "statistic": (statistic := design["statistic"]["name"]),
            "test": record["plugins"].get(statistic, {}).get("methods", "").partition(",")[0],
            "covariates": list(dict.fromkeys([*design["covariates"], *added])),
            "factors": structure.get("factors", 0),
            "groups": structure.get("groups"),
            "strata": design.get("strata"),
            "subset": design["subset"],
            "level_sizes": design["level_sizes"],
        }
        lacks_codes = design["kind"] == Kind.TWO_LEVEL and design["contrast"].startswith(PER_UNIT)
        return cls(
            design["phenotype"],
            model,
            design["n"],
            None if lacks_codes else design["contrast"],
            design["kind"],
            design["levels"] or (),
            design.get("sees_means_only", False),
            bool(record["findings"][term]["inflated_patterns"]),
            design.get("sensitivity_of"),
        )


@dataclass(frozen=True, eq=False)
class CohortResults:
    """`sites` has the columns of a scan's site table, and the same sites for every test."""

    name: str
    tests: Mapping[str, CohortTest]
    sites: TermTable
    scale: str | None
    path: Path | None
    record: Mapping[str, Any] = field(default_factory=dict)
    """The content of run.json; empty for a table."""
    weights: Callable[[], pa.Table | None] = lambda: None
    """`site gene weight`, where the cohort weighted its genes' sites."""

    @property
    def build(self) -> str | None:
        build: str | None = self.record.get("inputs", {}).get("genes", {}).get("build")
        return build

    @property
    def names_weights(self) -> bool:
        """Whether the study file weighted its genes' sites."""
        return bool(self.record.get("study", {}).get("genes", {}).get("weights"))

    def read(self, names: Sequence[str]) -> pa.Table:
        """Those of these columns that the first test has."""
        names = [name for name in names if name in self.sites]
        return self.sites.table(next(iter(self.tests)), names=names) if names else pa.table({})
