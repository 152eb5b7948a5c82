"""format_1/ holds the tables and the record of a run by whichway 0.1.0. Never rewrite them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from statsmodels.stats.multitest import multipletests

import whichway as ww

FOLDER = Path(__file__).with_name("format_1")


@pytest.fixture(scope="module")
def opened():
    return ww.open_results(FOLDER)


@pytest.mark.parametrize("name", ["sites", "genes", "directions"])
def test_each_table_opens_whole(opened, name):
    stored = pd.read_parquet(FOLDER / f"{name}.parquet")
    pd.testing.assert_frame_equal(opened.table(name), stored)
    label = stored.columns[0]
    wide = getattr(opened, name)["log10_p"].to_series()
    expected = stored.set_index([label, "phenotype"])["log10_p"]
    assert wide.dropna().to_dict() == expected.dropna().to_dict()


def test_links_points_and_the_record_open_whole(opened):
    pd.testing.assert_frame_equal(
        opened.links.astype(str), pd.read_parquet(FOLDER / "links.parquet")
    )
    pd.testing.assert_frame_equal(opened.points, pd.read_parquet(FOLDER / "points.parquet"))
    stored = json.loads((FOLDER / "run.json").read_text(encoding="utf-8"))
    for term in ("bp", "status"):
        assert stored["findings"][term].items() <= opened.findings[term].items()
        assert stored["phenotypes"][term].items() <= opened.record["phenotypes"][term].items()
    for key in stored.keys() - {"format_version", "findings", "phenotypes"}:
        assert opened.record[key] == stored[key]
    assert opened.record["phenotypes"]["status"]["contrast"] == "control − case"


def test_it_can_be_shown_and_plotted(opened):
    assert "bp" in repr(opened) and "status" in opened._repr_html_()
    for plot in (ww.plots.qq, ww.plots.manhattan, ww.plots.linear_comparison):
        assert plot(opened, "bp", ax=Figure().subplots()).has_data()
    assert ww.plots.gene(opened, "A", "bp", ax=Figure().subplots()).has_data()
    assert ww.plots.site(opened, "cg00", "bp", ax=Figure().subplots()).has_data()


def test_the_corrections_that_it_lacks_are_worked_out(opened):
    stored, sites = pd.read_parquet(FOLDER / "sites.parquet").dropna(subset="p"), opened.sites
    expected = multipletests(stored["p"], method="fdr_bh")[1]
    assert sorted(sites["q_study"].to_series().dropna()) == pytest.approx(sorted(expected))
    expected = multipletests(stored.query("phenotype == 'bp'")["p_linear"], method="fdr_bh")[1]
    found = sites["q_linear"].sel(phenotype="bp").to_series().dropna()
    assert found.tolist() == pytest.approx(expected)
