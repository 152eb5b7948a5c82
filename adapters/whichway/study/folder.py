"""A result folder: one run at a time, and never half of one run's files passing for results."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from whichway.results.stored import RECORD, RESULT_FILES
from whichway_core import InputError, WhichwayError

WORK = ".whichway"


@dataclass(frozen=True)
class Folder:
    """Files are written to `staging`, run.json last, and only then moved into place."""

    path: Path

    @property
    def staging(self) -> Path:
        return self.path / WORK / "staging"

    def work(self, name: str) -> Path:
        """A folder of whichway's own, for what a run keeps between attempts."""
        folder = self.path / WORK / name
        folder.mkdir(exist_ok=True)
        return folder

    def publish(self) -> None:
        """Move a complete set of staged files into place. If cut short, it can be called again."""
        if not (self.staging / RECORD).exists():
            return
        # Everything old goes first, so that files of two runs never stand side by side.
        staged = [name for name in RESULT_FILES if (self.staging / name).exists()]
        for name in reversed(staged):
            (self.path / name).unlink(missing_ok=True)
        for name in staged:
            (self.staging / name).replace(self.path / name)

    def clear_staging(self) -> None:
        if not (self.staging / RECORD).exists():
            for name in RESULT_FILES:
                (self.staging / name).unlink(missing_ok=True)

    def refuse_foreign_files(self) -> None:
        """A file with a result's name is replaced only where an earlier run wrote it."""
        taken = [name for name in RESULT_FILES if (self.path / name).exists()]
        if taken and not (self._has_record() or (self.staging / RECORD).exists()):
            raise InputError(
                f"{self.path / taken[0]} would be replaced, but no whichway run.json beside it "
                "shows that a run wrote it. Move it, or choose another [output] path."
            )

    def refuse_to_replace(self, inputs: Iterable[Path]) -> None:
        written = {(self.path / name).resolve() for name in RESULT_FILES}
        for path in inputs:
            if path.resolve() in written:
                raise InputError(
                    f"{path} is an input, and would be replaced. Change [output] path."
                )

    def _has_record(self) -> bool:
        try:
            return bool(json.loads((self.path / RECORD).read_bytes())["versions"]["whichway"])
        except (OSError, ValueError, LookupError, TypeError):
            return False


@contextmanager
def claim(path: Path) -> Iterator[Folder]:
    """Hold the folder for one run. The operating system frees the lock however the run ends."""
    folder = Folder(path)
    folder.refuse_foreign_files()
    try:
        folder.staging.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{path}: results cannot be written there ({error.strerror}). Change [output] path."
        ) from None
    try:
        with FileLock(path / WORK / "lock", timeout=0):
            folder.publish()
            try:
                yield folder
            finally:
                folder.clear_staging()
    except Timeout:
        raise WhichwayError(
            f"{path}: another run is writing to this folder. Wait for it, or change [output] path."
        ) from None
