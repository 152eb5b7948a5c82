"""The permutation test of a rank-based statistic: sites and noise take the same steps.

Strata are among the covariates, so those steps remove what a stratum's samples share.
"""

import dataclasses
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np

from whichway_builtins.inference.permutation.exchangeable import Exchangeable
from whichway_builtins.inference.permutation.shared_null import (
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
    Phenotype,
    Problem,
    Procedure,
    Scorer,
    Statistic,
    Trait,
)
from whichway_core.offers import offers


def bind_ranked(statistic: Statistic, problems: Sequence[Problem], draws: int) -> list[Procedure]:
    scorers = [statistic.bind(problem.y, problem.covariates) for problem in problems]
    tests = [_test_statistic(statistic, *both) for both in zip(problems, scorers, strict=True)]
    samplers = [Sampler(len(one.y.values), draws, one.seed, one.threads) for one in problems]
    nulls: dict[int, SharedNull] = {}
    if len(problems) == 1 and _null_is_reusable(statistic, problems[0]):
        y, key = problems[0].y, cast(Any, statistic)
        levels = np.unique(y.values, return_inverse=True)[1].astype(float)
        nulls[0] = _remembered_null(key, levels.tobytes(), y.kind, samplers[0])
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
    """Without covariates, the null depends only on the statistic's options and y's ranks."""
    try:
        hash(statistic)
    except TypeError:  # It can change, or an option is a list.
        return False
    return dataclasses.is_dataclass(statistic) and problem.covariates.is_empty


@lru_cache(maxsize=8)
def _remembered_null(statistic: Statistic, y: bytes, kind: Kind, sampler: Sampler) -> SharedNull:
    problem = Problem(Phenotype(np.frombuffer(y), kind), Covariates.none(sampler.n))
    return draw_nulls([_test_statistic(statistic, problem)], sampler)[0]


def _test_statistic(statistic: Statistic, problem: Problem, bound: Scorer | None = None) -> Score:
    """A function of a block that has the same null at every site.

    `bound` is the statistic already bound to this problem, where the caller has it.
    """
    y, covariates = problem.y, problem.covariates
    if _tests_itself(statistic, problem):
        own = bound or statistic.bind(y, covariates)
        return offers(own).estimate or (lambda block: own(block).estimate)
    exchange = Exchangeable(y, covariates)
    tester = offers(statistic).tested_by or statistic
    score = tester.bind(exchange.phenotype, Covariates.none(len(y.values)))
    return lambda block: score(block.with_values(exchange.scores(block))).estimate
