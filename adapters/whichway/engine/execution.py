"""Running tasks: on this machine's threads or processes, or on a Dask cluster."""

import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, TypeVar

import cloudpickle
from threadpoolctl import threadpool_limits

from whichway.data.memory import keep_block_memory
from whichway_core import InputError, WhichwayError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

CONNECT_SECONDS = 10
WORKER_SECONDS = 600
# So that no process outlives a run that was killed.
IDLE_SECONDS = 120
JOBS_PER_THREAD = 3
SCHEDULER_LOST = "The Dask scheduler went away. Restart it, then run again to resume."


def available_cores() -> int:
    from loky import cpu_count  # It allows for affinity and container limits.

    return int(cpu_count())


def finished(outcome: Outcome) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result(outcome)
    return future


@dataclass(frozen=True)
class Runner:
    """`threads` is how many one process may use; `client` is None on this machine."""

    executor: Executor
    threads: int
    client: Any = None
    cleanup: ExitStack = field(default_factory=ExitStack)

    def map(
        self, task: Callable[[Job], Outcome], jobs: Iterable[Job | Future[Outcome]]
    ) -> Iterator[Outcome]:
        """Outcomes in order, with few jobs in hand at a time. A Future stands for finished work."""
        if self.client is not None:
            task = partial(_run_shipped, cloudpickle.dumps(task))
        pending: deque[Future[Outcome]] = deque()
        for job in jobs:
            pending.append(job if isinstance(job, Future) else self.executor.submit(task, job))
            while pending and (pending[0].done() or len(pending) >= JOBS_PER_THREAD * self.slots()):
                yield self._outcome(pending.popleft())
        while pending:
            yield self._outcome(pending.popleft())

    def here(self, task: Callable[[], Outcome]) -> Future[Outcome]:
        """Start work that stays on this machine: on a free thread, or else at once."""
        return self.executor.submit(task) if self.client is None else finished(task())

    def in_processes(
        self, task: Callable[[Job], Outcome], count: int
    ) -> Callable[[list[Job]], list[Outcome]]:
        """Maps the task over jobs in processes of this machine, which replace any earlier ones."""
        from loky import ProcessPoolExecutor  # Python's own would run the user's script again.

        shipped = partial(_run_shipped, cloudpickle.dumps(task))
        self.cleanup.close()
        pool = ProcessPoolExecutor(count, timeout=IDLE_SECONDS)
        self.cleanup.callback(pool.shutdown, kill_workers=True)
        return lambda jobs: list(pool.map(shipped, jobs))

    def slots(self) -> int:
        if self.client is None:
            return self.threads
        with self._connected():
            return max(sum(self.client.nthreads().values()), 1)

    def _outcome(self, future: Future[Outcome]) -> Outcome:
        if self.client is None:
            return future.result()
        from distributed import KilledWorker

        staffed = time.monotonic()
        with self._connected():
            while not wait([future], timeout=1).done:
                if self.client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > WORKER_SECONDS:
                    raise WhichwayError(
                        f"The Dask scheduler has had no worker for {WORKER_SECONDS} s. "
                        "Start some with `dask worker`, then run again."
                    )
        if future.cancelled() or self.client.status != "running":
            raise WhichwayError(SCHEDULER_LOST)
        try:
            return future.result()
        except KilledWorker as error:
            raise WhichwayError(
                "Dask workers keep dying on one block. Give them more memory, and the same "
                "version of whichway, then run again."
            ) from error

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self.client.status != "running":
            raise WhichwayError(SCHEDULER_LOST)
        try:
            yield
        except (OSError, RuntimeError) as error:
            raise WhichwayError(SCHEDULER_LOST) from error


@contextmanager
def open_runner(scheduler: str | None = None, threads: int | None = None) -> Iterator[Runner]:
    """The scheduler at this address, or else the active Dask client, or else local threads."""
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}.")
    with ExitStack() as stack:
        # The tasks fill the cores already.
        stack.enter_context(threadpool_limits(1, "blas"))
        client = stack.enter_context(_connect(scheduler)) if scheduler else _active_client()
        if client is None:
            threads = threads or available_cores()
            runner = Runner(ThreadPoolExecutor(threads), threads)
            stack.enter_context(runner.cleanup)
            stack.callback(runner.executor.shutdown, wait=False, cancel_futures=True)
        else:
            runner = Runner(client.get_executor(pure=False), threads or 1, client)
            stack.callback(runner.executor.shutdown, wait=False)
        yield runner


def _active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    from distributed import get_client

    try:
        return get_client()
    except ValueError:
        return None


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A scheduler needs the cluster extra. In a clone of whichway: pip install ".[cluster]"'
        ) from None
    # It would log tracebacks for a lost scheduler, which gets a message of its own.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"{address} cannot be reached securely. For tls://, give Dask the certificates under "
            f"distributed.comm.tls in its configuration. Dask says: {error}"
        ) from error
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, correct "
            "the address, or leave `scheduler` out to run on this machine."
        ) from error


def _run_shipped(task: bytes, job: object) -> Any:
    return _unpack(task)(job)


@lru_cache(maxsize=2)
def _unpack(task: bytes) -> Any:
    """A worker keeps the task, and with it the null that it has drawn."""
    keep_block_memory()
    threadpool_limits(1, "blas")
    return cloudpickle.loads(task)
