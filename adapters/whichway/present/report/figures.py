"""The plots as SVG images for the page: text stays sharp, and crowds of dots are pixels."""

import base64
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Inches. The margins are fixed, as measuring the labels would double the time.
LEFT, RIGHT, BOTTOM, TOP = 0.6, 0.14, 0.44, 0.24
THIRD, HALF, TWO_THIRDS = (3.3, 2.5), (4.4, 2.9), (6.5, 2.9)
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "whichway",
    "font.size": 8.5,
    "axes.titley": 1.0,  # Otherwise every label is measured, to place a title that is not there.
    "axes.linewidth": 0.6,
    "axes.edgecolor": "#52606d",
    "axes.labelcolor": "#1f2937",
    "axes.formatter.useoffset": False,
    "xtick.color": "#52606d",
    "ytick.color": "#52606d",
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 8,
}
# The browser sets the text, in the page's own fonts.
FONTS = '<style type="text/css">text{font-family:system-ui,Helvetica,Arial,sans-serif!important}'


@dataclass(frozen=True)
class Image:
    source: str
    width: int
    height: int


@contextmanager
def drawing(dpi: int) -> Iterator[None]:
    """The report's own style, whatever the user's is, and no chatter about caches or glyphs."""
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        import matplotlib

        style: dict[Any, Any] = {
            k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"
        }
        style |= {**STYLE, "figure.dpi": dpi}
        with matplotlib.rc_context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            yield
    finally:
        logger.setLevel(level)


def image(size: tuple[float, float], plot: Callable[..., "Axes"], *arguments: object) -> Image:
    """Call inside `drawing`."""
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    width, height = size
    figure = Figure(size, frameon=False)
    box = (LEFT / width, BOTTOM / height, 1 - (LEFT + RIGHT) / width, 1 - (BOTTOM + TOP) / height)
    ax = plot(*arguments, ax=figure.add_axes(box))
    ax.xaxis.set_label_coords(0.5, (0.16 - BOTTOM) / (height - BOTTOM - TOP))
    ax.yaxis.set_label_coords((0.14 - LEFT) / (width - LEFT - RIGHT), 0.5)
    text = io.StringIO()
    # `savefig` would give the same, but sets up and restores much that is not needed here.
    FigureCanvasSVG(figure).print_svg(  # type: ignore[no-untyped-call]
        text, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    svg = text.getvalue()
    svg = svg[svg.index("<svg") :].replace('<style type="text/css">', FONTS, 1)
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return Image(source, round(100 * width), round(100 * height))
