"""A phenotype's instrument: a supplied column, or a score from a GWAS."""

import numpy as np
import pandas as pd
import pytest

import whichway as ww


def test_a_score_that_holds_a_causes_variant_does_not_make_it_a_consequence(cohort):
    g, rest = cohort.allele(), cohort.noise()
    cohort.add("cause", x := g + cohort.noise(), own=g)
    y, score = 0.3 * x + 0.45 * rest + cohort.noise(), {"score": 0.3 * g + 0.45 * rest}
    options = {"instruments": {"y": "score"}, "evidence": "instruments_y"}
    fooled = cohort.scan(y, score, genotypes=None, **options).loc["cause"]
    assert tuple(fooled[["call", "ruled_out"]]) == ("undetermined", "")
    assert fooled["reason"].endswith("may have a second route")
    assert cohort.scan(y, score, **options).loc["cause", "ruled_out"] == "phenotype_to_site"
    assert cohort.record["verdict"]["ruled_out"] == "phenotype_to_site"


def test_a_site_that_passes_on_an_arms_effect_leans_and_leaves_other_hits_called(cohort):
    arm = cohort.rng.choice([-1, 1], cohort.n)
    cohort.add("mediator", x := 0.35 * arm + cohort.noise())
    y = 0.25 * x + 0.45 * arm + cohort.noise()
    cohort.add("consequence", 0.5 * y + cohort.noise())
    table = cohort.scan(y, {"arm": arm}, instruments={"y": "arm"}, evidence="instruments_y")
    assert table.loc["mediator", "call"] == "undetermined"
    assert table.loc["mediator", "reason"].endswith("may have a second route")
    assert table.loc["consequence", "call"] == "phenotype_to_site"
    assert table.loc["consequence", "reason"].endswith("assuming that it has no other route")
    assert "assumes that arm reaches methylation only through y" in repr(cohort.result)


@pytest.mark.parametrize("cohort", [2000], indirect=True)
def test_a_gwas_and_genotypes_give_a_score_whose_parts_must_agree(cohort):
    loci, g = np.array([cohort.allele() for _ in range(9)]), cohort.allele()
    signs = np.resize([1, -1], 9)
    confounder = 0.7 * signs[:3] @ loci[:3] + 1.2 * cohort.noise()
    cohort.add("cause", cause := g + cohort.noise(), own=g)
    y = 0.5 * confounder + 0.35 * signs[3:] @ loci[3:] + 0.35 * cause + 0.5 * cohort.noise()
    cohort.add("consequence", 0.4 * y + cohort.noise())
    cohort.add("bystander", 0.7 * confounder + cohort.noise())
    places = [50_000_000 + 2_000_000 * number for number in range(9)]
    cohort.variants += [(f"v{k}", *one) for k, one in enumerate(zip(places, loci, strict=True))]
    cohort.variants.append(("copy", places[-1] + 10, loci[-1]))
    gwas = pd.DataFrame({"base_pair_location": [place for _, place, _ in cohort.variants]})
    # Every other variant is listed by its other allele, so all the effects are positive.
    counted = np.r_[1, signs, 1] > 0
    gwas = gwas.assign(chromosome=1, beta=0.35, standard_error=0.01, n=100_000)
    gwas["effect_allele"], gwas["other_allele"] = np.where(counted, [["A"], ["G"]], [["G"], ["A"]])
    gwas.to_csv(cohort.folder / "gwas.tsv", sep="\t", index=False)
    options = {"gwas": {"y": cohort.folder / "gwas.tsv"}, "evidence": "instruments_y"}
    table = cohort.scan(y, **options)
    assert cohort.verdicts(table) == {
        "cause": ("undetermined", "phenotype_to_site"),
        "consequence": ("phenotype_to_site", "site_to_phenotype"),
        "bystander": ("undetermined", ""),
    }
    assert table.loc["bystander", "reason"] == "parts of the instrument disagree"
    assert set(table["instrument"]) == {"a score of 10 variants"}
    r2 = np.corrcoef(signs @ loci + g, y)[0, 1] ** 2
    assert table.loc["consequence", "instrument_r2"] == pytest.approx(r2, rel=1e-3)
    assert "polygenic score of the 10 genome-wide significant variants" in cohort.methods

    gwas.assign(chromosome=2).to_csv(cohort.folder / "gwas.tsv", sep="\t", index=False)
    assert "a GWAS of the phenotype" in cohort.scan(y, **options).loc["cause", "to_settle"]
    assert any("No polygenic score was built" in note for note in cohort.record["notes"])


@pytest.mark.parametrize(
    ("consequences", "expected"),
    [
        (True, ("phenotype_to_site", "site_to_phenotype")),
        (False, ("undetermined", "phenotype_to_site")),
    ],
)
def test_a_weak_instrument_decides_for_a_set_of_sites(cohort, consequences, expected):
    arm, hidden = cohort.rng.integers(0, 2, cohort.n), cohort.noise()
    y = 0.55 * arm + 0.7 * hidden + 0.65 * cohort.noise()
    for number in range(30):
        cohort.add(f"s{number}", 0.2 * (y if consequences else 1.4 * hidden) + cohort.noise(), "G")
    columns = {"arm": np.where(arm, "diet", "usual")}
    table = cohort.scan(y, columns, instruments={"y": "arm"}, evidence="instruments_y")
    assert (table["ruled_out"] != "").mean() < 0.5
    assert cohort.verdicts(cohort.result.table("genes").set_index("gene")) == {"G": expected}
    assert (cohort.record["verdict"]["call"], cohort.record["verdict"]["ruled_out"]) == expected
    assert "Taken together" in cohort.record["notes"][0]
    assert "samples would decide" in cohort.record["notes"][-1]


@pytest.mark.parametrize(
    ("instruments", "message"),
    [
        ({"why": "score"}, "'why' is not one of the phenotypes"),
        ({"y": "scor"}, "Did you mean 'score'"),
        ({"y": "y"}, "its own instrument"),
        ({"y": "who"}, "too many levels"),
    ],
)
def test_a_mistaken_instrument_is_refused(cohort, instruments, message):
    cohort.add("site", y := cohort.noise())
    columns = {"score": cohort.noise(), "who": np.array(cohort.ids)}
    with pytest.raises(ww.InputError, match=message):
        cohort.scan(y + cohort.noise(), columns, instruments=instruments)


def test_an_instrument_is_refused_as_a_covariate_unless_some_analysis_can_use_it(cohort):
    score = cohort.noise()
    y = score + cohort.noise()
    cohort.add("site", 0.4 * y + cohort.noise())
    options = {"columns": {"score": score}, "instruments": {"y": "score"}}
    with pytest.raises(ww.InputError, match="'score' is a covariate too"):
        cohort.scan(y, covariates=["score"], **options)
    adjusted = {"name": "adjusted", "phenotype": "y", "covariates": ["score"]}
    table = cohort.scan(y, analyses=[adjusted], **options).set_index("phenotype")
    assert table.loc["y", "leans"] == "phenotype_to_site"
    assert table.loc["adjusted", "instrument_reason"] == "instrument or a variable is constant"


def test_hits_that_only_just_got_in_do_not_add_up_to_a_consequence(cohort):
    score = cohort.noise()
    y = score + cohort.noise()
    unit = (y - y.mean()) / y.std()
    for number in range(1000):  # Thirty are given z = 3.5, against a threshold of 3.2.
        site = cohort.noise()
        luck = 0.116 - site @ unit / cohort.n if number < 30 else 0
        cohort.add(f"s{number}", site + luck * unit)
    cohort.scan(y, {"score": score}, instruments={"y": "score"}, evidence="instruments_y")
    overall = cohort.record["verdict"]
    assert overall["instrument_observed_low"] > 0.2
    assert overall["call"] == "undetermined"
