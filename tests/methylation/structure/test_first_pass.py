from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from whichway.data import arrays
from whichway.engine.checkpoints import PartStore
from whichway.engine.execution import open_runner
from whichway.engine.passes import Passes
from whichway.methylation import first_pass
from whichway.methylation.structure import stage


def drawn(ds, store=None):
    matrix = arrays.ArrayMatrix(ds["methylation"])
    ids = np.array(matrix.samples)
    cohort = SimpleNamespace(whole=matrix, sample_ids=ids, samples=ids, scale=None)
    with open_runner(threads=2) as runner:
        return first_pass.draw_sites(
            SimpleNamespace(cohort=cohort, passes=Passes(runner, store), draws={})
        )


@pytest.fixture
def ds(rng, dataset, monkeypatch):
    monkeypatch.setattr(first_pass, "MOST_SITES", 100)
    x = rng.normal(size=(3000, 8))
    x[:1500], x[1500:2400, :5] = 0, np.nan
    return dataset(x)


def test_the_draw_depends_on_the_ids_alone(ds, rng, monkeypatch):
    keys = first_pass._hashes(ds["site"].values[2400:])
    expected = ds["methylation"].values[2400:][np.argsort(keys)[:100]].astype(np.float32)
    shuffled = ds.isel(site=rng.permutation(3000), sample=rng.permutation(8))
    for cells in (2_000_000, 1_000):
        monkeypatch.setattr(arrays, "PART_CELLS", cells)
        assert np.array_equal(drawn(ds).values, expected)
        assert np.array_equal(drawn(shuffled).values, expected)


def test_the_draw_of_a_stream_resumes(ds, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays.ArrayMatrix, "sequential", True)
    store = PartStore(tmp_path, "run")
    first = drawn(ds, store)
    monkeypatch.setattr(first_pass, "read_where", None)
    assert np.array_equal(drawn(ds, store).values, first.values)


def test_results_ignore_order_and_samples_left_out(scanned, dataset, confounded, rng):
    x, y, _ = confounded(sites=500)
    ds = dataset(x, y=np.where(np.arange(120) < 100, y, np.nan))
    sites, p = rng.permutation(500), scanned(ds).p
    assert_allclose(scanned(ds.isel(site=sites, sample=rng.permutation(100))).p, p[sites])


def test_a_model_without_factors_or_groups_makes_no_first_pass(scanned, dataset, rng, monkeypatch):
    monkeypatch.setattr(stage, "draw_sites", None)
    ds = dataset(rng.normal(size=(400, 20)), y=rng.normal(size=20))
    assert scanned(ds, factors=0, groups=False).found is None


def test_read_depth_is_not_taken_for_noise(scanned, dataset, rng):
    depths = np.broadcast_to(rng.choice([6, 60], 60), (600, 60))
    ds = dataset(rng.binomial(depths, 0.4) / depths, y=rng.normal(size=60))
    assert scanned(ds).found["noise_levels"]
    assert not scanned(ds.assign(depth=(("site", "sample"), depths))).found["noise_levels"]
