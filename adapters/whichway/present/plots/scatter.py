"""One site against the phenotype, sample by sample."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from whichway.present.plots.drawing import (
    DASHED,
    HIT,
    INK,
    MISSED,
    MOST_VECTOR_DOTS,
    ROUND_STEPS,
    axes,
    jitter,
    plain,
)
from whichway.present.plots.smoother import smooth
from whichway.results.result import Result
from whichway.results.view import View
from whichway_core import Floats, InputError, Kind
from whichway_core.errors import examples

UNITS = {"beta": "Beta value", "percent": "Methylation, %", "M": "M-value"}
MOST_LEVELS_NAMED = 12
LETTERS_ON_AN_AXIS = 32


def site(
    result: Result, site: str, phenotype: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """A top site, less its covariates' part, with a fitted curve ± 1 SD and a dashed line.

    Groups get their mean ± 1 SD instead. A site that is called the cause goes on the x axis.
    """
    view = View.of(result, phenotype)
    points = view.points[view.points["site"] == site]
    if points.empty:
        kept = examples(view.points["site"].unique(), 12) or "none"
        raise InputError(
            f"The result has no points for {site!r}: it keeps those of the top sites, which for "
            f"{view.phenotype!r} are {kept}. To plot another, scan it alone."
        )
    ax = axes(ax, (4.5, 3.5))
    x, y = points["y"].to_numpy(), points["methylation"].to_numpy()
    unit = UNITS.get(result.record.get("scale", ""), "Methylation")
    labels = [plain(view.phenotype), unit + (", adjusted" if view.design["covariates"] else "")]
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=ROUND_STEPS))
    if view.design["kind"] != Kind.CONTINUOUS:
        if _groups(ax, x, y, view.design["levels"]):
            labels[0] += ", level number"
    elif view.direction_of(np.array([site], object), "call")[0] == "site_to_phenotype":
        _curve(ax, y, x)
        labels.reverse()
    else:
        _curve(ax, x, y)
    ax.set(xlabel=labels[0], ylabel=labels[1])
    return ax


def _samples(ax: Axes, x: Floats, y: Floats) -> None:
    size, alpha = (4, 0.7) if len(x) < 100 else (2.8, 0.45) if len(x) < 1500 else (1.8, 0.25)
    ax.plot(x, y, "o", color=HIT, ms=size, mew=0, alpha=alpha, rasterized=len(x) > MOST_VECTOR_DOTS)


def _curve(ax: Axes, x: Floats, y: Floats) -> None:
    _samples(ax, x, y)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=ROUND_STEPS))
    if np.ptp(x) > 0:
        fit = smooth(x, y)
        ax.fill_between(fit.x, fit.mean - fit.sd, fit.mean + fit.sd, color=MISSED, alpha=0.15, lw=0)
        ax.plot(fit.x, fit.mean, color=MISSED, lw=1.8, label="fitted curve")
        ax.plot(fit.x, fit.line, color=INK, lw=0.8, ls=DASHED, label="straight line")


def _groups(ax: Axes, x: Floats, y: Floats, levels: list[str] | None) -> bool:
    """Returns whether the levels had to be numbered, for lack of room for their names."""
    values, groups = np.unique(x, return_inverse=True)
    _samples(ax, groups + 0.55 * jitter(len(x)), y)
    places = np.arange(len(values))
    means, sds = np.transpose([(y[groups == k].mean(), y[groups == k].std()) for k in places])
    ax.vlines(places, means - sds, means + sds, color=MISSED, lw=1.4, zorder=3)
    ax.hlines(means, places - 0.33, places + 0.33, color=MISSED, lw=1.8, zorder=3)
    names = [levels[int(value)] if levels else f"{value:g}" for value in values]
    labels = [plain(name, max(LETTERS_ON_AN_AXIS // len(names), 2)) for name in names]
    numbered = len(set(labels)) < len(labels) or len(names) > MOST_LEVELS_NAMED
    if numbered:
        labels = [str(int(value) + 1) for value in values]
    step = -(-len(names) // MOST_LEVELS_NAMED)
    ax.set_xticks(places[::step], labels[::step])
    ax.set_xlim(-0.6, len(values) - 0.4)
    return numbered
