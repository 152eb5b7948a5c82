"""Turn values that arrive sample by sample into parts of sites, through a temporary file."""

import io
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from whichway.data.arrays import sites_per_part
from whichway.data.matrix import Rows
from whichway_core import Array, Floats

_IN_MEMORY_BYTES = 1 << 26


class Spool:
    """Arrays written one after another, in memory until they outgrow it, and read by offset."""

    def __init__(self, folder: Callable[[], Path | None]) -> None:
        self.size = 0
        self._folder, self._lock = folder, threading.Lock()
        self._file: IO[bytes] = io.BytesIO()

    def append(self, array: Array) -> int:
        """Returns the offset at which it starts. Several threads may call this."""
        with self._lock:
            if isinstance(self._file, io.BytesIO) and self.size + array.nbytes > _IN_MEMORY_BYTES:
                # It has no name on disk, so that nothing is left behind, even by a killed process.
                held, self._file = self._file, tempfile.TemporaryFile(dir=self._folder())  # noqa: SIM115
                self._file.write(held.getbuffer())
            start = self._file.seek(self.size)
            self.size += self._file.write(np.ascontiguousarray(array).ravel().view(np.uint8).data)
            return start

    def read(self, offset: int, count: int, dtype: DTypeLike) -> Array:
        self._file.seek(offset)
        return np.frombuffer(self._file.read(count * np.dtype(dtype).itemsize), dtype)

    def close(self) -> None:
        self._file.close()


def transposed_parts(
    sites: Array, blocks_of: Callable[[], Iterable[Floats]], folder: Callable[[], Path | None]
) -> Iterator[Rows]:
    """`blocks_of` yields (some samples × all sites) arrays."""
    with closing(Spool(folder)) as spool:
        blocks = [(spool.append(block.T), len(block), block.dtype) for block in blocks_of()]
        step = sites_per_part(sum(width for _, width, _ in blocks))
        for start in range(0, len(sites), step):
            ids = sites[start : start + step]
            pieces = [
                spool.read(offset + start * width * dtype.itemsize, len(ids) * width, dtype)
                for offset, width, dtype in blocks
            ]
            by_sample = [piece.reshape(len(ids), -1).T for piece in pieces if piece.size]
            yield Rows(ids, np.ascontiguousarray(np.concatenate(by_sample).T))
