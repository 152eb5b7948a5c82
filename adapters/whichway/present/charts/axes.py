"""An axis: its range, its scale and its ticks."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from whichway.present.wording import number_text
from whichway_core import Floats

LONGEST_LABEL = 30
# One p-value of 1e-200 would flatten the rest, so a tall axis turns logarithmic.
LINEAR_UP_TO = 10.0
TALL = 30.0


@dataclass(frozen=True, eq=False)
class Axis:
    """`ticks` gives the text at each place. A tall scale is linear up to 10, and then a log."""

    label: str
    low: float
    high: float
    ticks: dict[float, str]
    scale: Literal["even", "log", "tall"] = "even"

    @property
    def ends(self) -> Floats:
        return np.array([self.low, self.high], float)

    def shares(self, values: Floats | list[float]) -> Floats:
        """Places along the axis, from 0 to 1."""
        start, end = self._stretched(self.ends)
        shares: Floats = (self._stretched(np.asarray(values, float)) - start) / (end - start)
        return shares

    def _stretched(self, values: Floats) -> Floats:
        if self.scale != "tall":
            return np.log(values) if self.scale == "log" else values
        # As in matplotlib's "symlog", the linear part is as long as 10/9 of a decade.
        tens = values / LINEAR_UP_TO
        stretched: Floats = np.minimum(tens, 1) * 10 / 9 + np.log10(np.maximum(tens, 1))
        return stretched


def round_ticks(low: float, high: float, most: int, smallest_step: float = 0) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, which cut the range into about `most` parts."""
    rough = max((high - low) / most, smallest_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    return [step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def value_axis(label: str, values: Floats, most: int = 6) -> Axis:
    """Wide enough for all these values."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = 0.05 * (high - low) or 0.1 * abs(low) or 1.0
    ticks = round_ticks(low - margin, high + margin, most)
    return Axis(label, low - margin, high + margin, {one: number_text(one, 12) for one in ticks})


def evidence_axis(top: float, label: str = "−log₁₀ p") -> Axis:
    """An axis of −log10 p that reaches past `top`."""
    if top <= TALL:
        high = 1.15 * max(top, 2)
        return Axis(label, 0, high, {one: f"{one:.0f}" for one in round_ticks(0, high, 5, 1)})
    high, steps = 1.6 * top, (1, 2, 5) if top < 150 else (1, 3) if top < 1000 else (1,)
    ticks = [0, 5, *(step * 10**k for k in range(1, int(np.log10(top)) + 2) for step in steps)]
    named = {float(one): str(one) for one in ticks if one <= high}
    return Axis(f"{label} (log above 10)", 0, high, named, "tall")


def heights(log10_p: Floats) -> Floats:
    """−log10 p. A p-value that was too small for a float is drawn at a float's limit."""
    return np.where(log10_p == -np.inf, -np.log10(np.finfo(float).smallest_subnormal), -log10_p)


def plain(name: object, longest: int = LONGEST_LABEL) -> str:
    """A name from a user's file as a label: short and printable."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= longest else text[: longest - 1] + "…"
