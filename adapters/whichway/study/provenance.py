"""What a run's results came from: versions, input checksums, and a fingerprint of it all."""

import hashlib
import json
import os
import platform
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

import whichway
from whichway.design.variables import Variable
from whichway.engine.plan import Plan
from whichway.io.genotypes import genotype_files
from whichway.io.sets import set_files
from whichway.io.summary_statistics import summary_files
from whichway.results.record import PRIVATE, Checksum, TableRecord
from whichway.study.config import Study
from whichway.study.inputs import Inputs
from whichway_core import Fact

UNMATCHED = f"{PRIVATE}/unmatched"
UNJOINED = ("only_in_matrix", "only_in_table", "repeated")
LIBRARIES = ("numpy", "scipy", "numba", "pandas", "pyarrow", "xarray", "dask")


class Provenance(Fact):
    """The study and its inputs, as the record keeps them. Cohorts share that, so it has no ids."""

    study: Study
    inputs: Inputs
    checksums: Future[list[Checksum]]
    started: str

    def record(self) -> dict[str, Any]:
        read, file = self.inputs.record, self.study.file
        samples = {key: value for key, value in read["samples"].items() if key not in UNJOINED}
        unmatched = {why: len(read["samples"][why]) for why in UNJOINED}
        table = TableRecord(file=UNMATCHED, stage="inputs", by_term=False)
        return {
            "tables": {"unmatched": table} if any(unmatched.values()) else {},
            "inputs": read | {"samples": samples | {"respelt": len(samples["respelt"])}},
            "unmatched": unmatched,
            "study": _shareable(self.study, self.inputs.samples),
            "files": self.checksums.result(),
            "versions": versions(),
            "started": self.started,
            **({"study_file": _seen_from(self.study.output.path, file)} if file else {}),
        }


def unmatched_samples(inputs: Inputs) -> pd.DataFrame:
    """The ids that did not join one to one, for a private table."""
    ids = {why: inputs.record["samples"][why] for why in UNJOINED}
    ids["repeated"] = [name for person in ids["repeated"] for name in dict.fromkeys(person)]
    rows = [(name, why) for why, listed in ids.items() for name in listed]
    return pd.DataFrame(rows, columns=["sample", "reason"])


def _shareable(study: Study, samples: pd.DataFrame) -> dict[str, Any]:
    """Every key, but with only the length of a subset's list if it could name people."""
    copy = study.model_dump(mode="json")
    for keys in (copy["samples"], *copy["analyses"]):
        for name, wanted in keys["subset"].items():
            is_list = isinstance(wanted, list) and name in samples
            if is_list and Variable.of(name, samples[name], numeric=True).could_name_people():
                keys["subset"][name] = {"listed": len(wanted)}
    return copy


def _seen_from(folder: Path, file: Path) -> str:
    """Relative, so that the two can be moved together; not possible across Windows' drives."""
    folder, file = folder.resolve(), file.resolve()
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def files_read(study: Study, plan: Plan, inputs: Inputs) -> list[Path]:
    """Every file that a run reads."""
    return [
        *dict.fromkeys([*inputs.files, *study.plugins]),
        *plan.input_files,
        *(genotype_files(study.genotypes.path) if study.genotypes else ()),
        *(set_files(study.sets.path) if study.sets else ()),
        *summary_files([study.mqtl, *study.gwas.values()]),
    ]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@cache
def versions() -> dict[str, str]:
    ours = {"whichway": whichway.__version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in LIBRARIES}


def fingerprint(study: Study, plan: Plan, inputs: Iterable[Path]) -> str:
    """Changes with any option, input file, library or plugin source that could change a block."""
    options = study.model_dump(mode="json", exclude={"threads", "output"})
    options["scheduler"] = bool(study.scheduler)  # A cluster may read the matrix in other parts.
    state = [options, plan.record(), versions(), stamps([*inputs, *_sources(plan)])]
    return hashlib.sha256(json.dumps(state, default=repr).encode()).hexdigest()[:24]


def stamps(paths: Iterable[Path]) -> list[tuple[str, int, int, int]]:
    """Any write changes a file's ctime, even one that restores its size and its mtime."""
    files = [(file, file.stat()) for path in paths for file in _files(path)]
    return [(str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in files]


def checksums_later(paths: Iterable[Path]) -> Future[list[Checksum]]:
    """Hash the inputs while the scan runs, on a thread that a failed run does not wait for."""
    future: Future[list[Checksum]] = Future()

    def work() -> None:
        try:
            future.set_result([_checksum(path) for path in paths])
        except OSError as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _checksum(path: Path) -> Checksum:
    """SHA-256 of a file, or of a store's files in order of name."""
    digest = hashlib.sha256()
    for file in _files(path):
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    size = sum(file.stat().st_size for file in _files(path))
    return {"path": str(path), "bytes": size, "sha256": digest.hexdigest()}


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def _sources(plan: Plan) -> Iterator[Path]:
    """The Python files of whichway and of every package that a plugin in use comes from."""
    modules = {getattr(plugin, "__wrapped__", plugin).__module__ for plugin in plan.plugins}
    own = "whichway", "whichway_core", "whichway_numerics"
    for package in sorted({*own, *(module.partition(".")[0] for module in modules)}):
        if file := getattr(sys.modules.get(package), "__file__", None):
            path = Path(file)
            yield from sorted(path.parent.rglob("*.py")) if path.stem == "__init__" else [path]
