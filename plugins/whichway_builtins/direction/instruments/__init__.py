"""Evidence from instruments: does what moves one variable move the other too, as predicted?

`sample` adjusts the columns, `measures` computes the tests, and `rule` reads them. The two
plugins are mirror images, so the rest of the package speaks of an exposure and an outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.direction.instruments.rule import (
    CALLS,
    LEANS,
    Assessment,
    Ruling,
    Trio,
    assess,
)
from whichway_builtins.direction.instruments.words import UNIT, Role, about, column_names, to_settle
from whichway_core import About, Array, Claims, Kind, Needs, Question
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
        return _claims([Assessment(Ruling.NO_SLOPE)] * len(question.x), role)
    trios = (_trio(question, row, role) for row in range(len(question.x)))
    return _claims([assess(trio, covariates) for trio in trios], role)


def _trio(question: Question, row: int, role: Role) -> Trio:
    x, y = question.x.values[row], question.problem.y.values
    of_row = (
        None if question.own_variants is None else question.own_variants[row],
        np.inf if question.margins is None else question.margins[row],
        0 if question.winners_curse is None else question.winners_curse[row],
        bool(question.term),
    )
    if role is OF_X:
        assert question.instruments_x is not None
        return Trio(question.instruments_x[row], x, y, True, *of_row)
    assert question.instruments_y is not None
    return Trio(question.instruments_y, y, x, False, *of_row)


def _claims(assessments: Sequence[Assessment], role: Role) -> Claims:
    def arrow_for(*reasons: Ruling) -> Array:
        return np.array(
            [role.arrow if one.reason in reasons else "" for one in assessments], object
        )

    columns = {
        name: np.array([one.figures.get(figure, np.nan) for one in assessments], float)
        for figure, name in column_names(role).items()
    }
    return Claims(
        np.array([role.fill(one.reason) for one in assessments], object),
        supports=arrow_for(*CALLS),
        leans=arrow_for(*LEANS),
        rules_out=arrow_for(Ruling.NO_EFFECT),
        p=np.array([one.p for one in assessments]),
        to_settle=np.array([role.fill(to_settle(one)) for one in assessments], object),
        columns=columns
        | {f"{role.effect}_unit": np.full(len(assessments), role.fill(UNIT), object)},
    )
