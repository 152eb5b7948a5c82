"""Each phenotype's samples and covariates, and a record of what was left out and why."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.matrix import READ_DEPTH
from whichway.design.read_depth import follows_phenotype
from whichway.design.redundancy import Span
from whichway.design.variables import Variable
from whichway_core import Covariates, InputError, Ints, Kind, Phenotype, Problem
from whichway_core.errors import examples, suggest

FEWEST_SAMPLES = 6
FEWEST_FREEDOMS = 3
MOST_LEVELS = 50


@dataclass(frozen=True, eq=False)
class Design:
    """`samples` are positions in the sample table, in the order of `y` and `covariates`."""

    phenotype: str
    samples: Ints
    y: Phenotype
    covariates: Covariates
    strata: Ints | None
    record: dict[str, Any]

    def problem(self, seed: int, threads: int = 1) -> Problem:
        return Problem(self.y, self.covariates, self.strata, seed, threads)


def build_designs(
    samples: pd.DataFrame,
    phenotypes: Sequence[str],
    covariates: Sequence[str] = (),
    *,
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    strata: str | None = None,
    depth_matters: bool = True,
) -> list[Design]:
    """One design per phenotype. Samples go in order of id, so the table's order has no effect."""
    if not phenotypes:
        raise InputError("Name at least one phenotype.")
    stratified = [strata] if strata else []
    for name in [*phenotypes, *covariates, *categorical, *numeric, *stratified]:
        if name not in samples.columns:
            raise InputError(f"The samples have no column {name!r}. {suggest(name, samples)}")
    variables = {
        name: Variable.of(name, samples[name], categorical=name in [*categorical, *stratified])
        for name in [*phenotypes, *covariates, *stratified]
    }
    # Strata are covariates too, so that the linear columns allow for them as well.
    adjusted = [variables[name] for name in dict.fromkeys([*covariates, *stratified])]
    refuse_batch_numbers(adjusted, numeric)
    order = np.argsort(samples.index.astype(str).to_numpy(str), kind="stable")
    groups, depth = variables[strata] if strata else None, None
    if depth_matters and READ_DEPTH in samples.columns and READ_DEPTH not in variables:
        depth = Variable.of(READ_DEPTH, samples[READ_DEPTH])
    designs = []
    for name in dict.fromkeys(phenotypes):
        design = build_design(variables[name], adjusted, order, groups)
        # Fewer reads scatter a proportion more, at every site.
        if depth and follows_phenotype(depth.values[design.samples], design.y, design.covariates):
            design = build_design(variables[name], [*adjusted, depth], order, groups)
            design.record["added_covariates"] = {READ_DEPTH: "it differs with the phenotype"}
        designs.append(design)
    return designs


def refuse_batch_numbers(
    covariates: Sequence[Variable], numeric: Collection[str], syntax: str = '{kind} = ["{name}"]'
) -> None:
    """`syntax` is how this user would declare a column's kind."""
    for covariate in covariates:
        name = covariate.name
        if name in numeric and covariate.levels is not None:
            raise InputError(
                f"{name!r} is declared numeric, but holds {examples(covariate.levels)}."
            )
        if name not in numeric and covariate.looks_like_batch():
            labels = (f"{label:.0f}" for label in np.unique(covariate.values[~covariate.missing]))
            raise InputError(
                f"The covariate {name!r} holds whole numbers that look like batch labels "
                f"({examples(labels)}). Declare {syntax.format(kind='categorical', name=name)} for "
                f"labels, or {syntax.format(kind='numeric', name=name)} for a measurement."
            )


def build_design(
    phenotype: Variable, covariates: Sequence[Variable], order: Ints, strata: Variable | None = None
) -> Design:
    name = phenotype.name
    dropped = {name: "it is the phenotype"} if any(c.name == name for c in covariates) else {}
    covariates = [covariate for covariate in covariates if covariate.name != name]
    samples, lost = order, {}
    for variable in (phenotype, *covariates):
        if (missing := variable.missing[samples]).any():
            lost[f"missing {variable.name}"] = int(missing.sum())
            samples = samples[~missing]
    y = phenotype.take(samples)
    _check_phenotype(y, lost)
    span = Span(len(samples))
    kept: dict[str, Any] = {}
    for covariate in sorted((covariate.take(samples) for covariate in covariates), key=_fraction):
        if np.ptp(covariate.values) == 0:
            dropped[covariate.name] = "constant"
        elif not span.add(covariate.columns()):
            dropped[covariate.name] = "redundant: the other covariates determine it"
        else:
            kept[covariate.name] = list(covariate.levels) if covariate.levels else "numeric"
    adjusted = Covariates(span.columns)
    if len(samples) - span.columns.shape[1] - y.columns().shape[1] - 1 < FEWEST_FREEDOMS:
        raise InputError(
            f"{name!r}: too few samples ({len(samples)}) for {span.columns.shape[1]} covariate "
            f"columns (from {examples(kept, 6)}). Use fewer covariates, or ones with fewer levels."
        )
    if kept and not span.add(y.columns()):
        raise InputError(
            f"The covariates ({examples(kept, 12)}) determine the phenotype {name!r}, so nothing "
            "is left to test. Leave out the covariate that stands in for it."
        )
    record = {
        "kind": str(y.kind),
        "levels": list(y.levels) if y.levels else None,
        "n": len(samples),
        "dropped_samples": lost,
        "covariates": {one.name: kept[one.name] for one in covariates if one.name in kept},
        "dropped_covariates": dropped,
        "added_covariates": {},
        "curves_allowed_for": not adjusted.curved.size or adjusted.smooth_terms > 0,
        "strata": strata and strata.name,
    }
    groups = None if strata is None else strata.take(samples).values.astype(np.intp)
    return Design(name, samples, Phenotype(y.values, y.kind), adjusted, groups, record)


def _fraction(covariate: Variable) -> float:
    """Sorts fractions last, by size: the commonest cell type is the reference in any order."""
    values = covariate.values
    is_fraction = values.min() >= -0.01 and values.max() <= 1 and (values % 1).any()
    return float(values.mean()) if is_fraction else -1.0


def _check_phenotype(y: Variable, lost: dict[str, int]) -> None:
    n = len(y.values)
    if n < FEWEST_SAMPLES:
        why = "".join(f"; {count} dropped for {reason}" for reason, count in lost.items())
        raise InputError(f"{y.name!r}: too few samples ({n}{why}). A test needs {FEWEST_SAMPLES}.")
    if np.ptp(y.values) == 0:
        raise InputError(f"{y.name!r} is constant over its {n} samples, so it cannot be tested.")
    if y.levels and y.kind is Kind.CATEGORICAL and len(y.levels) > min(MOST_LEVELS, n / 2):
        raise InputError(
            f"{y.name!r} is non-numeric, with {len(y.levels)} levels in {n} samples "
            f"({examples(y.levels)}). Group them: at most {MOST_LEVELS}, of two samples on average."
        )
