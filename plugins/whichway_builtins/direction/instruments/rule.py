"""From an instrument's measures to a claim: the exposure is the cause, is not, or may be."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from whichway_builtins.direction.arrow_test import Z_ONE_SIDED, Z_TWO_SIDED, Assessment
from whichway_builtins.direction.instruments.measures import Measures
from whichway_builtins.direction.instruments.sample import CompleteCases
from whichway_core import Covariates, Floats, Instrument, Mask
from whichway_core.locus import LEAST_F
from whichway_numerics.basis import orthonormal

FEWEST_SPARE_SAMPLES = 30  # Beyond one for each column.
LEAST_F_OF_MANY = 10
# Each test is held to one of these levels, however lenient the false-discovery rate turns out.
LEVEL = 0.01
REACH_LEVEL = 0.015  # A false arrow must also get past the test of a shortfall.
Z_REACH = 2.170
Z_POWER = 0.842  # 80%
# Higher than the level, as the linked variants are the best of many.
Z_LINKED = 3.2
# The tests that part a call from a lean. Failing one costs little, so they are easier to fail.
CALL_LEVEL = 0.05
# By itself, a second route gives more than is predicted. So a shortfall has to be clearer.
SHORTFALL_LEVEL = 0.025
# Below this, tags of one untyped variant that acts on both would pass for agreeing variants.
LEAST_RELIABILITY = 0.5


class Ruling(StrEnum):
    """`{}` stands for the instrument."""

    NO_SLOPE = "{} cannot test this kind of variable"
    FEW_SAMPLES = "too few samples with the {}"
    CONSTANT = "{} or a variable is constant"
    WEAK = "weak {}"
    NO_TREND = "no trend for the {} to test"
    DISAGREE = "parts of the {} disagree"
    NO_EFFECT = "{} lacks the predicted effect"
    NEITHER = "{} has an effect, but not the predicted one"
    UNDECIDED = "too little power with the {}"
    WHOLE = "{} explains the whole association"
    TOO_STRONG = "{} acts too strongly on the other variable"
    LINKED = "linked second {}"
    SECOND_ROUTE = "{} has an effect, but may have a second route"
    FEW_PARTS = "{} has the predicted effect, but it may come from a few of its variants"
    AS_PREDICTED = "{} has the predicted effect"
    PARTS_AGREE = "{} has the predicted effect, in independent parts that agree"
    ASSUMED = "{} has the predicted effect, assuming that it has no other route"


CLAIMING = {
    "supports": (Ruling.AS_PREDICTED, Ruling.PARTS_AGREE, Ruling.ASSUMED),
    "leans": (Ruling.SECOND_ROUTE, Ruling.FEW_PARTS),
    "rules_out": (Ruling.NO_EFFECT,),
}


@dataclass(frozen=True, eq=False)
class Trio:
    """What an instrument's test is made of. A sample that lacks one of the three is left out.

    `own_variants`, `margin` and `winners_curse` are one row's, from a `Question`. The site is the
    exposure or else the outcome. `in_scan` says that nobody has looked at this pair before.
    """

    instrument: Instrument
    exposure: Floats
    outcome: Floats
    site_is_exposure: bool = True
    own_variants: Floats | None = None
    margin: float = np.inf
    winners_curse: float = 0
    in_scan: bool = False


def assess(trio: Trio, covariates: Covariates) -> Assessment:
    """Does the exposure cause the outcome?"""
    values = trio.instrument.values
    complete = np.isfinite(np.column_stack([values, trio.exposure, trio.outcome])).all(axis=1)
    figures = {"n": float(complete.sum())}
    if complete.sum() - covariates.smooth.shape[1] - values.shape[1] < FEWEST_SPARE_SAMPLES:
        return Assessment(Ruling.FEW_SAMPLES, figures=figures)
    measures = measure(trio, complete, covariates)
    if not (measures.instrument.size and measures.exposure.any() and measures.outcome.any()):
        return Assessment(Ruling.CONSTANT, figures=figures)

    figures |= {"f": measures.f, "r2": measures.r2}
    # Several columns share what one would need, down to the usual rule of ten.
    if measures.f <= max(1 + (LEAST_F - 1) / measures.instrument.shape[1], LEAST_F_OF_MANY):
        return Assessment(Ruling.WEAK, figures=figures)

    figures |= measures.estimates()
    if measures.z_slope < Z_ONE_SIDED:
        return Assessment(Ruling.NO_TREND, figures=figures)
    figures["n_needed"] = np.ceil(((Z_REACH + Z_POWER) / measures.predicted) ** 2)
    figures["p_direct"] = 1 - measures.p_shortfall
    if (reason := _short_of_an_arrow(trio, measures)) is Ruling.UNDECIDED:
        needed = float(f"{figures['n_needed']:.2g}")
        amount = f"about {needed:,.0f}" if needed > figures["n"] else "more"
        return Assessment(reason, 1, figures, f"{amount} samples with the {{}}")
    if reason:
        p = measures.p_shortfall if reason is Ruling.NO_EFFECT else 1
        return Assessment(reason, p, figures)
    return Assessment(_grade(trio, measures), measures.p_cause(trio.margin), figures)


def _short_of_an_arrow(trio: Trio, measures: Measures) -> Ruling | None:
    """Why the instrument does not favour its arrow, if it does not."""
    if measures.p_agree < LEVEL:
        return Ruling.DISAGREE
    if measures.p_shortfall <= LEVEL:
        return Ruling.NEITHER if abs(measures.z_reach) > Z_TWO_SIDED else Ruling.NO_EFFECT
    # What chance added to the association, it added to the instrument's effect in proportion.
    by_chance = trio.winners_curse * measures.predicted / (measures.observed or np.inf)
    if min(measures.z_reach, measures.z_reach * (1 - by_chance)) < Z_REACH:
        return Ruling.UNDECIDED
    if measures.z_rest < Z_ONE_SIDED:
        return Ruling.WHOLE
    if measures.observed**2 >= measures.r2 or measures.z_excess > Z_ONE_SIDED:
        return Ruling.TOO_STRONG
    acting = measures.linked[:, measures.z_linked > Z_LINKED]
    if any(measures.z_reach_given(one) < Z_REACH for one in acting.T):
        return Ruling.LINKED
    return None


def _grade(trio: Trio, measures: Measures) -> Ruling:
    """Whether an instrument that favours its arrow survives a test for a route of its own."""
    # With a hidden cause beside it, such a route may give more than the prediction, or less.
    as_predicted = SHORTFALL_LEVEL < measures.p_shortfall < 1 - CALL_LEVEL
    if trio.instrument.parts is None:
        # A user can vouch for an instrument of one pair, but not for its route to every site.
        return Ruling.ASSUMED if as_predicted or not trio.in_scan else Ruling.SECOND_ROUTE
    if (measures.z_linked > Z_LINKED).any():
        return Ruling.SECOND_ROUTE
    # Only a site's variants may pass by this test: a heritable confounder gets a score past it.
    if trio.site_is_exposure and as_predicted:
        return Ruling.AS_PREDICTED
    if measures.reliability < LEAST_RELIABILITY:
        return Ruling.SECOND_ROUTE
    if measures.p_few_parts_act < CALL_LEVEL and measures.z_reach_without_a_part > Z_ONE_SIDED:
        return Ruling.PARTS_AGREE
    return Ruling.SECOND_ROUTE if trio.site_is_exposure else Ruling.FEW_PARTS


def measure(trio: Trio, complete: Mask, covariates: Covariates) -> Measures:
    """A site's own variants are kept out of the phenotype's instrument, which may hold them."""
    own, nothing = trio.own_variants, np.empty((len(complete), 0))
    sample = CompleteCases.of(complete, covariates, None if trio.site_is_exposure else own)
    values, exposure = trio.instrument.values, trio.exposure[:, None]
    optional = trio.instrument.linked, trio.instrument.parts, own if trio.site_is_exposure else None
    tables = [
        *(values, exposure, trio.outcome[:, None]),
        *(_bends(values, complete), _bends(exposure, complete)),
        *(nothing if table is None else table for table in optional),
    ]
    edges = np.cumsum([table.shape[1] for table in tables[:-1]])
    columns, cause, effect, *others = np.split(sample.adjust(np.hstack(tables)), edges, axis=1)
    return Measures(sample, orthonormal(columns), cause[:, 0], effect[:, 0], *others)


def _bends(columns: Floats, complete: Mask) -> Floats:
    """(all samples × terms): the curves that would be fitted if these were covariates."""
    known = Covariates(columns[complete].astype(float))
    bends = np.zeros((len(columns), known.smooth.shape[1] - known.plain.shape[1]))
    bends[complete] = known.smooth[:, known.plain.shape[1] :]
    return bends
