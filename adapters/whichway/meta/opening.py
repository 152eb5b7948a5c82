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
    require_among(scales, names, "scale")
    require_among(columns, [f"{name}:{role}" for name in names for role in ROLES], "column")
    sources = (_open(name, one, columns) for name, one in zip(names, origins, strict=True))
    return [_with_scale(one, scales[one.name]) if one.name in scales else one for one in sources]


def require_among(given: Iterable[str], known: Sequence[str], option: str) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"--{option}: there is no {name!r}. {suggest(name, known)}")


def _open(name: str, origin: Result | Path, columns: Mapping[str, str]) -> CohortResults:
    if isinstance(origin, Result):
        record = {**origin.record, "findings": origin.findings}
        weights = partial(_weights_in_memory, origin)
        return CohortResults(
            name,
            _tests(record),
            origin.tables["sites"],
            origin.record["scale"],
            None,
            record,
            weights,
        )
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
    weights = partial(_stored_weights, origin / "links.parquet")
    return CohortResults(name, _tests(record), sites, record["scale"], origin, record, weights)


def _tests(record: Mapping[str, Any]) -> dict[str, CohortTest]:
    return {
        term: CohortTest.of(design, is_inflated=bool(record["findings"][term]["inflated_patterns"]))
        for term, design in record["phenotypes"].items()
    }


def _weights_in_memory(result: Result) -> pa.Table | None:
    links = result.site_links
    if links.weights is None:
        return None
    ids = result.tables["sites"].table(result.phenotypes[0], links.sites, ["site"])
    genes = pa.array(links.names, pa.string()).take(links.genes)
    return pa.table({"site": ids["site"], "gene": genes, "weight": links.weights})


def _stored_weights(path: Path) -> pa.Table | None:
    return pq.read_table(path) if path.exists() and "weight" in pq.read_schema(path).names else None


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
