"""From an instrument's measures to a claim: the exposure is the cause, is not, or may be."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from whichway_builtins.direction.instruments.measures import Measures
from whichway_builtins.direction.instruments.sample import Sample, span
from whichway_core import Covariates, Floats, Instrument

FEWEST_FREEDOMS = 30
LEAST_F = 20
LEAST_F_OF_MANY = 10
# Each test is held to one of these levels, however lenient the false-discovery rate turns out.
LEVEL = 0.01
Z_ONE_SIDED = 2.326
REACH_LEVEL = 0.015  # A false arrow must also get past the test of a shortfall.
Z_REACH = 2.170
Z_TWO_SIDED = 2.576
Z_POWER = 0.842  # 80%
# Higher than the level, as the rivals are the best of many.
Z_RIVAL = 3.2


class Reason(StrEnum):
    """`{}` stands for the instrument."""

    NO_SLOPE = "{} cannot test this kind of variable"
    FEW_SAMPLES = "too few samples with the {}"
    CONSTANT = "{} or a variable is constant"
    WEAK = "weak {}"
    NO_TREND = "no trend for the {} to test"
    DISAGREE = "columns of the {} disagree"
    NO_EFFECT = "{} lacks the predicted effect"
    NEITHER = "{} has an effect, but not the predicted one"
    UNDECIDED = "too little power with the {}"
    WHOLE = "{} explains the whole association"
    TOO_STRONG = "{} acts too strongly on the other variable"
    RIVAL = "linked second {}"
    AS_PREDICTED = "{} has the predicted effect"


@dataclass(frozen=True)
class Assessment:
    """`p` is the claim's p-value: 1 without a claim, and NaN without a test."""

    reason: Reason
    p: float = np.nan
    figures: dict[str, float] = field(default_factory=dict)


def assess(
    instrument: Instrument,
    exposure: Floats,
    outcome: Floats,
    covariates: Covariates,
    margin: float,
    winners_curse: float = 0,
) -> Assessment:
    """Does the exposure cause the outcome?

    Parameters
    ----------
    instrument, exposure, outcome
        A sample that lacks any of them is left out.
    covariates
        Taken out of every column.
    margin, winners_curse
        As in `Question`: infinite and 0 for a pair that was not picked for its association.

    Returns
    -------
    The reason, which implies the claim, with its p-value and the figures for the tables.
    """
    complete = np.isfinite(np.column_stack([instrument.values, exposure, outcome])).all(axis=1)
    figures = {"n": float(complete.sum())}
    if complete.sum() - covariates.smooth.shape[1] - instrument.values.shape[1] < FEWEST_FREEDOMS:
        return Assessment(Reason.FEW_SAMPLES, figures=figures)
    measures = _measure(Sample.of(complete, covariates), instrument.values, exposure, outcome)
    if not (measures.instrument.size and measures.exposure.any() and measures.outcome.any()):
        return Assessment(Reason.CONSTANT, figures=figures)

    figures |= {"f": measures.f, "r2": measures.r2}
    # Several columns share what one would need, down to the usual rule of ten.
    if measures.f <= max(1 + (LEAST_F - 1) / measures.instrument.shape[1], LEAST_F_OF_MANY):
        return Assessment(Reason.WEAK, figures=figures)

    figures |= measures.estimates()
    if measures.z_slope < Z_ONE_SIDED:
        return Assessment(Reason.NO_TREND, figures=figures)
    figures["n_needed"] = np.ceil(((Z_REACH + Z_POWER) / measures.predicted) ** 2)
    return Assessment(*_read(measures, instrument.linked, margin, winners_curse), figures)


def _read(
    measures: Measures, rivals: Floats | None, margin: float, winners_curse: float
) -> tuple[Reason, float]:
    if measures.p_columns_agree < LEVEL:
        return Reason.DISAGREE, 1
    has_effect = abs(measures.z_reach) > Z_TWO_SIDED
    if measures.p_shortfall <= LEVEL:
        return (Reason.NEITHER, 1) if has_effect else (Reason.NO_EFFECT, measures.p_shortfall)
    # What chance added to the association, it added to the instrument's effect in proportion.
    corrected = measures.z_reach * (
        1 - winners_curse * measures.predicted / (measures.observed or np.inf)
    )
    if min(measures.z_reach, corrected) < Z_REACH:
        return Reason.UNDECIDED, 1
    if measures.z_rest < Z_ONE_SIDED:
        return Reason.WHOLE, 1
    if measures.observed**2 >= measures.r2 or measures.z_excess > Z_ONE_SIDED:
        return Reason.TOO_STRONG, 1
    if rivals is not None and rivals.size:
        for rival in measures.sample.adjust(rivals).T:
            if measures.z_rival(rival) > Z_RIVAL and measures.z_reach_given(rival) < Z_REACH:
                return Reason.RIVAL, 1
    return Reason.AS_PREDICTED, measures.p_cause(margin)


def _measure(sample: Sample, instrument: Floats, exposure: Floats, outcome: Floats) -> Measures:
    parts = [
        instrument,
        exposure[:, None],
        outcome[:, None],
        _bends(instrument, sample),
        _bends(exposure[:, None], sample),
    ]
    edges = np.cumsum([part.shape[1] for part in parts[:-1]])
    columns, cause, effect, *bends = np.split(sample.adjust(np.hstack(parts)), edges, axis=1)
    return Measures(sample, span(columns), cause[:, 0], effect[:, 0], *bends)


def _bends(columns: Floats, sample: Sample) -> Floats:
    """(all samples × terms): the curves that would be fitted if these were covariates."""
    known = Covariates(columns[sample.complete].astype(float))
    bends = np.zeros((len(columns), known.smooth.shape[1] - known.plain.shape[1]))
    bends[sample.complete] = known.smooth[:, known.plain.shape[1] :]
    return bends
