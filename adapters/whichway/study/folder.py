"""A result folder: one run at a time, and never half of one run's files passing for results."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from whichway.engine.passes import Progress
from whichway.present.report import documents
from whichway.results import stored
from whichway.results.record import PRIVATE
from whichway.results.result import Tables
from whichway.results.stored import RECORD, read_record, result_files
from whichway.study.config import read_study
from whichway_core import InputError, WhichwayError

WORK = ".whichway"


@dataclass(frozen=True)
class Folder:
    """Files are written to `staging`, the record last, and only then moved into place."""

    path: Path
    tables: Sequence[str]
    """Those that this run may write."""
    record: str = RECORD
    """The name of the record, which tells a scan's folder from a meta-analysis's."""

    @property
    def staging(self) -> Path:
        return self.path / WORK / "staging"

    def work(self, name: str) -> Path:
        """A folder of whichway's own, for what a run keeps between attempts."""
        folder = self.path / WORK / name
        folder.mkdir(exist_ok=True)
        return folder

    def converted(self) -> Path:
        """Where a matrix is kept in a quicker form. It holds everyone's values."""
        folder = self.path / PRIVATE / WORK
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def write(self, result: Tables, threads: int = 1, progress: Progress | None = None) -> None:
        """The tables, the report and the record, in place of any earlier ones."""
        with ThreadPoolExecutor(threads) as pool:
            jobs = [pool.submit(job) for job in stored.table_writers(result, self.staging, threads)]
            for name, text in documents(result).items():
                stored.write_text(text, self.staging / name)
            for job in progress.track("files", jobs, len(jobs)) if progress else jobs:
                job.result()
        stored.write_record(result, self.staging)
        self.publish()

    def publish(self) -> None:
        """Put a complete set of staged files in place of the earlier ones, all or none.

        The earlier files are first moved aside, so that two runs' files never stand side by side,
        and so that they can be put back. If the process dies midway, a second call carries on.
        """
        incoming, aside = self.path / WORK / "incoming", self.work("earlier")
        moves = []
        if names := self._files_in(self.staging):
            earlier = self._files_in(self.path) or self._files_in(aside)
            moves += [(self.path / name, aside / name) for name in reversed(earlier)]
            moves += [(self.staging, incoming)]
        moves += [(incoming / name, self.path / name) for name in names or self._files_in(incoming)]
        move_all_or_none(moves)
        for folder in (aside, incoming):
            shutil.rmtree(folder, ignore_errors=True)
        self.staging.mkdir(exist_ok=True)

    def clear_staging(self) -> None:
        if not (self.staging / self.record).exists():
            shutil.rmtree(self.staging, ignore_errors=True)
            self.staging.mkdir(exist_ok=True)

    def require_free(self) -> None:
        """It can be written to, and any file with a result's name is from an earlier run."""
        nearest = next(one for one in (self.path, *self.path.absolute().parents) if one.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(
                f"{self.path}: results cannot be written there, as {nearest} is not a folder that "
                "you may write to. Change the output path."
            )
        places = (self.path, *(self.path / WORK / one for one in ("earlier", "incoming")))
        ours = {name for place in places for name in self._files_in(place)}
        for name in result_files(self.tables, self.record):
            if (path := self.path / name).is_dir() or (path.exists() and name not in ours):
                raise InputError(
                    f"{path} would be replaced, but no whichway {self.record} beside it shows "
                    "that a run wrote it. Move it, or choose another output path."
                )

    def refuse_other_study(self, study: Path | None) -> None:
        """Study files side by side have the same output path, unless they say otherwise."""
        if study is None or (record := self._record_in(self.path)) is None:
            return
        owner = record.get("study_file")
        if owner is None:  # Without a name, the model tells whose results they are.
            others = [path for path in study.parent.glob("*.toml") if path.name != study.name]
            wanted = record.get("study", {}).get("samples", {})
            owner = next((path for path in others if _has_model(path, wanted)), study).resolve()
            if _has_model(study, wanted):
                return
        if (self.path / owner).resolve() != study.resolve():
            raise InputError(
                f"{self.path} holds the results of {Path(owner).name}, which {study.name} would "
                "replace. Give it an [output] path of its own, or delete that folder."
            )

    def refuse_to_replace(self, inputs: Iterable[Path]) -> None:
        written = {(self.path / name).resolve() for name in result_files(self.tables, self.record)}
        for path in inputs:
            if path.resolve() in written:
                raise InputError(
                    f"{path} is an input, and would be replaced. Change the output path."
                )

    def _record_in(self, folder: Path) -> dict[str, Any] | None:
        """The record that a run wrote there, if any."""
        try:
            record: dict[str, Any] = read_record(folder, self.record)
            return record if record["versions"]["whichway"] else None
        except (InputError, LookupError, TypeError):
            return None

    def _files_in(self, folder: Path) -> list[str]:
        """Those that belong with the record there."""
        if (record := self._record_in(folder)) is None:
            return []
        return stored.recorded_files(record, self.record)


def _has_model(study: Path, recorded: dict[str, Any]) -> bool:
    try:
        samples = read_study(study).samples.model_dump(mode="json")
    except InputError:
        return False
    return all(samples[key] == recorded.get(key) for key in ("phenotypes", "covariates"))


def move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    """Sources that do not exist are passed over."""
    done = []
    try:
        for source, target in moves:
            if source.exists():
                target.parent.mkdir(exist_ok=True)
                source.replace(target)
                done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            target.replace(source)
        raise


@contextmanager
def claim(path: Path, tables: Sequence[str], record: str = RECORD) -> Iterator[Folder]:
    """Hold the folder for one run. The operating system frees the lock however the run ends."""
    folder = Folder(path, tables, record)
    folder.require_free()
    try:
        folder.staging.mkdir(parents=True, exist_ok=True)
        with FileLock(path / WORK / "lock", timeout=0):
            folder.publish()
            folder.clear_staging()  # A run that was killed could not.
            try:
                yield folder
            finally:
                folder.clear_staging()
    except Timeout:
        raise WhichwayError(
            f"{path}: another run is writing to this folder. Wait for it, or change the path."
        ) from None
    except OSError as error:
        raise WhichwayError(
            f"{error.filename or path}: {error.strerror or error}. Earlier results are untouched. "
            "Close any program that has them open, or mend the fault, and give the same command."
        ) from error
