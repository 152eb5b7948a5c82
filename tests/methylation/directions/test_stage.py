"""All kinds of evidence together: the verdicts on sites and genes, and their account."""

import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.methylation.directions import jobs, screening, variants
from whichway.methylation.directions.hits import margins_of
from whichway.present.report import render_report


def test_a_cause_a_consequence_and_a_bystander_are_told_apart(cohort):
    y, score = cohort.plant_three()
    table = cohort.scan(y, {"score": score}, instruments={"y": "score"})
    expected = {
        "cause": ("site_to_phenotype", "phenotype_to_site"),
        "consequence": ("phenotype_to_site", "site_to_phenotype"),
        "bystander": ("undetermined", "both"),
    }
    assert cohort.verdicts(table) == expected
    genes = cohort.result.table("genes").set_index("gene")
    assert cohort.verdicts(genes) == {name.upper(): verdict for name, verdict in expected.items()}
    cause, g = table.loc["cause"], cohort.variants[1][2]
    assert (cause["variant"], cause["basis"]) == ("rs1", "variant; instrument")
    wald = np.cov(g, y)[0, 1] / np.cov(g, cohort.sites["cause"])[0, 1]
    assert cause["causal_effect"] == pytest.approx(wald, rel=1e-4)
    assert cause["causal_effect_low"] < 0.5 < cause["causal_effect_high"]
    assert cause["causal_effect_unit"] == "change in y, per unit of methylation"
    assert table.loc[["consequence", "bystander"], "causal_effect"].isna().all()
    explained = {t for one in cohort.result.record["plugins"].values() for t in one["terms"]}
    assert {phrase for reason in table["reason"] for phrase in reason.split("; ")} <= explained
    assert "two-stage least squares" in cohort.methods


def test_neither_the_size_of_jobs_nor_the_order_of_people_changes_anything(cohort, monkeypatch):
    y, score = cohort.plant_three()
    options = {"columns": {"score": score}, "instruments": {"y": "score"}, "intervals": 1}
    whole, genes = cohort.scan(y, **options), cohort.result.table("genes")
    monkeypatch.setattr(jobs, "CELLS_PER_JOB", 1)
    monkeypatch.setattr(variants, "GENOTYPES_AT_ONCE", 1)
    monkeypatch.setattr(screening, "CELLS_IN_CACHE", 1)
    pd.testing.assert_frame_equal(cohort.scan(y, people=slice(None, None, -1), **options), whole)
    pd.testing.assert_frame_equal(cohort.result.table("genes"), genes)


def test_case_status_with_some_people_not_genotyped_and_no_wasted_methods(cohort):
    y, _ = cohort.plant_three()
    status = np.where(y > np.median(y), "case", "control")
    table = cohort.scan(status, people=slice(750), direction_statistics=None)
    assert table.loc["cause", "call"] == "site_to_phenotype"
    assert table.loc["cause", "variant_n"] == 750
    assert table.loc["bystander", "ruled_out"] == "site_to_phenotype"
    assert table[["t_kernel", "t_kernel_low", "p_site_to_phenotype"]].isna().all(axis=None)
    for word in ("location-scale", "without entering the verdict", "Intervals"):
        assert word not in cohort.methods


def test_noise_shape_alone_leans_and_never_calls(cohort):
    skewed = cohort.rng.exponential(size=cohort.n)
    y = skewed + cohort.rng.uniform(-1, 1, cohort.n)
    cohort.add("marker", skewed + 0.02 * cohort.noise())
    cohort.add("consequence", y + 3 * cohort.rng.uniform(-1, 1, cohort.n))
    assert ww.direction(cohort.sites["marker"], y).call == "x_to_y"
    table = cohort.scan(y)
    assert cohort.verdicts(table) == {
        "marker": ("undetermined", "phenotype_to_site"),
        "consequence": ("undetermined", "site_to_phenotype"),
    }
    leans = {"marker": "site_to_phenotype", "consequence": "phenotype_to_site"}
    assert dict(table["leans"]) == leans
    genes = cohort.result.table("genes")
    assert dict(zip(genes["gene"].str.lower(), genes["leans"], strict=True)) == leans
    assert "score" not in table
    assert table.loc["marker", "to_settle"] == "genotypes, or published mQTLs with a GWAS"
    assert table.loc["marker", "reason"] == "fits one way only; could be a common cause"


def test_a_gene_with_opposite_calls_is_undetermined(cohort):
    y, score = cohort.plant_three()
    cohort.genes |= {"cause": "MIXED", "consequence": "MIXED"}
    cohort.scan(y, {"score": score}, instruments={"y": "score"})
    gene = cohort.result.table("genes").set_index("gene").loc["MIXED"]
    assert (gene["call"], gene["ruled_out"], gene["n_site_to_phenotype"]) == ("undetermined", "", 1)
    assert "conflicts" in gene["reason"]


def test_one_excluded_site_does_not_exclude_its_gene(cohort):
    y, _ = cohort.plant_three()
    cohort.add("unknown", y + cohort.noise(), "BYSTANDER")
    assert cohort.scan(y).loc["bystander", "ruled_out"] == "site_to_phenotype"
    assert cohort.result.table("genes").set_index("gene").loc["BYSTANDER", "ruled_out"] == ""


def test_a_plugin_keeps_its_names_and_learns_the_term_and_the_places(cohort):
    class Dated:
        name, needs = "index_to_year", ww.Needs.NOTHING

        def weigh(self, question):
            places = zip(question.chromosomes, question.positions, strict=True)
            reason = [f"{{x}} at {c}:{p} on the x axis, for {question.term}" for c, p in places]
            return ww.Claims(np.array(reason), columns={"index_to_year_max": question.positions})

    cohort.add("site", y := cohort.noise())
    found = cohort.scan(y + cohort.noise(), evidence=[Dated()]).loc["site"]
    assert found["index_to_year_reason"] == "the site at chr1:2000000 on the x axis, for y"
    assert found["index_to_year_max"] == 2_000_000


def test_a_negative_control_counts_the_variants_arrows(cohort):
    cohort.scan(cohort.plant_three()[0], negative_controls="y")
    assert cohort.result.findings["y"]["negative_control"]["wrong"] == 1


def test_a_negative_control_counts_wrong_leans_and_the_report_states_the_effects_unit(cohort):
    g, hidden = cohort.allele(), cohort.noise()
    cohort.add("site", g + hidden + cohort.noise(), shared=g)
    status = np.where(0.8 * g + 0.5 * hidden + cohort.noise() > 0.6, "ill", "fit")
    found = cohort.scan(status, negative_controls="y").loc["site"]
    unit = "change in the probability that y is ill, per unit of methylation"
    assert (found["causal_effect_unit"], found["causal_effect"] > 0) == (unit, True)
    assert "1 of 1 lean wrong" in repr(cohort.result)
    assert f"{unit}: " in render_report(cohort.result)


def test_margins_measure_the_way_down_to_the_threshold():
    from scipy.stats import norm

    z = np.array([8.0, 4.0, 1.0, *[0.1] * 97])
    p = 2 * norm.sf(z)
    margins = margins_of(np.log10(p), np.minimum(100 * p, 1), 0.05)
    assert margins[:2] == pytest.approx(1 - norm.isf(0.05 / 200) / z[:2])
    assert np.isinf(margins[2:]).all()


@pytest.mark.parametrize("cohort", [400], indirect=True)
def test_factors_that_the_phenotype_causes_do_not_bend_the_shapes(cohort):
    y = cohort.rng.uniform(0, 3, cohort.n)
    pattern = 0.4 * y + cohort.noise()
    for number in range(200):
        cohort.add(f"s{number}", cohort.rng.normal() * pattern + cohort.noise())
    cohort.add("curve", np.exp(y) + 2 * cohort.noise())
    options = {"direction_statistics": ["t_skew"], "intervals": 0}
    without, found = (cohort.scan(y, factors=count, **options).loc["curve"] for count in (0, 1))
    assert "Hidden factors were not taken out" in cohort.methods
    assert found["leans"] == without["leans"] == "phenotype_to_site"
    # Not exactly: the search for factors also sets a few outlying samples aside.
    assert found["t_skew"] == pytest.approx(without["t_skew"], rel=0.01)
