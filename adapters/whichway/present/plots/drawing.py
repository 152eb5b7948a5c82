"""What the plots share: colours, axes, inert labels, and dots that stay few."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from whichway.results.view import View
from whichway_core import Floats, InputError, Ints

INK = "#1f2937"
HIT = "#1d5fa8"
MISSED = "#d95f0e"
GREY = "#9aa5b1"
PALE = "#c5cdd6"
DASHED = (0, (4, 3))
ROUND_STEPS = (1, 2, 5, 10)

LONGEST_LABEL = 30
MOST_VECTOR_DOTS = 200
CELLS = 300
# One p-value of 1e-200 would flatten the rest, so a tall axis turns logarithmic.
LINEAR_UP_TO = 10.0
TALL = 30.0


def axes(ax: Axes | None, size: tuple[float, float] = (4.5, 4.0)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(name: object, longest: int = LONGEST_LABEL) -> str:
    """A name from a user's file as a label: short, printable, and never read as mathtext."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def require_tests(view: View) -> None:
    if not len(view.tested):
        raise InputError(f"No site was tested for {view.phenotype!r}, so there is nothing to plot.")


def heights(log10_p: Floats) -> Floats:
    """−log10 p. A p-value that was too small for a float is drawn at a float's limit."""
    return np.where(log10_p == -np.inf, -np.log10(np.finfo(float).smallest_subnormal), -log10_p)


def evidence_axis(ax: Axes, which: Literal["x", "y"], top: float, label: str = "−log₁₀ p") -> None:
    """An axis of −log10 p that reaches past `top`."""
    axis, scale, limit = (
        (ax.xaxis, ax.set_xscale, ax.set_xlim)
        if which == "x"
        else (ax.yaxis, ax.set_yscale, ax.set_ylim)
    )
    if top > TALL:
        scale("symlog", linthresh=LINEAR_UP_TO, linscale=1)
        steps = (1, 2, 5) if top < 150 else (1, 3) if top < 1000 else (1,)
        ticks = [0, 5, *(step * 10**k for k in range(1, int(np.log10(top)) + 2) for step in steps)]
        axis.set_ticks(ticks, [str(tick) for tick in ticks])
        axis.set_ticks([], minor=True)
        limit(0, 1.6 * top)
    else:
        axis.set_major_locator(MaxNLocator(4, integer=True, steps=ROUND_STEPS))
        limit(0, 1.15 * max(top, 2))
    axis.set_label_text(label + (" (log above 10)" if top > TALL else ""))


def shares(ax: Axes, x: Floats, y: Floats) -> Floats:
    """(points × 2) places in the axes, from 0 to 1. The limits must be set."""
    places: Floats = (ax.transScale + ax.transLimits).transform(np.column_stack([x, y]))
    return places


def dots(ax: Axes, x: Floats, y: Floats, colour: str, size: float, label: str = "") -> None:
    """Draws one of the points that would cover each other. The limits must be set."""
    if not len(x):
        return
    many = len(x) > MOST_VECTOR_DOTS
    kept = _one_per_cell(shares(ax, x, y)) if many else slice(None)
    ax.plot(x[kept], y[kept], "o", color=colour, ms=size, mew=0, label=label, rasterized=many)


def _one_per_cell(places: Floats) -> Ints:
    cells = (places.clip(0, 1) * (2 * CELLS - 1, CELLS - 1)).astype(np.intp)
    owners = np.full((2 * CELLS, CELLS), -1)
    owners[cells[:, 0], cells[:, 1]] = np.arange(len(cells))
    return owners[owners >= 0]


def jitter(count: int) -> Floats:
    """Offsets from −½ to ½, the same every time."""
    return np.random.default_rng(0).uniform(-0.5, 0.5, count)


def dot_size(count: int) -> float:
    return 4.5 if count < 100 else 3.2 if count < 2_000 else 2.6


def significance_line(ax: Axes, view: View) -> None:
    """At the p-value that would give the weakest significant site a q of exactly alpha."""
    if view.significant.any():
        p, q = (view.sites[name][view.significant].max() for name in ("p", "q"))
        ax.axhline(-np.log10(p / q * view.alpha), color=INK, lw=0.6, ls=DASHED)


def legend(ax: Axes, columns: int = 2) -> None:
    """Above the plot, where it can hide no point."""
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        borderpad=0.2,
        handlelength=1.4,
        handletextpad=0.3,
        columnspacing=1,
        labelspacing=0.2,
        markerscale=1.4,
    )
