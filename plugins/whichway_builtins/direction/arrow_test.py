"""What the tests of one arrow share: from each pair's reason and figures to claims and words."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whichway_core import About, Array, Claims
from whichway_core.evidence import EFFECTS

Z_ONE_SIDED = 2.326  # 1%
Z_TWO_SIDED = 2.576  # 1%
ENDS = {"_low": "The lower end of its 95% interval.", "_high": "The upper end of its 95% interval."}


@dataclass(frozen=True)
class Assessment:
    """The reason implies the claim. `p` is the claim's: 1 without one, and NaN without a test.

    `to_settle` is given where the figures say what would decide.
    """

    reason: str
    p: float = np.nan
    figures: Mapping[str, Any] = field(default_factory=dict)
    to_settle: str = ""


@dataclass(frozen=True)
class ArrowTest:
    """The words and columns of the evidence `name`, which tests one arrow.

    `claiming` lists the reasons for each kind of claim. `meanings` explains the reasons, and
    `settling` says what would decide their pairs. `figures` explains the figures, of which those
    that end in "variant" are text. `fill` finishes any placeholders of the evidence's own.
    """

    name: str
    arrow: str
    claiming: Mapping[str, Collection[str]]
    meanings: Mapping[Any, str]
    settling: Mapping[Any, str]
    figures: Mapping[str, str]
    fill: Callable[[str], str] = str

    def about(self, description: str, methods: str, *references: str) -> About:
        fill = self.fill
        columns = {self._column(name): fill(meaning) for name, meaning in self.figures.items()}
        terms = {fill(reason): fill(meaning) for reason, meaning in self.meanings.items()}
        return About(fill(description), fill(methods), references, columns=columns, terms=terms)

    def claims(self, found: Sequence[Assessment], units: Sequence[str]) -> Claims:
        """`units` are those of each row's effect."""

        def worded(texts: Sequence[str]) -> Array:
            filled = {text: self.fill(text) for text in set(texts)}
            return np.array([filled[text] for text in texts], object)

        arrows = {
            claim: np.array([self.arrow if one.reason in reasons else "" for one in found], object)
            for claim, reasons in self.claiming.items()
        }
        columns = {}
        for name in self.figures:
            blank, kind = ("", object) if name.endswith("variant") else (np.nan, float)
            columns[self._column(name)] = np.array(
                [x.figures.get(name, blank) for x in found], kind
            )
        return Claims(
            worded([one.reason for one in found]),
            **arrows,
            p=np.array([one.p for one in found]),
            to_settle=worded([one.to_settle or self.settling.get(one.reason, "") for one in found]),
            columns=columns | {self._column("effect_unit"): worded(units)},
        )

    def _column(self, figure: str) -> str:
        is_effect = figure.startswith("effect")
        return (
            figure.replace("effect", EFFECTS[self.arrow]) if is_effect else f"{self.name}_{figure}"
        )


def with_ends(**meanings: str) -> dict[str, str]:
    """The meanings of some estimates, and of their intervals' ends."""
    return {
        name + end: ENDS.get(end, text) for name, text in meanings.items() for end in ("", *ENDS)
    }


def intervals(quantile: float, **estimates: tuple[float, float]) -> dict[str, float]:
    """The figures of `with_ends`, from each estimate and its standard error."""
    return {
        name + end: value + side * quantile * se
        for name, (value, se) in estimates.items()
        for end, side in zip(("", *ENDS), (0, -1, 1), strict=True)
    }
