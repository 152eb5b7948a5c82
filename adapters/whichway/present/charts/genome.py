"""Sites along the genome, along one gene, and along one region."""

import re
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from whichway.data.p_values import effect_interval
from whichway.design.effect_words import level_in_words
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
    LEVELS,
    MISSED,
    PALE,
    Band,
    Chart,
    Dots,
    Line,
    Mark,
    Name,
    dot_size,
    hit_dots,
    jitter,
    level,
    strokes,
)
from whichway.present.charts.diagnostics import (
    effect_label,
    hit_names,
    require_tests,
    significance_line,
)
from whichway.present.charts.scatter import has_groups, level_names, methylation_label
from whichway.results.view import View
from whichway_core import Columns, Floats, InputError, Ints, Kind, Mask

MOST_STEMS = 100
UNPLACED = "?"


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
    names = hit_names(view, x, evidence)
    y = evidence_axis(float(np.nanmax(evidence)))
    return Chart(axis, y, [*dots, *significance_line(view, axis)], names)


def gene(view: View, name: str) -> Chart:
    view = view.of_gene(name)
    if not len(view.tested):
        raise InputError(f"No site of {name!r} was tested for {view.phenotype!r}.")
    return evidence_along(view)


def evidence_along(view: View) -> Chart:
    evidence = heights(view.sites["log10_p"])
    axis, x = _along(view, np.arange(1.0, len(evidence) + 1))
    stems = strokes((x, x), (np.zeros(len(x)), evidence), PALE, 0.8)
    marks: list[Mark] = [stems] if len(x) < MOST_STEMS else []
    names = [
        Name(x[at], evidence[at], plain(view.sites["site"][at], 20)) for at in view.best_sites(1)
    ]
    y = evidence_axis(float(np.nanmax(evidence)))
    return Chart(axis, y, marks + hit_dots(x, evidence, view.significant), names)


def region(view: View, rank: int) -> Chart:
    """The effects in a region, which is shaded, and in its surroundings."""
    if not 0 <= rank < len(view.regions.get("chr", ())):
        raise InputError(f"The result has no region number {rank} for {view.phenotype!r}.")
    chromosome, start, end = (view.regions[name][rank] for name in ("chr", "start", "end"))
    reach = max(int(end - start), 200)
    chart = effects(view.of_stretch(chromosome, int(start) - reach, int(end) + reach))
    inside = np.array([start, end]) + np.ptp(chart.x.ends) * np.array([-0.015, 0.015])
    band = Band(inside, np.full(2, chart.y.low), np.full(2, chart.y.high), MISSED, 0.12)
    return replace(chart, marks=[band, *chart.marks])


def effects(view: View) -> Chart:
    """The effect at each site, with its 95% interval."""
    axis, x = _along(view, np.arange(1.0, len(view.rows) + 1))
    effect = view.sites["effect"]
    low, high = effect_interval(effect, view.sites["se"], view.sites["p_linear"])
    y = value_axis(effect_label(view), np.concatenate([[0], low, high]), 5)
    marks: list[Mark] = [level(axis, 0), strokes((x, x), (low, high), GREY, 0.8)]
    return Chart(axis, y, marks + hit_dots(x, effect, view.significant))


def profile(view: View, points: list[Columns]) -> Chart:
    """Each site's samples, and the means of each level or third of the phenotype."""
    axis, x = _along(view, np.arange(1.0, len(points) + 1))
    frame = pd.concat(pd.DataFrame(one).assign(x=at) for at, one in zip(x, points, strict=True))
    column = plain(view.design["phenotype"], 16)
    if view.design["kind"] == Kind.INTERACTION:
        frame["y"] = pd.factorize(groups := frame["line"], sort=True)[0]
    elif has_groups(view):
        names = level_names(view.design)
        groups = frame["y"].map(
            lambda y: level_in_words(column, names[int(y)] if names else f"{y:g}")
        )
    else:
        third = (3 * frame["y"].rank(pct=True, method="min")).clip(upper=2).astype(int)
        groups = third.map(lambda k: f"{column}: {('lowest', 'middle', 'highest')[k]} third")
    labels = groups.iloc[np.argsort(frame["y"].to_numpy(), kind="stable")].unique()
    dots, means = [], []
    for number, (label, colour) in enumerate(zip(labels, cycle(LEVELS), strict=False)):
        own = frame[(groups == label).to_numpy()]
        shift = (number + 0.5 + 0.8 * jitter(len(own))) / len(labels) - 0.5
        across = own["x"].to_numpy() + max(0.012, 0.12 / len(points)) * np.ptp(axis.ends) * shift
        dots.append(Dots(across, own["methylation"].to_numpy(), colour, 1.6, opacity=0.3))
        mean = own.groupby("x")["methylation"].mean()
        means.append(Line(mean.index.to_numpy(), mean.to_numpy(), colour, 1.2, plain(label)))
    y = value_axis(methylation_label(view), frame["methylation"].to_numpy())
    return Chart(axis, y, [*dots, *means])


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
