"""The site table: a scan's parts, with the columns that can be known only once all are in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from whichway.data.arrow import from_arrow, to_arrow
from whichway.data.links import Links
from whichway.data.p_values import as_p
from whichway.data.significance import Adjust, Correction
from whichway.results.columns import LEADING, PLACES, WORKING
from whichway.results.term_table import TermTable, runs
from whichway_core import Floats, Ints

# Each column that is worked out on reading, and the column of the parts that it comes from.
SOURCES = {
    "p": "log_p",
    "log10_p": "log_p",
    "q": "log_p",
    "q_study": "log_p",
    "q_linear": "p_linear",
    "q_without_factors": "p_without_factors",
}


def site_table(
    parts: TermTable,
    contrasts: Mapping[str, str],
    main: Sequence[str],
    links: Links,
    adjust: Adjust,
) -> TermTable:
    """q-values depend on every part, so they are looked up as rows are read, and never stored.

    `q_study` is over the `main` terms, and empty for the others.
    """
    corrections: dict[str, dict[str, Callable[[Floats], Floats]]] = {
        term: {"q": Correction.of(_p_values(parts, [term]), adjust)} for term in contrasts
    }
    is_alone = len(main) == 1
    overall = (
        corrections[main[0]]["q"] if is_alone else Correction.of(_p_values(parts, main), adjust)
    )
    pieces = {}
    for term, own in corrections.items():
        own["q_study"] = overall if term in main else partial(np.full_like, fill_value=np.nan)
        for name in ("q_linear", "q_without_factors"):
            own[name] = Correction.of(parts.column(term, SOURCES[name]), adjust)
        pieces[term] = [
            _Finished(TermTable({term: run}), term, start, contrasts[term], own, links)
            for start, run in runs(parts.pieces[term])
        ]
    return TermTable(pieces)


def _p_values(parts: TermTable, terms: Sequence[str]) -> Floats:
    p, start = np.empty(sum(map(parts.length, terms))), 0
    for term in terms:
        for table in parts.tables(term, ["log_p"]):
            p[start : start + len(table)] = as_p(from_arrow(table["log_p"]))
            start += len(table)
    return p


@dataclass(frozen=True, eq=False)
class _Finished:
    parts: TermTable
    term: str
    start: int
    contrast: str
    corrections: Mapping[str, Callable[[Floats], Floats]]
    links: Links

    def __len__(self) -> int:
        return self.parts.length(self.term)

    @cached_property
    def schema(self) -> pa.Schema:
        details = [name for name in self.parts.names if name not in (*LEADING, *WORKING)]
        nothing = np.empty(0, np.intp)
        return self.read([*LEADING, *details, *self.links.places(nothing)], nothing).schema

    def read(self, names: Sequence[str], rows: Ints | None = None) -> pa.Table:
        wanted = dict.fromkeys(SOURCES.get(name, name) for name in names)
        stored = [name for name in wanted if name in self.parts] or ["n"]
        table = self.parts.table(self.term, rows, stored)
        columns = {name: table[name] for name in stored}
        if {*PLACES} & {*names}:
            places = self.start + (np.arange(len(self)) if rows is None else rows)
            columns |= self.links.places(places, names)
        if {"p", "q", "q_study"} & {*names}:
            columns["p"] = as_p(from_arrow(table["log_p"]))
        if "log10_p" in names:
            columns["log10_p"] = from_arrow(table["log_p"]) / np.log(10)
        for name, text in {"phenotype": self.term, "contrast": self.contrast}.items():
            if name in names:
                columns[name] = pa.repeat(text, len(table))
        done: dict[Any, pa.Array] = {}  # With one term, `q_study` is `q`.
        for name in self.corrections.keys() & {*names}:
            if (correct := self.corrections[name]) not in done:
                p = columns["p"] if SOURCES[name] == "log_p" else from_arrow(table[SOURCES[name]])
                done[correct] = to_arrow(correct(p))
            columns[name] = done[correct]
        return pa.table({name: to_arrow(columns[name]) for name in names})
