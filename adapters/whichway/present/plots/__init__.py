"""The report's plots, on matplotlib's Axes, to restyle or to put into a figure of your own.

Each takes a `result` of `ww.scan`, `ww.run` or `ww.open_results`; a `phenotype`, unless there is
only one; and the `ax` to draw on, by default a new figure's. It returns that Axes.
"""

from matplotlib.axes import Axes

from whichway.present.charts import diagnostics, evidence, genome, scatter
from whichway.present.charts.axes import plain
from whichway.present.plots.painting import paint
from whichway.results.result import Result
from whichway.results.view import View

__all__ = [
    "gene",
    "gene_size",
    "linear_comparison",
    "manhattan",
    "qq",
    "region",
    "site",
    "verdicts",
    "volcano",
]


def qq(result: Result, phenotype: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Observed against expected p-values, with λ, for the scan's test and the linear one.

    The band holds each rank's p-value 95% of the time, for independent null sites.
    """
    return paint(diagnostics.qq(View.of(result, phenotype)), ax)


def manhattan(result: Result, phenotype: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Every site along the genome or, without positions, in the matrix's order."""
    return paint(genome.manhattan(View.of(result, phenotype)), ax, (9, 3.5))


def volcano(result: Result, phenotype: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each site's p-value against its effect."""
    return paint(diagnostics.volcano(View.of(result, phenotype)), ax)


def gene(
    result: Result, gene: str, phenotype: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """A gene's sites by position or, without positions, in the matrix's order.

    Parameters
    ----------
    gene
        The gene's name.
    """
    return paint(genome.gene(View.of(result, phenotype), gene), ax, (5, 3))


def region(
    result: Result, rank: int, phenotype: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The effect at each site in and around a region, with 95% intervals.

    Parameters
    ----------
    rank
        The region's place among the phenotype's regions; 0 is the best.
    """
    return paint(genome.region(View.of(result, phenotype), rank), ax, (5, 3))


def site(
    result: Result, site: str, phenotype: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """A top site, less its covariates' part, with a fitted curve ± 1 SD and a dashed line.

    Groups get their mean ± 1 SD instead. A site that is called the cause goes on the x axis.

    Parameters
    ----------
    site
        One of the phenotype's 12 top sites, whose points the result keeps.
    """
    return paint(scatter.site(View.of(result, phenotype), site), ax, (4.5, 3.5))


def verdicts(
    result: Result, source: str, phenotype: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """For each hit, the correlation that an arrow predicts against the one observed.

    On the diagonal the arrow holds, and at 0 it is ruled out.

    Parameters
    ----------
    source
        "variant" tests site → phenotype, and "instrument" the reverse.
    """
    view = View.of(result, phenotype)
    axes = paint(evidence.verdicts(view, source), ax)
    if legend := axes.get_legend():  # It stands where a title would.
        legend.set_title(plain(evidence.question(view, source)[0], 60))
        legend.get_title().set(parse_math=False, fontweight="bold")
    return axes


def linear_comparison(
    result: Result, phenotype: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Each site's p-value against its linear one, coloured by which scan finds it."""
    return paint(diagnostics.linear_comparison(View.of(result, phenotype)), ax)


def gene_size(result: Result, phenotype: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Gene p-values against the number of sites, with the 90th percentile for each doubling."""
    return paint(diagnostics.gene_size(View.of(result, phenotype)), ax)
