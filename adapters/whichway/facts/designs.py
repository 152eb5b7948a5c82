"""The models: what was tested, in whom, and adjusted for what."""

from typing import Any

from whichway.data.phrases import listed
from whichway.design.designs import Design
from whichway.design.terms import name_of
from whichway_core import Fact, Kind

MOST_LEVELS_LISTED = 8


class Modelled(Fact):
    """Designs that share their samples' rule and their covariates."""

    designs: list[Design]
    subset: tuple[str, ...]
    covariates: tuple[str, ...]
    paragraph = "model"

    @property
    def method(self) -> str:
        among = "Among the samples with {subset}, each" if self.subset else "Each"
        given = "adjusted for {covariates}" if self.covariates else "without covariates"
        return f"{among} site was tested against {{tested:few}}, {given}."

    @property
    def tested(self) -> list[str]:
        return list(map(_tested, self.designs))


def covariates_in_words(design: Design) -> tuple[str, ...]:
    record = design.record
    return tuple(
        _covariate(name, levels, record["strata"])
        for name, levels in record["covariates"].items()
        if not name.startswith(f"{record['phenotype']}[")  # A contrast's other levels.
    )


def _tested(design: Design) -> str:
    record, name = design.record, design.phenotype
    what = {
        Kind.INTERACTION: f"the interaction {record['phenotype']}, beside its main effects",
        Kind.TIME_TO_EVENT: f"the time to the event {record['phenotype']}",
    }.get(design.y.kind, record["phenotype"])
    facts = [] if name == name_of(design.term.phenotype) else [f"“{name}”"]
    facts.append(f"n = {record['n']:,}")
    if "[" in name:
        facts.append(record["contrast"])
    elif record["level_sizes"]:
        sizes = record["level_sizes"]
        facts.append(listed(sizes) if len(sizes) <= MOST_LEVELS_LISTED else f"{len(sizes)} levels")
    return f"{what} ({'; '.join(facts)})"


def _covariate(name: str, levels: str | list[str], strata: str | None) -> str:
    if levels == "numeric":
        return name
    count = levels if isinstance(levels, str) else f"{len(levels)} levels"
    return f"{name} ({count}{', as strata' if name == strata else ''})"


class SensitivityAnalysis(Fact):
    main: str
    paragraph = "model"
    method = (
        "The analysis served to check the sensitivity of “{main}”, and did not count among the "
        "study's tests."
    )

    def record(self) -> dict[str, Any]:
        return {"sensitivity_of": self.main}


class PlottedAcross(Fact):
    """The variable of an interaction that its points' `y` holds."""

    name: str
    levels: list[str] | None

    def record(self) -> dict[str, Any]:
        return {"plotted": {"name": self.name, "levels": self.levels}}
