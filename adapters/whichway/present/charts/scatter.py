"""One site against the phenotype, sample by sample."""

from itertools import cycle

import numpy as np

from whichway.design.record import DesignRecord
from whichway.present.charts.axes import Axis, plain, value_axis
from whichway.present.charts.chart import (
    HIT,
    LEVELS,
    MISSED,
    Band,
    Chart,
    Dots,
    Line,
    Mark,
    jitter,
    strokes,
)
from whichway.present.charts.smoother import smooth
from whichway.results.findings import ARROWS
from whichway.results.view import View
from whichway_core import Columns, Floats, InputError, Kind
from whichway_core.errors import examples

UNITS = {"beta": "Beta value", "percent": "Methylation, %", "M": "M-value"}
EVENTS = ["no event", "event"]
MOST_LEVELS_NAMED = 12
LETTERS_ON_AN_AXIS = 28


def site(view: View, name: str, turned: bool | None = None) -> Chart:
    """From the coarse points that a result keeps. By default the cause goes across."""
    kept = view.points[view.points["site"] == name]
    if kept.empty:
        names = examples(view.points["site"].unique(), 12) or "none"
        raise InputError(
            f"The result has no points for {name!r}: it keeps those of the top sites, which for "
            f"{view.phenotype!r} are {names}. `whichway figures --site` draws any other."
        )
    points = {str(column): cells.to_numpy() for column, cells in kept.items()}
    points["methylation"] = _spread_out(points["methylation"], 1)
    if not has_groups(view):
        points["y"] = _spread_out(points["y"], 0)
    is_cause = ARROWS[0] in view.look_up("directions", [name], ["call"]).get("call", ())
    return exact(view, points, adjusted=True, turned=is_cause if turned is None else turned)


def exact(view: View, points: Columns, adjusted: bool, *, turned: bool = False) -> Chart:
    """From the columns `y`, `methylation` and `line`. If `turned`, methylation goes across."""
    phenotype, values = points["y"], points["methylation"]
    across = plain(view.design.get("plotted", {}).get("name", view.design["phenotype"]))
    up = methylation_label(view) + (", adjusted" if adjusted and is_adjusted(view) else "")
    if view.design["kind"] == Kind.INTERACTION:
        return _lines(view, points, across, up)
    if has_groups(view):
        return _groups(phenotype, values, level_names(view.design), across, up)
    if turned:
        return _curve(values, phenotype, up, across)
    return _curve(phenotype, values, across, up)


def methylation_label(view: View) -> str:
    return UNITS.get(view.record.get("scale") or "", "Methylation")


def has_groups(view: View) -> bool:
    if view.design["kind"] == Kind.INTERACTION:
        return bool(view.design.get("plotted", {}).get("levels"))
    return view.design["kind"] != Kind.CONTINUOUS


def is_adjusted(view: View) -> bool:
    structure = view.design.get("structure")
    return bool(
        view.design["covariates"]
        or (structure and (structure["factors"] or structure.get("batches")))
    )


def level_names(design: DesignRecord) -> list[str] | None:
    if design["kind"] == Kind.TIME_TO_EVENT:
        return EVENTS
    if design["levels"] is None and len(design["level_sizes"] or ()) > 2:  # A contrast.
        return design["contrast"].split(" − ")[::-1]
    return design["levels"]


def _spread_out(values: Floats, seed: int) -> Floats:
    """A result keeps only coarse values. Each is moved by under half the way to the nearest."""
    distinct, which = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return values
    gaps = np.concatenate([[np.inf], np.diff(distinct), [np.inf]])
    room = np.minimum(np.minimum(gaps[:-1], gaps[1:]), np.ptp(values) / 12)
    spread: Floats = values + room[which] * jitter(len(values), seed)
    return spread


def _samples(x: Floats, y: Floats, colour: str = HIT) -> Dots:
    size, opacity = (4, 0.7) if len(x) < 100 else (2.8, 0.45) if len(x) < 1500 else (1.8, 0.25)
    return Dots(x, y, colour, size, opacity=opacity)


def _curve(x: Floats, y: Floats, across: str, up: str) -> Chart:
    samples = _samples(x, y)
    marks: list[Mark] = [samples]
    axis = value_axis(up, samples.y)
    if np.ptp(x) > 0:
        at, mean, sd, line = smooth(x, y)
        low, mean, high = np.clip(mean + np.outer([-1, 0, 1], sd), axis.low, axis.high)
        inside = (axis.low <= line) & (line <= axis.high)
        marks += [
            Band(at, low, high, MISSED, 0.15),
            Line(at, mean, MISSED, 1.8),
            Line(at[inside], line[inside], width=0.8, dashed=True),
        ]
    return Chart(value_axis(across, samples.x, 7), axis, marks)


def _groups(x: Floats, y: Floats, levels: list[str] | None, across: str, up: str) -> Chart:
    values, groups = np.unique(x, return_inverse=True)
    samples = _samples(groups + 0.55 * jitter(len(x)), y)
    places = np.arange(len(values), dtype=float)
    means, sds = np.transpose([(y[groups == k].mean(), y[groups == k].std()) for k in places])
    names = [levels[int(value)] if levels else f"{value:g}" for value in values]
    marks: list[Mark] = [
        samples,
        strokes((places, places), (means - sds, means + sds), MISSED, 1.4),
        strokes((places - 0.33, places + 0.33), (means, means), MISSED, 1.8),
    ]
    axis = _level_axis(across, names)
    return Chart(axis, value_axis(up, np.concatenate([samples.y, means - sds, means + sds])), marks)


def _lines(view: View, points: Columns, across: str, up: str) -> Chart:
    """An interaction: a straight line, or the levels' means, for each level of the others."""
    x, y, names = points["y"], points["methylation"], view.design.get("plotted", {}).get("levels")
    axis = _level_axis(across, names) if names else value_axis(across, x, 7)
    x = np.unique(x, return_inverse=True)[1].astype(float) if names else x
    lines = points.get("line", np.full(len(x), ""))
    labels, dots, fits = np.unique(lines), [], []
    for number, (label, colour) in enumerate(zip(labels, cycle(LEVELS), strict=False)):
        own = lines == label
        shift = 0.6 * ((number + 0.5) / len(labels) - 0.5) if names else 0
        room = 0.45 / len(labels) if names else 0
        dots.append(_samples(x[own] + shift + room * jitter(int(own.sum())), y[own], colour))
        at = np.unique(x[own])
        if names:
            fit = np.array([y[own & (x == one)].mean() for one in at])
        else:
            fit = np.polyval(np.polyfit(x[own], y[own], min(len(at) - 1, 1)), at)
        fits.append(Line(at + shift, fit, colour, 1.8, plain(label, 24)))
    return Chart(axis, value_axis(up, y), [*dots, *fits])


def _level_axis(label: str, names: list[str]) -> Axis:
    """Levels are numbered where their names have no room."""
    texts = [plain(name, max(LETTERS_ON_AN_AXIS // len(names), 2)) for name in names]
    if len(set(texts)) < len(texts) or len(names) > MOST_LEVELS_NAMED:
        texts, label = [str(one + 1) for one in range(len(names))], f"{label}, level number"
    return Axis(label, -0.6, len(names) - 0.4, {float(at): one for at, one in enumerate(texts)})
