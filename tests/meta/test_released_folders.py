"""Folders that whichway wrote. Never rewrite them.

format_1/ is 0.2.0's meta-analysis of results/format_2/ and of york/, which holds what a cohort
shares. format_2/ is 0.3.0's, of results/format_3/ and a second cohort.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import whichway as ww
from whichway.present.report import render_report

HERE = Path(__file__).parent
COHORTS = {"leeds": HERE.parent / "results" / "format_2", "york": HERE / "york"}


def test_the_cohorts_can_still_be_pooled():
    then, now = pd.read_parquet(HERE / "format_1" / "sites.parquet"), ww.meta_analyse(COHORTS)
    table = now.table("sites")
    assert table.effect.values == pytest.approx(then.effect.values, nan_ok=True)
    for name in ("site", "phenotype", "contrast", "n", "genes"):
        assert table[name].tolist() == then[name].tolist()
    assert table.q[table.site == "cg00000008"].iloc[0] < 1e-20


def test_the_meta_analysis_opens_whole():
    opened = ww.open_results(HERE / "format_1")
    for name in ("sites", "genes"):
        stored = pd.read_parquet(HERE / "format_1" / f"{name}.parquet")
        pd.testing.assert_frame_equal(opened.table(name), stored)
    record = json.loads((HERE / "format_1" / "meta.json").read_bytes())
    for term, found in record.pop("phenotypes").items():
        assert found.items() <= opened.record["phenotypes"][term].items()
    assert all(opened.record[key] == record[key] for key in record.keys() - {"format_version"})
    assert opened.sites.p.shape == (24, 2)
    assert "bp: 10 of 23 sites" in repr(opened)
    assert "cg00000008" in render_report(opened)


def test_a_new_meta_analysis_replaces_it(tmp_path):
    folder = shutil.copytree(HERE / "format_1", tmp_path / "meta")
    ww.meta_analyse(COHORTS, folder)
    assert "replication" in ww.open_results(folder).table("sites")


def test_a_file_of_methods_that_no_run_wrote_is_kept(tmp_path):
    folder = shutil.copytree(HERE / "format_1", tmp_path / "meta")
    (folder / "methods.txt").write_text("My draft.")
    with pytest.raises(ww.InputError, match=r"methods\.txt would be replaced"):
        ww.meta_analyse(COHORTS, folder)
    assert (folder / "methods.txt").read_text() == "My draft."


def test_format_2_opens_whole():
    opened = ww.open_results(HERE / "format_2")
    for name in ("sites", "genes", "forest"):
        stored = pd.read_parquet(HERE / "format_2" / f"{name}.parquet")
        pd.testing.assert_frame_equal(opened.table(name), stored)
    assert opened.main_phenotypes == ["bp", "status"]
    assert "cg00000008" in repr(opened)
    assert 'class="forest"' in render_report(opened)
