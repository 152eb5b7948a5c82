"""Telling the user early that a scan will be slow."""

import timeit
from datetime import timedelta
from functools import partial

import numpy as np

from whichway.data.matrix import Rows
from whichway.methylation.association import Association
from whichway.methylation.scan import Scan
from whichway_core import Ints, Trait

WORTH_AN_ESTIMATE = 20
PILOT_SECONDS = 2.0
PILOT_SITES = 2_048
NULL_SECONDS = 0.02
# These need no work for each site beyond the statistic, so the progress bar soon tells the time.
QUICK = Trait.SELF_ADJUSTING | Trait.ANALYTIC


def warn_if_slow(scan: Scan, task: Association, all_tests: int) -> None:
    passes, matrix = scan.passes, scan.cohort.matrix
    slow = [test.method for test in task.tests if not test.method.statistic.traits & QUICK]
    if not (passes.progress and slow and (part := next(matrix.parts(), None))):
        return
    rows = part.read()
    # Plugins written in plain Python hold the GIL, so more threads would not help them.
    workers = passes.runner.slots() if passes.runner.client else 1
    sites = len(rows.sites) * matrix.part_count * all_tests / len(task.tests)
    if (seconds := _seconds_per_site(task, rows) * sites / workers) > WORTH_AN_ESTIMATE:
        passes.progress.say(
            f"{slow[0].label} will take about {timedelta(seconds=round(seconds))} (h:mm:ss). "
            "If you stop, the same command resumes."
        )


def _seconds_per_site(task: Association, rows: Rows) -> float:
    """Time ever more of these sites, until a few slow hits among them cannot mislead."""
    order, done, spent = np.random.default_rng(0).permutation(len(rows.sites)), 0, 0.0

    def seconds(some: Ints) -> float:
        return timeit.timeit(partial(task.test, rows.take(some)), number=1)

    seconds(order[:1])  # Compiles, and draws the start of the null.
    while done < min(len(order), PILOT_SITES) and spent < PILOT_SECONDS:
        some = order[done : max(4 * done, 8)]
        once = seconds(some)
        # A site may have needed more of a shared null, which is then there for all.
        spent += min(once, seconds(some)) if once > NULL_SECONDS else once
        done += len(some)
    return spent / max(done, 1)
