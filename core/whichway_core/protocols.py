"""What each kind of plugin must have; `offers.py` lists what it may have.

A configurable plugin is a frozen dataclass, whose fields are its options.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, runtime_checkable

from whichway_core.arrays import Columns, Floats
from whichway_core.covariates import Covariates
from whichway_core.data import Block, GroupedP, Phenotype, Problem, Scores
from whichway_core.evidence import Claims, Needs, Question
from whichway_core.stage import Output
from whichway_core.traits import Trait

Scorer: TypeAlias = Callable[[Block], Scores]
Procedure: TypeAlias = Callable[[Block], Columns]


class _Plugin(Protocol):
    @property
    def name(self) -> str: ...


@runtime_checkable
class Statistic(_Plugin, Protocol):
    @property
    def traits(self) -> Trait: ...

    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        """Do the phenotype's work once. Several threads may call the scorer at a time."""


@runtime_checkable
class Inference(_Plugin, Protocol):
    @property
    def requires(self) -> Trait | tuple[Trait, ...]:
        """The traits that a statistic needs; a tuple lists alternatives."""

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        """The procedure returns `estimate`, and `log_p` (or `p`) or `low` and `high`.

        Any other column reaches the tables as it is.
        """


@runtime_checkable
class Combiner(_Plugin, Protocol):
    def combine(self, groups: GroupedP) -> Floats:
        """The natural log of one p-value per gene."""


@runtime_checkable
class Evidence(_Plugin, Protocol):
    @property
    def needs(self) -> Needs: ...

    def weigh(self, question: Question) -> Claims:
        """Say, for each row, what is supported or ruled out. Several threads may call at a time."""


@runtime_checkable
class Stage(_Plugin, Protocol):
    """A step of a scan. `needs` and `gives` name tables; it is skipped if a run lacks its needs."""

    @property
    def needs(self) -> tuple[str, ...]: ...

    @property
    def gives(self) -> tuple[str, ...]: ...

    def run(self, scan: Any) -> Output:
        """From the `ww.Scan` so far."""
