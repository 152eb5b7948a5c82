"""A method is a statistic with the inference that goes with it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from whichway.engine import defaults
from whichway_core import Inference, InputError, Problem, Procedure, Registry, Statistic, Trait
from whichway_core.offers import offers
from whichway_core.options import options_of
from whichway_core.registry import Named


@dataclass(frozen=True)
class Method:
    statistic: Statistic
    inference: Inference

    @property
    def label(self) -> str:
        return f"The statistic {self.statistic.name!r} with {self.inference.name!r}"

    @property
    def allows_groups(self) -> bool:
        return offers(self.inference).allows_groups or Trait.GROUPED in self.statistic.traits

    def bind(self, problem: Problem, *, infer: bool = True) -> Procedure:
        """The inference or, without `infer`, the bare estimate and its details."""
        if infer:
            return self.inference.bind(self.statistic, problem)
        score = self.statistic.bind(problem.y, problem.covariates)
        return lambda block: score(block).columns()

    def bind_many(self, problems: Sequence[Problem]) -> list[Procedure]:
        if together := offers(self.inference).bind_many:
            return list(together(self.statistic, problems))
        return [self.bind(problem) for problem in problems]

    def record(self) -> dict[str, Any]:
        return {"statistic": spelt_out(self.statistic), "inference": spelt_out(self.inference)}


def spelt_out(plugin: Any) -> dict[str, Any]:
    """A plugin's name with all its options."""
    return {"name": plugin.name, **{name: _plain(one) for name, one in options_of(plugin).items()}}


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return str(value) if isinstance(value, Path) else value


def registry_with(plugins: Sequence[object], study: Path | None = None) -> Registry:
    if study:
        return Registry(plugins, study.parent)
    return Registry(plugins) if plugins else _installed()


@lru_cache(maxsize=1)
def _installed() -> Registry:
    """Searching the installed packages takes far longer than most statistics."""
    return Registry()


def choose_method(
    registry: Registry, statistic: Named | Statistic, inference: Named | Inference | None
) -> Method:
    chosen = registry.statistics.get(statistic)
    procedure = registry.inferences.get(inference or usual_inference(chosen))
    registry.check_pairing(chosen, procedure)
    return Method(chosen, procedure)


def usual_inference(statistic: Statistic) -> Named:
    if own := offers(statistic).usual_inference:
        return own
    traits = statistic.traits
    if Trait.DEPENDENCE in traits:
        return defaults.FORMULA if Trait.ANALYTIC in traits else defaults.TEST
    # Not the formula, whose intervals are too short where there are many covariates.
    return defaults.CROSS_FITTED_INTERVAL if Trait.CROSS_FITTED in traits else defaults.INTERVAL


def inference_in_a_scan(statistic: Statistic) -> Named:
    """What gives a direction statistic its intervals, where there are many sites."""
    usual = usual_inference(statistic)
    quicker = defaults.SCAN_INTERVAL if usual == defaults.INTERVAL else usual
    return offers(statistic).scan_inference or quicker


def check_seed(seed: int) -> None:
    if not hasattr(seed, "__index__") or not 0 <= seed < 2**63:
        raise InputError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
