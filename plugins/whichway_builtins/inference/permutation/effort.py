"""How many permutations a site gets."""

from typing import NamedTuple, Self

from whichway_core import Problem

# Down to this p-value, plain permutations cost less than splitting does.
TAIL = 0.01
MOST_PERMUTATIONS = 9_999
# A p-value's relative error is about one over the root of these. In a scan, nearly all the cost is
# in sites whose p-value matters to nobody.
THOROUGH_STOP, SCAN_STOP = 20, 3


class Effort(NamedTuple):
    """A site stops once `stop_after` permutations reach its statistic, or after `permutations`.

    With `follows_tail`, one that less than `TAIL` of them have reached goes on by splitting.
    """

    stop_after: int
    permutations: int
    follows_tail: bool

    @classmethod
    def of(cls, stop_after: int | None, permutations: int | None, problem: Problem) -> Self:
        if permutations:
            return cls(stop_after or THOROUGH_STOP, permutations, follows_tail=False)
        stop_after = stop_after or (THOROUGH_STOP if problem.thorough else SCAN_STOP)
        return cls(stop_after, min(round(stop_after / TAIL), MOST_PERMUTATIONS), follows_tail=True)
