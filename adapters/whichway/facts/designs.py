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
    first: Design
    """The study's first, from whose covariates these may differ only a little."""
    paragraph = "model"

    @property
    def method(self) -> str:
        start = "in the analysis “{analysis}”, " * bool(self.analysis)
        start += "among the samples with {subset}, " * bool(self.subset) + "each"
        return f"{start.capitalize()} site was tested against {{tested:few}}, {{adjustment}}."

    @property
    def adjustment(self) -> str:
        ours, usual = self.covariates, covariates_in_words(self.first)
        if not ours or self.as_before:
            return "adjusted likewise" if ours else "without covariates"
        more = [name for name in ours if name not in usual]
        fewer = [name for name in usual if name not in ours]
        if self.designs[0] is self.first or 2 * len(more + fewer) >= len(ours):
            return f"adjusted for {joined(ours)}"
        changes = [
            f"{how} for {joined(some)}" for how, some in (("also", more), ("not", fewer)) if some
        ]
        return f"adjusted as for {self.first.term.name}" + f", but {joined(changes)}" * bool(
            changes
        )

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
