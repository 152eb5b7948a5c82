"""Filling the page's template, in the style of a scan's report."""

import math
import re
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

import whichway
from whichway.data.phrases import counted, few
from whichway.present.meta_report.figures import forest, quantiles
from whichway.present.wording import p_text
from whichway.results.meta_result import MetaResult

LISTED = 25
MOST_SECTIONS = 20


def render_meta_report(result: MetaResult, date: str) -> str:
    """The page as text. Of many phenotypes, only those with the most hits get a section."""
    loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("whichway.present.report")])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "few": few,
        "thousands": "{:,}".format,
        "number": _number,
        "p": lambda value: p_text(math.nan if value is None else math.log10(value)),
        "log_p": lambda value: p_text(math.nan if value is None else value),
    }
    found = result.record["phenotypes"]
    shown = sorted(found, key=lambda name: -found[name]["sites_significant"])[:MOST_SECTIONS]
    return environment.get_template("meta.html").render(
        style="".join(loader.get_source(environment, x)[0] for x in ("report.css", "meta.css")),
        record=result.record,
        alpha=result.record["settings"]["alpha"],
        sections=[_section(result, name) for name in found if name in shown],
        date=date,
        version=whichway.__version__,
    )


def _number(value: float | None, form: str) -> str:
    """With a true minus, and an exponent written as in the p-values."""
    return "–" if value is None else re.sub("^-", "−", format(value, form).replace("e-0", "e-"))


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
        "qq": quantiles(log10_p),
    }
