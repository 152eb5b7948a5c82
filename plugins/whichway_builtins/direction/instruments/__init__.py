"""Evidence from instruments: does what moves one variable move the other too, as predicted?

`sample` adjusts the columns, `measures` computes the tests, and `rule` reads them. The two
plugins are mirror images, so the rest of the package speaks of an exposure and an outcome.
"""

from dataclasses import dataclass

import numpy as np

from whichway_builtins.direction.arrow_test import ArrowTest, Assessment
from whichway_builtins.direction.instruments.rule import Ruling, Trio, assess
from whichway_builtins.direction.instruments.words import UNIT, words_for
from whichway_core import Claims, Kind, Needs, Question


@dataclass(frozen=True)
class InstrumentsOfX:
    """Supports or rules out x → y, by whether an instrument of x moves y as predicted."""

    name = "instruments_x"
    needs = Needs.INSTRUMENTS_X
    _test, about = words_for("x")

    def weigh(self, question: Question) -> Claims:
        """Each row is an exposure with an instrument of its own, and y is the outcome."""
        return _weigh(question, self._test, of_x=True)


@dataclass(frozen=True)
class InstrumentsOfY:
    """Supports or rules out y → x, by whether an instrument of y moves x as predicted."""

    name = "instruments_y"
    needs = Needs.INSTRUMENTS_Y
    _test, about = words_for("y")

    def weigh(self, question: Question) -> Claims:
        """y is the exposure, and each row is an outcome."""
        return _weigh(question, self._test, of_x=False)


def _weigh(question: Question, test: ArrowTest, *, of_x: bool) -> Claims:
    y, rows = question.problem.y, len(question.x)
    if y.kind not in (Kind.CONTINUOUS, Kind.TWO_LEVEL):
        return test.claims([Assessment(Ruling.NO_SLOPE)] * rows, [UNIT] * rows)
    found = []
    for row, x in enumerate(question.x.values):
        instrument = (question.instruments_x or ())[row] if of_x else question.instruments_y
        assert instrument
        own = None if question.own_variants is None else question.own_variants[row]
        margin = np.inf if question.margins is None else question.margins[row]
        curse = 0 if question.winners_curse is None else question.winners_curse[row]
        exposure, outcome = (x, y.values) if of_x else (y.values, x)
        trio = Trio(instrument, exposure, outcome, of_x, own, margin, curse, bool(question.term))
        found.append(assess(trio, question.problem.covariates))
    return test.claims(found, [UNIT] * rows)
