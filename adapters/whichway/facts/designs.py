"""The models: what was tested, in whom, and adjusted for what."""

from itertools import groupby
from typing import Any

from whichway.data.phrases import joined, listed
from whichway.data.small_counts import shown_sizes
from whichway.design.designs import Design
from whichway_core import Fact, Kind

MOST_LEVELS_LISTED = 8


class Modelled(Fact):
    """Designs that share their samples' rule and their covariates."""

    designs: list[Design]
    analysis: str
    """The name of a further analysis, which is described by itself."""
    subset: tuple[str, ...]
    covariates: tuple[str, ...]
    as_before: bool
    """Whether the covariates are those of the sentence before."""
    paragraph = "model"

    @property
    def method(self) -> str:
        start = "in the analysis “{analysis}”, " * bool(self.analysis)
        start += "among the samples with {subset}, " * bool(self.subset) + "each"
        given = "adjusted likewise" if self.as_before else "adjusted for {covariates}"
        given = given if self.covariates else "without covariates"
        return f"{start.capitalize()} site was tested against {{tested:few}}, {given}."

    @property
    def tested(self) -> list[str]:
        return [
            _tested(list(alike)) for _, alike in groupby(self.designs, lambda one: one.term.name)
        ]


def covariates_in_words(design: Design) -> tuple[str, ...]:
    record = design.record
    return tuple(
        _covariate(name, levels, record["strata"])
        for name, levels in record["covariates"].items()
        if not name.startswith(f"{record['phenotype']}[")  # A contrast's other levels.
    )


def _tested(designs: list[Design]) -> str:
    """One term, with any contrasts of its levels."""
    first = designs[0]
    record, term, what = first.record, first.term, first.record["phenotype"]
    if first.y.kind is Kind.INTERACTION:
        what = f"the interaction {what}, beside its main effects"
    elif not isinstance(term.phenotype, str):
        what = f"the time to the event {term.phenotype.event}, given by {term.phenotype.time}"
    facts = [f"n = {record['n']:,}"]
    if sizes := shown_sizes(record["level_sizes"]):
        facts.append(listed(sizes) if len(sizes) <= MOST_LEVELS_LISTED else f"{len(sizes)} levels")
    if contrasts := [one.record["contrast"] for one in designs if one.phenotype != term.name]:
        facts.append("also " * (len(contrasts) < len(designs)) + f"as {joined(contrasts)}")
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
