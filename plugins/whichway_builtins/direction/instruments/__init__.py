"""Evidence from instruments: does what moves one variable move the other too, as predicted?

`sample` adjusts the columns, `measures` computes the tests, and `rule` reads them. The two
plugins are mirror images, so the rest of the package speaks of an exposure and an outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.direction.instruments.rule import Assessment, Reason, assess
from whichway_builtins.direction.instruments.words import UNIT, Role, about, column_names
from whichway_core import About, Claims, Kind, Needs, Question
from whichway_core.evidence import X_TO_Y, Y_TO_X

OF_X = Role("x", X_TO_Y, effect="causal_effect")
OF_Y = Role("y", Y_TO_X, effect="reverse_effect")


@dataclass(frozen=True)
class InstrumentsOfX:
    """Supports or rules out x → y, by whether an instrument of x moves y as predicted."""

    name = "instruments_x"
    needs = Needs.INSTRUMENTS_X
    about: ClassVar[About] = about(OF_X)

    def weigh(self, question: Question) -> Claims:
        """Each row is an exposure with an instrument of its own, and y is the outcome."""
        return _weigh(question, OF_X)


@dataclass(frozen=True)
class InstrumentsOfY:
    """Supports or rules out y → x, by whether an instrument of y moves x as predicted."""

    name = "instruments_y"
    needs = Needs.INSTRUMENTS_Y
    about: ClassVar[About] = about(OF_Y)

    def weigh(self, question: Question) -> Claims:
        """y is the exposure, and each row is an outcome."""
        return _weigh(question, OF_Y)


def _weigh(question: Question, role: Role) -> Claims:
    y, covariates = question.problem.y, question.problem.covariates
    if y.kind not in (Kind.CONTINUOUS, Kind.TWO_LEVEL):
        return _claims([Assessment(Reason.NO_SLOPE)] * len(question.x), role)
    margins = np.full(len(question.x), np.inf) if question.margins is None else question.margins
    winners_curse = (
        np.zeros(len(question.x)) if question.winners_curse is None else question.winners_curse
    )
    assessments = []
    for row, x in enumerate(question.x.values):
        if role is OF_X:
            assert question.instruments_x is not None
            instrument, exposure, outcome = question.instruments_x[row], x, y.values
        else:
            assert question.instruments_y is not None
            instrument, exposure, outcome = question.instruments_y, y.values, x
        assessments.append(
            assess(instrument, exposure, outcome, covariates, margins[row], winners_curse[row])
        )
    return _claims(assessments, role)


def _claims(assessments: Sequence[Assessment], role: Role) -> Claims:
    reasons = np.array([one.reason.value for one in assessments], object)
    return Claims(
        np.array([role.fill(reason) for reason in reasons], object),
        supports=np.where(reasons == Reason.AS_PREDICTED.value, role.arrow, ""),
        rules_out=np.where(reasons == Reason.NO_EFFECT.value, role.arrow, ""),
        p=np.array([one.p for one in assessments]),
        columns={
            name: np.array([one.figures.get(figure, np.nan) for one in assessments], float)
            for figure, name in column_names(role).items()
        }
        | {f"{role.effect}_unit": np.full(len(reasons), role.fill(UNIT), object)},
    )
