"""The permutation test of dependence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from whichway_builtins.inference.permutation import about as words
from whichway_builtins.inference.permutation.per_site import Effort, PerSiteTest
from whichway_builtins.inference.permutation.ranked import bind_ranked
from whichway_core import About, InputError, Problem, Procedure, Statistic, Trait

FEWEST_DRAWS = 1_000


@dataclass(frozen=True)
class Permutation:
    """One shared null for a rank-based statistic; early-stopping permutations for any other.

    `draws` sizes the shared null. Otherwise a site stops once `stop_after` permutations reach its
    statistic, and one that they seldom reach is followed into the tail. With `permutations`, it
    gets at most that many plain ones instead.
    """

    draws: int = 20_000
    permutations: int | None = None
    stop_after: int | None = None

    name: ClassVar[str] = "permutation"
    requires: ClassVar[Trait] = Trait.DEPENDENCE
    allows_groups: ClassVar[bool] = True
    about: ClassVar[About] = words.PERMUTATION

    def __post_init__(self) -> None:
        counts = [count for count in (self.permutations, self.stop_after) if count is not None]
        if self.draws < FEWEST_DRAWS or min(counts, default=1) < 1:
            raise InputError(
                f"'permutation' needs draws of at least {FEWEST_DRAWS:,}, and permutations and "
                "stop_after of at least 1."
            )

    def about_for(self, statistic: Statistic, problem: Problem) -> About:
        """`about`, with a methods phrase that says what is done for this statistic and problem."""
        if Trait.RANK_BASED in statistic.traits:
            return words.about_shared_null(problem)
        return words.about_per_site(problem, self._effort(problem))

    def bind(self, statistic: Statistic, problem: Problem) -> Procedure:
        return self.bind_many(statistic, [problem])[0]

    def bind_many(self, statistic: Statistic, problems: Sequence[Problem]) -> list[Procedure]:
        if Trait.RANK_BASED in statistic.traits:
            return bind_ranked(statistic, problems, self.draws)
        return [PerSiteTest(statistic, problem, self._effort(problem)) for problem in problems]

    def _effort(self, problem: Problem) -> Effort:
        return Effort.of(self.stop_after, self.permutations, problem)
