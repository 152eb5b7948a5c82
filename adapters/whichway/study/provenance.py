"""What a run's results came from: versions, input checksums, and a fingerprint of it all."""

import hashlib
import json
import platform
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from importlib.metadata import version
from pathlib import Path

import whichway
from whichway.engine.plan import Plan
from whichway.results.record import Checksum
from whichway.study.config import Study

LIBRARIES = ("numpy", "scipy", "numba", "pandas", "pyarrow", "statsmodels", "xarray", "dask")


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
