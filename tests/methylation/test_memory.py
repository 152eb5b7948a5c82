"""Memory must grow far more slowly than the site table, which takes about 200 bytes a row."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

from whichway.data import arrays
from whichway.data.links import GeneSource
from whichway.engine.checkpoints import PartStore
from whichway.engine.execution import open_runner
from whichway.engine.passes import Passes
from whichway.engine.plan import Plan
from whichway.engine.settings import Settings
from whichway.methylation import genes, pipeline, sites
from whichway.methylation.scan import Cohort, Scan
from whichway.results import stored, term_table

SAMPLES = 16
POOLS = []  # Arrow crashes if a pool is collected before its buffers.


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """So that a small study is past every limit, as a large one is."""
    monkeypatch.setattr(arrays, "PART_CELLS", 1_500 * SAMPLES)
    monkeypatch.setattr(term_table, "MOST_ROWS_IN_MEMORY", 0)
    monkeypatch.setattr(term_table, "ROWS_AT_ONCE", 1_500)
    monkeypatch.setattr(sites, "SITES_TO_LINK", 1_500)
    monkeypatch.setattr(sites, "MOST_TERMS_A_PASS", 1)
    monkeypatch.setattr(sites, "keep_block_memory", lambda: None)
    monkeypatch.setattr(genes, "LINKS_AT_ONCE", 1_500)


def annotate(ids):
    numbers = ids.to_pandas().astype(int)
    return pd.DataFrame({"site": ids.to_pandas(), "gene": numbers // 1_000})


def peak_bytes(folder, site_count, terms):
    rng = np.random.default_rng(0)
    matrix = arrays.ArrayMatrix(
        xr.DataArray(rng.random((site_count, SAMPLES)), dims=("site", "sample"))
    )
    samples = pd.DataFrame(rng.random((SAMPLES, terms)), matrix.samples).add_prefix("y")
    samples = samples.mask(np.eye(SAMPLES, terms, dtype=bool))  # Each lacks another sample.
    settings = Settings(
        samples={"phenotypes": "y*", "groups": False},
        association={"statistic": "linear", "factors": 0},
    )
    cohort = Cohort(matrix, matrix, samples, "beta", GeneSource("genes", annotate))
    folder.mkdir()
    usual = pa.default_memory_pool()
    POOLS.append(pool := pa.proxy_memory_pool(usual))
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        with open_runner(threads=1) as runner:
            scan = Scan(cohort, Plan.resolve(settings), Passes(runner, PartStore(folder, "run")))
            for write in stored.table_writers(pipeline.run_pipeline(scan), folder):
                write()
        return tracemalloc.get_traced_memory()[1] + pool.max_memory()
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


def test_memory_grows_by_a_few_numbers_for_each_site_and_term(tmp_path):
    peak_bytes(tmp_path / "imports", 100, 1)
    small = peak_bytes(tmp_path / "small", 6_000, 1)
    assert peak_bytes(tmp_path / "more sites", 30_000, 1) - small < 90 * 21_500
    assert peak_bytes(tmp_path / "more terms", 6_000, 6) - small < 40 * 5 * 6_000
