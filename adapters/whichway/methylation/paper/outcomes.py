"""Each hit as a predictor: an odds ratio, a hazard ratio, or a change in the phenotype."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Self

import numpy as np

from whichway.data.p_values import as_z
from whichway.design.designs import Design
from whichway.design.effect_words import comparison, level_in_words
from whichway.design.typed_columns import TypedColumns
from whichway.engine import defaults
from whichway.engine.plan import Plan
from whichway.facts.paper import OutcomeModel
from whichway_core import (
    Block,
    Columns,
    Covariates,
    Floats,
    InputError,
    Ints,
    Kind,
    Phenotype,
    Scorer,
)
from whichway_core.offers import offers
from whichway_numerics.groups import Grouping

NOMINAL_P, NOMINAL_Z = 0.05, 1.959964
# A coefficient for each set of m samples inflates a log odds ratio about m / (m − 1) times.
LARGEST_MATCHED_SET = 6
# A set with more ways to choose its cases is cut into small ones, which loses only precision.
MOST_CHOICES = 1_000


@dataclass(frozen=True, eq=False)
class OutcomeFit:
    scorer: Scorer
    model: OutcomeModel
    unit: str

    @classmethod
    def of(cls, plan: Plan, design: Design, columns: TypedColumns) -> Self | None:
        """None for unordered levels and interactions, which are no one's outcome."""
        y, sets = design.y, None
        if y.kind is Kind.TIME_TO_EVENT:
            model, unit = OutcomeModel.COX, "hazard ratio"
        elif y.kind is Kind.CONTINUOUS:
            of_levels = "levels of " if design.is_trend else ""
            model, unit = OutcomeModel.LINEAR, f"change in {of_levels}{design.record['phenotype']}"
        elif y.kind is Kind.TWO_LEVEL:
            model, unit = OutcomeModel.LOGISTIC, f"odds ratio of {_case_against_control(design)}"
            if (sets := _matched_sets(design, columns)) is not None:
                model = OutcomeModel.CONDITIONAL
        else:
            return None
        if not (bind := offers(plan.registry.statistics.get(defaults.EFFECTS)).as_predictor):
            return None
        try:
            scorer = (
                bind(y, design.covariates) if sets is None else _conditional(bind, design, sets)
            )
        except InputError:  # The covariates alone tell each set's case from its controls.
            return None
        return cls(scorer, model, f"{unit}, per SD of methylation")


def outcome_columns(fit: OutcomeFit | None, measured: Columns, p_linear: Floats) -> Columns:
    """From the columns of the fit's scorer, and each site's `own_sd`."""
    bounds, unit = np.full((3, len(p_linear)), np.nan), np.full(len(p_linear), "", object)
    if fit:
        slope, margin = measured["estimate"], measured["margin"]
        # An interval must not claim a slope that the guarded test does not find.
        is_bold = (p_linear > NOMINAL_P) & (margin < np.abs(slope))
        z = as_z(np.log(p_linear[is_bold]))
        margin[is_bold] = np.abs(slope[is_bold]) * NOMINAL_Z / np.maximum(z, 0.1)
        bounds = np.array([slope, slope - margin, slope + margin]) * measured["own_sd"]
        bounds = bounds if fit.model is OutcomeModel.LINEAR else np.exp(np.minimum(bounds, 700))
        unit[:] = np.where(measured["penalised"], f"{fit.unit} (penalised)", fit.unit)
    names = ("outcome_effect", "outcome_low", "outcome_high")
    return {**dict(zip(names, bounds, strict=True)), "outcome_unit": unit}


def _case_against_control(design: Design) -> str:
    if " − " in (words := comparison(design.record)):
        return words.replace(" − ", " against ")
    ends = design.y.values.max(), design.y.values.min()
    return " against ".join(level_in_words(design.record["phenotype"], f"{end:g}") for end in ends)


def _conditional(
    bind: Callable[[Phenotype, Covariates], Scorer], design: Design, sets: Ints
) -> Scorer:
    """Each way to choose a set's cases is a row of their sums, and the real way is the event.

    A Cox model of these rows has the exact conditional likelihood. On the samples themselves, it
    would take several cases as tied times, and shrink the log odds ratio by up to a half.
    """
    from scipy import sparse

    cases, parts = design.y.values == design.y.values.max(), []
    for members in (np.flatnonzero(sets == code) for code in np.unique(sets)):
        is_large = comb(len(members), cases[members].sum()) > MOST_CHOICES
        parts += np.array_split(members, len(members) // LARGEST_MATCHED_SET if is_large else 1)
    ways = [[*combinations(one, cases[one].sum())] for one in parts if cases[one].any()]
    rows = [way for some in ways for way in some]
    chosen, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    sums = sparse.csr_array((np.ones(len(chosen)), chosen, starts), (len(rows), len(cases)))
    strata = np.repeat(np.arange(len(ways)), [*map(len, ways)])
    y = Phenotype(np.ones(len(rows)), Kind.TIME_TO_EVENT, sums @ ~cases == 0, strata=strata)
    # The sets' own columns vanish, and so take no hidden factor's place.
    within = sums @ Grouping(sets).deviations(design.covariates.values)
    score = bind(y, replace(design.covariates.take(chosen[starts[:-1]]), values=within))
    return lambda block: score(Block.of(np.ascontiguousarray(block.values @ sums.T)))


def _matched_sets(design: Design, columns: TypedColumns) -> Ints | None:
    """The covariate with the most levels, if they are small or hold one case each."""
    names = [name for name, levels in design.record["covariates"].items() if levels != "numeric"]
    factors = [columns.variable(design.term, name).take(design.samples) for name in names]
    if not factors:
        return None
    codes = max((np.unique(one.values, return_inverse=True)[1] for one in factors), key=np.max)
    cases = np.bincount(codes, design.y.values == design.y.values.max())
    is_small = len(codes) <= LARGEST_MATCHED_SET * len(cases)
    return codes if len(cases) > 2 and (is_small or cases.max() == 1) else None
