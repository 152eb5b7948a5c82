"""format_2/ holds the tables and the record of a run by whichway 0.2.0. Never rewrite them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import whichway as ww
from whichway.present.report import render_report

FOLDER = Path(__file__).with_name("format_2")


@pytest.fixture(scope="module")
def opened():
    return ww.open_results(FOLDER)


@pytest.mark.parametrize("name", ["sites", "genes", "directions", "regions"])
def test_each_table_opens_whole(opened, name):
    stored = pd.read_parquet(FOLDER / f"{name}.parquet")
    assert len(stored)
    pd.testing.assert_frame_equal(opened.table(name)[stored.columns], stored)


def test_links_points_and_the_record_open_whole(opened):
    pd.testing.assert_frame_equal(
        opened.links.astype(str), pd.read_parquet(FOLDER / "links.parquet")
    )
    pd.testing.assert_frame_equal(opened.points, pd.read_parquet(FOLDER / "points.parquet"))
    stored = json.loads((FOLDER / "run.json").read_text(encoding="utf-8"))
    for term in ("bp", "status"):
        assert stored["findings"][term].items() <= opened.findings[term].items()
        assert stored["phenotypes"][term].items() <= opened.record["phenotypes"][term].items()
    for key in ("seed", "scale", "study", "inputs", "files", "versions", "methods"):
        assert opened.record[key] == stored[key]


def test_it_can_be_shown_and_plotted(opened):
    assert "bp → site" in repr(opened)
    assert "cg00000008" in render_report(opened)
    assert ww.plots.site(opened, "cg00000008", "bp", ax=Figure().subplots()).has_data()
