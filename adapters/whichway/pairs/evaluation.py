"""Running plugins on one pair, which is a block of one row."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whichway.data.p_values import as_p
from whichway.design.designs import Design
from whichway.engine import defaults
from whichway.engine.blocks import apart_from, blaming, checked_columns
from whichway.engine.execution import available_cores
from whichway.engine.methods import Method, check_seed
from whichway.engine.verdict import judge
from whichway.pairs.alignment import Pair, has_unordered_levels
from whichway.pairs.estimate import Estimate
from whichway_core import Block, Columns, Evidence, InputError, Question, Registry, Trait
from whichway_core.registry import Named, accepts
from whichway_numerics.basis import NEGLIGIBLE
from whichway_numerics.residuals import without

LEADING = ("call", "reason", "leans", "ruled_out", "basis", "estimate", "p", "low", "high")
OURS = ("n", "n_dropped", "dropped_covariates", "log10_p")


def evaluate(pair: Pair, method: Method, seed: int, *, infer: bool = True) -> Estimate:
    """The method's result or, without `infer`, that of its statistic alone."""
    statistic = method.statistic
    block, design = _prepared(
        pair,
        seed,
        shuffle=infer or Trait.RANK_BASED in statistic.traits,
        symmetric=Trait.DEPENDENCE not in statistic.traits,
    )
    for variable in (pair.x.take(design.samples), pair.y.take(design.samples)):
        if not accepts(statistic, variable.kind):
            held = f"non-numeric ({variable.kind})" if variable.levels else variable.kind
            needs = "continuous" if Trait.CONTINUOUS in statistic.traits else "other kinds of"
            raise InputError(
                f"{statistic.name!r} needs {needs} variables, but {variable.name} is {held}. "
                f"Test its dependence with {defaults.STATISTIC!r}."
            )
    with blaming(method.label if infer else f"The statistic {statistic.name!r}"):
        problem = replace(design.problem(seed, available_cores()), thorough=True)
        procedure = method.bind(problem, infer=infer)
        columns = checked_columns(procedure(block), 1)
    title = f"{statistic.name} with {method.inference.name}" if infer else statistic.name
    return _estimate(title, apart_from(OURS, columns, statistic.name), pair, design)


def chosen_evidence(
    registry: Registry, choices: Sequence[Named | Evidence] | None = None
) -> list[Evidence]:
    if isinstance(choices, str):
        choices = [choices]
    return [
        registry.evidence.get(one) for one in (defaults.EVIDENCE if choices is None else choices)
    ]


def call_direction(pair: Pair, evidence: Sequence[Evidence], seed: int) -> Estimate:
    """The verdict of every kind of evidence for which the pair has the inputs."""
    # Only y may have unordered levels. Their noise gives no call, so there is nothing to mirror.
    if has_unordered_levels(pair.x) and not (pair.instruments_x or pair.instruments_y):
        pair = pair.swapped()
    block, design = _prepared(pair, seed, shuffle=True, symmetric=True)
    of_x, of_y = pair.instruments(design.samples)
    question = Question(block, design.problem(seed), None if of_x is None else [of_x], of_y)
    columns = apart_from(OURS, judge(evidence, question), "evidence")
    return _estimate("direction", columns, pair, design)


def _prepared(pair: Pair, seed: int, *, shuffle: bool, symmetric: bool) -> tuple[Block, Design]:
    check_seed(seed)
    block, design = pair.prepare(seed, shuffle=shuffle, symmetric=symmetric)
    _refuse_degenerate(pair.x.name, block, design)
    return block, design


def _estimate(title: str, columns: Columns, pair: Pair, design: Design) -> Estimate:
    details: dict[str, Any] = {
        name: column.tolist()[0] if column.ndim == 1 else column[0]
        for name, column in columns.items()
    }
    details.pop("log_mid_p", None)
    if (log_p := details.pop("log_p", None)) is not None:
        details |= {"p": float(as_p(log_p)), "log10_p": log_p / math.log(10)}
    details |= {"n": len(design.samples), "n_dropped": len(pair.x.values) - len(design.samples)}
    if dropped := design.record["dropped_covariates"]:
        details["dropped_covariates"] = dropped
    return Estimate(title, {name: details[name] for name in LEADING if name in details} | details)


def _refuse_degenerate(name: str, block: Block, design: Design) -> None:
    if np.ptp(block.values) == 0:
        raise InputError(
            f"{name!r} is constant over its {len(design.samples)} samples, so it cannot be tested."
        )
    basis = design.covariates.plain
    both = np.stack([block.values[0], design.y.values])
    both -= both.mean(axis=1, keepdims=True)
    both /= np.abs(both).max(axis=1, keepdims=True)
    x, y = without(both.T, basis).T
    if np.linalg.norm(x) <= NEGLIGIBLE * np.linalg.norm(both[0]):
        raise InputError(f"The covariates determine {name!r}, so nothing is left to test.")
    if np.linalg.norm(x - y * (x @ y) / (y @ y)) <= NEGLIGIBLE * np.linalg.norm(x):
        raise InputError(
            f"{name!r} and {design.phenotype!r} are perfectly correlated: only their units differ."
        )
