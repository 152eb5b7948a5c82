"""Opening and naming the cohorts: results in memory, result folders and tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from whichway.meta.source import CohortResults, CohortTest
from whichway.meta.tables import ROLES, read_cohort_table
from whichway.results import stored
from whichway.results.result import Result
from whichway.results.term_table import TermTable
from whichway_core import InputError
from whichway_core.errors import suggest

Given: TypeAlias = Result | str | PathLike[str]

SCALES = {"beta": "beta", "percent": "percent", "m": "M"}
# Endings of a path that say nothing of the cohort.
USUAL_NAMES = ("sites", "results")


def open_sources(
    results: Iterable[Given] | Mapping[str, Given],
    scales: Mapping[str, str],
    columns: Mapping[str, str],
    *,
    for_verdicts: bool,
) -> list[CohortResults]:
    """Named by the mapping's keys, or else by as much of their paths as tells them apart."""
    if isinstance(results, Result | str | PathLike):
        results = [results]
    given = list(results.values() if isinstance(results, Mapping) else results)
    if len(given) < (1 if for_verdicts else 2):
        raise InputError(
            "A meta-analysis needs the results of two cohorts or more. One will do for verdicts "
            "on its hits, with --mqtl and --gwas."
        )
    for one in given:
        if not isinstance(one, Result | str | PathLike):
            raise InputError(f"Give results, folders or tables' files, not a {type(one).__name__}.")
    origins = [one if isinstance(one, Result) else Path(one).resolve() for one in given]
    origin, uses = Counter(origins).most_common(1)[0]
    if uses > 1:
        raise InputError(
            f"{origin if isinstance(origin, Path) else 'One result'} is given twice, which would "
            "count its people twice. Give each cohort once."
        )
    names = list(map(str, results)) if isinstance(results, Mapping) else _names(origins)
    _require_among(scales, names, "scale")
    _require_among(columns, [f"{name}:{role}" for name in names for role in ROLES], "column")
    sources = (_open(name, one, columns) for name, one in zip(names, origins, strict=True))
    return [_with_scale(one, scales[one.name]) if one.name in scales else one for one in sources]


def _require_among(given: Iterable[str], known: Sequence[str], option: str) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"--{option}: there is no {name!r}. {suggest(name, known)}")


def _open(name: str, origin: Result | Path, columns: Mapping[str, str]) -> CohortResults:
    if isinstance(origin, Result):
        record = {**origin.record, "findings": origin.findings}
        return _of_scan(name, record, origin.tables["sites"], None, partial(_weights, origin))
    if not origin.exists():
        raise InputError(f"There is no folder or file {origin}.")
    if origin.suffix in (".json", ".toml", ".html"):
        raise InputError(f"{origin} is no table. Give the folder of results that its run wrote.")
    if origin.is_file():
        named = {role: columns[key] for role in ROLES if (key := f"{name}:{role}") in columns}
        return read_cohort_table(name, origin, named)
    if (origin / stored.META_RECORD).exists():
        raise InputError(f"{origin} holds a meta-analysis. Give its cohorts' folders instead.")
    record = stored.read_record(origin)
    sites = stored.open_sites(origin, list(record["phenotypes"]))
    return _of_scan(name, record, sites, origin, partial(_weights, origin / "links.parquet"))


def _of_scan(
    name: str, record: Any, sites: TermTable, path: Path | None, weights: Any
) -> CohortResults:
    tests = {term: CohortTest.of(record, term) for term in record["phenotypes"]}
    return CohortResults(name, tests, sites, record["scale"], path, record, weights)


def _weights(origin: Result | Path) -> pa.Table | None:
    if isinstance(origin, Result):
        is_weighted = origin.site_links.weights is not None
        return pa.concat_tables(stored.link_pieces(origin)) if is_weighted else None
    is_weighted = origin.exists() and "weight" in pq.read_schema(origin).names
    return pq.read_table(origin) if is_weighted else None


def _with_scale(source: CohortResults, word: str) -> CohortResults:
    if (scale := SCALES.get(word.casefold())) is None:
        raise InputError(f"--scale: a scale is beta, percent or M, not {word!r}.")
    if source.scale not in (None, scale):
        raise InputError(f"--scale: the files of {source.name} show the scale {source.scale}.")
    return replace(source, scale=scale)


def _names(origins: Sequence[Result | Path]) -> list[str]:
    """leeds/results, york/sites.tsv and hull.csv.gz are "leeds", "york" and "hull"."""
    paths = [_telling_parts(one) for one in origins if isinstance(one, Path)]
    while len(paths) > 1 and len({parts[-1:] for parts in paths}) == 1 < len(set(paths)):
        paths = [parts[:-1] for parts in paths]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(set(paths)):
        depth += 1
    of_paths = ("/".join(parts[-depth:]) for parts in paths)
    names = [
        next(of_paths) if isinstance(one, Path) else f"cohort {number}"
        for number, one in enumerate(origins, start=1)
    ]
    is_clear = len(set(names)) == len(names)
    return names if is_clear else [f"{name} ({at})" for at, name in enumerate(names, start=1)]


def _telling_parts(path: Path) -> tuple[str, ...]:
    if path.is_file():
        path = path.with_name(Path(path.name.removesuffix(".gz")).stem)
    while path.name in USUAL_NAMES:
        path = path.parent
    return path.parts
