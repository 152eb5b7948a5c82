"""Filling the page's template, in the style of a scan's report."""

from typing import Any

import numpy as np
from jinja2 import PackageLoader

import whichway
from whichway.present.charts.chart import HIT
from whichway.present.charts.diagnostics import qq_chart
from whichway.present.meta_report.forest import forest
from whichway.present.report.environment import environment, source
from whichway.present.report.svg import as_svg
from whichway.present.wording import number_text, p_text, probability_text
from whichway.results.meta_result import MetaResult
from whichway.results.view import spaced_ranks
from whichway_core import Floats

LISTED = 25
MOST_SECTIONS = 20
QQ_DOTS = 2000


def render_meta_report(result: MetaResult, date: str) -> str:
    """The page as text. Of many phenotypes, only those with the most hits get a section."""
    loader = PackageLoader(__package__)
    templates = environment().overlay(loader=loader)
    templates.filters = templates.filters | {
        "number": lambda value, digits: "–" if value is None else number_text(value, digits),
        "p": lambda value: "–" if value is None else probability_text(value),
        "log_p": p_text,
    }
    found = result.record["phenotypes"]
    shown = sorted(found, key=lambda name: -found[name]["sites_significant"])[:MOST_SECTIONS]
    return templates.get_template("meta.html").render(
        style=source("report.css") + loader.get_source(templates, "meta.css")[0],
        record=result.record,
        alpha=result.record["settings"]["alpha"],
        sections=[_section(result, name) for name in found if name in shown],
        date=date,
        version=whichway.__version__,
    )


def _section(result: MetaResult, name: str) -> dict[str, Any]:
    table = result.tables["sites"]
    log10_p = table.column(name, "log10_p")
    found = result.record["phenotypes"][name]
    top = np.argsort(log10_p, kind="stable")[: min(LISTED, found["sites_tested"])]
    sites = table.table(name, top).to_pylist()
    by_site = dict(iter(result.forest[result.forest["phenotype"] == name].groupby("site")))
    forests = [(one, forest(one, by_site[one["site"]])) for one in sites if one["site"] in by_site]
    genes = result.tables["genes"].table(name, np.arange(min(LISTED, found["genes_tested"])))
    return {
        "name": name,
        "found": found,
        "headline": result.headline(name),
        "sites": sites,
        "genes": genes.to_pylist(),
        "forests": [(site, plot) for site, plot in forests if plot],
        "qq": _qq(log10_p[~np.isnan(log10_p)]),
    }


def _qq(log10_p: Floats) -> str:
    if len(log10_p) < 2:
        return ""
    ranks = spaced_ranks(len(log10_p), QQ_DOTS)
    chart = qq_chart([("", ranks, np.sort(log10_p)[ranks - 1], HIT)])
    return as_svg(chart, "QQ plot of the combined p-values", 200)
