import errno
import hashlib
import json
import pickle
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import whichway as ww
from whichway.methylation import genes, sites
from whichway.results import datasets, stored, table_files, term_table
from whichway.study.folder import claim


def test_a_folder_reopens_as_the_result_that_was_written(files, monkeypatch):
    monkeypatch.setattr(term_table, "ROWS_AT_ONCE", 25)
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
    for name in ("sites", "directions"):
        text = pd.read_csv(files.results / f"{name}.tsv", sep="\t", usecols=["site", "log10_p"])
        exact = pd.read_parquet(files.results / f"{name}.parquet", columns=["site", "log10_p"])
        pd.testing.assert_frame_equal(text, exact)


def test_a_newer_format_is_refused(files):
    files.results.mkdir()
    (files.results / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ww.InputError, match="Upgrade"):
        ww.open_results(files.results)


def test_two_runs_cannot_write_one_folder(files):
    with claim(files.results, ()), pytest.raises(ww.WhichwayError, match="another run"):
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
    def full(table):
        raise OSError(errno.ENOSPC, "No space left on device")

    ww.run(files.study())
    before = files.tables()
    monkeypatch.setattr(table_files, "_lines", full)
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
    with claim(files.results, ()):
        assert ww.open_results(files.results).record["seed"] == 1


@pytest.mark.parametrize("held", ["sites.tsv", "genes.parquet", "report.html"])
@pytest.mark.parametrize("end", [0, 1], ids=["moving aside", "moving in"])
def test_a_file_held_open_leaves_all_earlier_results(files, monkeypatch, held, end):
    replace = Path.replace

    def unless_held(source, target):
        if (source, target)[end] == files.results / held and source.parent.name != "earlier":
            raise PermissionError(errno.EACCES, "Permission denied", str(files.results / held))
        return replace(source, target)

    def contents():
        return {
            path.name: path.read_bytes() for path in files.results.glob("*.*") if path.is_file()
        }

    ww.run(files.quick_study())
    before = contents()
    with (
        monkeypatch.context() as patch,
        pytest.raises(ww.WhichwayError, match=f"{held}.*untouched"),
    ):
        patch.setattr(Path, "replace", unless_held)
        ww.run(files.quick_study("seed = 1"))
    assert contents() == before
    assert ww.run(files.quick_study("seed = 1")).record["seed"] == 1


@pytest.mark.parametrize("format_1", [False, True])
def test_a_second_study_does_not_replace_the_first_ones_results(files, format_1):
    first = files.quick_study()
    ww.run(first)
    if format_1:
        record = json.loads((files.results / "run.json").read_text())
        del record["study_file"]
        (files.results / "run.json").write_text(json.dumps(record))
    second = files.folder / "other.toml"
    second.write_text(first.read_text().replace('["bp", "age"]', '["bp"]'))
    with pytest.raises(ww.InputError, match=r"results of study\.toml.*other\.toml"):
        ww.run(second)
    assert ww.run(first).phenotypes == ["bp", "age"]


def test_a_table_that_the_new_run_lacks_does_not_stay(files):
    ww.run(files.quick_study())
    (files.results / "regions.tsv").write_text("from the earlier run")
    study = files.quick_study()
    study.write_text(study.read_text().replace('path = "genes.csv"', ""))
    ww.run(study)
    assert not (files.results / "regions.tsv").exists()


def test_parts_on_disk_give_the_tables_of_parts_in_memory(files, monkeypatch):
    held = ww.run(files.quick_study())
    in_memory = files.tables()
    for module in (term_table, stored, datasets):
        monkeypatch.setattr(module, "MOST_ROWS_IN_MEMORY", 15)
    monkeypatch.setattr(sites, "MOST_TERMS_A_PASS", 1)
    monkeypatch.setattr(sites, "SITES_TO_LINK", 15)
    monkeypatch.setattr(genes, "LINKS_AT_ONCE", 7)
    lazy = ww.run(files.quick_study())
    assert files.tables() == in_memory
    assert lazy.sites["p"].chunks
    xr.testing.assert_equal(lazy.sites.compute(), held.sites)


def test_results_can_be_pickled(files):
    study = files.quick_study()
    scanned = ww.scan(ww.load(study), "bp", genes=ww.load_genes(study), statistic="linear")
    for result in (scanned, ww.run(study), ww.open_results(files.results)):
        copy = pickle.loads(pickle.dumps(result))
        pd.testing.assert_frame_equal(copy.table("sites"), result.table("sites"))
        pd.testing.assert_frame_equal(copy.links, result.links)
