"""Filling the page's template, with its style and script inlined."""

import base64
import hashlib
from collections.abc import Iterator
from itertools import chain
from typing import Any, cast

import pyarrow as pa

from whichway.data.arrow import from_arrow
from whichway.present import overview
from whichway.present.inputs import input_files, left_out
from whichway.present.listings import Column, Listing
from whichway.present.report import terms
from whichway.present.report.environment import environment, source
from whichway.present.report.meta import meta_content
from whichway.present.report.methods import methods, version
from whichway.present.report.samples import study_bars
from whichway.present.report.sections import MOST_SECTIONS, sections
from whichway.present.summary import shortened, summarise
from whichway.present.wording import number_text
from whichway.results.inflation import FEWEST_TO_JUDGE, OVERALL, inflation_limit
from whichway.results.meta_result import MetaResult
from whichway.results.record import PRIVATE
from whichway.results.result import Result, Tables

IN_OWN_SECTIONS = (
    *("sites", "genes", "directions", "regions", "points", "hits", "cohort", "sets", "factors"),
    "without_factors",
)
MOST_ROWS = 1_000


def render(result: Tables) -> str:
    script = source("report.js")
    if isinstance(result, MetaResult):
        template, content = "meta.html", meta_content(result)
    else:
        template, content = "report.html", _scan_content(cast(Result, result))
    frame = {
        "style": source("report.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "result": result,
        "record": result.record,
        "date": result.record.get("started", "")[:10],
        "version": version(result.record),
        "methods": methods(result),
    }
    return environment().get_template(template).render(content | frame)


def _scan_content(result: Result) -> dict[str, Any]:
    record, designs, summary = result.record, result.record["phenotypes"], summarise(result)
    parts, gene_names = sections(result)
    has_verdicts = any(part["verdicts"] for part in parts)
    checked = {name: result.findings[name] for name in _checked(result)}
    # A pattern's λ is shown only where it is judged, so that every high one is marked.
    patterns = {
        name: found["lambda_by_pattern"]
        for name, found in checked.items()
        if designs[name]["n"] >= FEWEST_TO_JUDGE
    }
    return {
        "summary": summary,
        "first_cautions": shortened(summary.cautions, "caution"),
        "hits_meaning": overview.HITS_MEANING,
        "sections": parts,
        "most_sections": MOST_SECTIONS,
        "gene_names": gene_names,
        "further_tables": list(_further_tables(result)),
        "has_verdicts": has_verdicts,
        "checked": checked,
        "limits": {
            n: inflation_limit(one["sites_tested"], designs[n]) for n, one in checked.items()
        },
        "by_pattern": patterns,
        "patterns": [one for one in dict.fromkeys(chain(*patterns.values())) if one != OVERALL],
        "study_bars": study_bars(record),
        "left_out": left_out(record),
        "files": input_files(record),
        "terms": terms.entries(record, {*chain(*map(_phrases, parts))}, has_verdicts),
    }


def _checked(result: Result) -> list[str]:
    """The phenotypes in the table of inflation: of many, the best with hits or inflation."""
    if len(result.phenotypes) <= MOST_SECTIONS:
        return result.phenotypes
    inflated = [name for name, found in result.findings.items() if found["inflated_patterns"]]
    names = [*overview.with_hits(result)[:MOST_SECTIONS], *inflated[:MOST_SECTIONS]]
    return list(dict.fromkeys(names))


def _phrases(section: dict[str, Any]) -> Iterator[str]:
    """The plugins' reasons and notes in a section, which may need explaining."""
    texts = {note for card in section["site_cards"] for *_, note in card.statistics}
    for name in ("answered", "undetermined") if section["verdicts"] else ():
        columns = section["verdicts"][name].columns
        texts.update(*(one.cells for one in columns if one.heading == "Reason"))
    return (phrase for text in texts for phrase in text.split("; "))


def _further_tables(result: Result) -> Iterator[dict[str, Any]]:
    """Those of plugins' stages, as they are."""
    for name, table in result.tables.items():
        about = result.record["tables"][name]
        if name not in IN_OWN_SECTIONS and not about["file"].startswith(f"{PRIVATE}/"):
            rows, words = table.whole(), result.record["plugins"].get(about["stage"])
            columns = [_column(one, rows[one][:MOST_ROWS]) for one in rows.column_names]
            yield {
                "title": name.replace("_", " ").capitalize(),
                "description": words["description"] if words else "",
                "listing": Listing("row", columns, 0, len(rows), f"{name}.tsv"),
            }


def _column(name: str, cells: pa.ChunkedArray) -> Column:
    if pa.types.is_floating(cells.type):
        return Column(name, "number", list(map(number_text, from_arrow(cells).tolist())))
    texts = ["" if one is None else str(one) for one in cells.to_pylist()]
    return Column(name, "number" if pa.types.is_integer(cells.type) else "names", texts)
