"""Sites along the genome, along one gene, and along one region."""

import re

import numpy as np
import pandas as pd

from whichway.present.charts.axes import (
    Axis,
    evidence_axis,
    heights,
    plain,
    round_ticks,
    value_axis,
)
from whichway.present.charts.chart import (
    GREY,
    HIT,
    MISSED,
    PALE,
    Band,
    Chart,
    Dots,
    Mark,
    Name,
    dot_size,
    level,
    strokes,
)
from whichway.present.charts.diagnostics import require_tests, significance_line
from whichway.results.view import View
from whichway_core import Floats, InputError, Ints, Mask

CANDIDATES_FOR_A_NAME = 40
MOST_STEMS = 100
UNPLACED = "?"
Z_95 = 1.96


def manhattan(view: View) -> Chart:
    require_tests(view)
    evidence, placed = heights(view.sites["log10_p"]), _placed(view)
    if placed.any() and (len(set(view.sites["chr"])) > 1 or not placed.all()):
        axis, x, shaded = _end_to_end(view, placed)
    else:
        axis, x = _along(view, view.rows + 1.0)
        shaded = np.ones(len(x), bool)
    size, hit = dot_size(len(view.tested)), view.significant
    dots = [
        Dots(x[chosen], evidence[chosen], colour, size + 0.8 * (colour == HIT))
        for chosen, colour in ((~hit & shaded, GREY), (~hit & ~shaded, PALE), (hit, HIT))
    ]
    names = [Name(x[row], evidence[row], plain(name, 20)) for row, name in _hit_names(view).items()]
    y = evidence_axis(float(np.nanmax(evidence)))
    return Chart(axis, y, [*dots, *significance_line(view, axis)], names)


def _hit_names(view: View) -> dict[int, str]:
    """Significant genes, at their lead sites. Only where none is: significant sites."""
    genes = view.best_genes(min(view.found["genes_significant"], CANDIDATES_FOR_A_NAME))
    if len(genes):
        rows, names = view.rows_of(view.genes["lead_site"][genes]), view.genes["gene"][genes]
    else:
        rows = view.best_sites(CANDIDATES_FOR_A_NAME, view.significant)
        names = view.sites["site"][rows]
    first = ~pd.Index(rows).duplicated()
    return dict(zip(rows[first].tolist(), names[first], strict=True))


def gene(view: View, name: str) -> Chart:
    lead = view.genes["lead_site"][view.genes["gene"] == name]
    view = view.of_gene(name)
    if not len(view.tested):
        raise InputError(f"No site of {name!r} was tested for {view.phenotype!r}.")
    evidence = heights(view.sites["log10_p"])
    axis, x = _along(view, np.arange(1.0, len(evidence) + 1))
    stems = strokes((x, x), (np.zeros(len(x)), evidence), PALE, 0.8)
    marks: list[Mark] = [stems] if len(x) < MOST_STEMS else []
    names = [Name(x[row], evidence[row], plain(lead[0], 20)) for row in view.rows_of(lead)]
    y = evidence_axis(float(np.nanmax(evidence)))
    return Chart(axis, y, marks + _dots(view, x, evidence), names)


def region(view: View, rank: int) -> Chart:
    """The effect at each site of a region and of its surroundings, with 95% intervals."""
    if not 0 <= rank < len(view.regions.get("chr", ())):
        raise InputError(f"The result has no region number {rank} for {view.phenotype!r}.")
    chromosome, start, end = (view.regions[name][rank] for name in ("chr", "start", "end"))
    reach = max(int(end - start), 200)
    view = view.of_stretch(chromosome, int(start) - reach, int(end) + reach)
    axis, x = _along(view, view.rows + 1.0)
    effect, half = view.sites["effect"], Z_95 * view.sites["se"]
    y = value_axis("Effect", np.concatenate([[0], effect - half, effect + half]), 5)
    inside = np.array([start, end]) + np.ptp(axis.ends) * np.array([-0.015, 0.015])
    marks: list[Mark] = [
        Band(inside, np.full(2, y.low), np.full(2, y.high), MISSED, 0.12),
        level(axis, 0),
        strokes((x, x), (effect - half, effect + half), GREY, 0.8),
    ]
    return Chart(axis, y, marks + _dots(view, x, effect))


def _dots(view: View, x: Floats, y: Floats) -> list[Mark]:
    return [
        Dots(x[chosen], y[chosen], colour, dot_size(len(x)) + 0.5)
        for chosen, colour in ((~view.significant, GREY), (view.significant, HIT))
    ]


def _placed(view: View) -> Mask:
    placed: Mask = ~np.isnan(view.sites.get("pos", np.full(len(view.rows), np.nan)))
    return placed


def _along(view: View, order: Floats) -> tuple[Axis, Floats]:
    """By position if all the sites have one on the same chromosome, and otherwise by `order`."""
    if _placed(view).all() and len(names := set(view.sites["chr"])) == 1:
        x, label = view.sites["pos"].astype(float), f"Position on {plain(names.pop())}"
    else:
        x, label = order, "Sites, in the order of the matrix"
    margin = max(0.06 * np.ptp(x), 0.9)
    low, high = x.min() - margin, x.max() + margin
    ticks = {one: f"{one:,.0f}" for one in round_ticks(max(low, 1), high, 7, 1)}
    return Axis(label, low, high, ticks), x


def _end_to_end(view: View, placed: Mask) -> tuple[Axis, Floats, Mask]:
    """The chromosomes' axis, each site's place on it, and whether its chromosome is shaded."""
    order, codes = _chromosomes(view, placed)
    # Sites without a position go last, side by side.
    reach = np.nanmax(view.sites["pos"])
    positions = np.where(placed, view.sites["pos"], view.rows * (reach / 4 / (view.rows[-1] + 1)))
    lengths = np.zeros(len(order))
    np.maximum.at(lengths, codes, positions + 1)
    present = lengths > 0
    widths = np.where(present, lengths + 0.1 * lengths.sum() / present.sum(), 0)
    starts = np.cumsum(widths) - widths
    ticks = {starts[k] + lengths[k] / 2: plain(order[k], 12) for k in np.flatnonzero(present)}
    label = "Chromosome" + (f" ({UNPLACED}: no position)" if UNPLACED in ticks.values() else "")
    x = starts[codes] + positions
    axis = Axis(label, -0.01 * x.max(), 1.01 * x.max(), ticks)
    return axis, x, (np.cumsum(present) % 2 == 1)[codes]


def _chromosomes(view: View, placed: Mask) -> tuple[list[str], Ints]:
    """Their short names, in order, and each site's place in that list."""
    codes, found = pd.factorize(view.sites["chr"])
    names = [re.sub(r"(?i)^chr", "", str(name)) or UNPLACED for name in found] + [UNPLACED]
    order = sorted(set(names), key=_chromosome_order)
    number = {name: index for index, name in enumerate(order)}
    return order, np.array([number[name] for name in names])[np.where(placed, codes, -1)]


def _chromosome_order(name: str) -> tuple[int, int, str]:
    if name.isdecimal():
        return 0, int(name), name
    return 1, {"X": 0, "Y": 1, "M": 2, "MT": 2, UNPLACED: 4}.get(name.upper(), 3), name
