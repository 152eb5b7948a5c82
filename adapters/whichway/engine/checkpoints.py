"""Finished batches as Parquet parts on disk, so that the same command resumes."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from whichway.data.arrow import from_arrow, to_arrow
from whichway_core import Array, Columns


@dataclass(frozen=True, eq=False)
class Batch:
    """Results for some sites: one set of columns for each term that the job covers."""

    sites: Array
    columns: list[Columns]
    dropped: dict[str, int]

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.sites, self.columns, self.dropped)  # Without `table`.

    @cached_property
    def table(self) -> pa.Table:
        """`site`, then the columns of set 0 as "0/name", and so on."""
        fields = {
            f"{number}/{name}": to_arrow(values)
            for number, columns in enumerate(self.columns)
            for name, values in columns.items()
        }
        about = json.dumps({"sets": len(self.columns), "dropped": self.dropped})
        return pa.table({"site": to_arrow(self.sites), **fields}, metadata={"about": about})

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        about = json.loads(table.schema.metadata[b"about"])
        columns: list[Columns] = [{} for _ in range(about["sets"])]
        for field in table.column_names[1:]:
            number, name = field.split("/", 1)
            columns[int(number)][name] = from_arrow(table[field]).copy()
        return cls(from_arrow(table["site"]), columns, about["dropped"])


class PartStore:
    """Parts are named after the run's fingerprint, so a changed run never reads older ones.

    Their pages have checksums: one cut short by a crash or a full disk is computed again.
    """

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.folder = folder
        self.fingerprint = fingerprint

    def path(self, name: str) -> Path:
        return self.folder / f"{self.fingerprint}-{name}.parquet"

    def load(self, name: str) -> Batch | None:
        try:
            with pq.ParquetFile(self.path(name), page_checksum_verification=True) as file:
                return Batch.from_table(file.read(use_threads=False))
        except (OSError, pa.ArrowException):
            return None

    def save(self, name: str, batch: Batch) -> None:
        table, partial = batch.table, self.path(f"{name}-partial")
        words = [field.name for field in list(table.schema)[1:] if field.type == pa.string()]
        pq.write_table(
            table,
            partial,
            row_group_size=max(len(table), 1),
            compression="none",
            use_dictionary=words,
            write_statistics=False,
            write_page_checksum=True,
        )
        partial.replace(self.path(name))

    def discard(self, *, outdated_only: bool = False) -> int:
        """Delete saved parts, and say how many."""
        parts = [
            path
            for path in self.folder.iterdir()
            if not (outdated_only and path.name.startswith(self.fingerprint))
        ]
        for path in parts:
            path.unlink()
        return len(parts)
