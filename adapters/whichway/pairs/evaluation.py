"""Running plugins on one pair, which is a block of one row."""

import math
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import numpy as np

from whichway.data.p_values import as_p
from whichway.design.designs import Design, build_design
from whichway.design.variables import MOST_LEVELS, Variable
from whichway.engine import defaults
from whichway.engine.blocks import apart_from, blaming, checked_columns
from whichway.engine.execution import available_cores
from whichway.engine.methods import Method, check_seed
from whichway.engine.verdict import judge
from whichway.pairs.alignment import Pair
from whichway.pairs.estimate import Estimate
from whichway_core import (
    Block,
    Columns,
    Evidence,
    InputError,
    Instrument,
    Ints,
    Kind,
    Question,
    Registry,
    Trait,
)
from whichway_core.errors import examples
from whichway_core.registry import Named, accepts
from whichway_numerics.basis import NEGLIGIBLE
from whichway_numerics.residuals import without

LEADING = ("call", "reason", "leans", "ruled_out", "basis", "estimate", "p", "low", "high")
OURS = ("n", "n_dropped", "dropped_covariates", "log10_p")


def evaluate(pair: Pair, method: Method, seed: int, *, infer: bool = True) -> Estimate:
    """The method's result or, without `infer`, that of its statistic alone."""
    statistic = method.statistic
    shuffle = infer or Trait.RANK_BASED in statistic.traits
    block, design = _prepared(pair, seed, shuffle, Trait.DEPENDENCE not in statistic.traits)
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
    choices = defaults.EVIDENCE if choices is None else choices
    return [*map(registry.evidence.get, [choices] if isinstance(choices, str) else choices)]


def call_direction(pair: Pair, evidence: Sequence[Evidence], seed: int) -> Estimate:
    """The verdict of every kind of evidence for which the pair has the inputs."""
    # Only y may have unordered levels. Without instruments they get no arrow, so swapping is safe.
    if pair.x.has_unordered_levels and not (pair.instruments_x or pair.instruments_y):
        pair = pair.swapped()
    block, design = _prepared(pair, seed, shuffle=True, symmetric=True)
    of_x, of_y = (
        _instrument(one, design.samples) for one in (pair.instruments_x, pair.instruments_y)
    )
    question = Question(block, design.problem(seed), None if of_x is None else [of_x], of_y)
    columns = apart_from(OURS, judge(evidence, question), "evidence")
    return _estimate("direction", columns, pair, design)


def _instrument(variables: Sequence[Variable], samples: Ints) -> Instrument | None:
    for one in variables:
        if one.levels and replace(one, values=one.values[samples]).has_too_many_levels:
            raise InputError(
                f"The instrument {one.name!r} is text with {len(one.levels)} levels "
                f"({examples(one.levels)}). Give numbers, or at most {MOST_LEVELS} levels."
            )
    columns = [np.where(one.missing[:, None], np.nan, one.columns())[samples] for one in variables]
    return Instrument(np.hstack(columns)) if columns else None


def _prepared(pair: Pair, seed: int, shuffle: bool, symmetric: bool) -> tuple[Block, Design]:
    """The complete samples. With `shuffle`, their order follows from their values alone."""
    check_seed(seed)
    if pair.x.has_unordered_levels:
        raise InputError(
            f"{pair.x.name!r} must be numeric, but holds {examples(pair.x.levels or ())}. "
            "Only the second variable may be categorical."
        )
    variables = [pair.x, pair.y, *pair.covariates]
    for variable in variables:
        if len(variable.values) and variable.missing.all():
            raise InputError(f"{variable.name!r} has no values: all of them are missing.")
    order, key = np.flatnonzero(~np.any([one.missing for one in variables], axis=0)), seed
    if shuffle and len(order):
        shuffled, key = _canonical_order([one.take(order) for one in variables], seed, symmetric)
        order = order[shuffled]
    design = build_design(pair.y, pair.covariates, order, pair.strata)
    values = pair.x.values[order][None, :]
    values.flags.writeable = False
    block = Block(values, np.array(["x"], object), order, np.array([key], np.uint64))
    _refuse_degenerate(pair.x.name, block, design)
    return block, design


def _canonical_order(variables: list[Variable], seed: int, symmetric: bool) -> tuple[Ints, int]:
    """An order and a random key that the input's order and units have no part in.

    Samples go in order of y, so that calls of one size share a null. Where `symmetric`, swapping
    x and y changes neither result.
    """
    x, y, *rest = (np.unique(variable.values, return_inverse=True)[1] for variable in variables)
    if variables[1].kind is Kind.CATEGORICAL:  # The names of the levels must not matter.
        first = np.unique(y[np.argsort(x, kind="stable")], return_index=True)[1]
        y = first[y]
    candidates = []
    for leading, following in [(y, x), (x, y)] if symmetric else [(y, x)]:
        order = np.lexsort((*rest, leading * len(x) + following))
        pattern = np.stack([leading[order], following[order]]).tobytes() + str(seed).encode()
        candidates.append(
            (int.from_bytes(blake2b(pattern, digest_size=8).digest()), order, leading)
        )
    key, order, leading = min(candidates, key=lambda candidate: candidate[0])
    order = np.random.default_rng(key).permutation(order)  # Ties in y must not follow x.
    return order[np.argsort(leading[order], kind="stable")], key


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
