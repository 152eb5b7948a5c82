"""Clocks for calls, commands and R."""

import subprocess
import sys
import time
import timeit
from pathlib import Path


def best(call, repeats=3):
    return min(timeit.repeat(call, number=1, repeat=repeats))


def command(*arguments, **options):
    """Seconds, peak bytes and processor seconds of one `whichway` command, in a new process."""
    line = ["time", "--format=%M %U %S", sys.executable, "-m", "whichway", *arguments]
    start = time.perf_counter()
    done = subprocess.run(line, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr)
    peak, user, system = map(float, done.stderr.split()[-3:])
    return time.perf_counter() - start, peak * 1024, user + system


def in_r(rscript, script, *arguments):
    """The seconds that one of the R scripts beside this file prints last."""
    line = [rscript, Path(__file__).with_name(script), *map(str, arguments)]
    return float(subprocess.run(line, capture_output=True, check=True).stdout.split()[-1])


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return f"{seconds / size:,.{0 if seconds >= 20 * size else 1}f} {unit}"
    raise AssertionError


def ratio(value):
    return f"{value:,.{0 if value >= 20 else 1}f}×"
