"""The report's size and time for a million sites, beside the time to write the site table.

Usage: python benchmarks/report_size.py
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import dataset, print_table
from whichway.results.tables import link_frame

import whichway as ww
from whichway.present.report import render_report
from whichway.results.result import as_dataset
from whichway.results.significance import p_columns
from whichway.results.stored import table_writers

SCANNED, SAMPLES, GENES = 200, 1_000, 30_000


def large_result(sites: int, phenotypes: int) -> ww.Result:
    """A small real scan, padded with made-up p-values of which one in fifty is a strong hit."""
    generator = np.random.default_rng(0)
    ys = {f"y{k}": generator.normal(size=SAMPLES) for k in range(phenotypes)}
    values = generator.normal(size=(SCANNED, SAMPLES)) + 0.5 * sum(ys.values())
    small = ww.scan(dataset(values, **ys), list(ys), statistic="linear", directions=False)
    small.record["settings"]["statistic"] = {"name": "spectral"}

    def evidence(count):
        log_p = np.log(generator.random((phenotypes, count)))
        return log_p * np.where(generator.random(log_p.shape) < 0.02, 30, 1)

    ids = np.array([f"cg{row:08}" for row in range(sites)], object)
    columns = {n: np.tile(c.values.T, sites // SCANNED) for n, c in small.sites.items()}
    columns |= p_columns(evidence(sites), "fdr_bh") | {"p_linear": np.exp(evidence(sites))}
    columns["pattern"][:] = "trend"
    chromosomes = np.array([f"chr{k}" for k in range(1, 23)], object)
    owners = np.sort(generator.integers(0, GENES, sites))
    positions = {"chr": chromosomes[owners % 22], "pos": 5e3 * owners + np.arange(sites) % 5e3}
    names = np.array([f"GENE{k:05}" for k in range(GENES)], object)
    genes = {
        "n_sites": np.tile(np.bincount(owners), (phenotypes, 1)),
        **p_columns(evidence(GENES), "fdr_bh"),
        "lead_site": np.tile(ids[np.searchsorted(owners, np.arange(GENES))], (phenotypes, 1)),
    }
    columns["q"][:, :SCANNED] = columns["p"][:, :SCANNED] = 1e-90
    columns["log10_p"][:, :SCANNED] = -90
    return replace(
        small,
        sites=as_dataset("site", ids, list(ys), columns, positions),
        genes=as_dataset("gene", names, list(ys), genes),
        links=link_frame(np.arange(sites), owners, pd.Index(ids), pd.Index(names)),
    )


def measure(sites: int, phenotypes: int) -> list[str]:
    result = large_result(sites, phenotypes)
    assert result.findings  # A run needs these in any case.
    start = time.process_time()
    size = len(render_report(result).encode())
    middle = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        next(table_writers(result, Path(folder)))()
    ratio = (middle - start) / (time.process_time() - middle)
    return [f"{sites:,}", phenotypes, f"{size / 1e6:.1f}", f"{middle - start:.1f}", f"{ratio:.2f}"]


if __name__ == "__main__":
    print_table(
        ["Sites", "Phenotypes", "Size, MB", "CPU time, s", "Time over that of the site tables"],
        (measure(*shape) for shape in [(10**6, 1), (10**6, 2), (10**6, 10)]),
    )
