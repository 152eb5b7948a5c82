"""Charts that set p-values against something else: chance, a linear test, gene size."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from whichway.design.effect_words import comparison
from whichway.present.charts.axes import Axis, evidence_axis, heights, plain, value_axis
from whichway.present.charts.chart import (
    GREY,
    HIT,
    INK,
    MISSED,
    PALE,
    Band,
    Chart,
    Dots,
    Line,
    Name,
    dot_size,
    hit_dots,
    jitter,
    level,
)
from whichway.present.charts.scatter import methylation_label
from whichway.present.wording import sees_shapes
from whichway.results.view import View, spaced_ranks
from whichway_core import Floats, InputError, Ints, Kind

FEWEST_GENES_IN_A_BIN = 20
CANDIDATES_FOR_A_NAME = 40


def qq(view: View) -> Chart:
    require_tests(view)
    own, linear = view.ranked["log10_p"], view.ranked["p_linear"]

    def label(name: str, size: float | None) -> str:
        return name if size is None else f"{name}, λ = {size:.2f}"

    series = [(label("this scan", view.found["lambda"]), own.ranks, own.values, HIT)]
    if len(linear.ranks) and sees_shapes(view.design):
        name = label("linear scan", view.found["lambda_linear"])
        series.insert(0, (name, linear.ranks, _log10(linear.values), GREY))
    return qq_chart(series)


def qq_chart(series: list[tuple[str, Ints, Floats, str]]) -> Chart:
    """Each series is a label, ranks from 1 to the last, log10 p at those ranks, and a colour."""
    count = int(series[-1][1][-1])
    dots = [
        Dots(_expected(ranks), heights(log10_p), colour, dot_size(count), label)
        for label, ranks, log10_p, colour in series
    ]
    few = spaced_ranks(count, 60)
    null = _expected(few)
    low, high = -np.log10(betaincinv(few, count + 1 - few, [[0.975], [0.025]]))
    x = evidence_axis(null[0] / 1.1, "Expected −log₁₀ p")
    y = evidence_axis(max(high[0], *(one.y[0] for one in dots)), "Observed −log₁₀ p")
    return Chart(x, y, [Band(null, low, high, PALE, 0.45), Line(x.ends, x.ends), *dots])


def linear_comparison(view: View) -> Chart:
    require_tests(view)
    across, up = heights(_log10(view.sites["p_linear"])), heights(view.sites["log10_p"])
    top = float(np.nanmax([across, up]))
    x, y = evidence_axis(top, "Linear −log₁₀ p"), evidence_axis(top, "This scan's −log₁₀ p")
    linear, size = view.significant_if_linear, dot_size(len(view.tested))
    dots = [
        Dots(across[chosen], up[chosen], colour, size if colour == PALE else size + 0.8, label)
        for label, chosen, colour in (
            ("neither", ~view.significant & ~linear, PALE),
            ("both", view.significant & linear, HIT),
            ("only linear", linear & ~view.significant, INK),
            ("only this scan", view.missed_by_linear, MISSED),
        )
    ]
    return Chart(x, y, [Line(x.ends, y.ends, PALE, 0.8), *dots, *significance_line(view, x)])


def volcano(view: View) -> Chart:
    require_tests(view)
    effect, evidence = view.sites["effect"], heights(view.sites["log10_p"])
    if np.isnan(effect).all():
        raise InputError(f"{view.phenotype!r} has no single effect. Give it a `reference` level.")
    reach = np.nanmax(np.abs(effect))
    x = value_axis(effect_label(view), np.array([-reach, reach]), 5)
    dots = hit_dots(effect, evidence, view.significant)
    y, names = evidence_axis(float(np.nanmax(evidence))), hit_names(view, effect, evidence)
    return Chart(x, y, [*dots, *significance_line(view, x)], names)


def effect_label(view: View) -> str:
    if view.design["kind"] == Kind.TIME_TO_EVENT:
        return "Log hazard ratio"
    return plain(f"{methylation_label(view)}, {comparison(view.design)}", 38)


def hit_names(view: View, x: Floats, y: Floats) -> list[Name]:
    """Significant genes, at their lead sites. Only where none is: significant sites."""
    if count := min(view.found["genes_significant"], CANDIDATES_FOR_A_NAME):
        leads = pd.Index(view.genes["lead_site"][:count], dtype=object)
        rows: Ints = pd.Index(view.sites["site"], dtype=object).get_indexer(leads)
        rows, names = rows[rows >= 0], view.genes["gene"][:count][rows >= 0]
    else:
        rows = view.best_sites(CANDIDATES_FOR_A_NAME, view.significant)
        names = view.sites["site"][rows]
    first = np.flatnonzero(~pd.Index(rows).duplicated())
    return [Name(x[rows[at]], y[rows[at]], plain(names[at], 20)) for at in first]


def gene_size(view: View) -> Chart:
    tested = ~np.isnan(view.genes["log10_p"])
    if not tested.any():
        raise InputError(f"No gene was tested for {view.phenotype!r}. Give the scan its genes.")
    sizes, evidence = view.genes["n_sites"][tested], heights(view.genes["log10_p"][tested])
    high = 1.25 * max(sizes.max(), 2)
    steps = (1, 2, 3, 5) if high < 12 else (1, 2, 5) if high < 250 else (1,)
    ticks = [step * 10**k for k in range(len(str(sizes.max()))) for step in steps]
    x = Axis(
        "Sites in the gene", 0.8, high, {one: f"{one:,}" for one in ticks if one < high}, "log"
    )
    hit, across = view.genes["q"][tested] <= view.alpha, sizes + 0.3 * jitter(len(sizes))
    marks = [*hit_dots(across, evidence, hit, PALE), level(x, 1, "90th percentile by chance")]
    bins = np.log2(sizes).astype(int)
    groups = [bins == one for one in np.flatnonzero(np.bincount(bins) >= FEWEST_GENES_IN_A_BIN)]
    if len(groups) > 1:
        middles = np.array([np.median(sizes[group]) for group in groups])
        upper = np.array([np.quantile(evidence[group], 0.9) for group in groups])
        marks.append(Line(middles, upper, MISSED, 1.6, "observed"))
    return Chart(x, evidence_axis(evidence.max(), "Gene −log₁₀ p"), marks)


def require_tests(view: View) -> None:
    if not view.found["sites_tested"]:
        raise InputError(f"No site was tested for {view.phenotype!r}, so there is nothing to plot.")


def significance_line(view: View, x: Axis) -> list[Line]:
    """At the p-value that would give the weakest significant site a q of exactly alpha."""
    p, q = (view.sites[name][view.significant].max(initial=0) for name in ("p", "q"))
    return [level(x, -np.log10(p / q * view.alpha))] if p > 0 else []


def _expected(ranks: Ints) -> Floats:
    expected: Floats = -np.log10((ranks - 0.5) / ranks[-1])
    return expected


def _log10(p: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(p)
