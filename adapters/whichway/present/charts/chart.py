"""A chart is two axes and some marks. Sizes are in points, and text is never markup."""

from dataclasses import dataclass, field

import numpy as np

from whichway.present.charts.axes import Axis
from whichway_core import Floats, Ints, Mask

INK = "#1f2937"
HIT = "#1d5fa8"
MISSED = "#d95f0e"
GREY = "#9aa5b1"
PALE = "#c5cdd6"
LEVELS = (HIT, MISSED, "#1b8a6b", "#8e5aa8", "#a6761d", INK)
"""For a factor's levels."""

CELLS = (480, 160)
"""Across and up. Of the opaque dots in one cell, one is drawn."""
FEW_DOTS = 200


@dataclass(frozen=True, eq=False)
class Dots:
    x: Floats
    y: Floats
    colour: str
    size: float
    label: str = ""
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Line:
    """It breaks wherever a value is NaN."""

    x: Floats
    y: Floats
    colour: str = INK
    width: float = 0.6
    label: str = ""
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Band:
    x: Floats
    low: Floats
    high: Floats
    colour: str
    opacity: float


@dataclass(frozen=True)
class Name:
    """Text to go over a point, if there is room."""

    x: float
    y: float
    text: str


Mark = Dots | Line | Band


@dataclass(frozen=True, eq=False)
class Chart:
    """Later marks cover earlier ones, and earlier names have the first claim to room."""

    x: Axis
    y: Axis
    marks: list[Mark]
    names: list[Name] = field(default_factory=list)

    def visible(self, dots: Dots) -> Ints:
        """Which dots to draw: one of each crowd that would cover each other."""
        drawn = np.flatnonzero(np.isfinite(dots.x + dots.y))
        if len(drawn) <= FEW_DOTS or dots.opacity < 1:
            return drawn
        across, up = (
            (axis.shares(values[drawn]).clip(0, 1) * (cells - 1)).astype(np.intp)
            for axis, values, cells in zip((self.x, self.y), (dots.x, dots.y), CELLS, strict=True)
        )
        owners = np.full(CELLS, -1)
        owners[across, up] = drawn
        return owners[owners >= 0]


def level(axis: Axis, y: float, label: str = "") -> Line:
    """A dashed line across the whole of `axis`."""
    return Line(axis.ends, np.full(2, y), label=label, dashed=True)


def strokes(
    x: tuple[Floats, Floats], y: tuple[Floats, Floats], colour: str, width: float, label: str = ""
) -> Line:
    """Separate straight lines, from each (x[0], y[0]) to its (x[1], y[1])."""
    xs, ys = (np.column_stack([*ends, np.full(len(ends[0]), np.nan)]).ravel() for ends in (x, y))
    return Line(xs, ys, colour, width, label)


def hit_dots(x: Floats, y: Floats, is_hit: Mask, others: str = GREY) -> list[Mark]:
    """The hits in blue, over the others."""
    pairs = (~is_hit, others), (is_hit, HIT)
    return [Dots(x[chosen], y[chosen], colour, dot_size(len(x))) for chosen, colour in pairs]


def jitter(count: int, seed: int = 0) -> Floats:
    """Offsets from −½ to ½, the same every time."""
    return np.random.default_rng(seed).uniform(-0.5, 0.5, count)


def dot_size(count: int) -> float:
    return 4.5 if count < 100 else 3.2 if count < 2_000 else 2.6
