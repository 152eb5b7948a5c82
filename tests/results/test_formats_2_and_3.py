"""format_2/ and format_3/ hold runs by whichway 0.2.0 and 0.3.0. Never rewrite them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import whichway as ww
from whichway.present.report import render_report


@pytest.fixture(scope="module", params=["format_2", "format_3"])
def folder(request):
    return Path(__file__).with_name(request.param)


@pytest.fixture(scope="module")
def opened(folder):
    return ww.open_results(folder)


def test_each_table_opens_whole(folder, opened):
    names = {path.stem for path in folder.glob("*.parquet")} - {"links"}
    assert names == {*opened.tables} >= {"sites", "genes", "directions", "regions"}
    for name in names:
        stored = pd.read_parquet(folder / f"{name}.parquet")
        assert len(stored) or name in ("factors", "without_factors")
        pd.testing.assert_frame_equal(opened.table(name)[stored.columns], stored)


def test_links_points_and_the_record_open_whole(folder, opened):
    pd.testing.assert_frame_equal(
        opened.links.astype(str), pd.read_parquet(folder / "links.parquet")
    )
    pd.testing.assert_frame_equal(opened.points, pd.read_parquet(folder / "points.parquet"))
    stored = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    for term in ("bp", "status"):
        assert stored["findings"][term].items() <= opened.findings[term].items()
        assert stored["phenotypes"][term].items() <= opened.record["phenotypes"][term].items()
    for key in ("seed", "scale", "study", "inputs", "files", "versions", "methods"):
        assert opened.record[key] == stored[key]


def test_it_can_be_shown_and_plotted(opened):
    assert "bp → site" in repr(opened)
    assert "cg00000008" in render_report(opened)
    assert ww.plots.site(opened, "cg00000008", "bp", ax=Figure().subplots()).has_data()
