"""Passes over the matrix: each maps a task over jobs, reports progress and may be resumed."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from whichway.data.matrix import Matrix, Part, Rows
from whichway.engine.checkpoints import Batch as Batch
from whichway.engine.checkpoints import PartStore
from whichway.engine.execution import Runner, finished
from whichway_core import Ints

Job = TypeVar("Job")


class Progress(Protocol):
    def track(self, label: str, items: Iterable[Job], total: int) -> Iterable[Job]: ...

    def say(self, message: str) -> None: ...


@dataclass(frozen=True)
class Passes:
    runner: Runner
    checkpoints: PartStore | None = None
    progress: Progress | None = None

    def run(
        self, name: str, task: Callable[[Job], Batch], jobs: Iterable[Job], total: int
    ) -> Iterator[Batch]:
        """Each job's batch, in order. Job i is saved as "name-i", so no two passes share a name."""
        store, resumed = self.checkpoints, set()

        def unless_saved(index: int, job: Job) -> Job | Future[Batch]:
            if store is None or (saved := store.load(f"{name}-{index}")) is None:
                return job
            resumed.add(index)
            return finished(saved)

        outcomes: Iterable[Batch] = self.runner.map(
            task, (unless_saved(*j) for j in enumerate(jobs))
        )
        if self.progress and total:
            outcomes = self.progress.track(name, outcomes, total)
        for index, batch in enumerate(outcomes):
            if store and index not in resumed:
                store.save(f"{name}-{index}", batch)
            yield batch
        if self.progress and resumed:
            self.progress.say(f"Resumed {name} from {len(resumed):,} saved blocks.")

    def fetch(self, matrix: Matrix, edges: Ints, wanted: Ints) -> Iterator[tuple[Ints, Rows]]:
        """Read the sites at these increasing positions again, part by part.

        Part i holds the positions from `edges[i]` up to `edges[i + 1]`.
        """
        if not len(wanted):
            return
        by_part = np.split(wanted, np.searchsorted(wanted, edges[1:-1]))
        while not len(by_part[-1]):  # A stream need not be read past the last wanted part.
            by_part.pop()
        jobs = (
            (part, positions - start)
            for positions, start, part in zip(by_part, edges, matrix.parts(), strict=False)
            if len(positions)
        )
        found = (positions for positions in by_part if len(positions))
        yield from zip(found, self.runner.map(_read, jobs), strict=True)


def _read(job: tuple[Part, Ints]) -> Rows:
    part, rows = job
    return part.read(rows)
