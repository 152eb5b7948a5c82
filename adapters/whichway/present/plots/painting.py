"""A chart on matplotlib's Axes."""

from matplotlib.axes import Axes

from whichway.present.charts.axes import LINEAR_UP_TO
from whichway.present.charts.chart import FEW_DOTS, INK, Band, Chart, Dots, Line
from whichway.present.charts.labels import LETTER_WIDTH, placed_names, spaced_ticks

ALIGNMENTS = {0: "left", 0.5: "center", 1: "right"}


def paint(chart: Chart, ax: Axes | None, size: tuple[float, float] = (4.5, 4.0)) -> Axes:
    """On `ax`, or on a new figure of this size in inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    width = ax.bbox.width * 72 / ax.figure.dpi
    letter = LETTER_WIDTH * float(ax.xaxis.label.get_fontsize()) / width
    for axis, own, set_scale, ticks in (
        (chart.x, ax.xaxis, ax.set_xscale, spaced_ticks(chart.x, letter)),
        (chart.y, ax.yaxis, ax.set_yscale, chart.y.ticks),
    ):
        if axis.scale == "tall":
            set_scale("symlog", linthresh=LINEAR_UP_TO, linscale=1)
        elif axis.scale == "log":
            set_scale("log")
        own.set_ticks(list(ticks), [_inert(text) for text in ticks.values()])
        own.set_ticks([], minor=True)
        own.set_label_text(_inert(axis.label))
    for order, mark in enumerate(chart.marks):
        _draw(ax, chart, mark, 1 + order / len(chart.marks))
    ax.set(xlim=tuple(chart.x.ends), ylim=tuple(chart.y.ends))
    for name, (before, right, up) in placed_names(chart, letter):
        ax.annotate(
            _inert(name.text),
            (name.x, name.y),
            (right, up),
            textcoords="offset points",
            ha=ALIGNMENTS[before],
            size="small",
            color=INK,
        )
    _add_legend(ax, letter)
    return ax


def _draw(ax: Axes, chart: Chart, mark: Dots | Line | Band, order: float) -> None:
    if isinstance(mark, Band):
        ax.fill_between(
            mark.x, mark.low, mark.high, color=mark.colour, alpha=mark.opacity, lw=0, zorder=order
        )
    elif isinstance(mark, Line):
        (line,) = ax.plot(mark.x, mark.y, color=mark.colour, lw=mark.width, zorder=order)
        line.set(linestyle=(0, (4, 3)) if mark.dashed else "-", label=_inert(mark.label))
    elif len(kept := chart.visible(mark)):
        (line,) = ax.plot(mark.x[kept], mark.y[kept], "o", color=mark.colour, ms=mark.size, mew=0)
        line.set(alpha=mark.opacity, zorder=order, label=_inert(mark.label))
        line.set_rasterized(len(mark.x) > FEW_DOTS)


def _add_legend(ax: Axes, letter: float) -> None:
    """Above the plot, where it can hide no point, in as many columns as fit."""
    if labels := ax.get_legend_handles_labels()[1]:
        ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=max(int(1.25 / (letter * (max(map(len, labels)) + 3))), 1),
            frameon=False,
            fontsize="small",
            borderaxespad=0,
            borderpad=0.2,
            handlelength=1.4,
            handletextpad=0.3,
            columnspacing=1,
            markerscale=1.4,
        )


def _inert(text: str) -> str:
    """Never read as mathtext."""
    return text.replace("$", r"\$")
