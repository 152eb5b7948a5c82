"""Every pair of a table's columns: each column in turn is y, for a block of the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from whichway.data.matrix import Rows
from whichway.data.significance import p_columns
from whichway.design.designs import FEWEST_SAMPLES, Design, build_design
from whichway.design.variables import UNIT_NAMES, Variable
from whichway.engine import defaults
from whichway.engine.blocks import as_block, for_samples, run_plugin
from whichway.engine.execution import available_cores
from whichway.engine.methods import check_seed, choose_method, registry_with
from whichway.engine.verdict import BRIEF_VERDICT, UNDETERMINED, judge
from whichway.pairs.evaluation import chosen_evidence
from whichway_core import Array, Block, Columns, InputError, Ints, Question
from whichway_core.arrays import gather_columns

MOST_COLUMNS = 200
MOST_VALUES = 100_000_000
"""Pairs × rows. Each costs about a microsecond where its direction is sought."""
NOT_SIGNIFICANT = "not significant"
NOT_TESTED = "not tested"


def refuse_large(columns: int, rows: int) -> None:
    pairs = columns * (columns - 1) // 2
    if columns > MOST_COLUMNS or pairs * rows > MOST_VALUES:
        raise InputError(
            f"{columns:,} columns give {pairs:,} pairs, past the limit of {MOST_COLUMNS} columns "
            f"and {MOST_VALUES:,} pairs × rows. Choose fewer columns or, for many variables "
            "against a few, use a scan."
        )


def all_pairs(
    variables: Sequence[Variable], covariates: Sequence[Variable], alpha: float, seed: int
) -> pd.DataFrame:
    """One row a pair, smallest p first; `attrs["skipped"]` says why a column is in none."""
    check_seed(seed)
    if not 0 < alpha <= 1:
        raise InputError(f"alpha must be above 0 and at most 1, not {alpha}.")
    skipped = {one.name: why for one in variables if (why := _why_skipped(one))}
    variables = [one for one in variables if one.name not in skipped]
    if len(variables) < 2:
        left_out = "".join(f" {name!r} is {why}." for name, why in skipped.items())
        raise InputError(f"There must be two columns to test, beside the covariates.{left_out}")
    # Only y may have unordered levels, so those come last.
    variables.sort(key=lambda one: one.has_unordered_levels)
    x_of, y_of = np.triu_indices(len(variables), 1)
    notes = np.full(len(x_of), "", object)
    notes[[variables[x].has_unordered_levels for x in x_of]] = (
        "both have three or more unordered levels"
    )
    turns = list(_turns(variables, covariates, x_of, y_of, notes, seed))
    found: Columns = {name: np.full(len(notes), np.nan) for name in ("n", "r", "log_p")}
    found |= {name: np.full(len(notes), "", object) for name in ("pattern", "note")}
    found |= gather_columns([(turn.pairs, _tested(turn, seed)) for turn in turns], len(notes))
    notes = np.where(notes == "", found["note"], notes)
    found |= p_columns(found.pop("log_p"), "fdr_bh")
    found |= _verdicts(turns, found["q"], alpha, seed)
    names = np.array([one.name for one in variables], object)
    shown = ("n", "r", "pattern", "p", "log10_p", "q", *BRIEF_VERDICT)
    table = pd.DataFrame(
        {"x": names[x_of], "y": names[y_of], **{name: found[name] for name in shown}, "note": notes}
    )
    table = table.sort_values("log10_p", kind="stable", ignore_index=True).astype({"n": "Int64"})
    table.attrs["skipped"] = skipped
    return table


@dataclass(frozen=True, eq=False)
class _Turn:
    """One column as y. `pairs` places the rows of `block` among all the pairs."""

    design: Design
    block: Block
    pairs: Ints


def _why_skipped(variable: Variable) -> str:
    values = variable.values[~variable.missing]
    if len(np.unique(values)) < 2:
        return "empty or constant"
    if variable.levels is not None:
        return (
            "text with too many levels"
            if variable.among(~variable.missing).has_too_many_levels
            else ""
        )
    name = variable.name.lower()
    is_named_id = name == "id" or name.endswith(("_id", " id", ".id")) or UNIT_NAMES.fullmatch(name)
    counts_rows = name.startswith(("column ", "unnamed")) and (np.diff(values) == 1).all()
    return "an identifier" if counts_rows or (is_named_id and not (values % 1).any()) else ""


def _turns(
    variables: Sequence[Variable],
    covariates: Sequence[Variable],
    x_of: Ints,
    y_of: Ints,
    notes: Array,
    seed: int,
) -> Iterator[_Turn]:
    """A column that cannot be a y leaves the reason in the `notes` of its pairs."""
    values = np.array([one.values for one in variables])
    # Sorting makes the rows' order irrelevant; shuffling then breaks each column's ties at random.
    order = np.lexsort([*values, *(one.values for one in covariates)])
    order = np.random.default_rng(seed).permutation(order)
    names = np.array([one.name for one in variables], object)
    whole = as_block(Rows(names, values), np.argsort(order), seed)
    for place, y in enumerate(variables):
        if len(pairs := np.flatnonzero((y_of == place) & (notes == ""))):
            try:
                # In order of y, so that columns with the same ties and gaps share a null.
                design = build_design(
                    y, covariates, order[np.argsort(y.values[order], kind="stable")]
                )
            except InputError as error:
                notes[pairs] = str(error)
            else:
                yield _Turn(design, for_samples(whole.take(x_of[pairs]), design.samples), pairs)


def _tested(turn: _Turn, seed: int) -> Columns:
    """As in a scan, the linear model tells which rows leave something to test."""
    linear, method = (
        choose_method(registry_with(()), name, None)
        for name in (defaults.EFFECTS, defaults.STATISTIC)
    )
    problem = replace(turn.design.problem(seed, available_cores()), thorough=True)
    fit = linear.bind(problem)(turn.block)
    note = np.where(fit["n"] < FEWEST_SAMPLES, "too few samples", fit["note"]).astype(object)
    rows = np.flatnonzero(~np.isnan(fit["log_p"]) & (fit["n"] >= FEWEST_SAMPLES))
    r = np.abs(fit["estimate"]) * np.sign(fit["effect"])
    columns = {"n": fit["n"], "r": r, "note": note}
    if len(rows):
        tested = run_plugin(
            method.bind(problem), turn.block.take(rows), method.label, turn.design.phenotype
        )
        kept = {name: tested[name] for name in ("log_p", "pattern")}
        columns |= gather_columns([(rows, kept)], len(note))
    return columns


def _verdicts(turns: Sequence[_Turn], q: Array, alpha: float, seed: int) -> Columns:
    verdicts = {name: np.full(len(q), "", object) for name in BRIEF_VERDICT}
    verdicts["call"][:] = UNDETERMINED
    verdicts["reason"][:] = np.where(np.isnan(q), NOT_TESTED, NOT_SIGNIFICANT)
    evidence = chosen_evidence(registry_with(()))
    for turn in turns:
        if len(rows := np.flatnonzero(q[turn.pairs] <= alpha)):
            judged = judge(evidence, Question(turn.block.take(rows), turn.design.problem(seed)))
            for name, column in verdicts.items():
                column[turn.pairs[rows]] = judged[name]
    return verdicts
