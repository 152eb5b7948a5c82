"""A long table in pieces, term after term, of which a reader takes only what it needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whichway.data.arrow import from_arrow, to_arrow
from whichway_core import Array, Columns, Ints

MOST_ROWS_IN_MEMORY = 2_000_000
ROWS_AT_ONCE = 2**17
WHOLE = ""
"""Stands for the term, in a table that is not divided among them."""


class Piece(Protocol):
    """Consecutive rows of one term."""

    @property
    def schema(self) -> pa.Schema: ...

    def __len__(self) -> int: ...

    def read(self, names: Sequence[str], rows: Ints | None = None) -> pa.Table:
        """These of its columns, for all its rows or only these."""


@dataclass(frozen=True, eq=False)
class StoredPiece:
    """Columns of a table in memory, or of one row group of a Parquet file.

    `file` is a path or an open file. `stored_as` gives each column's name there.
    """

    schema: pa.Schema
    length: int
    table: pa.Table | None = None
    file: Any = None
    row_group: int = 0
    metadata: pq.FileMetaData | None = None
    stored_as: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(table.schema, len(table), table)

    def __len__(self) -> int:
        return self.length

    def read(self, names: Sequence[str], rows: Ints | None = None) -> pa.Table:
        stored = [self.stored_as.get(name, name) for name in names]
        table = self.table
        if table is None:
            with pq.ParquetFile(self.file, metadata=self.metadata) as file:
                table = file.read_row_group(self.row_group, stored, use_threads=False)
        table = table.select(stored).rename_columns(list(names))
        return table if rows is None else table.take(rows)


@dataclass(frozen=True, eq=False)
class _Widened:
    """A piece, which may lie on disk, and further columns for its rows."""

    piece: Piece
    added: pa.Table

    @property
    def schema(self) -> pa.Schema:
        return pa.unify_schemas([self.piece.schema, self.added.schema])

    def __len__(self) -> int:
        return len(self.piece)

    def read(self, names: Sequence[str], rows: Ints | None = None) -> pa.Table:
        added = self.added if rows is None else self.added.take(rows)
        own = self.piece.read([name for name in names if name not in added.column_names], rows)
        return pa.table({n: (added if n in added.column_names else own)[n] for n in names})


class TermTable:
    """The rows of each term. A column that a term lacks reads as blank there.

    `shown` names the columns that users get, where a migration has added others.
    """

    def __init__(
        self, pieces: Mapping[str, Sequence[Piece]], shown: Sequence[str] | None = None
    ) -> None:
        self.pieces, self.shown = pieces, shown
        schemas = [piece.schema for some in pieces.values() for piece in some]
        self.schema: pa.Schema = _united(schemas)

    @classmethod
    def of(cls, rows: pd.DataFrame | pa.Table, terms: Sequence[str]) -> Self:
        """Divided among the terms, if its column `phenotype` names one in every row."""
        if isinstance(rows, pd.DataFrame):
            named = any(name is not None for name in rows.index.names)
            rows = pa.Table.from_pandas(rows.reset_index(drop=not named), preserve_index=False)
        table = pa.table(list(map(_as_plain, rows.columns)), rows.column_names)
        if "phenotype" not in table.column_names or not {
            *pc.unique(table["phenotype"]).to_pylist()
        } <= {*terms}:
            return cls({WHOLE: [StoredPiece.of(table)]})
        places = pd.DataFrame({"term": from_arrow(table["phenotype"])}).groupby("term").indices
        nothing = np.empty(0, np.intp)
        return cls({one: [StoredPiece.of(table.take(places.get(one, nothing)))] for one in terms})

    @classmethod
    def best_first(cls, columns: Iterable[tuple[str, Mapping[str, Array | pa.Array]]]) -> Self:
        """From each term's columns, sorted by `log10_p`; `phenotype` will follow the first."""
        pieces = {}
        for term, named in columns:
            table = pa.table({name: to_arrow(column) for name, column in named.items()})
            table = table.sort_by([("log10_p", "ascending"), (table.column_names[0], "ascending")])
            table = table.add_column(1, "phenotype", pa.repeat(term, len(table)))
            pieces[term] = [StoredPiece.of(table)]
        return cls(pieces)

    def with_columns(self, columns_of: Callable[[str], Mapping[str, Array | pa.Array]]) -> Self:
        """With further columns, last. `columns_of(term)` gives them in the order of its rows."""
        pieces = {}
        for term, some in self.pieces.items():
            added = pa.table({name: to_arrow(one) for name, one in columns_of(term).items()})
            starts = np.cumsum([0, *map(len, some)])
            pieces[term] = [
                _Widened(piece, added.slice(start, len(piece)))
                for piece, start in zip(some, starts, strict=False)
            ]
        return type(self)(pieces)

    def joined(self) -> Self:
        """The same rows in memory, in few pieces: each piece costs time at every reading."""

        def join(term: str, run: Sequence[Piece]) -> StoredPiece:
            return StoredPiece.of(TermTable({term: run}).table(term))

        return type(self)(
            {term: [join(term, run) for _, run in runs(some)] for term, some in self.pieces.items()}
        )

    @property
    def names(self) -> list[str]:
        return list(self.schema.names)

    def __contains__(self, name: str) -> bool:
        return name in self.schema.names

    def length(self, term: str) -> int:
        return sum(map(len, self.pieces[term]))

    def tables(self, term: str, names: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The term's rows, piece by piece."""
        return (self._read(piece, names) for piece in self.pieces[term])

    def whole(self) -> pa.Table:
        """Every term's rows."""
        return pa.concat_tables(self.table(term, names=self.shown) for term in self.pieces)

    def column(self, term: str, name: str) -> Array:
        """One whole column, in memory of its own."""
        whole, start = None, 0
        for table in self.tables(term, [name]):
            values = from_arrow(table[name])
            if whole is None:
                whole = np.empty(self.length(term), values.dtype)
            whole = whole.astype(np.result_type(whole, values), copy=False)  # Gaps make floats.
            whole[start : start + len(values)] = values
            start += len(values)
        return from_arrow(self.schema.empty_table()[name]) if whole is None else whole

    def take(
        self, term: str, rows: Ints | None = None, names: Sequence[str] | None = None
    ) -> Columns:
        """These columns, or all, for these rows in this order, or for all."""
        table = self.table(term, rows, names)
        return {name: from_arrow(table[name]) for name in table.column_names}

    def table(
        self, term: str, rows: Ints | None = None, names: Sequence[str] | None = None
    ) -> pa.Table:
        """As `take`, in Arrow."""
        nothing = self.schema.empty_table().select(names or self.names)
        if rows is None:
            return pa.concat_tables([nothing, *self.tables(term, names)])
        order = np.argsort(rows, kind="stable")
        pieces = self.pieces[term]
        starts = np.cumsum([0, *map(len, pieces)])
        by_piece = np.split(rows[order], np.searchsorted(rows[order], starts[1:-1]))
        found = [
            self._read(piece, names, some - start)
            for piece, some, start in zip(pieces, by_piece, starts, strict=False)
            if len(some)
        ]
        return pa.concat_tables([nothing, *found]).take(np.argsort(order))

    def _read(
        self, piece: Piece, names: Sequence[str] | None, rows: Ints | None = None
    ) -> pa.Table:
        fields = [self.schema.field(name) for name in names or self.names]
        own = set(piece.schema.names)
        table = piece.read([one.name for one in fields if one.name in own], rows)
        length = len(piece if rows is None else rows)
        columns = [
            table[one.name] if one.name in own else _blank(one.type, length) for one in fields
        ]
        return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def runs(parts: Sequence[Piece]) -> Iterator[tuple[int, list[Piece]]]:
    """Small parts joined, each run with its first row."""
    start, length, run = 0, 0, []
    for number, part in enumerate(parts, start=1):
        run.append(part)
        length += len(part)
        if length >= ROWS_AT_ONCE or number == len(parts):
            yield start, run
            start, length, run = start + length, 0, []


def _as_plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text of every kind as the one that the writers make safe for a spreadsheet."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        raise ValueError("a table's cells must be numbers or text, not lists.")
    is_text = pa.types.is_large_string(column.type) or pa.types.is_null(column.type)
    return column.cast(pa.string()) if is_text else column


def _blank(kind: pa.DataType, length: int) -> pa.Array:
    return pa.repeat("", length) if kind == pa.string() else pa.nulls(length, kind)


def _united(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """Every column once. One that only a later schema has goes after its neighbour there."""
    distinct = list(
        {tuple(zip(one.names, one.types, strict=True)): one for one in schemas}.values()
    )
    names: list[str] = []
    for schema in distinct:
        place = 0
        for name in schema.names:
            if name not in names:
                names.insert(place, name)
            place = names.index(name) + 1
    return pa.schema([pa.field(name, _common_type(name, distinct)) for name in names])


def _common_type(name: str, schemas: Sequence[pa.Schema]) -> pa.DataType:
    """Text, where two terms' plugins use one name for different kinds of value."""
    alone = [pa.schema([one.field(name)]) for one in schemas if name in one.names]
    try:
        return pa.unify_schemas(alone, promote_options="permissive").field(name).type
    except pa.ArrowTypeError:
        return pa.string()
