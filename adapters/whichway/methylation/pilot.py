"""Timing a slow statistic on a few sites: to tell the user early, and to share out the work."""

import logging
import timeit
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

import numpy as np

from whichway.data.matrix import Part, Rows
from whichway.engine.passes import Batch
from whichway.methylation.association import Association
from whichway.methylation.scan import Scan
from whichway_core import Ints, Statistic, Trait
from whichway_core.arrays import gather_columns
from whichway_core.pair_statistic import FunctionStatistic

WORTH_AN_ESTIMATE = 20
# A process takes about half as long to start.
WORTH_A_PROCESS = 5
PILOT_SECONDS, PILOT_SHARE = 2.0, 0.05
PILOT_SITES = 2_048
NULL_SECONDS = 0.02
SECONDS_A_SLICE = 0.5
# These need no work for each site beyond the statistic, so the progress bar soon tells the time.
QUICK = Trait.SELF_ADJUSTING | Trait.ANALYTIC


def paced(scan: Scan, task: Association, all_tests: int, first: bool) -> Callable[[Part], Batch]:
    """The task, in processes where that is quicker. The `first` pass says if the scan is slow."""
    runner, progress, matrix = scan.passes.runner, scan.passes.progress, scan.cohort.matrix
    slow = [test.method for test in task.tests if not test.method.statistic.traits & QUICK]
    in_python = any(_holds_the_gil(method.statistic) for method in slow)
    if not ((in_python or (slow and progress and first)) and (part := next(matrix.parts(), None))):
        return task
    rows = part.read()
    sites = len(rows.sites) * matrix.part_count
    each = _seconds_per_site(task, rows.take(_some(rows, min(PILOT_SITES, PILOT_SHARE * sites))))
    run: Callable[[Part], Batch] = task
    workers = runner.slots() if runner.client else 1
    processes = min(runner.threads, int(each * sites / WORTH_A_PROCESS))
    if in_python and processes > 1 and not runner.client:
        # A plugin that cannot be sent to another process still works in this one.
        with suppress(Exception):
            test_all = runner.in_processes(task.test, processes)
            test_all([rows.take(slice(1))])
            run, workers = partial(_in_slices, test_all, int(SECONDS_A_SLICE / each) + 1), processes
    seconds = each * sites * all_tests / len(task.tests) / workers
    if first and seconds > WORTH_AN_ESTIMATE:
        message = f"{slow[0].label} will take about {timedelta(seconds=round(seconds))} (h:mm:ss)."
        message += _advice(slow[0].statistic)
        if progress:
            progress.say(f"{message} If you stop, the same command resumes.")
        else:
            logging.getLogger("whichway").warning(message)
    return run


def _holds_the_gil(statistic: Statistic) -> bool:
    """Whether Python runs for each site, so that more threads would not help."""
    return isinstance(statistic, FunctionStatistic) or Trait.RANK_BASED not in statistic.traits


def _advice(statistic: Statistic) -> str:
    quicker = []
    if Trait.RANK_BASED not in statistic.traits:
        quicker.append("with the trait RANK_BASED, if ranks are enough for it")
    if isinstance(statistic, FunctionStatistic):
        quicker.append("as a PairStatistic, which scores many rows at once")
    return f" It would be quicker {', or '.join(quicker)} (docs/plugins.md)." if quicker else ""


def _in_slices(test_all: Callable[[list[Rows]], list[Batch]], size: int, part: Part) -> Batch:
    rows = part.read()
    spans = [slice(start, start + size) for start in range(0, max(len(rows.sites), 1), size)]
    by_test = zip(*(one.columns for one in test_all([*map(rows.take, spans)])), strict=True)
    columns = [gather_columns([*zip(spans, one, strict=True)], len(rows.sites)) for one in by_test]
    return Batch(rows.sites, columns, rows.dropped)


def _some(rows: Rows, count: float) -> Ints:
    return np.random.default_rng(0).permutation(len(rows.sites))[: int(count) + 1]


def _seconds_per_site(task: Association, rows: Rows) -> float:
    """Time ever more of these sites, until a few slow hits among them cannot mislead."""
    has_null = any(Trait.RANK_BASED in test.method.statistic.traits for test in task.tests)
    done, spent = 0, 0.0

    def seconds(some: Rows) -> float:
        return timeit.timeit(partial(task.test, some), number=1)

    seconds(rows.take(slice(1)))  # Compiles, and draws the start of the null.
    while done < len(rows.sites) and spent < PILOT_SECONDS:
        some = rows.take(slice(done, max(4 * done, 8)))
        once = seconds(some)
        # A site may have needed more of a shared null, which is then there for all.
        spent += min(once, seconds(some)) if has_null and once > NULL_SECONDS else once
        done += len(some.sites)
    return spent / max(done, 1)
