"""Each phenotype's samples and covariates, and a record of what was left out and why."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whichway.design.events import EventTimes
from whichway.design.record import DesignRecord
from whichway.design.redundancy import Span
from whichway.design.terms import Term
from whichway.design.variables import Variable
from whichway_core import Covariates, InputError, Ints, Kind, Mask, Phenotype, Problem
from whichway_core.errors import examples
from whichway_numerics.groups import Grouping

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
    mains: tuple[Variable, ...] = ()
    """An interaction's variables, over its own samples."""
    is_trend: bool = False
    """Whether `y` numbers the levels of an ordered factor."""
    has_own_slopes: bool = False
    """Whether the matrix shows that people's slopes on `y` differ, over their several visits."""
    compared: Mask | None = None
    """For one level of several: which samples are in it or in the reference level."""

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


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """A test's complete samples and its columns, with what was left out on the way."""

    samples: Ints
    variable: Variable
    y: Phenotype
    covariates: Covariates
    strata: Variable | None
    kept: dict[str, str | list[str]]
    dropped: dict[str, str]
    lost: dict[str, int]

    @property
    def level_sizes(self) -> dict[str, int] | None:
        if self.y.events is not None:
            return {"events": int(self.y.events.sum()), "censored": int((~self.y.events).sum())}
        return None if self.y.kind is Kind.INTERACTION else _level_sizes(self.variable)

    def design(
        self,
        term: Term,
        *,
        suffix: str = "",
        contrast: str | None = None,
        whole: "ModelFrame | None" = None,
        subset: Sequence[str] = (),
        dropped: Mapping[str, str] | None = None,
        cautions: Sequence[str] = (),
    ) -> Design:
        """The design and its record. `whole` is the factor, if this tests one of its levels."""
        levels, adjusted, strata = self.variable.levels, self.covariates, self.strata
        record: DesignRecord = {
            "phenotype": term.phenotype
            if isinstance(term.phenotype, str)
            else term.phenotype.event,
            "kind": str(self.y.kind),
            "levels": list(levels) if levels else None,
            "level_sizes": (whole or self).level_sizes,
            "contrast": contrast_of(self.variable) if contrast is None else contrast,
            "subset": list(subset),
            "n": len(self.samples),
            "dropped_samples": self.lost,
            "covariates": self.kept,
            "dropped_covariates": {**self.dropped, **(dropped or {})},
            "added_covariates": {},
            "curves_allowed_for": not adjusted.curved.size or adjusted.smooth_terms > 0,
            "strata": strata.name if strata else None,
            "notes": [],
            "cautions": list(cautions),
        }
        codes = strata.values.astype(np.intp) if strata else None
        design = Design(term.name + suffix, self.samples, self.y, adjusted, codes, record, term)
        if whole and self.y.kind is Kind.TWO_LEVEL:
            return replace(design, compared=(self.y.values == 1) | (whole.y.values == 0))
        return design


def build_design(
    phenotype: Variable, covariates: Sequence[Variable], order: Ints, strata: Variable | None = None
) -> Design:
    """The design of a plain phenotype, named after it."""
    frame = model_frame(phenotype, covariates, order, strata)
    return frame.design(Term(phenotype.name, phenotype.name))


def model_frame(
    phenotype: Variable | EventTimes,
    covariates: Sequence[Variable],
    order: Ints,
    strata: Variable | None = None,
) -> ModelFrame:
    """The samples among `order` that have every column. `strata` is among the `covariates`.

    A time to an event takes the strata for itself, to give each a baseline hazard: a coefficient
    for each small set would bias the hazard ratio away from 1.
    """
    is_time = isinstance(phenotype, EventTimes)
    own = phenotype.columns if isinstance(phenotype, EventTimes) else [phenotype]
    samples, lost = _complete([*own, *covariates], order, strata if is_time else None)
    variable, strata = own[0].take(samples), strata and strata.take(samples)
    _refuse_too_few(variable, lost)
    if isinstance(phenotype, EventTimes):
        y = phenotype.phenotype(samples, strata)
    else:
        _check_phenotype(variable)
        y = Phenotype(variable.values, variable.kind)
    sets = None if y.strata is None else Grouping(y.strata)
    span, name = Span(len(samples), sets), variable.name
    kept: dict[str, str | list[str]] = {}
    dropped = {}
    for covariate in sorted((covariate.take(samples) for covariate in covariates), key=_fraction):
        is_baseline = sets and strata and covariate.name == strata.name
        if np.ptp(covariate.values) == 0:
            dropped[covariate.name] = "constant"
        elif is_baseline or span.add(covariate.columns()):
            kept[covariate.name] = _recorded_levels(covariate, strata)
        else:
            dropped[covariate.name] = "redundant: the other covariates determine it"
    adjusted, means = Covariates(span.columns), len(sets.sizes) if sets else 1
    if len(samples) - means - span.columns.shape[1] - variable.columns().shape[1] < FEWEST_FREEDOMS:
        raise InputError(
            f"{name!r}: too few samples ({len(samples)}) for {span.columns.shape[1]} covariate "
            f"columns (from {examples(kept, 6)}). Use fewer covariates, or ones with fewer levels."
        )
    # Cases and their matched controls may well share one time.
    if kept and not sets and not span.add(variable.columns()):
        raise InputError(
            f"The covariates ({examples(kept, 12)}) determine the phenotype {name!r}, so nothing "
            "is left to test. Leave out the covariate that stands in for it."
        )
    kept = {one.name: kept[one.name] for one in covariates if one.name in kept}
    return ModelFrame(samples, variable, y, adjusted, strata, kept, dropped, lost)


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


def _recorded_levels(covariate: Variable, strata: Variable | None) -> str | list[str]:
    if covariate.levels is None:
        return "numeric"
    sizes = np.bincount(covariate.values.astype(np.intp))
    is_common = len(sizes) == 2 or sizes.min() >= FEWEST_IN_A_NAMED_LEVEL
    is_safe = is_common and not (strata and strata.name == covariate.name)
    return list(covariate.levels) if is_safe else f"{len(sizes)} levels"


def _level_sizes(y: Variable) -> dict[str, int] | None:
    """None for a measurement."""
    if y.kind is Kind.CONTINUOUS:
        return None
    counts = np.unique(y.values, return_counts=True)[1]
    return dict(zip(y.as_levels().levels or (), counts.tolist(), strict=True))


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


def _refuse_too_few(y: Variable, lost: dict[str, int]) -> None:
    n = len(y.values)
    if n < FEWEST_SAMPLES:
        why = "".join(f"; {count} dropped for {reason}" for reason, count in lost.items())
        raise InputError(f"{y.name!r}: too few samples ({n}{why}). A test needs {FEWEST_SAMPLES}.")


def _check_phenotype(y: Variable) -> None:
    n = len(y.values)
    if np.ptp(y.values) == 0:
        raise InputError(f"{y.name!r} is constant over its {n} samples, so it cannot be tested.")
    if y.levels and y.kind is Kind.CATEGORICAL and len(y.levels) > min(MOST_LEVELS, n / 2):
        raise InputError(
            f"{y.name!r} is non-numeric, with {len(y.levels)} levels in {n} samples "
            f"({examples(y.levels)}). Group them: at most {MOST_LEVELS}, of two samples on average."
        )
    if lone := [level for level, size in (_level_sizes(y) or {}).items() if size == 1]:
        raise InputError(
            f"{y.name!r}: the level {examples(lone)} has only one sample, which cannot be told "
            "from an outlier. Merge it with another level, or leave it out with `subset`."
        )
