"""A chart as SVG for the page.

The marks stretch with the page while the text keeps its size, so a phone's labels stay legible.
"""

import numpy as np
from markupsafe import Markup

from whichway.present.charts.chart import Band, Chart, Dots, Line, Mark
from whichway.present.charts.labels import LETTER_WIDTH, placed_names, spaced_ticks
from whichway_core import Floats

UNITS = 1000
PIXELS_IN_A_POINT = 1.35
FONT_SIZE = 11
# The least width in pixels at which report.css shows each set of labels.
WIDTHS = {"narrow": 220, "wide": 480}
# One path is as pale where its dots overlap as anywhere, so pale dots are dealt among several.
LAYERS = 8
ANCHORS = {0: "start", 0.5: "middle", 1: "end"}


def as_svg(chart: Chart, description: str, height: int = 180) -> Markup:
    """The chart and its legend, as HTML. `height` is in pixels; the width is the parent's."""
    return Markup(
        '<div class="chart"><p class="legend">{legend}</p>'
        '<svg role="img" aria-label="{description}" height="{height}">'
        '<svg viewBox="0 0 {units} {units}" preserveAspectRatio="none">{marks}</svg>'
        "{axes}{labels}</svg></div>"
    ).format(
        legend=Markup().join(_legend(chart)),
        description=description,
        height=height,
        units=UNITS,
        marks=Markup("".join(_mark(chart, mark) for mark in chart.marks)),
        axes=_axes(chart, height),
        labels=Markup().join(_labels(chart, name, width) for name, width in WIDTHS.items()),
    )


def _mark(chart: Chart, mark: Mark) -> str:
    if isinstance(mark, Band):
        x, y = np.append(mark.x, mark.x[::-1]), np.append(mark.low, mark.high[::-1])
        return f'<path d="{_through(chart, x, y)}z" fill="{mark.colour}" opacity="{mark.opacity}"/>'
    size = PIXELS_IN_A_POINT * (mark.width if isinstance(mark, Line) else mark.size)
    pen = f'fill="none" stroke="{mark.colour}" stroke-width="{size:.1f}"'
    if isinstance(mark, Line):
        dashes = ' stroke-dasharray="4 3"' if mark.dashed else ""
        return f'<path d="{_through(chart, mark.x, mark.y)}" {pen}{dashes}/>'
    # A dot is a stroke of next to no length, with round ends.
    kept = chart.visible(mark)
    dots = [f"M{x:.0f} {y:.0f}h.1" for x, y in _places(chart, mark.x[kept], mark.y[kept])]
    layers = LAYERS if mark.opacity < 1 else 1
    paths = "".join(f'<path d="{"".join(dots[start::layers])}"/>' for start in range(layers))
    return f'<g {pen} stroke-opacity="{mark.opacity}" stroke-linecap="round">{paths}</g>'


def _places(chart: Chart, x: Floats, y: Floats) -> list[list[float]]:
    places = UNITS * np.column_stack([chart.x.shares(x), 1 - chart.y.shares(y)])
    return places.tolist()  # type: ignore[no-any-return]


def _through(chart: Chart, x: Floats, y: Floats) -> str:
    steps, verb = [], "M"
    for (across, down), known in zip(_places(chart, x, y), np.isfinite(x + y), strict=True):
        if known:
            steps.append(f"{verb}{across:.0f} {down:.0f}")
        verb = "L" if known else "M"
    return "".join(steps)


def _axes(chart: Chart, height: int) -> Markup:
    ticks = zip(chart.y.shares([*chart.y.ticks]), chart.y.ticks.values(), strict=True)
    tick = Markup(
        '<line x1="-3" y1="{0:.1%}" y2="{0:.1%}"/>'
        '<text class="end" x="-6" y="{0:.1%}" dy="4">{1}</text>'
    )
    return Markup(
        '<line y2="100%"/><line x2="100%" y1="100%" y2="100%"/>{}'
        '<text class="title" x="50%" y="100%" dy="32">{}</text>'
        '<text class="title" transform="rotate(-90)" x="{}" y="-50">{}</text>'
    ).format(
        Markup().join(tick.format(1 - share, text) for share, text in ticks),
        chart.x.label,
        -height // 2,
        chart.y.label,
    )


def _labels(chart: Chart, name: str, width: int) -> Markup:
    """The ticks below the chart and the names in it, as many as fit this width."""
    letter = LETTER_WIDTH * FONT_SIZE / width
    ticks = spaced_ticks(chart.x, letter)
    tick = Markup(
        '<line x1="{0:.1%}" x2="{0:.1%}" y1="100%" y2="102%"/>'
        '<text x="{0:.1%}" y="100%" dy="16">{1}</text>'
    )
    label = Markup('<text class="name {}" x="{:.1%}" y="{:.1%}" dx="{:.0f}" dy="{:.0f}">{}</text>')
    parts = [
        tick.format(*one) for one in zip(chart.x.shares([*ticks]), ticks.values(), strict=True)
    ]
    for one, (before, right, up) in placed_names(chart, letter):
        place = chart.x.shares([one.x])[0], 1 - chart.y.shares([one.y])[0]
        shift = PIXELS_IN_A_POINT * right, -PIXELS_IN_A_POINT * up
        parts.append(label.format(ANCHORS[before], *place, *shift, one.text))
    return Markup('<g class="{}">{}</g>').format(name, Markup().join(parts))


def _legend(chart: Chart) -> list[Markup]:
    return [
        Markup('<span><span style="color:{}">{}</span> {}</span>').format(
            mark.colour, "●" if isinstance(mark, Dots) else "╌" if mark.dashed else "━", mark.label
        )
        for mark in chart.marks
        if not isinstance(mark, Band) and mark.label and len(mark.x)
    ]
