"""Temporary folders that do not pile up when their process is killed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".whichway-temporary-"
_LOCK = "lock"
_MARK = "was-locked"
"""Written once the lock is held, so that a folder which is being made is not taken for dead."""


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent`, or in the system's place for them, which only its user can read.

    It first removes those that killed processes left there: the system has freed their locks.
    """
    parent = parent or Path(tempfile.gettempdir())
    for left in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, or another user's.
            (left / _MARK).stat()
            with FileLock(left / _LOCK, timeout=0):
                pass
            shutil.rmtree(left)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with FileLock(folder / _LOCK, thread_local=False):
            (folder / _MARK).touch()
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
