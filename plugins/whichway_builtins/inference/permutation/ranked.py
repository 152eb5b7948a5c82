"""The permutation test of a rank-based statistic: sites and noise take the same steps.

Strata are among the covariates, so those steps remove what a stratum's samples share.
"""

from collections.abc import Hashable, Sequence
from dataclasses import is_dataclass
from functools import lru_cache, partial
from typing import Any

from whichway_builtins.inference.permutation.exchangeable import Exchangeable
from whichway_builtins.inference.permutation.shared_null import (
    Levels,
    Sampler,
    Score,
    SharedNull,
    draw_nulls,
)
from whichway_core import (
    Block,
    Columns,
    Covariates,
    Kind,
    Problem,
    Procedure,
    Scorer,
    Statistic,
    Trait,
)
from whichway_core.offers import offers
from whichway_core.options import input_files

PROBE_ROWS = 4


def bind_ranked(statistic: Statistic, problems: Sequence[Problem], draws: int) -> list[Procedure]:
    scorers = [statistic.bind(problem.y, problem.covariates) for problem in problems]
    tests = [_test_statistic(statistic, *both) for both in zip(problems, scorers, strict=True)]
    samplers = [Sampler(len(one.y.values), draws, one.seed, one.threads) for one in problems]
    nulls: dict[int, SharedNull] = {}
    if len(problems) == 1 and _null_is_reusable(statistic, problems[0]):
        nulls[0] = _remembered_null(statistic, problems[0], tests[0], samplers[0])
    else:
        for sampler in dict.fromkeys(samplers):
            alike = [at for at, own in enumerate(samplers) if own == sampler]
            nulls.update(zip(alike, draw_nulls([tests[at] for at in alike], sampler), strict=True))
    separate = [not _tests_itself(statistic, problem) for problem in problems]
    return [
        partial(_infer, score, tests[at] if separate[at] else None, nulls[at])
        for at, score in enumerate(scorers)
    ]


def _infer(score: Scorer, test: Score | None, null: SharedNull, block: Block) -> Columns:
    scores = score(block)
    # The test sees untied ranks, and so holds also where ties leave the estimate undefined.
    log_p, flags = null.log_p(scores.estimate if test is None else test(block))
    return {**scores.columns(), "log_p": log_p, "p_flag": flags}


def _tests_itself(statistic: Statistic, problem: Problem) -> bool:
    """Whether the statistic has the same null at every site without help."""
    needed = Trait.SELF_ADJUSTING | (Trait.GROUPED if problem.covariates.grouping else Trait(0))
    return needed in statistic.traits


def _null_is_reusable(statistic: Statistic, problem: Problem) -> bool:
    """Whether the statistic's options, y's values and the covariates say all about the null."""
    try:
        hash(statistic)
    except TypeError:  # It can change, or an option is a list.
        return False
    is_plain = is_dataclass(statistic) and not any(input_files(statistic))
    return is_plain and problem.y.kind is not Kind.TIME_TO_EVENT


def _remembered_null(
    statistic: Statistic, problem: Problem, test: Score, sampler: Sampler
) -> SharedNull:
    """A loop over `ww.infer`, or a scan that is run again, draws its null only once."""
    y, probe = problem.y, b""
    # A plugin can change while its options stay the same, as when a notebook's cell is run again.
    if not type(statistic).__module__.startswith("whichway_builtins."):
        probe = test(Block.of(sampler.noise(range(PROBE_ROWS)))).tobytes()
    design = y.values.astype(float).tobytes(), y.kind, problem.covariates.fingerprint
    key: Any = statistic, probe, design, sampler
    if not (kept := _shelf(key)):
        kept.append(draw_nulls([test], sampler)[0].levels)
    return SharedNull(test, kept[0])


@lru_cache(maxsize=8)
def _shelf(key: Hashable) -> list[Levels]:
    """Where the null with this key is kept: empty until it has been drawn."""
    return []


def _test_statistic(statistic: Statistic, problem: Problem, own: Scorer) -> Score:
    """A function of a block that has the same null at every site. `own` is the bound statistic."""
    y, covariates = problem.y, problem.covariates
    if _tests_itself(statistic, problem):
        return offers(own).estimate or (lambda block: own(block).estimate)
    exchange = Exchangeable(y, covariates)
    tester = offers(statistic).tested_by or statistic
    score = tester.bind(exchange.phenotype, Covariates.none(len(y.values)))
    return lambda block: score(block.with_values(exchange.scores(block))).estimate
