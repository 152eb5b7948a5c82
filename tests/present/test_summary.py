import html
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import whichway as ww
from whichway.cli import app
from whichway.cli.summary import show_summary
from whichway.present import wording
from whichway.results.term_table import TermTable

QUICK = {"statistic": "linear", "directions": False}


@pytest.fixture
def displays(capsys, words):
    """The terminal's, the prompt's, the notebook's and the report's first words on a result."""

    def show(result):
        show_summary(result, Path("results"))
        shown = capsys.readouterr().out, repr(result), result._repr_html_()
        return [
            *(" ".join(html.unescape(text).split()) for text in shown),
            words(result, "findings"),
        ]

    return show


def test_each_display_gives_sizes_shapes_and_what_the_factors_took(cohort, displays):
    data = cohort(4, status=lambda y: np.where(y > 0.5, "case", "control"))
    result = ww.scan(data, "status", reference={"status": "control"}, directions=False)
    cases = int(np.sum(data["status"] == "case"))
    found = result.findings["status"] | {"sites_only_without_factors": 7}
    terminal, prompt, notebook, report = displays(
        replace(result, stored_findings={"status": found})
    )
    for text in (terminal, prompt, notebook, report):
        assert f"{cases} case" in text
        assert f"{200 - cases} control" in text
        assert "Patterns: 2 trend" in text
        assert "7 further sites follow status only through broad patterns" in text
        assert "Methylation is higher in case than in control at" in text
        assert (
            "methylation, case − control. It is a straight line's, while p tests any shape." in text
        )


def test_effects_are_explained_even_without_a_hit(cohort, capsys):
    data = cohort(4, visit=lambda y: np.resize(["pre", "post"], len(y)))
    result = ww.scan(data, "visit", **QUICK)
    show_summary(result, Path("results"))
    shown = " ".join(capsys.readouterr().out.split())
    assert "none is significant. Effect: units of methylation, pre − post." in shown


def test_a_shared_remark_is_made_once(cohort, displays):
    result = ww.scan(cohort(3, z=np.exp), ["y", "z"], **QUICK)
    for design in result.record["phenotypes"].values():
        design["cautions"].append("Mind the gap.")
    result.record["phenotypes"]["z"]["notes"].append("Only here.")
    for text in displays(result):
        assert text.count("Mind the gap.") == text.count("y and z: Mind the gap.") == 1
        assert text.count("Only here.") == 1
        assert "does not test" not in text


def test_a_sensitivity_analysis_has_its_own_cautions_shown(cohort, displays):
    check = {"name": "again", "phenotype": "y", "covariates": ["z"], "sensitivity": True}
    result = ww.scan(cohort(3, z=lambda y: y * 99 % 1), "y", analyses=[check], **QUICK)
    result.record["phenotypes"]["y"]["cautions"].append("Mind the 3 gaps.")
    result.record["phenotypes"]["again"]["cautions"] += ["Mind the 4 gaps.", "Only here."]
    for text in displays(result):
        assert "Caution. In the sensitivity analysis “again”: Only here." in text
        assert text.count("Mind the") == 1


def test_the_first_screen_gives_a_u_no_effect(result, displays):
    assert all("no slope" in text for text in displays(result))


def test_the_first_screen_counts_the_genes_that_it_leaves_out(result, edited, displays):
    terminal, _, notebook, report = displays(edited(result, "genes", q=[0.01] * 11))
    for text in (terminal, notebook, report):
        assert "And 3 more in genes.tsv." in text
    assert "curve leans y → site" in terminal
    assert "curve leans y → site" in report


def test_each_site_counts_once_under_its_firmest_grade():
    there, back, none = "site_to_phenotype", "phenotype_to_site", "undetermined"
    rows = [(none, "", ""), (none, "", there), (none, back, there), *[(back, back, there)] * 2]
    directions = dict(zip(wording.GRADES, zip(*rows, strict=True), strict=True))
    expected = {"y → site": 2, "leans y → site": 1, "not the cause": 1, none: 1}
    assert list(wording.verdict_counts(directions, "y").items()) == list(expected.items())


def test_analyses_of_one_phenotype_are_compared(cohort, displays, words):
    data = cohort(5, sex=lambda y: np.resize(["F", "M"], len(y)))
    data["methylation"].values[2] += 0.03 * data["y"].values * np.resize([-0.1, 1], 200)
    women = {"name": "y in women", "phenotype": "y", "subset": {"sex": "F"}}
    result = ww.scan(data.drop_isel(site=1), "y", analyses=[women], **QUICK)
    sites = result.table("sites").set_index(["phenotype", "site"])
    hits = sites.loc["y"].query("q <= 0.05")
    there = sites.loc["y in women"].loc[hits.index]
    found, agreeing = sum(there["q"] <= 0.05), sum(there["effect"] * hits["effect"] > 0)
    assert max(found, agreeing) < len(hits)
    said = (
        f"{len(hits)} sites of “y”, “y in women” finds {found}, and has the same sign at {agreeing}"
    )
    table = words(result, "comparisons")
    for text in (*displays(result)[:3], table):
        assert said in text
    assert wording.number_text(there["effect"]["cg00000002"]) in table


@pytest.fixture(scope="module")
def many(cohort):
    """Sixty null phenotypes that each lack other samples, and then a real one."""
    generator = np.random.default_rng(0)

    def null(y):
        return np.where(generator.random(len(y)) < 0.05, np.nan, generator.normal(size=len(y)))

    nulls = {f"null_{k}": null for k in range(60)}
    data = cohort(10, **nulls)
    genes = pd.DataFrame({"site": data["site"], "gene": list("ABCDEFGHIJ")})
    return ww.scan(data, [*nulls, "y"], genes=genes, **QUICK)


def test_many_phenotypes_lead_with_the_study_and_fit_a_screen(many, displays, capsys):
    sites = many.table("sites")
    real = sites.query("q_study <= 0.05")
    lucky = set(sites.query("q <= 0.05")["phenotype"]) - {"y"}
    assert set(real["phenotype"]) == {"y"}
    assert len(lucky) > 1
    for text in displays(many):
        assert f"together, {len(real)} hit" in text
        assert f"{len(lucky)} other phenotypes have only hits that do not hold" in text
    show_summary(many, Path("results"))
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) <= 20
    assert printed.count("Samples dropped") == 1
    assert "(and similarly 59 others)" in printed


def test_of_many_phenotypes_only_those_with_hits_are_read(many, words, monkeypatch):
    assert many.findings
    read, take = set(), TermTable.take

    def spy(self, term, *rest, **named):
        read.add(term)
        return take(self, term, *rest, **named)

    monkeypatch.setattr(TermTable, "take", spy)
    assert words(many).count("Manhattan plot.") == 1
    assert "61 phenotypes" in repr(many)
    assert read == {"y"}


@pytest.mark.parametrize(
    ("value", "text"),
    [(4.2e-5, "4.2e-5"), (-0.0034217, "-0.00342"), (1234.5, "1230"), (-0.0, "0"), (2e7, "2e7")],
)
def test_effects_are_spelt_like_p_values(value, text):
    assert wording.number_text(value) == text
    assert wording.probability_text(4.2e-5) == "4.2e-5"


def test_plugins_lists_each_kind_of_evidence_with_its_needs():
    lines = [line.split() for line in CliRunner().invoke(app, ["plugins"]).stdout.splitlines()]
    needs = {line[0]: line[-1] for line in lines if line}
    assert needs["evidence"] == "needs"
    assert (needs["noise_shape"], needs["instruments_y"]) == ("nothing", "instruments_y")


@pytest.mark.parametrize("wrong", [1, 5])
def test_a_failed_negative_control_is_a_caution(result, displays, wrong):
    control = {"sites": 30, "calls": 9, "wrong": 0, "rate": 0, "low": 0, "high": 0.3}
    found = result.findings["y"] | {
        "calls": {"site_to_phenotype": 0, "phenotype_to_site": 9, "undetermined": 21},
        "ruled_out": {"site_to_phenotype": 11, "phenotype_to_site": wrong},
        "negative_control": control | {"wrongly_ruled_out": wrong},
    }
    for text in displays(replace(result, stored_findings={"y": found})):
        assert f"the true direction was ruled out at {wrong} site" in text
        assert ("The negative control failed" in text) == (wrong == 5)
