"""The calls on one pair of variables. A pair is a block of one row."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from whichway.design.designs import Design
from whichway.engine.blocks import blaming, checked_columns
from whichway.engine.execution import available_cores
from whichway.engine.plan import Method, check_seed, choose_method, registry_with
from whichway.methylation.genes import check_weights, combined_log_p
from whichway.pairs.alignment import Pair
from whichway.pairs.estimate import Estimate
from whichway.pairs.plain import plain_estimate
from whichway.results.significance import as_p
from whichway_core import (
    DEFAULT_SEED,
    Block,
    Combiner,
    GroupedP,
    Inference,
    InputError,
    Statistic,
    Trait,
)
from whichway_core.covariates import NEGLIGIBLE
from whichway_core.errors import suggest
from whichway_core.options import configure, options_of
from whichway_core.registry import Named, accepts


def measure(x: Any, y: Any, statistic: Named | Statistic = "spectral", **arguments: Any) -> float:
    """The statistic of x and y, as one number.

    Parameters
    ----------
    x, y, statistic, **arguments
        As for `describe`.

    Returns
    -------
    The estimate.
    """
    if not arguments:
        estimate = plain_estimate(registry_with(()).statistics.get(statistic), x, y)
        if math.isfinite(estimate):
            return estimate
    return float(describe(x, y, statistic, **arguments).estimate)


def describe(
    x: Any,
    y: Any,
    statistic: Named | Statistic = "spectral",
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
    pair = Pair.of(x, y, covariates, None, categorical, numeric)
    return _defined(evaluate(pair, method, seed, infer=False))


def infer(
    x: Any,
    y: Any,
    statistic: Named | Statistic = "spectral",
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
    pair = Pair.of(x, y, covariates, strata, categorical, numeric)
    found = evaluate(pair, method, seed)
    return found if "call" in found else _defined(found)


def direction(
    x: Any,
    y: Any,
    *,
    covariates: Any = None,
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    seed: int = DEFAULT_SEED,
) -> Estimate:
    """Which way the relation between x and y runs, or why that cannot be told.

    Parameters
    ----------
    x, y, covariates, categorical, numeric, seed
        As for `describe`.

    Returns
    -------
    `call` ("x_to_y", "y_to_x" or "undetermined") and its `reason`. `model` is the noise model that
    was checked, and `p_x_to_y` and `p_y_to_x` say how well it fits each way round.
    """
    return call_direction(Pair.of(x, y, covariates, None, categorical, numeric), seed)


def combine(
    p_values: Any,
    combiner: Named | Combiner = "cauchy",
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


def call_direction(pair: Pair, seed: int) -> Estimate:
    method = choose_method(registry_with(()), "location_scale", "model_check")
    # Only y may have unordered levels. Such a pair gets no call, so there is nothing to mirror.
    swap = pair.x.levels is not None and len(pair.x.levels) > 2
    return evaluate(pair.swapped() if swap else pair, method, seed, any_kind=True)


def evaluate(
    pair: Pair, method: Method, seed: int, *, infer: bool = True, any_kind: bool = False
) -> Estimate:
    check_seed(seed)
    statistic = method.statistic
    block, design = pair.prepare(
        seed,
        shuffle=infer or Trait.RANK_BASED in statistic.traits,
        symmetric=Trait.DEPENDENCE not in statistic.traits,
    )
    _refuse_degenerate(pair.x.name, block, design)
    if not any_kind:
        for variable in (pair.x.take(design.samples), pair.y.take(design.samples)):
            if not accepts(statistic, variable.kind):
                held = "non-numeric" if variable.levels else "two-level"
                raise InputError(
                    f"{statistic.name!r} needs continuous variables, but {variable.name} is {held} "
                    f"({variable.kind}). Test its dependence with 'spectral'."
                )
    with blaming(method.label if infer else f"The statistic {statistic.name!r}"):
        procedure = method.bind(design.problem(seed, available_cores()), infer=infer)
        columns = checked_columns(procedure(block), 1)
    details = {name: c.tolist()[0] if c.ndim == 1 else c[0] for name, c in columns.items()}
    details.pop("log_mid_p", None)
    if (log_p := details.pop("log_p", None)) is not None:
        details |= {"p": float(as_p(log_p)), "log10_p": log_p / math.log(10)}
    details |= {"n": len(design.samples), "n_dropped": len(pair.x.values) - len(design.samples)}
    if dropped := design.record["dropped_covariates"]:
        details["dropped_covariates"] = dropped
    first = {
        n: details[n] for n in ("call", "reason", "estimate", "p", "low", "high") if n in details
    }
    title = f"{statistic.name} with {method.inference.name}" if infer else statistic.name
    return Estimate(title, first | details)


def _refuse_degenerate(name: str, block: Block, design: Design) -> None:
    if np.ptp(block.values) == 0:
        raise InputError(
            f"{name!r} is constant over its {len(design.samples)} samples, so it cannot be tested."
        )
    basis = design.covariates.plain
    both = np.stack([block.values[0], design.y.values])
    both -= both.mean(axis=1, keepdims=True)
    both /= np.abs(both).max(axis=1, keepdims=True)
    x, y = both - both @ basis @ basis.T
    if np.linalg.norm(x) <= NEGLIGIBLE * np.linalg.norm(both[0]):
        raise InputError(f"The covariates determine {name!r}, so nothing is left to test.")
    if np.linalg.norm(x - y * (x @ y) / (y @ y)) <= NEGLIGIBLE * np.linalg.norm(x):
        raise InputError(
            f"{name!r} and {design.phenotype!r} are perfectly correlated: only their units differ."
        )


def _defined(found: Estimate) -> Estimate:
    if math.isnan(found.estimate) and math.isnan(found.p):
        reason = found.get("note") or "it gave NaN"
        raise InputError(f"{found.title} is not defined for this pair: {reason}.")
    return found
