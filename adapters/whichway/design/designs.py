"""Each phenotype's samples and covariates, and a record of what was left out and why."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from whichway.design.events import EventTimes
from whichway.design.record import DesignRecord
from whichway.design.redundancy import Span
from whichway.design.terms import Term
from whichway.design.variables import MOST_LEVELS, Variable
from whichway_core import Covariates, Floats, InputError, Ints, Kind, Mask, Phenotype, Problem
from whichway_core.errors import examples
from whichway_numerics.groups import Grouping
from whichway_numerics.tails import FEWEST_FREEDOMS

FEWEST_SAMPLES = 6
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
    mains: tuple[Variable, ...] = ()
    """An interaction's variables, over its own samples."""
    is_trend: bool = False
    """Whether `y` numbers the levels of an ordered factor."""
    has_own_slopes: bool = False
    """Whether the matrix shows that people's slopes on `y` differ, over their several visits."""
    is_untestable: bool = False
    """Whether the phenotype cannot be told from a batch, so that no site gets a result."""
    compared: Mask | None = None
    """For one level of several: which samples are in it or in the reference level."""

    def problem(self, seed: int, threads: int = 1) -> Problem:
        return Problem(self.y, self.covariates, self.strata, seed, threads)

    def noting(self, **entries: Any) -> Self:
        """A copy with these entries in its record."""
        return replace(self, record=cast(DesignRecord, {**self.record, **entries}))

    def adjusted_for(self, columns: Mapping[str, Floats]) -> Self:
        """A copy with these measurements of its samples as further covariates."""
        values = np.column_stack([self.covariates.values, *columns.values()])
        design = replace(self, covariates=replace(self.covariates, values=values))
        return design.noting(
            covariates=self.record["covariates"] | dict.fromkeys(columns, "numeric")
        )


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
    phenotype: Variable | EventTimes,
    covariates: Sequence[Variable],
    order: Ints,
    strata: Variable | None = None,
) -> Design:
    """Of the samples among `order` that have every column. `strata` is among the `covariates`.

    A time to an event takes the strata for itself, to give each a baseline hazard: a coefficient
    for each small set would bias the hazard ratio away from 1.
    """
    own = phenotype.columns if isinstance(phenotype, EventTimes) else [phenotype]
    samples, lost = _complete([*own, *covariates], order, strata if own[1:] else None)
    variable, name, n = own[0].take(samples), own[0].name, len(samples)
    if n < FEWEST_SAMPLES:
        why = "".join(f"; {count} dropped for {reason}" for reason, count in lost.items())
        raise InputError(f"{name!r}: too few samples ({n}{why}). A test needs {FEWEST_SAMPLES}.")
    codes = strata.take(samples).values.astype(np.intp) if strata else None
    y, sizes = (
        phenotype.phenotype(samples, codes)
        if isinstance(phenotype, EventTimes)
        else _phenotype(variable)
    )
    sets = None if y.strata is None else Grouping(y.strata)
    span, dropped, stratum = Span(n, sets), {}, strata.name if strata else None
    present = [covariate.take(samples) for covariate in covariates]
    for covariate in sorted(present, key=_fraction):
        if np.ptp(covariate.values) == 0:
            dropped[covariate.name] = "constant"
        elif not ((sets and covariate.name == stratum) or span.add(covariate.columns())):
            dropped[covariate.name] = "redundant: the other covariates determine it"
    kept = {one.name: _recorded_levels(one, stratum) for one in present if one.name not in dropped}
    adjusted, width = Covariates(span.columns), span.columns.shape[1]
    if n - (len(sets.sizes) if sets else 1) - width - variable.columns().shape[1] < FEWEST_FREEDOMS:
        raise InputError(
            f"{name!r}: too few samples ({n}) for {width} covariate columns "
            f"(from {examples(kept, 6)}). Use fewer covariates, or ones with fewer levels."
        )
    # Not with Cox strata: a case and its matched controls may well share one time.
    if kept and not sets and not span.add(variable.columns()):
        raise InputError(
            f"The covariates ({examples(kept, 12)}) determine the phenotype {name!r}, so nothing "
            "is left to test. Leave out the covariate that stands in for it."
        )
    record = DesignRecord(
        phenotype=name,
        kind=str(y.kind),
        levels=list(variable.levels) if variable.levels else None,
        level_sizes=sizes,
        contrast=contrast_of(variable),
        subset=[],
        n=n,
        dropped_samples=lost,
        covariates=kept,
        dropped_covariates=dropped,
        added_covariates={},
        curves_allowed_for=not adjusted.curved.size or adjusted.smooth_terms > 0,
        strata=stratum,
        notes=[],
        cautions=[],
    )
    return Design(name, samples, y, adjusted, codes, record, Term(name, name))


def _complete(
    variables: Sequence[Variable], order: Ints, sets: Variable | None
) -> tuple[Ints, dict[str, int]]:
    """The samples that can be used, and how many were lost for each reason."""
    samples, lost = order, {}
    for variable in variables:
        if (missing := variable.missing[samples]).any():
            lost[f"missing {variable.name}"] = int(missing.sum())
            samples = samples[~missing]
    if sets:
        codes = sets.values[samples].astype(np.intp)
        if (alone := np.bincount(codes)[codes] == 1).any():
            lost[f"no match in {sets.name}"] = int(alone.sum())
            samples = samples[~alone]
    return samples, lost


def _recorded_levels(covariate: Variable, stratum: str | None) -> str | list[str]:
    if covariate.levels is None:
        return "numeric"
    sizes = np.bincount(covariate.values.astype(np.intp))
    is_common = len(sizes) == 2 or sizes.min() >= FEWEST_IN_A_NAMED_LEVEL
    is_safe = is_common and covariate.name != stratum
    return list(covariate.levels) if is_safe else f"{len(sizes)} levels"


def contrast_of(y: Variable) -> str:
    """What the linear model's effect measures."""
    if y.levels:
        return f"{y.levels[1]} − {y.levels[0]}" if len(y.levels) == 2 else ""
    low, high = y.values.min(initial=np.inf), y.values.max(initial=-np.inf)
    is_step = y.kind is Kind.TWO_LEVEL and high - low == 1
    return f"{high:g} − {low:g}" if is_step else f"per unit of {y.name}"


def _fraction(covariate: Variable) -> float:
    """Sorts fractions last, by size: the commonest cell type is the reference in any order."""
    values = covariate.values
    is_fraction = values.min() >= -0.01 and values.max() <= 1 and (values % 1).any()
    return float(values.mean()) if is_fraction else -1.0


def _phenotype(y: Variable) -> tuple[Phenotype, dict[str, int] | None]:
    """With the size of each level, unless it is a measurement."""
    n, kind = len(y.values), y.kind
    if np.ptp(y.values) == 0:
        raise InputError(f"{y.name!r} is constant over its {n} samples, so it cannot be tested.")
    if kind is Kind.CONTINUOUS:
        return Phenotype(y.values), None
    levels = y.as_levels().levels or ()
    if y.has_too_many_levels:
        raise InputError(
            f"{y.name!r} is non-numeric, with {len(levels)} levels in {n} samples "
            f"({examples(levels)}). Group them: at most {MOST_LEVELS}, of two samples on average."
        )
    sizes = dict(zip(levels, np.unique(y.values, return_counts=True)[1].tolist(), strict=True))
    if lone := [level for level, size in sizes.items() if size == 1]:
        raise InputError(
            f"{y.name!r}: the level {examples(lone)} has only one sample, which cannot be told "
            "from an outlier. Merge it with another level, or leave it out with `subset`."
        )
    return Phenotype(y.values, kind), sizes
