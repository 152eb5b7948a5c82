"""Join the sample table to the matrix by id, and settle repeated ids and replicates.

Numbers match by chance, and row numbers most of all. Unless the study names the column of ids, a
join is made only where the files leave no other reading.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from whichway.design.column_types import ROUNDED_LABEL
from whichway.io.errors import UndecidedError
from whichway.io.opening import OpenedMatrix
from whichway.io.samples.ids import match_ids, too_few_matched
from whichway.io.samples.sample_table import SampleTable
from whichway.io.sources import Sources
from whichway.io.text import spelling
from whichway.io.text.spelling import counts_rows, may_number_rows, name_key, names_samples
from whichway_core import InputError
from whichway_core.errors import examples

ROW_NUMBERS = "may hold row numbers, and samples are never joined by position."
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


def match_table(table: SampleTable, matrix: OpenedMatrix) -> tuple[str, dict[str, str]]:
    """The table's column of ids, and each matched matrix id's spelling in it."""
    study, theirs = table.study, matrix.record.get("sample_column", "id")
    ids = {name: table.cells[name].tolist() for name in table.id_columns}
    is_settled = study.samples.id or table.path in matrix.files
    # Columns that may hold row numbers; those named as ids are; and those that look like ids.
    numbering = [n for n in ids if may_number_rows(n, ids[n]) and not is_settled]
    others = [name for name in ids if name not in numbering]
    named = [n for n in others if names_samples(n) or name_key(n) == name_key(theirs)]
    likely = [name for name in others if name in named or spelling.are_unique_labels(ids[name])]
    counting = [name for name in numbering if counts_rows(name, ids[name])]
    pairs = {n: match_ids(matrix.samples, ids[n]) for n in ids if not named or n not in counting}
    most = max(map(len, pairs.values()))
    matching = [name for name in pairs if 2 * len(pairs[name]) > most or not most]
    best = max(matching, key=lambda name: (name in likely or not numbering, len(pairs[name])))
    _require_enough(table, matrix, best, pairs[best])
    rows = {}  # The join that each plausible column would give. All must agree with the best.
    for name in matching:
        if name not in likely and best in (named if name in numbering else likely):
            continue
        row_of = {cell: row for row, cell in enumerate(ids[name])}
        rows[name] = {sample: row_of[cell] for sample, cell in pairs[name].items()}
    if rivals := [name for name in rows if not rows[name].items() <= rows[best].items()]:
        doubt = (
            f"{table.path}: the columns {examples([best, *rivals])} each match the sample ids in "
            f"{matrix.name}, but on different rows. If {best!r} is the right one,"
        )
        raise UndecidedError(doubt, "samples", "id", best)
    # A nameless 1, 2, 3 is safe only if joining by it and by position come to the same.
    in_step = all(rows[best].get(sample, row) == row for row, sample in enumerate(matrix.samples))
    if (best in numbering and likely) or (best in counting and not in_step):
        matches = {name: len(pairs[name]) for name in likely or others if pairs[name]}
        raise _row_number_doubt(table, matrix, best, matches)
    in_step &= best not in counting or len(ids[best]) == len(matrix.samples)
    if counts_rows(theirs, matrix.samples) and not (in_step or study.methylation.sample_column):
        doubt = f"{matrix.name}: {theirs!r} {ROW_NUMBERS} If these are the ids,"
        raise UndecidedError(doubt, "methylation", "sample_column", theirs)
    return best, pairs[best]


def _row_number_doubt(
    table: SampleTable, matrix: OpenedMatrix, numbering: str, matches: dict[str, int]
) -> UndecidedError:
    """Row numbers match everyone, so a column that matches only some is still the likelier."""
    if not matches:
        doubt = f"{table.path}: {numbering!r} {ROW_NUMBERS} If these are the ids,"
        return UndecidedError(doubt, "samples", "id", numbering)
    other = max(matches, key=matches.__getitem__)
    doubt = (
        f"{table.path}: {other!r} matches {matches[other]:,} of the {len(matrix.samples):,} "
        f"samples in {matrix.name}. {numbering!r} matches more, but {ROW_NUMBERS} If {other!r} "
        "holds the ids,"
    )
    return UndecidedError(doubt, "samples", "id", other)


def _require_enough(
    table: SampleTable, matrix: OpenedMatrix, column: str, pairs: dict[str, str]
) -> None:
    theirs = f"{table.path}, column {column!r}", table.cells[column].tolist()
    least = table.study.samples.min_matched
    if not (fault := too_few_matched(pairs, (matrix.name, matrix.samples), theirs, least)):
        return
    fix = "Make the ids agree, or name the column that holds them with `id` in [samples]"
    fix += " and `sample_column` in [methylation]." if "sample_column" in matrix.record else "."
    if not all(map(str.isdigit, pairs.values())):  # A few numbers may match by chance.
        fix += " If the files are meant to share so few, set min_matched = 0 in [samples]."
    if rounded := [n for n, c in table.cells.items() if any(map(ROUNDED_LABEL.fullmatch, c))]:
        fix = (
            f"A spreadsheet has rounded the long numbers in {examples(rounded)}, as in 2.07E+11. "
            "Use the original file, or save that column as text."
        )
    raise InputError(f"{fault} {fix}")


def join(study: Sources, table: SampleTable | None, matrix: OpenedMatrix) -> Joined:
    """A row of typed columns for each sample that both have, in the matrix's order."""
    if table is None:
        id_column, pairs = None, {name: name for name in matrix.samples}
        ids, in_table, typed = list(pairs), [], pd.DataFrame(index=range(len(pairs)))
    else:
        id_column, pairs = match_table(table, matrix)
        in_table, typed = table.cells[id_column].tolist(), table.typed(id_column, pairs.values())
        ids = table.cells[id_column][typed.index].tolist()
    policy, person = study.samples.repeats, study.samples.person
    if policy == "refuse" and study.samples.groups:  # The model allows for repeated people.
        person = None
    who = typed[person].tolist() if person else [None] * len(ids)
    people = _people([pairs.get(name) for name in matrix.samples], ids, who)
    repeated = [one for one in people if one.is_repeated]
    if repeated and policy == "refuse":
        raise InputError(_repeats_message(repeated, typed, table, matrix.name))
    if not (people := [one for one in people if policy != "drop" or not one.is_repeated]):
        raise InputError(f'Every sample is repeated, so "drop" leaves none. {REPEATS_FIX}')
    samples = typed.iloc[[one.rows[0] for one in people]].copy()
    samples.index = pd.Index([one.ids[0] for one in people], name="sample")
    if policy == "average" and table is not None:
        for one in (one for one in repeated if len(one.rows) > 1):
            for name, values in typed.iloc[one.rows].items():
                samples.loc[one.ids[0], str(name)] = _shared_value(values, one, table)
    for name in samples.select_dtypes("category"):
        samples[name] = samples[name].cat.remove_unused_categories()
    matched = set(ids)
    record = {
        "path": table and str(table.path),
        "id": id_column,
        "n": len(samples),
        "in_matrix": len(matrix.samples),
        "in_table": len(in_table),
        "only_in_matrix": [name for name in matrix.samples if name not in pairs],
        "only_in_table": [name for name in in_table if name and name not in matched],
        "without_id": in_table.count(""),
        "respelt": {ours: theirs for ours, theirs in pairs.items() if ours != theirs},
        "repeats": policy,
        "repeated": [one.ids for one in repeated],
    }
    columns = {one.ids[0]: one.columns[: None if policy == "average" else 1] for one in people}
    return Joined(samples, columns, record)


def _people(column_ids: list[str | None], row_ids: list[str], named: list[Any]) -> list[Person]:
    """In the matrix's order. A sample whose person is not given stands alone."""
    rows = spelling.grouped(range(len(row_ids)), row_ids.__getitem__)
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
    wanted = table.study.samples
    key = wanted.columns_among(table.cells.columns.tolist()).get(str(values.name))
    is_measured = values.dtype == float and (values.name in wanted.numeric or (distinct % 1).any())
    if is_measured and key != "phenotypes":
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
    repeated: list[Person], typed: pd.DataFrame, table: SampleTable | None, matrix: str
) -> str:
    one = repeated[0]
    where = f"{table.path}, {_rows(typed.index[one.rows])}" if table and one.rows[1:] else matrix
    fault = f"the id {one.ids[0]!r} is repeated"
    keep = "give each its own id, and name the column of people in `groups`"
    if table and one.ids[1:]:
        person = str(table.study.samples.person)
        fault = f"{examples(one.ids)} are replicates of {typed[person].iloc[one.rows[0]]!r}"
        keep = f'keep them all, with groups = "{person}"'
    also = f" (likewise {examples(other.ids[0] for other in repeated[1:])})" if repeated[1:] else ""
    return f"{where}: {fault}{also}. Duplicates are not independent. {REPEATS_FIX} Or {keep}."
