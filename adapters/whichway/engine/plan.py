"""A scan's choices, and the plugins they name, checked before any data is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from whichway.design.designs import Design
from whichway_core import (
    DEFAULT_SEED,
    Combiner,
    Inference,
    InputError,
    Problem,
    Procedure,
    Registry,
    Statistic,
    Trait,
)
from whichway_core.errors import suggest
from whichway_core.options import options_of
from whichway_core.registry import Named, accepts, suits
from whichway_core.traits import spell

ADJUSTMENTS = ("fdr_bh", "fdr_by", "bonferroni", "holm")
DIRECTION_SITES = ("significant", "all", "none")
DIRECTION_STATISTICS = ("t_kernel", "t_skew", "t_tanh", "t_entropy", "location_scale", "dmi_delta")
# Fewer resamples than for one pair, as a hundred sites would otherwise take longer than the scan.
SCAN_BOOTSTRAP = {"name": "bootstrap", "resamples": 200}
ANTISYMMETRIC = Trait.DIRECTION | Trait.ASYMMETRY


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An `inference` of None is the usual one for its statistic."""

    plugins: Sequence[object] = ()
    statistic: Named | Statistic = "spectral"
    inference: Named | Inference | None = None
    combiner: Named | Combiner = "cauchy"
    adjust: str = "fdr_bh"
    alpha: float = 0.05
    seed: int = DEFAULT_SEED
    direction_sites: str = "significant"
    direction_statistics: Sequence[Named | Statistic] | None = None
    direction_inference: Named | Inference | None = None
    intervals: int = 100
    negative_controls: Sequence[str] = ()


@dataclass(frozen=True)
class Method:
    statistic: Statistic
    inference: Inference

    @property
    def label(self) -> str:
        return f"The statistic {self.statistic.name!r} with {self.inference.name!r}"

    def bind(self, problem: Problem, *, infer: bool = True) -> Procedure:
        """The inference or, without `infer`, the bare estimate and its details."""
        if infer:
            return self.inference.bind(self.statistic, problem)
        score = self.statistic.bind(problem.y, problem.covariates)
        return lambda block: score(block).columns()

    def record(self) -> dict[str, Any]:
        return {"statistic": _record(self.statistic), "inference": _record(self.inference)}


@dataclass(frozen=True)
class Plan:
    """`linear` screens the sites and gives their effects; `call` is None without directions."""

    settings: Settings
    association: Method
    linear: Statistic
    combiner: Combiner
    call: Method | None
    directions: tuple[Method, ...]

    @classmethod
    def resolve(cls, settings: Settings) -> Self:
        _check_choices(settings)
        registry = registry_with(settings.plugins)
        association = choose_method(registry, settings.statistic, settings.inference)
        statistic = association.statistic
        if Trait.DEPENDENCE not in statistic.traits:
            raise InputError(
                f"A scan tests dependence, but {statistic.name!r} is {spell(statistic.traits)}. "
                "Use 'spectral' here, and list it among the direction statistics."
            )
        wanted = settings.direction_sites != "none"
        return cls(
            settings,
            association,
            registry.statistics.get("linear"),
            registry.combiners.get(settings.combiner),
            choose_method(registry, "location_scale", "model_check") if wanted else None,
            direction_methods(registry, settings) if wanted else (),
        )

    @property
    def sees_spread(self) -> bool:
        """Whether a change in a site's variance alone can be a hit."""
        return self.association.statistic != self.linear

    def check(self, designs: Sequence[Design]) -> None:
        statistic = self.association.statistic
        for design in designs:
            if not accepts(statistic, design.y.kind):
                raise InputError(
                    f"{statistic.name!r} cannot test the {design.y.kind} phenotype "
                    f"{design.phenotype!r}. Use 'spectral' or 'linear' for it."
                )
        phenotypes = [design.phenotype for design in designs]
        for name in self.settings.negative_controls:
            if name not in phenotypes:
                raise InputError(
                    f"The negative control {name!r} is not a phenotype. {suggest(name, phenotypes)}"
                )

    def record(self) -> dict[str, Any]:
        """Every choice, with each plugin's options spelled out."""
        settings = self.settings
        return {
            **self.association.record(),
            "combiner": _record(self.combiner),
            "adjust": settings.adjust,
            "alpha": settings.alpha,
            "direction_sites": settings.direction_sites,
            "call": self.call and self.call.record(),
            "directions": [method.record() for method in self.directions],
            "intervals": settings.intervals,
            "negative_controls": list(settings.negative_controls),
        }


def registry_with(plugins: Sequence[object]) -> Registry:
    return Registry(plugins) if plugins else _installed()


@lru_cache(maxsize=1)
def _installed() -> Registry:
    """Searching the installed packages takes far longer than most statistics."""
    return Registry()


def choose_method(
    registry: Registry, statistic: Named | Statistic, inference: Named | Inference | None
) -> Method:
    chosen = registry.statistics.get(statistic)
    procedure = registry.inferences.get(inference or _usual_inference(chosen))
    registry.check_pairing(chosen, procedure)
    return Method(chosen, procedure)


def direction_methods(registry: Registry, settings: Settings) -> tuple[Method, ...]:
    """The chosen inference serves the statistics that it suits; the rest keep their usual one."""
    choices = settings.direction_statistics
    statistics = [
        registry.statistics.get(choice)
        for choice in (DIRECTION_STATISTICS if choices is None else choices)
    ]
    for statistic in statistics:
        if not statistic.traits & ANTISYMMETRIC:
            raise InputError(
                f"{statistic.name!r} is {spell(statistic.traits)}, so it says nothing about "
                f"direction. {suggest('', DIRECTION_STATISTICS)}"
            )
    usual = [_usual_inference(statistic, SCAN_BOOTSTRAP) for statistic in statistics]
    chosen: list[Named | Inference] = list(usual)
    if settings.direction_inference:
        inference = registry.inferences.get(settings.direction_inference)
        suited = [suits(statistic, inference) for statistic in statistics]
        # One that suits none is tried on all, and so refused by name.
        chosen = [
            inference if fits or not any(suited) else own
            for fits, own in zip(suited, usual, strict=True)
        ]
    return tuple(choose_method(registry, *pair) for pair in zip(statistics, chosen, strict=True))


def _usual_inference(statistic: Statistic, bootstrap: Named = "bootstrap") -> Named:
    own: Named | None = getattr(statistic, "usual_inference", None)
    if own:
        return own
    traits = statistic.traits
    if Trait.DEPENDENCE in traits:
        return "analytic" if Trait.ANALYTIC in traits else "permutation"
    # Not "analytic", whose intervals are too short where there are many covariates.
    return "split" if Trait.CROSS_FITTED in traits else bootstrap


def _check_choices(settings: Settings) -> None:
    for name, value, choices in (
        ("adjust", settings.adjust, ADJUSTMENTS),
        ("directions", settings.direction_sites, DIRECTION_SITES),
    ):
        if value not in choices:
            raise InputError(f"{name} cannot be {value!r}. {suggest(value, choices)}")
    if not 0 < settings.alpha <= 1:
        raise InputError(f"alpha must be above 0 and at most 1, not {settings.alpha}.")
    if settings.intervals < 0:
        raise InputError(f"intervals must be 0 or more, not {settings.intervals}.")
    check_seed(settings.seed)


def check_seed(seed: int) -> None:
    if not hasattr(seed, "__index__") or not 0 <= seed < 2**63:
        raise InputError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")


def _record(plugin: Statistic | Inference | Combiner) -> dict[str, Any]:
    return {"name": plugin.name, **options_of(plugin)}
