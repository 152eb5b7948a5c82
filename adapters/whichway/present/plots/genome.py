"""P-values along the genome, and along one gene."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from whichway.present.plots.drawing import (
    GREY,
    HIT,
    INK,
    PALE,
    ROUND_STEPS,
    axes,
    dot_size,
    dots,
    evidence_axis,
    heights,
    plain,
    require_tests,
    shares,
    significance_line,
)
from whichway.results.result import Result
from whichway.results.view import View
from whichway_core import Floats, InputError, Ints, Mask

MOST_NAMED = 8
CANDIDATES_FOR_A_NAME = 100
LETTER_WIDTH = 0.65  # In units of the font size.
UNPLACED = "?"


@dataclass(frozen=True, eq=False)
class _Layout:
    """Chromosomes end to end: each site's `x`, and whether its chromosome is a shaded one."""

    x: Floats
    shaded: Mask
    middles: Floats
    names: list[str]


def manhattan(result: Result, phenotype: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Every site along the genome or, without positions, in the matrix's order."""
    view = View.of(result, phenotype)
    require_tests(view)
    ax, evidence = axes(ax, (9, 3.5)), heights(view.sites["log10_p"])
    evidence_axis(ax, "y", evidence[view.tested].max())
    placed = _placed(view, slice(None))
    layout = _layout(view, placed) if placed.any() else None
    if layout and len(layout.names) > 1:
        x, shaded = layout.x, layout.shaded
        _label_chromosomes(ax, layout)
    else:
        x, shaded = _along(ax, view, np.arange(len(evidence))), np.ones(len(evidence), bool)
    size, rest = dot_size(len(view.tested)), ~view.significant & ~np.isnan(evidence)
    for chosen, colour in ((rest & shaded, GREY), (rest & ~shaded, PALE)):
        dots(ax, x[chosen], evidence[chosen], colour, size)
    dots(ax, x[view.significant], evidence[view.significant], HIT, size + 0.8)
    significance_line(ax, view)
    rows = view.best_sites(CANDIDATES_FOR_A_NAME, view.significant)
    sites = view.sites["site"][rows]
    names = [(genes or [site])[0] for site, genes in zip(sites, view.genes_of(sites), strict=True)]
    _name_points(ax, x[rows], evidence[rows], names)
    return ax


def gene(
    result: Result, gene: str, phenotype: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """A gene's sites by position or, without positions, in the matrix's order."""
    view = View.of(result, phenotype)
    view = view.of_gene(gene)
    rows = view.tested
    if not len(rows):
        raise InputError(f"No site of {gene!r} was tested for {view.phenotype!r}.")
    ax, evidence, hit = (
        axes(ax, (5, 3)),
        heights(view.sites["log10_p"][rows]),
        view.significant[rows],
    )
    evidence_axis(ax, "y", evidence.max())
    x = _along(ax, view, rows)
    if len(rows) < 100:
        ax.vlines(x, 0, evidence, color=PALE, lw=0.8, zorder=1)
    for chosen, colour in ((~hit, GREY), (hit, HIT)):
        dots(ax, x[chosen], evidence[chosen], colour, dot_size(len(rows)) + 0.5)
    significance_line(ax, view)
    lead = view.sites["site"][rows] == view.genes["lead_site"][view.genes["gene"] == gene]
    _name_points(ax, x[lead], evidence[lead], list(view.sites["site"][rows[lead]]))
    return ax


def _placed(view: View, rows: Ints | slice) -> Mask:
    if "pos" not in view.sites:
        return np.zeros(len(view.sites["site"][rows]), bool)
    placed: Mask = ~np.isnan(view.sites["pos"][rows])
    return placed


def _along(ax: Axes, view: View, rows: Ints) -> Floats:
    """Sets up the x axis: by position if all these sites have one on the same chromosome."""
    if _placed(view, rows).all() and len(names := set(view.sites["chr"][rows])) == 1:
        x, label = view.sites["pos"][rows], f"Position on {plain(names.pop())}"
    else:
        x, label = np.arange(1.0, len(rows) + 1), "Sites, in the order of the matrix"
    margin = max(0.06 * np.ptp(x), 0.9)
    ax.set(xlim=(x.min() - margin, x.max() + margin), xlabel=label)
    # Positions are long, so their labels keep clear of the ends and of each other.
    low, high = ax.get_xlim()
    half = (high - low) * _letter(ax) * len(f"{high:,.0f}") / 2
    count = int(np.clip((high - low) / (2.4 * half), 2, 6))
    locator = MaxNLocator(count, integer=True, steps=ROUND_STEPS)
    ticks = [t for t in locator.tick_values(low, high) if max(low, 1) <= t <= high - 0.7 * half]
    if len(ticks) < 2 and np.ptp(x) >= 10:  # One tick would give no scale.
        digits = 1 - int(np.log10(np.ptp(x)))
        ticks = [round(low + share * (high - low), digits) for share in (0.2, 0.8)]
    ax.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
    return np.asarray(x, float)


def _layout(view: View, placed: Mask) -> _Layout:
    codes, found = pd.factorize(view.sites["chr"])
    names = [re.sub(r"(?i)^chr", "", str(name)) or UNPLACED for name in found] + [UNPLACED]
    order = sorted(set(names), key=_chromosome_order)
    number = {name: index for index, name in enumerate(order)}
    codes = np.array([number[name] for name in names])[np.where(placed, codes, -1)]
    # Sites without a position go last, side by side.
    reach = np.nanmax(view.sites["pos"])
    spread = np.arange(len(codes)) * (reach / 4 / len(codes))
    positions = np.where(placed, view.sites["pos"], spread)
    lengths = np.zeros(len(order))
    np.maximum.at(lengths, codes, positions + 1)
    present = lengths > 0
    widths = np.where(present, lengths + 0.1 * lengths.sum() / present.sum(), 0)
    starts = np.cumsum(widths) - widths
    return _Layout(
        starts[codes] + positions,
        (np.cumsum(present) % 2 == 1)[codes],
        (starts + lengths / 2)[present],
        [name for name, used in zip(order, present, strict=True) if used],
    )


def _chromosome_order(name: str) -> tuple[int, int, str]:
    if name.isdecimal():
        return 0, int(name), name
    return 1, {"X": 0, "Y": 1, "M": 2, "MT": 2, UNPLACED: 4}.get(name.upper(), 3), name


def _label_chromosomes(ax: Axes, layout: _Layout) -> None:
    """Leaves out the names that would touch."""
    end = max(layout.x.max(), layout.middles[-1])
    letter = end * _letter(ax)
    ticks, free = {}, -np.inf
    for middle, name in zip(layout.middles, layout.names, strict=True):
        half = letter * (min(len(name), 12) + 0.6) / 2
        if middle - half >= free:
            ticks[middle], free = plain(name, 12), middle + half
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.tick_params(axis="x", length=0)
    unplaced = f" ({UNPLACED}: no position)" if UNPLACED in layout.names else ""
    ax.set(xlim=(-0.01 * end, 1.01 * end), xlabel=f"Chromosome{unplaced}")


def _name_points(ax: Axes, x: Floats, y: Floats, names: list[str]) -> None:
    """Each of the first few names goes over its first point, if it covers no other name there."""
    taken: list[tuple[float, float, float]] = []
    places = shares(ax, x, y)
    for name in dict.fromkeys(names):
        index, label = names.index(name), plain(name, 20)
        (across, up), half = places[index], len(label) * _letter(ax) / 2
        free = [
            middle
            for middle in np.clip([across, across - half, across + half], half, 1 - half)
            if not any(abs(middle - a) < half + h and abs(up - u) < 0.07 for a, u, h in taken)
        ]
        if free and len(taken) < MOST_NAMED:
            taken.append((free[0], up, half))
            point, offset = (x[index], y[index]), ((free[0] - across) * _width(ax), 4)
            ax.annotate(
                label, point, offset, textcoords="offset points", ha="center", size="small", c=INK
            )


def _width(ax: Axes) -> float:
    """In points."""
    return float(ax.bbox.width * 72 / ax.figure.dpi)


def _letter(ax: Axes) -> float:
    """The share of the axes' width that a letter takes."""
    return LETTER_WIDTH * float(ax.xaxis.label.get_fontsize()) / _width(ax)
