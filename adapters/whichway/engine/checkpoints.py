"""Finished blocks on disk, so that the same command resumes."""

import json
import zlib
from pathlib import Path

import pyarrow as pa

from whichway.engine.stages import Batch
from whichway.results.tables import from_arrow, to_arrow
from whichway_core import Columns

SUFFIX = ".block"
CHECKSUM_BYTES = 4


class BlockStore:
    """Blocks are named after the run's fingerprint, so a changed run never reads older ones.

    Each starts with a checksum: one cut short by a crash or a full disk is computed again.
    """

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.folder = folder
        self.fingerprint = fingerprint

    def load(self, name: str) -> Batch | None:
        try:
            content = self._path(name).read_bytes()
        except FileNotFoundError:
            return None
        body = content[CHECKSUM_BYTES:]
        if not body or content[:CHECKSUM_BYTES] != _checksum(body):
            return None
        table = pa.ipc.open_stream(body).read_all()
        about = json.loads(table.schema.metadata[b"about"])
        columns: list[Columns] = [{} for _ in range(about["phenotypes"])]
        for field in table.column_names[1:]:
            phenotype, column = field.split("/", 1)
            columns[int(phenotype)][column] = from_arrow(table[field])
        return Batch(from_arrow(table["site"]), columns, about["dropped"])

    def save(self, name: str, batch: Batch) -> None:
        fields = {
            f"{phenotype}/{column}": to_arrow(values)
            for phenotype, columns in enumerate(batch.columns)
            for column, values in columns.items()
        }
        about = json.dumps({"phenotypes": len(batch.columns), "dropped": batch.dropped})
        table = pa.table({"site": to_arrow(batch.sites), **fields}, metadata={"about": about})
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        body = sink.getvalue().to_pybytes()
        partial = self._path(f"{name}-partial")
        partial.write_bytes(_checksum(body) + body)
        partial.replace(self._path(name))

    def discard(self, *, outdated_only: bool = False) -> int:
        """Delete saved blocks, and say how many."""
        blocks = [
            path
            for path in self.folder.glob(f"*{SUFFIX}")
            if not (outdated_only and path.name.startswith(self.fingerprint))
        ]
        for path in blocks:
            path.unlink()
        return len(blocks)

    def _path(self, name: str) -> Path:
        return self.folder / f"{self.fingerprint}-{name}{SUFFIX}"


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(CHECKSUM_BYTES)
