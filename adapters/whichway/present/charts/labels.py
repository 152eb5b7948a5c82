"""Which labels have room. `letter` is the share of the chart's width that one letter takes."""

import numpy as np

from whichway.present.charts.axes import Axis
from whichway.present.charts.chart import Chart, Name

LETTER_WIDTH = 0.64  # In units of the font size.
HEIGHT = 150  # In points: about the least that a chart with names has.
LINE_HEIGHT = 8.5 / HEIGHT
MOST_NAMED = 12


def spaced_ticks(axis: Axis, letter: float) -> dict[float, str]:
    """Leaves out the ticks whose text would touch the one before, or stick far out."""
    kept, free = {}, -np.inf
    for (place, text), share in zip(axis.ticks.items(), axis.shares([*axis.ticks]), strict=True):
        half = letter * (len(text) + 0.6) / 2
        if share - half >= free and share + half <= 1 + 2.5 * letter:
            kept[place], free = text, share + half
    return kept


# Where a name may go: the share of its text that is before the point, and a shift in points.
Spot = tuple[float, float, float]
SPOTS = ((0.5, 0, 4.5), (0, 4, -3), (1, -4, -3))


def placed_names(chart: Chart, letter: float) -> list[tuple[Name, Spot]]:
    """Each name over its point or else beside it, if it covers no earlier name there."""
    placed: list[tuple[Name, Spot]] = []
    taken: list[tuple[float, float, float]] = []
    for name in chart.names:
        across, height = chart.x.shares([name.x])[0], chart.y.shares([name.y])[0]
        width = (len(name.text) + 0.5) * letter
        for before, shift, lift in SPOTS:
            left, up = across - before * width, height + lift / HEIGHT
            right = left + width
            covers = (left < b and a < right and abs(up - u) < LINE_HEIGHT for a, b, u in taken)
            if left > -letter and right < 1 + 2 * letter and not any(covers):
                placed.append((name, (before, shift, lift)))
                taken.append((left, right, up))
                break
    return placed[:MOST_NAMED]
