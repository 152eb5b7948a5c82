"""What someone learns who has the page, and neither the study file nor the tables."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import whichway as ww
from whichway.present.report import render_report, sections
from whichway.present.wording import for_readers

QUICK = {"statistic": "linear", "directions": False}


def test_the_first_screen_gives_the_sign_the_size_and_the_odds_ratio(cohort, words):
    data = cohort(5, ill=lambda y: np.where(y > 0, "case", "control"), sex=lambda y: y * 99 % 2 > 1)
    data["methylation"].values[2:4] -= 0.015 * data["y"].values
    check = {"name": "in women", "phenotype": "ill", "subset": {"sex": True}, "sensitivity": True}
    result = ww.scan(
        data.drop_isel(site=1).assign_attrs(scale="beta"),
        "ill",
        analyses=[check],
        reference={"ill": "control"},
        **QUICK,
    )
    values, is_case = data["methylation"].values[0], data["ill"].values == "case"
    difference = 100 * (values[is_case].mean() - values[~is_case].mean())
    low, high = stats.ttest_ind(100 * values[is_case], 100 * values[~is_case]).confidence_interval()
    text = words(result, "findings")
    assert "Methylation is lower in case than in control at 2 hits, and higher at 1." in text
    assert (
        f"cg00000000: +{difference:.3g} percentage points for case − control (95% interval "
        f"{low:.3g} to {high:.3g}); odds ratio of case against control"
    ) in text
    assert "3 of 3 hits held" in text
    assert re.search(r"Odds ratio per SD Holds in .* 1 of 1", words(result, "phenotype-1"))


def test_a_u_neither_rises_nor_falls(result, words):
    assert "rises with y at 1 hit; at 1 more it has no clear slope" in words(result, "findings")


def test_shape_shows_both_fits_even_of_a_hit_that_is_not_among_the_best(cohort, words):
    data = cohort(16)
    data["methylation"].values[2:] += 0.4 * data["y"].values * np.resize([1, 1.02], 200)
    data["methylation"].values[2:] /= 4
    data["methylation"].values[2:] += 0.3
    result = ww.scan(data, "y", direction_statistics=[])
    assert result.table("sites").sort_values("log10_p")["site"].tolist().index("cg00000001") >= 12
    assert "cg00000001" in set(result.points["site"])
    assert re.search(r"By shape.* Fits as y → site .* Fails as site → y", words(result))


def test_undetermined_hits_keep_their_place_and_their_reason(result, edited, words, monkeypatch):
    monkeypatch.setattr(sections, "SITE_ROWS", 2)
    changed = {"leans": ["phenotype_to_site", ""], "ruled_out": ["", ""], "basis": ["", ""]}
    changed |= {"reason": ["a", "no model fits"], "to_settle": ["b", "a twin study"]}
    text = words(edited(result, "directions", **changed))
    assert re.search(r"Undetermined hits \(1\).* no model fits a twin study Show", text)


def test_a_hit_is_the_same_in_the_overview_and_in_its_section(cohort, words):
    others = {f"y{k}": lambda y, k=k: y + k for k in range(4)}
    result = ww.scan(cohort(3, **others), ["y", *others], **QUICK)
    counts = {"sites_significant": 1, "sites_significant_in_study": 2}
    result = replace(result, stored_findings={n: f | counts for n, f in result.findings.items()})
    assert "Samples Hits Hold" in words(result, "findings")
    assert " y 200 1 1 " in words(result, "findings")
    assert "1 of 3 sites are significant" in words(result, "phenotype-1")


def test_every_lambda_above_the_limit_is_marked(result):
    found = result.findings["y"] | {"lambda": 2.5, "lambda_linear": 3.0}
    found |= {"lambda_by_pattern": {"trend": 2.0, "curve": 1.2}, "inflated_patterns": ["trend"]}
    page = render_report(replace(result, stored_findings={"y": found}))
    assert re.findall(r'<mark title="inflated">(.*?)<', page) == ["2.50", "3.00", "2.00"]


@pytest.fixture(scope="module")
def studied(cohort):
    """Three levels with contrasts, of which one has four people; a time to event; and sets."""
    columns = {
        "smoking": lambda y: np.where(np.arange(200) < 4, "pipe", np.where(y > 0, "yes", "no")),
        "followed": lambda y: np.exp(y),
        "died": lambda y: np.resize([1, 1, 0], 200),
    }
    data, death = cohort(4, **columns), {"time": "followed", "event": "died"}
    genes = pd.DataFrame({"site": data["site"], "gene": list("ABCD")})
    options = {"reference": {"smoking": "no"}, "direction_statistics": []}
    return ww.scan(data, ["smoking", death], genes=genes, **options)


def test_methods_name_the_time_column_and_a_phenotype_once(studied, words):
    model = re.search(r"Each site was tested against .*?\. ", words(studied, "methods"))[0]
    assert model.count("smoking") == 1
    assert "pipe − no" in model
    assert "the event died, given by followed" in model


def test_the_size_of_a_rare_level_is_nowhere(studied, words):
    assert studied.record["phenotypes"]["smoking"]["level_sizes"]["pipe"] == 4
    assert not re.search(r"4 pipe|pipe: 4|pipe, n \(%\) 4", words(studied))


def test_advice_that_needs_the_study_file_stays_in_the_terminal(studied, words):
    assert "`[genotypes]`" in repr(studied)
    assert "can show whether a site is a cause" in words(studied)
    assert not re.search(r"`|\[(genotypes|direction|genes)\]|\b[pq]_[a-z]", words(studied))
    assert for_readers("No `key`. Set `key = 1.5`. It is 1.5.") == "No key. It is 1.5."


def test_the_samples_section_shows_groups_and_patterns_but_no_person(cohort, words):
    data, generator = cohort(400, batch_score=lambda y: np.sin(99 * y)), np.random.default_rng(0)
    values = data["methylation"].values
    values += 0.03 * np.outer(generator.normal(size=400), data["batch_score"])
    values[:, 100:130] = values[:, :30] + 0.01 * generator.normal(size=(400, 30))
    result = ww.scan(data, "y", **QUICK)
    text = words(result, "samples")
    sizes = result.table("samples")["group"].value_counts().loc[lambda size: size > 1]
    assert f"look like repeats or relatives, in {len(sizes)} groups {sizes.sum()}" in text
    assert re.search(r"What the samples share.* batch_score removed", text)
    shareable = {name: table for name, table in result.tables.items() if name != "samples"}
    assert words(replace(result, tables=shareable), "samples") == text
