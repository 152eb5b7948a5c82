"""One site against the phenotype, sample by sample."""

import numpy as np

from whichway.design.record import DesignRecord
from whichway.present.charts.axes import Axis, plain, value_axis
from whichway.present.charts.chart import (
    HIT,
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
from whichway.results.view import View
from whichway_core import Floats, InputError, Kind
from whichway_core.errors import examples

UNITS = {"beta": "Beta value", "percent": "Methylation, %", "M": "M-value"}
EVENTS = ["no event", "event"]
MOST_LEVELS_NAMED = 12
LETTERS_ON_AN_AXIS = 28


def site(view: View, name: str) -> Chart:
    points, design = view.points[view.points["site"] == name], view.design
    if points.empty:
        kept = examples(view.points["site"].unique(), 12) or "none"
        raise InputError(
            f"The result has no points for {name!r}: it keeps those of the top sites, which for "
            f"{view.phenotype!r} are {kept}. To plot another, scan it alone."
        )
    phenotype, values = points["y"].to_numpy(), points["methylation"].to_numpy()
    unit = UNITS.get(view.record.get("scale") or "", "Methylation")
    across = plain(design["phenotype"])
    up = unit + (", adjusted" if is_adjusted(view) else "")
    if has_groups(view):
        return _groups(phenotype, values, _levels(design), across, up)
    if view.direction_of(np.array([name], object), "call")[0] == "site_to_phenotype":
        return _curve(values, phenotype, up, across)
    return _curve(phenotype, values, across, up)


def has_groups(view: View) -> bool:
    return view.design["kind"] not in (Kind.CONTINUOUS, Kind.INTERACTION)


def is_adjusted(view: View) -> bool:
    structure = view.design.get("structure")
    return bool(view.design["covariates"] or (structure and structure["factors"]))


def _levels(design: DesignRecord) -> list[str] | None:
    if design["kind"] == Kind.TIME_TO_EVENT:
        return EVENTS
    if design["levels"] is None and len(design["level_sizes"] or ()) > 2:  # A contrast.
        return ["the others", design["contrast"].partition(" − ")[0]]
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


def _samples(x: Floats, y: Floats) -> Dots:
    size, opacity = (4, 0.7) if len(x) < 100 else (2.8, 0.45) if len(x) < 1500 else (1.8, 0.25)
    return Dots(x, y, HIT, size, opacity=opacity)


def _curve(x: Floats, y: Floats, across: str, up: str) -> Chart:
    samples = _samples(_spread_out(x, 0), _spread_out(y, 1))
    marks: list[Mark] = [samples]
    axis = value_axis(up, samples.y)
    if np.ptp(x) > 0:
        fit = smooth(samples.x, y)
        low, mean, high = np.clip(fit.mean + np.outer([-1, 0, 1], fit.sd), axis.low, axis.high)
        inside = (axis.low <= fit.line) & (fit.line <= axis.high)
        marks += [
            Band(fit.x, low, high, MISSED, 0.15),
            Line(fit.x, mean, MISSED, 1.8),
            Line(fit.x[inside], fit.line[inside], width=0.8, dashed=True),
        ]
    return Chart(value_axis(across, samples.x, 7), axis, marks)


def _groups(x: Floats, y: Floats, levels: list[str] | None, across: str, up: str) -> Chart:
    """Levels are numbered where their names have no room."""
    values, groups = np.unique(x, return_inverse=True)
    samples = _samples(groups + 0.55 * jitter(len(x)), _spread_out(y, 1))
    places = np.arange(len(values), dtype=float)
    means, sds = np.transpose([(y[groups == k].mean(), y[groups == k].std()) for k in places])
    names = [levels[int(value)] if levels else f"{value:g}" for value in values]
    labels = [plain(name, max(LETTERS_ON_AN_AXIS // len(names), 2)) for name in names]
    if len(set(labels)) < len(labels) or len(names) > MOST_LEVELS_NAMED:
        labels, across = [str(int(value) + 1) for value in values], f"{across}, level number"
    marks: list[Mark] = [
        samples,
        strokes((places, places), (means - sds, means + sds), MISSED, 1.4),
        strokes((places - 0.33, places + 0.33), (means, means), MISSED, 1.8),
    ]
    axis = Axis(across, -0.6, len(values) - 0.4, dict(zip(places, labels, strict=True)))
    return Chart(axis, value_axis(up, np.concatenate([samples.y, means - sds, means + sds])), marks)
