import errno
import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import whichway as ww
from whichway.results import site_table, table_files
from whichway.study.folder import claim


def test_a_folder_reopens_as_the_result_that_was_written(files, monkeypatch):
    monkeypatch.setattr(site_table, "SITES_AT_ONCE", 25)
    written = ww.run(files.study())
    opened = ww.open_results(files.results)
    for name in ("sites", "genes", "directions"):
        xr.testing.assert_equal(getattr(opened, name), getattr(written, name))
    pd.testing.assert_frame_equal(opened.points, written.points)
    pd.testing.assert_frame_equal(opened.links, written.links)
    assert opened.findings == written.findings
    assert written.findings["bp"]["sites_significant"] >= 4
    checksums = {Path(file["path"]).name: file["sha256"] for file in opened.record["files"]}
    assert (
        checksums["beta.csv"]
        == hashlib.sha256((files.folder / "beta.csv").read_bytes()).hexdigest()
    )


def test_names_are_inert_in_text_and_exact_in_parquet(files):
    ww.run(files.study())
    text = pd.read_csv(files.results / "genes.tsv", sep="\t")
    exact = pd.read_parquet(files.results / "genes.parquet")
    assert set(text["gene"]) == {"'=1+1", "'@A", 'say "B"', "C", "D"}
    assert set(exact["gene"]) == {"=1+1", "@A", 'say "B"', "C", "D"}
    assert list(text["p"]) == pytest.approx(list(exact["p"]))


def test_a_newer_format_is_refused(files):
    files.results.mkdir()
    (files.results / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ww.InputError, match="Upgrade"):
        ww.open_results(files.results)


def test_two_runs_cannot_write_one_folder(files):
    with claim(files.results), pytest.raises(ww.WhichwayError, match="another run"):
        ww.run(files.study())


def test_other_files_are_never_replaced(files):
    files.results.mkdir()
    (files.results / "genes.tsv").write_text("mine")
    with pytest.raises(ww.InputError, match=r"genes\.tsv would be replaced"):
        ww.run(files.study())
    (files.results / "genes.tsv").rename(files.results / "notes.tsv")
    ww.run(files.study())
    assert (files.results / "notes.tsv").read_text() == "mine"


def test_a_full_disk_leaves_earlier_results_whole(files, monkeypatch):
    def full(table, file, options):
        file.write(b"cg00")
        raise OSError(errno.ENOSPC, "No space left on device")

    ww.run(files.study())
    before = files.tables()
    monkeypatch.setattr(table_files.pyarrow.csv, "write_csv", full)
    with pytest.raises(ww.WhichwayError, match="No space left"):
        ww.run(files.study("seed = 1"))
    assert files.tables() == before
    assert ww.open_results(files.results).record["seed"] == 0


def test_a_move_that_is_cut_short_never_looks_finished(files, monkeypatch):
    replace = Path.replace

    def cut_short(source, target):
        if target == files.results / "genes.tsv":
            raise KeyboardInterrupt
        return replace(source, target)

    ww.run(files.study())
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", cut_short)
        ww.run(files.study("seed = 1"))
    assert list(files.tables()) == ["sites.tsv"]
    assert not (files.results / "run.json").exists()
    with claim(files.results):
        assert ww.open_results(files.results).record["seed"] == 1
