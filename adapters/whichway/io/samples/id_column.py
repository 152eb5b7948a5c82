"""Which column of the sample table holds the matrix's ids.

Numbers match by chance, and row numbers most of all. Unless the study names the column, a join is
made only where the files leave no other reading.
"""

from collections.abc import Sequence

from whichway.design.column_types import ROUNDED_LABEL
from whichway.io.errors import UndecidedError
from whichway.io.opening import OpenedMatrix
from whichway.io.samples.ids import match_ids, too_few_matched
from whichway.io.samples.sample_table import SampleTable
from whichway.io.text.spelling import may_number_rows, name_key, names_an_index, names_samples
from whichway_core import InputError
from whichway_core.errors import examples

_ROW_NUMBERS = (
    "may hold row numbers rather than ids, and samples are never joined by position. If they are "
    "the ids,"
)


def match_table(table: SampleTable, matrix: OpenedMatrix) -> tuple[str, dict[str, str]]:
    """The id column, and each matched matrix id's spelling in it."""
    study, theirs = table.study, matrix.record.get("sample_column", "")
    ids = {name: table.cells[name].tolist() for name in table.id_columns}
    is_one_file = table.path in matrix.files
    numbering = (
        [] if study.samples.id or is_one_file else [n for n in ids if may_number_rows(n, ids[n])]
    )
    named = [n for n in ids if names_samples(n) or name_key(n) == name_key(theirs)]
    if set(named) - set(numbering):
        ids = {n: ids[n] for n in ids if n not in numbering or not _counts_up(ids[n])}
    pairs = {name: match_ids(matrix.samples, cells) for name, cells in ids.items()}
    most = max(map(len, pairs.values()))
    matching = [name for name in ids if 2 * len(pairs[name]) >= most]
    best = max(matching, key=lambda name: (name not in numbering, len(pairs[name])))
    _require_enough(table, matrix, best, pairs[best])

    def rows(name: str) -> dict[str, int]:
        row_of = {cell: row for row, cell in enumerate(ids[name])}
        return {sample: row_of[cell] for sample, cell in pairs[name].items()}

    others = [name for name in matching if best not in named or name not in numbering]
    if rivals := [name for name in others if not rows(name).items() <= rows(best).items()]:
        doubt = (
            f"{table.path}: the columns {examples([best, *rivals])} each match the sample ids in "
            f"{matrix.name}, but on different rows. If {best!r} is the right one,"
        )
        raise UndecidedError(doubt, "samples", "id", best)
    if best in numbering and len(ids) > 1:
        raise UndecidedError(f"{table.path}: {best!r} {_ROW_NUMBERS}", "samples", "id", best)
    if not is_one_file:
        _require_no_join_by_position(table, matrix, best, rows(best))
    return best, pairs[best]


def _require_no_join_by_position(
    table: SampleTable, matrix: OpenedMatrix, column: str, rows: dict[str, int]
) -> None:
    """A nameless 1, 2, 3 may be ids or row numbers. It passes only if both give one join."""
    study, theirs = table.study, matrix.record.get("sample_column", "id")
    sides = [
        (table.path, "samples", "id", column, table.cells[column].tolist()),
        (matrix.name, "methylation", "sample_column", theirs, matrix.samples),
    ]
    numbered = [
        (f"{file}: {name!r} {_ROW_NUMBERS}", section, key, name)
        for file, section, key, name, ids in sides
        if not getattr(getattr(study, section), key) and names_an_index(name) and _counts_up(ids)
    ]
    in_step = all(rows.get(sample, row) == row for row, sample in enumerate(matrix.samples))
    is_whole = len(numbered) == 1 or len(table.cells) == len(matrix.samples)
    if numbered and not (in_step and is_whole):
        raise UndecidedError(*numbered[0])


def _counts_up(ids: Sequence[str]) -> bool:
    return any(list(ids) == [str(start + row) for row in range(len(ids))] for start in (0, 1))


def _require_enough(
    table: SampleTable, matrix: OpenedMatrix, column: str, pairs: dict[str, str]
) -> None:
    theirs = f"{table.path}, column {column!r}", table.cells[column].tolist()
    least = table.study.samples.min_matched
    if not (fault := too_few_matched(pairs, (matrix.name, matrix.samples), theirs, least)):
        return
    for name, cells in table.cells.items():
        if rounded := next(filter(ROUNDED_LABEL.fullmatch, cells), ""):
            raise InputError(
                f"{fault} A spreadsheet has rounded the long numbers in {name!r}, as to {rounded}. "
                "Use the original file, or save that column as text."
            )
    fix = "Make the ids agree, or name the column that holds them with `id` in [samples]"
    fix += " and `sample_column` in [methylation]." if "sample_column" in matrix.record else "."
    if not all(map(str.isdigit, pairs.values())):  # A few numbers may match by chance.
        fix += " If the files are meant to share so few, set min_matched = 0 in [samples]."
    raise InputError(f"{fault} {fix}")
