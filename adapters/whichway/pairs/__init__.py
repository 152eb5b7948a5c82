"""The calls on one pair of variables, and on all pairs of a table."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.links import check_weights
from whichway.engine import defaults
from whichway.engine.combining import combined_log_p
from whichway.engine.methods import Method, choose_method, registry_with
from whichway.pairs.alignment import Pair
from whichway.pairs.all_pairs import all_pairs
from whichway.pairs.estimate import Estimate
from whichway.pairs.evaluation import call_direction, chosen_evidence, evaluate
from whichway.pairs.plain import plain_estimate
from whichway_core import (
    DEFAULT_SEED,
    Combiner,
    Evidence,
    GroupedP,
    Inference,
    InputError,
    Statistic,
)
from whichway_core.errors import suggest
from whichway_core.options import configure, options_of
from whichway_core.registry import Named


def measure(
    x: Any, y: Any, statistic: Named | Statistic = defaults.STATISTIC, **arguments: Any
) -> float:
    """The statistic of x and y, as one number.

    Parameters
    ----------
    x, y, statistic, **arguments
        As for `describe`.

    Returns
    -------
    The estimate.
    """
    if math.isfinite(estimate := plain_estimate(x, y, statistic, arguments)):
        return estimate
    return float(describe(x, y, statistic, **arguments).estimate)


def describe(
    x: Any,
    y: Any,
    statistic: Named | Statistic = defaults.STATISTIC,
    *,
    covariates: Any = None,
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    plugins: Sequence[object] = (),
    seed: int = DEFAULT_SEED,
    **options: Any,
) -> Estimate:
    """The statistic of x and y with all its named details.

    Parameters
    ----------
    x, y
        Arrays, lists, Series or DataArrays. Labelled inputs are aligned by label, and samples with
        a missing value are dropped. `y` may hold categories.
    statistic
        A name, a dict of `name` and options, or a plugin object.
    covariates
        A table, a mapping of columns, or an array with one row per sample.
    categorical, numeric
        Names of covariates whose whole numbers are labels, or measurements.
    plugins
        Python files, modules or plugin objects whose names this call may use.
    seed
        Fixes whatever is random.
    **options
        The statistic's own.

    Returns
    -------
    `estimate`, the statistic's details, and the counts of samples `n` and `n_dropped`.
    """
    registry = registry_with(plugins)
    method = choose_method(registry, configure(registry.statistics.get(statistic), options), None)
    pair = Pair.of(x, y, covariates, categorical, numeric)
    return _defined(evaluate(pair, method, seed, infer=False))


def infer(
    x: Any,
    y: Any,
    statistic: Named | Statistic = defaults.STATISTIC,
    inference: Named | Inference | None = None,
    *,
    covariates: Any = None,
    strata: Any = None,
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    plugins: Sequence[object] = (),
    seed: int = DEFAULT_SEED,
    **options: Any,
) -> Estimate:
    """The statistic of x and y, with a p-value or an interval.

    Parameters
    ----------
    x, y, statistic, covariates, categorical, numeric, plugins, seed
        As for `describe`.
    inference
        A test or an interval procedure, given as the statistic is. By default, its usual one.
    strata
        Labels of the sets within which samples are exchangeable, such as twin pairs.
    **options
        Each goes to the statistic or the inference, whichever has it.

    Returns
    -------
    What `describe` gives, with `p` and `log10_p` from a test, or `low` and `high` from an interval
    procedure. Where an interval is withheld, `note` says why.
    """
    method = choose_method(registry_with(plugins), statistic, inference)
    ours, theirs = options_of(method.statistic), options_of(method.inference)
    for name in options.keys() - ours - theirs.keys():
        raise InputError(f"{method.label} has no option {name!r}. {suggest(name, ours | theirs)}")
    method = Method(
        configure(method.statistic, {n: v for n, v in options.items() if n in ours}),
        configure(method.inference, {n: v for n, v in options.items() if n in theirs}),
    )
    pair = Pair.of(x, y, covariates, categorical, numeric, strata)
    found = evaluate(pair, method, seed)
    return found if "call" in found else _defined(found)


def direction(
    x: Any,
    y: Any,
    *,
    covariates: Any = None,
    instruments_x: Any = None,
    instruments_y: Any = None,
    evidence: Sequence[Named | Evidence] | None = None,
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    plugins: Sequence[object] = (),
    seed: int = DEFAULT_SEED,
) -> Estimate:
    """Which way the relation between x and y runs, or why that cannot be told.

    Parameters
    ----------
    x, y, covariates, categorical, numeric, plugins, seed
        As for `describe`.
    instruments_x, instruments_y
        One or several columns, given as covariates are, that move this variable and could reach
        the other only through it: a variant, a polygenic score, a randomised arm. A sample that
        lacks one is left out of that evidence alone.
    evidence
        The kinds of evidence to weigh. By default: the shape of the noise, and any instruments.

    Returns
    -------
    `call` ("x_to_y", "y_to_x" or "undetermined") and its `reason`; the arrow that the evidence
    `leans` to; those that are `ruled_out` (one, "both" or ""); the `basis` of these; and without a
    call, what it would take `to_settle`. Then come each kind's own results, such as the noise
    `model` and its fits `p_x_to_y` and `p_y_to_x`, or `causal_effect` with its interval.
    """
    pair = Pair.of(x, y, covariates, categorical, numeric, None, (instruments_x, instruments_y))
    return call_direction(pair, chosen_evidence(registry_with(plugins), evidence), seed)


def pairwise(
    table: Any,
    columns: Sequence[str] | None = None,
    *,
    covariates: Sequence[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    alpha: float = 0.05,
    seed: int = DEFAULT_SEED,
) -> pd.DataFrame:
    """Test all pairs of a table's columns, and call the direction of those that are related.

    Each pair uses the rows where both columns have a value. The limits are 200 columns, and 100
    million pairs × rows.

    Parameters
    ----------
    table
        A DataFrame, or a mapping of columns.
    columns
        The names to test. By default, all but the covariates.
    covariates
        Names of columns to adjust for.
    categorical, numeric, seed
        As for `describe`.
    alpha
        A pair gets a call if its q is at most this.

    Returns
    -------
    One row a pair, smallest p first: `x`, `y`, `n`, the linear correlation `r`, `pattern`, `p`,
    `log10_p`, `q` (Benjamini and Hochberg's, over all pairs), then `call`, `leans`, `ruled_out`,
    `basis` and `reason` as from `direction`, and a `note` on a pair without a test.
    `attrs["skipped"]` names the columns that are in no pair, such as identifiers.
    """
    from whichway.pairs.table import DeclaredTable  # One pair need not wait for the file readers.

    return all_pairs(
        *DeclaredTable(table, covariates, categorical, numeric).columns(columns), alpha, seed
    )


def combine(
    p_values: Any,
    combiner: Named | Combiner = defaults.COMBINER,
    *,
    weights: Any = None,
    plugins: Sequence[object] = (),
    seed: int = DEFAULT_SEED,
    **options: Any,
) -> float:
    """One p-value from many.

    Parameters
    ----------
    p_values
        Numbers from 0 to 1. Missing ones are skipped.
    combiner
        A name, a dict of `name` and options, or a plugin object.
    weights
        One number of 0 or more for each p-value.
    plugins, seed
        As for `describe`. No built-in combiner needs the seed.
    **options
        The combiner's own.

    Returns
    -------
    The combined p-value, or NaN where none was counted.
    """
    chosen = configure(registry_with(plugins).combiners.get(combiner), options)
    try:
        p = np.asarray(p_values, float).ravel()
        shares = np.ones(len(p)) if weights is None else np.asarray(weights, float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"p-values and weights must be numbers: {error}.") from None
    if not len(p) or ((p < 0) | (p > 1)).any():
        raise InputError("combine needs at least one p-value, each from 0 to 1.")
    if len(shares) != len(p):
        raise InputError(f"Unequal lengths: {len(p)} p-values, and {len(shares)} weights.")
    check_weights(shares)
    counted = ~np.isnan(p) & (shares > 0)
    if not counted.any():
        return math.nan
    if (p[counted] == 0).any():
        return 0.0
    log_p = np.log(p[counted])
    groups = GroupedP(
        log_p, log_p, np.zeros(1, np.intp), None if weights is None else shares[counted]
    )
    return math.exp(combined_log_p(chosen, groups)[0])


def _defined(found: Estimate) -> Estimate:
    if math.isnan(found.estimate) and math.isnan(found.p):
        reason = found.get("note") or "it gave NaN"
        raise InputError(f"{found.title} is not defined for this pair: {reason}.")
    return found
