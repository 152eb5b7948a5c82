"""Filling the page's template, with its style and script inlined."""

import base64
import hashlib
from itertools import chain
from typing import Any, cast

from whichway.present import overview
from whichway.present.inputs import input_files, left_out
from whichway.present.report import terms
from whichway.present.report.environment import environment, source
from whichway.present.report.meta import meta_content
from whichway.present.report.methods import methods, version
from whichway.present.report.samples import study_bars
from whichway.present.report.sections import MOST_SECTIONS, sections
from whichway.present.report.tables import further_tables
from whichway.present.summary import HITS_MEANING, summarise
from whichway.results.inflation import FEWEST_TO_JUDGE, OVERALL, inflation_limit
from whichway.results.meta_result import MetaResult
from whichway.results.result import Result, Tables


def render(result: Tables) -> str:
    script = source("report.js")
    if isinstance(result, MetaResult):
        template, content = "meta.html", meta_content(result)
    else:
        template, content = "report.html", _scan_content(cast(Result, result))
    return (
        environment()
        .get_template(template)
        .render(
            content,
            style=source("report.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            result=result,
            record=result.record,
            date=result.record.get("started", "")[:10],
            version=version(result.record),
        )
    )


def _scan_content(result: Result) -> dict[str, Any]:
    record = result.record
    parts, gene_names = sections(result)
    has_verdicts = any(part.verdicts for part in parts)
    words = {word for part in parts for word in part.words}
    checked = {name: result.findings[name] for name in _checked(result)}
    # A pattern's λ is shown only where it is judged, so that every high one is marked.
    patterns = {
        name: found["lambda_by_pattern"]
        for name, found in checked.items()
        if record["phenotypes"][name]["n"] >= FEWEST_TO_JUDGE
    }
    return {
        "summary": summarise(result),
        "hits_meaning": HITS_MEANING,
        "sections": parts,
        "most_sections": MOST_SECTIONS,
        "gene_names": gene_names,
        "further_tables": further_tables(result),
        "has_verdicts": has_verdicts,
        "checked": checked,
        "limits": {
            name: inflation_limit(found["sites_tested"], record["phenotypes"][name])
            for name, found in checked.items()
        },
        "by_pattern": patterns,
        "patterns": [one for one in dict.fromkeys(chain(*patterns.values())) if one != OVERALL],
        "study_bars": study_bars(record),
        "left_out": left_out(record),
        "files": input_files(record),
        "terms": terms.entries(record, words, has_verdicts),
        "methods": methods(result),
    }


def _checked(result: Result) -> list[str]:
    """The phenotypes in the table of inflation: of many, the best with hits or inflation."""
    if len(result.phenotypes) <= MOST_SECTIONS:
        return result.phenotypes
    inflated = [name for name, found in result.findings.items() if found["inflated_patterns"]]
    names = [*overview.with_hits(result)[:MOST_SECTIONS], *inflated[:MOST_SECTIONS]]
    return list(dict.fromkeys(names))
