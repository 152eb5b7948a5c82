"""The report's size, time and memory for large results, opened from their folders.

Usage: python benchmarks/report_size.py [SITESxPHENOTYPES ...]
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import dataset, print_table

import whichway as ww
from whichway.present.report import render_report
from whichway.results import stored

SHAPES = ("20000x1", "1000000x1", "200000x12", "2000x1000")
SAMPLES, MOST_GENES, WITH_HITS = 40, 30_000, 12


def write_result(sites: int, phenotypes: int, folder: Path) -> None:
    """A linear scan in which one site in fifty follows each of the first dozen phenotypes."""
    generator = np.random.default_rng(0)
    ys = {f"y{k}": generator.normal(size=SAMPLES) for k in range(phenotypes)}
    values = generator.standard_normal((sites, SAMPLES), np.float32)
    for start, y in enumerate(list(ys.values())[:WITH_HITS]):
        values[start::50] += y
    ids = np.array([f"cg{row:08}" for row in range(sites)], object)
    owners = np.sort(generator.integers(0, min(MOST_GENES, sites // 5), sites))
    genes = pd.DataFrame({"site": ids, "gene": [f"GENE{owner}" for owner in owners]})
    genes["chr"], genes["pos"] = (1 + owners % 22).astype(str), 1_000 * np.arange(1, sites + 1)
    plain = {"statistic": "linear", "factors": 0, "groups": False, "directions": False}
    result = ww.scan(dataset(values, ids, **ys), list(ys), genes=genes, threads=1, **plain)
    for write in stored.table_writers(result, folder):
        write()
    stored.write_record(result, folder)


def measure(shape: str) -> list[str]:
    sites, phenotypes = map(int, shape.split("x"))
    with tempfile.TemporaryDirectory() as folder:
        write_result(sites, phenotypes, Path(folder))
        result = ww.open_results(folder)
        assert len(result.site_links)  # A run has these at hand.
        start = time.process_time()
        size = len(render_report(result).encode())
        seconds = time.process_time() - start
        tracemalloc.start()
        render_report(result)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return [
        f"{sites:,}",
        f"{phenotypes:,}",
        f"{size / 1e6:.1f}",
        f"{seconds:.1f}",
        f"{peak / 1e6:.0f}",
    ]


if __name__ == "__main__":
    headers = ["Sites", "Phenotypes", "Size, MB", "CPU time, s", "Peak of Python and NumPy, MB"]
    print_table(headers, map(measure, sys.argv[1:] or SHAPES))
