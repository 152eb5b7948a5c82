"""The one way from a cohort to a result, for `ww.scan` and `whichway run` alike."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import cast

from whichway.design.designs import Design
from whichway.engine.blocks import blaming
from whichway.engine.plan import Plan
from whichway.facts.journal import write_journal
from whichway.facts.plugins import PluginUsed
from whichway.methylation.scan import Scan
from whichway.methylation.stages import BUILT_IN
from whichway.results.record import PRIVATE, Record, TableRecord
from whichway.results.result import Result
from whichway.results.term_table import WHOLE, TermTable
from whichway_core import Fact, Output, PluginError, Stage
from whichway_core.errors import suggest
from whichway_core.offers import offers

TABLE_NAME = rf"({PRIVATE}/)?[a-z][a-z0-9_]*"


def stages_of(plan: Plan) -> list[Stage]:
    """The built-in stages, then the study's own, each after those that give what it needs."""
    given = [_bare(name) for stage in BUILT_IN for name in stage.gives]
    for stage in plan.stages:
        for name in {*stage.needs} - {*given}:
            raise PluginError(
                f"The stage {stage.name!r} needs the table {name!r}, which no earlier stage "
                f"gives. {suggest(name, given)}"
            )
        for name in stage.gives:
            if _bare(name) in (*given, "links") or not re.fullmatch(TABLE_NAME, name):
                raise PluginError(
                    f"The stage {stage.name!r} cannot give a table named {name!r}: use small "
                    "letters, digits and _, and a name that no other stage gives."
                )
            given.append(_bare(name))
    return [*BUILT_IN, *plan.stages]


def tables_of(plan: Plan) -> list[str]:
    """Those that a run may write."""
    return [name for stage in stages_of(plan) for name in stage.gives]


def foresee(scan: Scan) -> Scan:
    """The scan as far as it can be told without reading the matrix, so mistakes show at once."""
    for stage in stages_of(scan.plan):
        if look := offers(stage).foresee:
            scan = _after(stage, look, scan)
    return scan


def designs_of(scan: Scan) -> Sequence[Design]:
    """As a run has them when it starts to test the sites."""
    for stage in takewhile(lambda one: "sites" not in one.gives, BUILT_IN):
        scan = _after(stage, stage.run, scan)
    return scan.designs


def run_pipeline(scan: Scan) -> Result:
    foresee(scan)
    tables: dict[str, TableRecord] = {}
    for stage in stages_of(scan.plan):
        if {*stage.needs} <= scan.tables.keys():
            scan = _after(stage, stage.run, scan)
            tables |= dict(_recorded(stage, scan))
    record = {
        "seed": int(scan.plan.settings.seed),
        "settings": scan.plan.record(),
        "phenotypes": {design.phenotype: design.record for design in scan.designs},
        "scale": scan.cohort.scale,
        "tables": tables,
        "notes": [],
        "cautions": [],
        "inflation_explained": {},
    }
    written = cast(Record, write_journal(record, scan.facts))
    return Result(scan.tables, written, scan.tested.links, site_ids=scan.cohort.site_ids)


def _after(stage: Stage, step: Callable[[Scan], Output], scan: Scan) -> Scan:
    if stage in BUILT_IN:
        return _with(step(scan), scan)
    with blaming(f"The stage {stage.name!r}"):
        output = step(scan)
        if not isinstance(output, Output) or not output.tables.keys() <= {*stage.gives}:
            raise PluginError("it must return a ww.Output, with only tables that it `gives`.")
        _check_facts(output.facts, scan)
        facts = [PluginUsed.of("stage", stage), *output.facts]
        return _with(Output(output.tables, facts), scan)


def _check_facts(facts: Sequence[Fact], scan: Scan) -> None:
    """A trial of the wording, while a mistake in it can still be laid at its stage's door."""
    remarks: dict[str, list[str]] = {"notes": [], "cautions": []}
    write_journal({"phenotypes": dict.fromkeys(scan.phenotypes, remarks), **remarks}, facts)


def _with(output: Output, scan: Scan) -> Scan:
    scan = output.scan or scan
    tables = {
        _bare(name): rows if isinstance(rows, TermTable) else TermTable.of(rows, scan.phenotypes)
        for name, rows in output.tables.items()
    }
    return replace(scan, tables={**scan.tables, **tables}, facts=(*scan.facts, *output.facts))


def _recorded(stage: Stage, scan: Scan) -> Iterator[tuple[str, TableRecord]]:
    for file in stage.gives:
        if table := scan.tables.get(name := _bare(file)):
            yield name, TableRecord(file=file, stage=stage.name, by_term=WHOLE not in table.pieces)


def _bare(table: str) -> str:
    return table.removeprefix(f"{PRIVATE}/")
