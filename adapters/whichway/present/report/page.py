"""Filling the page's template, with its style and script inlined."""

import base64
import hashlib
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

import whichway
from whichway.present import wording
from whichway.present.report import glossary
from whichway.present.report.inputs import input_files, left_out
from whichway.present.report.methods import methods
from whichway.present.report.sections import Section, sections
from whichway.results.result import Result

FIRST_ROWS = 10


@dataclass(frozen=True)
class Terms:
    """The words that occur on this page, each with its meaning."""

    patterns: dict[str, str]
    reasons: dict[str, str]
    statistics: dict[str, str]


def render(result: Result) -> str:
    loader = PackageLoader(__package__)
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "counted": wording.counted,
        "joined": wording.joined,
        "thousands": "{:,}".format,
        "fixed": lambda value: "–" if value is None else f"{value:.2f}",
        "percent": lambda value: "–" if value is None else f"{value:.1%}",
    }
    style, script = (loader.get_source(environment, f"report.{x}")[0] for x in ("css", "js"))
    parts, record = sections(result), result.record
    return environment.get_template("report.html").render(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        first_rows=FIRST_ROWS,
        sections=parts,
        settings=record["settings"],
        sizes={"sites": result.site_count, "genes": result.gene_count},
        date=record.get("started", "")[:10],
        version=record.get("versions", {}).get("whichway", whichway.__version__),
        terms=_terms(result, parts),
        inflation_patterns=list(
            dict.fromkeys(name for part in parts for name in part.found["lambda_by_pattern"])
        ),
        left_out=left_out(record),
        files=input_files(record),
        methods=methods(result),
    )


def _terms(result: Result, parts: list[Section]) -> Terms:
    settings = result.record["settings"]
    reasons = {reason for part in parts for reason in part.found["undetermined_reasons"]}
    if any(
        sum(part.found["calls"].values()) > part.found["calls"]["undetermined"] for part in parts
    ):
        reasons.add(glossary.CALLED)
    names = [method["statistic"]["name"] for method in settings["directions"]]
    return Terms(
        glossary.PATTERNS if settings["statistic"]["name"] == "spectral" else {},
        {reason: text for reason, text in glossary.REASONS.items() if reason in reasons},
        {name: glossary.STATISTICS.get(name, glossary.PLUGIN) for name in names if reasons},
    )
