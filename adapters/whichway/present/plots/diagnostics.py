"""Plots that set p-values against something else: chance, a linear test, gene size."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import betaincinv

from whichway.present.plots.drawing import (
    DASHED,
    GREY,
    HIT,
    INK,
    MISSED,
    PALE,
    axes,
    dot_size,
    dots,
    evidence_axis,
    heights,
    jitter,
    legend,
    require_tests,
    significance_line,
)
from whichway.results.result import Result
from whichway.results.view import View
from whichway_core import Floats, InputError, Ints

QQ_RANKS = 2_000
FEWEST_GENES_IN_A_BIN = 20


def qq(result: Result, phenotype: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Observed against expected p-values, with λ, for the scan's test and the linear one.

    The band holds each rank's p-value 95% of the time, for independent null sites.
    """
    view = View.of(result, phenotype)
    require_tests(view)
    ax, count = axes(ax), len(view.tested)
    ranks = _ranks(count, QQ_RANKS)
    expected = -np.log10((ranks - 0.5) / count)
    series = [("this scan", heights(view.sites["log10_p"]), "lambda", HIT)]
    if result.record["settings"]["statistic"]["name"] != "linear":
        series.insert(0, ("linear", _linear_evidence(view), "lambda_linear", GREY))
    observed = [np.sort(evidence[view.tested])[-ranks] for _, evidence, _, _ in series]
    evidence_axis(ax, "x", expected[0] / 1.1, "Expected −log₁₀ p")
    evidence_axis(ax, "y", max(expected[0], *(one[0] for one in observed)), "Observed −log₁₀ p")

    few = _ranks(count, 60)
    null = -np.log10((few - 0.5) / count)
    low, high = -np.log10(betaincinv(few, count + 1 - few, [[0.975], [0.025]]))
    ax.fill_between(null, low, high, color=PALE, alpha=0.45, lw=0)
    diagonal = [0, ax.get_xlim()[1]]
    ax.plot(diagonal, diagonal, color=INK, lw=0.6)
    for (label, _, key, colour), values in zip(series, observed, strict=True):
        size = "" if view.found[key] is None else f", λ = {view.found[key]:.2f}"
        dots(ax, expected, values, colour, dot_size(count), label + size)
    legend(ax)
    return ax


def linear_comparison(
    result: Result, phenotype: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Each site's p-value against its linear one, coloured by which scan finds it."""
    view = View.of(result, phenotype)
    require_tests(view)
    ax = axes(ax)
    x, y = _linear_evidence(view), heights(view.sites["log10_p"])
    top = max(x[view.tested].max(), y[view.tested].max())
    evidence_axis(ax, "x", top, "Linear −log₁₀ p")
    evidence_axis(ax, "y", top, "This scan's −log₁₀ p")
    ax.plot(ax.get_xlim(), ax.get_ylim(), color=PALE, lw=0.8)
    linear, size = view.significant_if_linear, dot_size(len(view.tested))
    for label, chosen, colour in (
        ("neither", ~view.significant & ~linear & ~np.isnan(y), PALE),
        ("both", view.significant & linear, HIT),
        ("only linear", linear & ~view.significant & ~np.isnan(y), INK),
        ("only this scan", view.missed_by_linear, MISSED),
    ):
        dots(ax, x[chosen], y[chosen], colour, size if colour == PALE else size + 0.8, label)
    significance_line(ax, view)
    legend(ax, 4)
    return ax


def gene_size(result: Result, phenotype: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Gene p-values against the number of sites, with the 90th percentile for each doubling."""
    view = View.of(result, phenotype)
    tested = ~np.isnan(view.genes["log10_p"])
    if not tested.any():
        raise InputError(f"No gene was tested for {view.phenotype!r}. Give the scan its genes.")
    ax = axes(ax)
    sizes, evidence = view.genes["n_sites"][tested], heights(view.genes["log10_p"][tested])
    evidence_axis(ax, "y", evidence.max(), "Gene −log₁₀ p")
    ax.set_xscale("log")
    steps = (1, 2, 3, 5) if sizes.max() < 10 else (1, 2, 5) if sizes.max() < 200 else (1,)
    ticks = [step * 10**k for k in range(len(str(sizes.max()))) for step in steps]
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.set_xticks([], minor=True)
    ax.set(xlim=(0.8, 1.25 * max(sizes.max(), 2)), xlabel="Sites in the gene")
    hit = view.genes["q"][tested] <= view.alpha
    x = sizes + 0.3 * jitter(len(sizes))
    for chosen, colour in ((~hit, PALE), (hit, HIT)):
        dots(ax, x[chosen], evidence[chosen], colour, dot_size(len(sizes)))
    ax.axhline(1, color=INK, lw=0.6, ls=DASHED, label="90th percentile by chance")
    bins = np.log2(sizes).astype(int)
    groups = [bins == one for one in np.flatnonzero(np.bincount(bins) >= FEWEST_GENES_IN_A_BIN)]
    if len(groups) > 1:
        middles = [np.median(sizes[group]) for group in groups]
        upper = [np.quantile(evidence[group], 0.9) for group in groups]
        ax.plot(middles, upper, "o-", color=MISSED, lw=1.4, ms=3, label="observed")
    legend(ax)
    return ax


def _ranks(count: int, most: int) -> Ints:
    """From 1 to `count`: every one of the first, then ever fewer."""
    return np.unique(np.geomspace(1, count, most).round().astype(np.intp))


def _linear_evidence(view: View) -> Floats:
    with np.errstate(divide="ignore"):
        return heights(np.log10(view.sites["p_linear"]))
