import pickle
import signal
import socket

import pytest
import xarray as xr
from distributed import Client, LocalCluster

import whichway as ww
from whichway.engine import execution
from whichway.results import datasets, stored


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as running:
        yield running


def test_a_cluster_gives_the_local_numbers(files, cluster):
    files.beta.to_csv(files.folder / "beta.csv.gz")
    ww.run(files.study(matrix="beta.csv.gz"))
    local = files.tables()
    ww.run(files.study(f'scheduler = "{cluster.scheduler_address}"', matrix="beta.csv.gz"))
    assert files.tables() == local
    (converted,) = files.results.rglob("*.zarr")
    assert converted.is_relative_to(files.results / "private")


def test_a_cluster_finds_the_local_factors(files, cluster):
    ww.run(files.confounded_study())
    local = files.tables()
    remote = ww.run(files.confounded_study(f'scheduler = "{cluster.scheduler_address}"'))
    assert remote.record["phenotypes"]["bp"]["structure"]["factors"] == 2
    assert files.tables() == local


def test_the_active_client_runs_a_scan(files, cluster):
    ds = ww.load(files.study())
    local = ww.scan(ds, "bp", directions=False)
    with Client(cluster):
        before = cluster.scheduler.n_tasks
        remote = ww.scan(ds.chunk(site=20), "bp", directions=False)
        assert cluster.scheduler.n_tasks > before
    xr.testing.assert_equal(remote.sites, local.sites)


def test_the_active_client_reads_a_result_that_stays_on_disk(files, cluster, monkeypatch):
    expected = ww.run(files.quick_study()).sites["p"]
    for module in (stored, datasets):
        monkeypatch.setattr(module, "MOST_ROWS_IN_MEMORY", 10)
    result = ww.open_results(files.results)
    assert result.sites["p"].chunks
    with Client(cluster):
        xr.testing.assert_equal(result.sites["p"].compute(), expected)
    shipped = pickle.dumps(result.tables)
    (files.results / "sites.parquet").rename(files.folder / "earlier.parquet")
    (files.results / "sites.parquet").write_bytes(b"another")
    with pytest.raises(ww.InputError, match="replaced by a later run"):
        pickle.loads(shipped)


def test_a_file_plugin_survives_a_killed_worker(files, cluster):
    ww.run(files.watched_study())
    local = files.tables()
    (files.folder / "die").write_text(str(int(signal.SIGKILL)))
    ww.run(files.watched_study(f'scheduler = "{cluster.scheduler_address}"'))
    assert not (files.folder / "die").exists()
    assert files.tables() == local


def test_a_missing_scheduler_is_an_error(files, monkeypatch):
    monkeypatch.setattr(execution, "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        study = files.study(f'scheduler = "tcp://127.0.0.1:{silent.getsockname()[1]}"')
        with pytest.raises(ww.InputError, match="No Dask scheduler answers"):
            ww.run(study)


def test_tls_without_certificates_is_an_error(files, cluster):
    study = files.study(f'scheduler = "{cluster.scheduler_address.replace("tcp", "tls")}"')
    with pytest.raises(ww.InputError, match="certificates"):
        ww.run(study)
