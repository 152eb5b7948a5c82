"""Join the sample table to the matrix by id, and settle repeated ids and replicates."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.matrix import Matrix
from whichway.io.opening import OpenedMatrix
from whichway.io.samples.id_column import match_table
from whichway.io.samples.sample_table import SampleTable
from whichway.io.sources import Sources
from whichway_core import InputError
from whichway_core.errors import examples

REPEATS_FIX = (
    'Correct the files, or add to [samples]: repeats = "average" to average each one\'s '
    'methylation, "first" to keep the first of each, or "drop" to leave them out altogether.'
)


@dataclass
class Person:
    """Everything that stands for one person: matrix columns and table rows, by position."""

    ids: list[str] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)

    @property
    def is_repeated(self) -> bool:
        return len(self.columns) > 1 or len(self.rows) > 1


@dataclass(frozen=True, eq=False)
class Joined:
    """`columns` gives the matrix columns of each id in `samples`, in the same order."""

    samples: pd.DataFrame
    columns: dict[str, list[int]]
    record: dict[str, Any]


def join(study: Sources, table: SampleTable | None, matrix: OpenedMatrix) -> Joined:
    if table is None:
        id_column, ids = None, list(dict.fromkeys(matrix.samples))
        pairs = {name: name for name in ids}
        typed = pd.DataFrame(index=range(len(ids)))
    else:
        id_column, pairs = match_table(table, matrix)
        matched = table.cells[id_column].isin(pairs.values())
        ids = table.cells[id_column][matched].tolist()
        typed = table.typed(np.flatnonzero(matched).tolist(), without=id_column)
    policy = study.samples.repeats
    # With groups, the model allows for several samples of one person.
    are_modelled = policy == "refuse" and bool(getattr(study.samples, "groups", None))
    person = typed[study.samples.person] if study.samples.person and not are_modelled else None
    people = _people([pairs.get(name) for name in matrix.samples], ids, person)
    repeated = [one for one in people if one.is_repeated]
    if repeated and policy == "refuse":
        raise InputError(_repeats_message(repeated, typed, table, matrix, person))
    if policy == "drop":
        people = [one for one in people if not one.is_repeated]
    if not people:
        raise InputError(
            f'Every sample is repeated, so repeats = "drop" leaves none. {REPEATS_FIX}'
        )

    samples = typed.iloc[[one.rows[0] for one in people]].copy()
    samples.index = pd.Index([one.ids[0] for one in people], name="sample")
    if policy == "average" and table is not None:
        for one in (one for one in repeated if len(one.rows) > 1):
            for name, values in typed.iloc[one.rows].items():
                samples.loc[one.ids[0], str(name)] = _shared_value(values, one, table)
    for name in samples.select_dtypes("category"):
        samples[name] = samples[name].cat.remove_unused_categories()
    columns = {one.ids[0]: one.columns[: None if policy == "average" else 1] for one in people}

    in_table = [] if table is None or id_column is None else table.cells[id_column].tolist()
    matched_ids = set(ids)
    record = {
        "path": table and str(table.path),
        "id": id_column,
        "n": len(samples),
        "in_matrix": len(matrix.samples),
        "in_table": len(in_table),
        "only_in_matrix": [name for name in matrix.samples if name not in pairs],
        "only_in_table": [name for name in in_table if name and name not in matched_ids],
        "without_id": in_table.count(""),
        "respelt": {ours: theirs for ours, theirs in pairs.items() if ours != theirs},
        "repeats": policy,
        "repeated": [one.ids for one in repeated],
    }
    return Joined(samples, columns, record)


def _people(
    column_ids: list[str | None], row_ids: list[str], person: "pd.Series[Any] | None"
) -> list[Person]:
    """In the matrix's order. A sample whose person is not given stands alone."""
    rows = defaultdict(list)
    for row, row_id in enumerate(row_ids):
        rows[row_id].append(row)
    named = [None] * len(row_ids) if person is None else person.tolist()
    people: dict[object, Person] = defaultdict(Person)
    for column, name in enumerate(column_ids):
        if name is None:
            continue
        who = named[rows[name][0]]
        one = people[name if pd.isna(who) else ("person", who)]
        one.columns.append(column)
        if name not in one.ids:
            one.ids.append(name)
            one.rows += rows[name]
    return list(people.values())


def _shared_value(values: "pd.Series[Any]", one: Person, table: SampleTable) -> Any:
    """The value that a person's rows agree on. Only measured covariates may differ."""
    distinct = values.dropna().unique()
    if len(distinct) <= 1:
        return distinct[0] if len(distinct) else np.nan
    study = table.study
    is_measured = values.dtype == np.float64 and (
        values.name in study.samples.numeric or bool((distinct % 1).any())
    )
    if is_measured and values.name not in study.samples.phenotypes:
        return values.mean()
    if values.name not in table.spelling.values():
        return np.nan
    raise InputError(
        f"{table.path}, {_rows(values.index)}: {examples(one.ids)} cannot be averaged, as "
        f"{values.name!r} differs between the rows ({examples(distinct)}). Correct it, or use "
        'repeats = "first" or "drop".'
    )


def _rows(lines: pd.Index) -> str:
    return f"{lines.name}s {lines[0]} and {lines[1]}"


def _repeats_message(
    repeated: list[Person],
    typed: pd.DataFrame,
    table: SampleTable | None,
    matrix: Matrix,
    person: "pd.Series[Any] | None",
) -> str:
    one, groups = repeated[0], "give each its own id, and name the column of people in `groups`"
    if table is None or len(one.rows) == 1:
        fault = f"{matrix.name}: the sample id {one.ids[0]!r} is repeated"
    elif person is None or len(one.ids) == 1:
        fault = f"{table.path}, {_rows(typed.index[one.rows])}: the id {one.ids[0]!r} is repeated"
    else:
        groups = f'keep them all, with groups = "{person.name}"'
        fault = (
            f"{table.path}, {_rows(typed.index[one.rows])}: {examples(one.ids)} are replicates "
            f"of {person.iloc[one.rows[0]]!r}"
        )
    others = [other.ids[0] for other in repeated[1:]]
    also = f" (likewise {examples(others)})" if others else ""
    return f"{fault}{also}. Duplicates are not independent samples. {REPEATS_FIX} Or {groups}."
