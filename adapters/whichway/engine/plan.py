"""The plugins that the settings name, checked before any data is read, and each term's test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from whichway.design.designs import Design
from whichway.engine import defaults
from whichway.engine.default_statistic import ranks_lose_much
from whichway.engine.direction_plan import DirectionPlan
from whichway.engine.methods import Method, choose_method, registry_with, spelt_out
from whichway.engine.settings import Settings
from whichway_core import Combiner, InputError, Kind, Registry, Stage, Statistic, Trait
from whichway_core.errors import examples, suggest
from whichway_core.options import input_files
from whichway_core.registry import accepts
from whichway_core.traits import spell

OWN_STATISTIC = {
    Kind.INTERACTION: defaults.INTERACTION_STATISTIC,
    Kind.TIME_TO_EVENT: defaults.TIME_TO_EVENT_STATISTIC,
}


def _trend_statistic(design: Design) -> Any:
    """The test of a slope that holds in this design."""
    if design.has_own_slopes:
        return {"name": defaults.VISITS_STATISTIC, "bend": not design.is_trend}
    if _is_small(design):
        return defaults.SMALL_STUDY_STATISTIC
    return OWN_STATISTIC.get(design.y.kind, defaults.TREND_STATISTIC)


def _is_small(design: Design) -> bool:
    """Whether the design calls for the test of small studies."""
    kind, covariates = design.y.kind, design.covariates
    # An interaction in groups may compare their slopes, which only their own sandwich allows for.
    if kind is Kind.TIME_TO_EVENT or (kind is Kind.INTERACTION and covariates.grouping):
        return False
    return ranks_lose_much(design.y, covariates, design.missing_share)


@dataclass(frozen=True, eq=False)
class SiteTest:
    """How one design's sites are tested.

    `effects` screens them, and gives the linear columns. `guard` is the test of a trend that their
    p-values must not contradict, unless the user asked for the plain model. A guard that is tuned
    to the matrix must be tuned again to serve without the hidden factors.
    """

    design: Design
    method: Method
    effects: Statistic
    guard: Statistic | None = None
    guard_without_factors: Statistic | None = None

    @property
    def is_own_guard(self) -> bool:
        return self.guard is not None and self.guard.name == self.method.statistic.name

    def using(self, statistic: Statistic) -> Self:
        return replace(self, method=replace(self.method, statistic=statistic))

    def without_factors(self) -> Self:
        covariates = self.design.covariates
        measured = replace(covariates, values=covariates.measured, hidden=0)
        return replace(self, design=replace(self.design, covariates=measured))

    def allows_for_depth(self, scale: str | None) -> bool:
        """Where each value's read depth is known. The plain linear model stays what it is."""
        return self.method.statistic != self.effects and scale != "M"

    @property
    def sees_means_only(self) -> bool:
        return Trait.MEANS_ONLY in self.method.statistic.traits


@dataclass(frozen=True)
class Plan:
    settings: Settings
    registry: Registry
    combiner: Combiner
    directions: DirectionPlan | None
    stages: tuple[Stage, ...]
    """The study's own, which follow the built-in ones."""

    @classmethod
    def resolve(cls, settings: Settings) -> Self:
        registry, direction = registry_with(settings.plugins, settings.file), settings.direction
        plan = cls(
            settings,
            registry,
            registry.combiners.get(settings.genes.combiner),
            None if direction.sites == "none" else DirectionPlan.resolve(registry, direction),
            tuple(map(registry.stages.get, settings.stages)),
        )
        plan.named_methods()
        return plan

    def named_methods(self) -> list[Method]:
        """The study's method, then those of its analyses, as far as they can be told yet."""
        study = self.settings.association
        choices = [(study.statistic or defaults.STATISTIC, study.inference)]
        choices += [
            (one.statistic or choices[0][0], one.inference)
            for one in self.settings.analyses
            if one.statistic or one.inference
        ]
        return [self._method(*choice) for choice in choices]

    def check(self, designs: Sequence[Design]) -> None:
        for design in designs:
            test = self.test_for(design)
            if design.y.kind is Kind.TIME_TO_EVENT:  # Its model may not be able to be fitted.
                test.effects.bind(design.y, design.covariates)
        names = [design.phenotype for design in designs]
        for name in self.settings.direction.negative_controls:
            if name not in names:
                raise InputError(
                    f"{self.settings.place('direction', 'negative_controls')}: {name!r} is not "
                    f"one of the phenotypes. {suggest(name, names)}"
                )

    def test_for(self, design: Design) -> SiteTest:
        kind = design.y.kind
        method = self._method(*self._choice(design))
        if not accepts(method.statistic, kind):
            raise InputError(
                f"{method.statistic.name!r} cannot test the {kind} phenotype {design.phenotype!r}. "
                f"Use {self._able_to_test(kind)} for it."
            )
        if design.covariates.groups is not None and not method.allows_groups:
            raise InputError(
                f"{method.label} needs independent samples, but those of {design.phenotype!r} "
                f"come in groups. Use {self._able_to_test(kind, Trait.GROUPED)}, or keep one "
                "sample of each group."
            )
        effects = defaults.TIME_TO_EVENT_EFFECTS if kind is Kind.TIME_TO_EVENT else defaults.EFFECTS
        get = self.registry.statistics.get
        is_exact = method.statistic.name in defaults.EXACT
        if is_exact and method.statistic != get(defaults.SMALL_STUDY_STATISTIC):
            return SiteTest(design, method, get(effects))
        return SiteTest(design, method, get(effects), get(_trend_statistic(design)))

    def _choice(self, design: Design) -> tuple[Any, Any]:
        """The term's statistic and inference, or else those that suit its design."""
        term, kind = design.term, design.y.kind
        named = term.statistic and self.registry.statistics.get(term.statistic)
        if design.is_trend and not (named and Trait.MEANS_ONLY in named.traits):
            return _trend_statistic(design), None  # A test of any shape would see no order.
        if named and (
            term.names_its_statistic or kind not in OWN_STATISTIC or accepts(named, kind)
        ):
            return named, term.inference
        if kind in OWN_STATISTIC:
            return _trend_statistic(design), None
        if not term.inference and (design.has_own_slopes or _is_small(design)):
            return _trend_statistic(design), None
        return defaults.STATISTIC, term.inference

    def _method(self, statistic: Any, inference: Any) -> Method:
        method = choose_method(self.registry, statistic, inference)
        if Trait.DEPENDENCE not in (traits := method.statistic.traits):
            raise InputError(
                f"A scan tests dependence, but {method.statistic.name!r} is {spell(traits)}. "
                f"Use {defaults.STATISTIC!r} here, and list it among the direction statistics."
            )
        return method

    def _able_to_test(self, kind: Kind, needed: Trait = Trait.DEPENDENCE) -> str:
        able = [
            name
            for name, one in self.registry.statistics.plugins.items()
            if needed | Trait.DEPENDENCE in one.traits and accepts(one, kind)
        ]
        return f"one of {examples(able, 6)}"

    @property
    def plugins(self) -> list[object]:
        """Those that the settings name, and the defaults' package."""
        methods = self.named_methods()
        tests = [plugin for one in methods for plugin in (one.statistic, one.inference)]
        directions = self.directions.plugins if self.directions else ()
        return [*tests, self.combiner, *directions, *self.stages]

    @property
    def input_files(self) -> list[Path]:
        """Those that the plugins declare."""
        return list(dict.fromkeys(path for one in self.plugins for path in input_files(one)))

    def record(self) -> dict[str, Any]:
        """Every study-wide choice, with each plugin's options spelled out."""
        association, direction = self.settings.association, self.settings.direction
        return {
            **self.named_methods()[0].record(),
            "combiner": spelt_out(self.combiner),
            "adjust": association.adjust,
            "alpha": association.alpha,
            "direction_sites": direction.sites,
            **(self.directions.record() if self.directions else {"call": None, "directions": []}),
            "intervals": direction.intervals,
            "negative_controls": list(direction.negative_controls),
            "stages": [spelt_out(stage) for stage in self.stages],
        }
