"""Charts as files, at the widths that journals ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from whichway.present.charts.axes import plain
from whichway.present.charts.chart import Chart
from whichway.present.plots.painting import paint

ONE_COLUMN, TWO_COLUMNS = 85 / 25.4, 170 / 25.4
DOTS_AN_INCH = 600


@dataclass(frozen=True)
class Subplot:
    chart: Chart
    title: str = ""


def save_figure(rows: Sequence[Sequence[Subplot]], stem: Path, *, wide: bool) -> Path:
    """As PDF, with text that can be edited, and as PNG. Gives the PDF's path."""
    size = TWO_COLUMNS if wide else ONE_COLUMN, 3.1 if len(rows) == 1 else 2.3 * len(rows)
    with rc_context({"font.size": 8, "pdf.fonttype": 42, "axes.linewidth": 0.6}):
        figure = Figure(size, layout="constrained")
        grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
        for ax, panel in zip(grid.flat, (one for row in rows for one in row), strict=True):
            paint(panel.chart, ax)
            room = 16 if ax.get_legend() else 6
            ax.set_title(plain(panel.title, 45), loc="left", size=9, pad=room, parse_math=False)
        for suffix in ("png", "pdf"):
            figure.savefig(path := stem.with_name(f"{stem.name}.{suffix}"), dpi=DOTS_AN_INCH)
    return path
