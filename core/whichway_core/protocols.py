"""The four kinds of plugin. A configurable one is a frozen dataclass; its fields are options."""

from collections.abc import Callable
from typing import Protocol, TypeAlias, runtime_checkable

from whichway_core.arrays import Columns, Floats
from whichway_core.covariates import Covariates
from whichway_core.data import Block, GroupedP, Phenotype, Problem, Scores
from whichway_core.evidence import Claims, Needs, Question
from whichway_core.traits import Trait

Scorer: TypeAlias = Callable[[Block], Scores]
Procedure: TypeAlias = Callable[[Block], Columns]


@runtime_checkable
class Statistic(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def traits(self) -> Trait: ...

    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        """Do the phenotype's work once. Several threads may call the scorer at a time."""


@runtime_checkable
class Inference(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def requires(self) -> Trait | tuple[Trait, ...]:
        """The traits that a statistic needs; a tuple lists alternatives."""

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        """The procedure returns `estimate`, and `log_p` (or `p`) or `low` and `high`.

        Any other column reaches the tables as it is.
        """


@runtime_checkable
class Combiner(Protocol):
    @property
    def name(self) -> str: ...

    def combine(self, groups: GroupedP) -> Floats:
        """The natural log of one p-value per gene."""


@runtime_checkable
class Evidence(Protocol):
    """A kind of evidence about direction.

    One that would take a close marker of the true cause for the cause itself also sets
    `fooled_by_markers = True`. Sites are often such markers, so in a scan it cannot call
    site → phenotype alone.
    """

    @property
    def name(self) -> str: ...

    @property
    def needs(self) -> Needs: ...

    def weigh(self, question: Question) -> Claims:
        """Say, for each row, what is supported or ruled out. Several threads may call at a time."""
