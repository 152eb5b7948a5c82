"""The options of the direction stage, and the plugins that they name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from whichway.data.fields import InputPaths, Many, Name, Names, PluginChoice, Section
from whichway.data.loci import Build
from whichway.engine import defaults
from whichway.engine.methods import Method, choose_method, inference_in_a_scan, spelt_out
from whichway_core import Evidence, Inference, InputError, Registry, Trait
from whichway_core.errors import suggest
from whichway_core.registry import Named, suits
from whichway_core.traits import spell

ANTISYMMETRIC = Trait.DIRECTION | Trait.ASYMMETRY


class DirectionOptions(Section):
    sites: Literal["significant", "all", "none"] = "significant"
    evidence: Many[PluginChoice] = defaults.EVIDENCE
    statistics: Many[PluginChoice] | None = None
    inference: PluginChoice | None = None
    intervals: int = Field(default=0, ge=0)
    negative_controls: Names = ()
    instruments: dict[Name, Names] = {}  # noqa: RUF012  # pydantic copies it.

    @model_validator(mode="before")
    @classmethod
    def _intervals_if_wanted(cls, given: Any) -> Any:
        """They take twenty times as long as the verdicts, and play no part in them."""
        is_wanted = isinstance(given, Mapping) and (
            given.get("statistics") or given.get("inference")
        )
        return {"intervals": 100, **given} if is_wanted else given


class GenotypeOptions(Section):
    path: InputPaths
    window: int = Field(default=500_000, ge=1)
    id: Name | None = None
    build: Build | None = None


@dataclass(frozen=True)
class DirectionPlan:
    """The kinds of evidence that give the verdict, and the statistics reported beside it."""

    evidence: tuple[Evidence, ...]
    statistics: tuple[Method, ...]

    @classmethod
    def resolve(cls, registry: Registry, options: DirectionOptions) -> Self:
        evidence = tuple(registry.evidence.get(choice) for choice in options.evidence)
        names = [one.name for one in evidence]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The evidence {twice[0]!r} is listed twice. Keep one.")
        return cls(evidence, _statistics(registry, options))

    @property
    def plugins(self) -> list[object]:
        methods = [plugin for one in self.statistics for plugin in (one.statistic, one.inference)]
        return [*self.evidence, *methods]

    def record(self) -> dict[str, Any]:
        return {
            "call": {"evidence": [spelt_out(one) for one in self.evidence]},
            "directions": [one.record() for one in self.statistics],
        }


def _statistics(registry: Registry, options: DirectionOptions) -> tuple[Method, ...]:
    """The chosen inference serves the statistics that it suits; the rest keep their usual one."""
    choices = defaults.DIRECTION_STATISTICS if options.statistics is None else options.statistics
    statistics = [registry.statistics.get(choice) for choice in choices]
    for statistic in statistics:
        if not statistic.traits & ANTISYMMETRIC:
            raise InputError(
                f"{statistic.name!r} is {spell(statistic.traits)}, so it says nothing about "
                f"direction. {suggest('', defaults.DIRECTION_STATISTICS)}"
            )
    usual = [inference_in_a_scan(one) for one in statistics]
    chosen: list[Named | Inference] = list(usual)
    if options.inference:
        inference = registry.inferences.get(options.inference)
        suited = [suits(statistic, inference) for statistic in statistics]
        # One that suits none is tried on all, and so refused by name.
        chosen = [
            inference if fits or not any(suited) else own
            for fits, own in zip(suited, usual, strict=True)
        ]
    return tuple(choose_method(registry, *pair) for pair in zip(statistics, chosen, strict=True))
