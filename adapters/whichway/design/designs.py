"""Each phenotype's samples and covariates, and a record of what was left out and why."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from whichway.design.record import DesignRecord
from whichway.design.redundancy import Span
from whichway.design.terms import Term
from whichway.design.variables import Variable
from whichway_core import Covariates, InputError, Ints, Kind, Phenotype, Problem
from whichway_core.errors import examples

FEWEST_SAMPLES = 6
FEWEST_FREEDOMS = 2  # What three matched pairs have.
MOST_LEVELS = 50
# A covariate's levels are recorded only if each has this many samples: rarer ones name people.
FEWEST_IN_A_NAMED_LEVEL = 10


@dataclass(frozen=True, eq=False)
class Design:
    """One test as numbers. `phenotype` is the name that its results carry.

    `samples` are positions in the sample table, in the order of `y` and `covariates`.
    """

    phenotype: str
    samples: Ints
    y: Phenotype
    covariates: Covariates
    strata: Ints | None
    record: DesignRecord
    term: Term
    missing_share: float = 0.0
    """The share of its samples that a typical site lacks, where a first pass has shown it."""

    def problem(self, seed: int, threads: int = 1) -> Problem:
        return Problem(self.y, self.covariates, self.strata, seed, threads)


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
    phenotype: Variable,
    covariates: Sequence[Variable],
    order: Ints,
    strata: Variable | None = None,
    needed: Sequence[Variable] = (),
) -> Design:
    """The samples among `order` that have the phenotype, the covariates and the `needed`."""
    name, dropped = phenotype.name, {}
    samples, lost = order, {}
    for variable in (phenotype, *needed, *covariates):
        if (missing := variable.missing[samples]).any():
            lost[f"missing {variable.name}"] = int(missing.sum())
            samples = samples[~missing]
    y = phenotype.take(samples)
    _check_phenotype(y, lost)
    sizes = _level_sizes(y)
    span = Span(len(samples))
    kept: dict[str, str | list[str]] = {}
    for covariate in sorted((covariate.take(samples) for covariate in covariates), key=_fraction):
        if np.ptp(covariate.values) == 0:
            dropped[covariate.name] = "constant"
        elif not span.add(covariate.columns()):
            dropped[covariate.name] = "redundant: the other covariates determine it"
        else:
            kept[covariate.name] = _recorded_levels(covariate, strata)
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
    record: DesignRecord = {
        "phenotype": name,
        "kind": str(y.kind),
        "levels": list(y.levels) if y.levels else None,
        "level_sizes": sizes,
        "contrast": _contrast(y),
        "subset": [],
        "n": len(samples),
        "dropped_samples": lost,
        "covariates": {one.name: kept[one.name] for one in covariates if one.name in kept},
        "dropped_covariates": dropped,
        "added_covariates": {},
        "curves_allowed_for": not adjusted.curved.size or adjusted.smooth_terms > 0,
        "strata": strata.name if strata else None,
        "notes": [],
        "cautions": [],
    }
    codes = None if strata is None else strata.take(samples).values.astype(np.intp)
    return Design(
        name, samples, Phenotype(y.values, y.kind), adjusted, codes, record, Term(name, name)
    )


def _recorded_levels(covariate: Variable, strata: Variable | None) -> str | list[str]:
    if covariate.levels is None:
        return "numeric"
    sizes = np.bincount(covariate.values.astype(np.intp))
    is_common = len(sizes) == 2 or sizes.min() >= FEWEST_IN_A_NAMED_LEVEL
    is_safe = is_common and not (strata and strata.name == covariate.name)
    return list(covariate.levels) if is_safe else f"{len(sizes)} levels"


def _level_sizes(y: Variable) -> dict[str, int] | None:
    """None for a measurement. A level of one sample is refused: any outlier there is a hit."""
    if y.kind is Kind.CONTINUOUS:
        return None
    values, counts = np.unique(y.values, return_counts=True)
    sizes = dict(zip(y.levels or [f"{value:g}" for value in values], counts.tolist(), strict=True))
    if lone := [level for level, size in sizes.items() if size == 1]:
        raise InputError(
            f"{y.name!r}: the level {examples(lone)} has only one sample, which cannot be told "
            "from an outlier. Merge it with another level, or leave it out with `subset`."
        )
    return sizes


def _contrast(y: Variable) -> str:
    """What the linear model's effect measures."""
    if y.levels:
        return f"{y.levels[1]} − {y.levels[0]}" if len(y.levels) == 2 else ""
    low, high = y.values.min(), y.values.max()
    is_step = y.kind is Kind.TWO_LEVEL and high - low == 1
    return f"{high:g} − {low:g}" if is_step else f"per unit of {y.name}"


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
