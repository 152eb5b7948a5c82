"""A cohort's result, in memory or in a folder, read a few columns at a time."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from whichway.results.record import Record
from whichway.results.result import Result
from whichway.results.stored import read_record
from whichway_core import InputError

Given: TypeAlias = Result | str | PathLike[str]

META_RECORD = "meta.json"
SITES = "sites.parquet"


@dataclass(frozen=True, eq=False)
class Source:
    """Of a folder, only run.json and sites.parquet are needed."""

    name: str
    record: Record
    origin: Result | Path

    @property
    def folder(self) -> Path | None:
        return self.origin if isinstance(self.origin, Path) else None

    @property
    def build(self) -> str | None:
        build: str | None = self.record.get("inputs", {}).get("genes", {}).get("build")
        return build

    @property
    def columns(self) -> list[str]:
        if isinstance(self.origin, Result):
            return self.origin.tables["sites"].names
        return list(self._stored(lambda path: pq.read_schema(path).names))

    def is_inflated(self, term: str) -> bool:
        """As the cohort's own run judged it."""
        stored: Any = self.record
        found = self.origin.findings if isinstance(self.origin, Result) else stored["findings"]
        return bool(found[term]["inflated_patterns"])

    def read(self, names: Sequence[str], term: str | None = None) -> pa.Table:
        """Those of these columns that the site table has. Every term has the same sites."""
        term = term or next(iter(self.record["phenotypes"]))
        own = set(self.columns)
        names = [name for name in names if name in own]
        if isinstance(self.origin, Result):
            return self.origin.tables["sites"].table(term, names=names)
        wanted = None if len(self.record["phenotypes"]) == 1 else [("phenotype", "=", term)]
        return self._stored(lambda path: pq.read_table(path, columns=names, filters=wanted))

    def _stored(self, read: Any) -> Any:
        path = Path(str(self.origin), SITES)
        try:
            return read(path)
        except (OSError, pa.ArrowException):
            raise InputError(
                f"{path} is missing or damaged. A meta-analysis needs it, with run.json."
            ) from None


def open_sources(results: Iterable[Given] | Mapping[str, Given]) -> list[Source]:
    """Named by the mapping's keys, or else by as much of their paths as tells them apart."""
    if isinstance(results, Result | str | PathLike):
        results = [results]
    given = list(results.values() if isinstance(results, Mapping) else results)
    if len(given) < 2:
        raise InputError("A meta-analysis needs the results of two cohorts or more.")
    for one in given:
        if not isinstance(one, Result | str | PathLike):
            raise InputError(f"Give results or their folders, not a {type(one).__name__}.")
    origins = [one if isinstance(one, Result) else Path(one).resolve() for one in given]
    origin, uses = Counter(origins).most_common(1)[0]
    if uses > 1:
        raise InputError(
            f"{origin if isinstance(origin, Path) else 'One result'} is given twice, which would "
            "count its people twice. Give each cohort once."
        )
    names = list(map(str, results)) if isinstance(results, Mapping) else _names(origins)
    return [Source(name, _record(one), one) for name, one in zip(names, origins, strict=True)]


def _record(origin: Result | Path) -> Record:
    if isinstance(origin, Result):
        return origin.record
    if origin.is_file():
        raise InputError(f"{origin} is a file. Give the folder of results that its run wrote.")
    if (origin / META_RECORD).exists():
        raise InputError(f"{origin} holds a meta-analysis. Give its cohorts' folders instead.")
    record: Record = read_record(origin)
    return record


def _names(origins: Sequence[Result | Path]) -> list[str]:
    """leeds/results and york/results are "leeds" and "york"."""
    paths = [one.parts for one in origins if isinstance(one, Path)]
    while len(paths) > 1 and len({parts[-1:] for parts in paths}) == 1:
        paths = [parts[:-1] for parts in paths]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(paths):
        depth += 1
    of_folders = ("/".join(parts[-depth:]) for parts in paths)
    names = [
        next(of_folders) if isinstance(one, Path) else f"cohort {number}"
        for number, one in enumerate(origins, start=1)
    ]
    is_clear = len(set(names)) == len(names)
    return names if is_clear else [f"{name} ({at})" for at, name in enumerate(names, start=1)]
