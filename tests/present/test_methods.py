"""The methods of each kind of study say what was done, and nothing that was not."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import whichway as ww
from whichway.present.report.methods import methods

N = 120
SOMETIMES = {
    "fits": "models were fitted in both directions",
    "statistics": "without entering the verdict",
    "intervals": "bootstrap",
    "smooth": "had up to . smooth terms",
    "strata": "dorm",
    "groups": "grouped|random effect|random intercept",
    "factors": "hidden factor",
    "small": "empirical.Bayes|moderated",
    "depth": "read depth",
    "contrast": "current − never",
    "interaction": "the interaction",
    "event": "Cox",
    "instrument": "two-stage least squares",
    "variant": "chosen by forward selection",
    "genes": "Cauchy",
    "regions": "Regions",
    "several": "over all . analyses",
    "inflation": "genomic control",
    "plugin": "own plugin",
}


def data(sites=6, samples=N):
    generator = np.random.default_rng(3)
    score, noise, age, years = generator.normal(size=(4, N))
    y = score + noise
    values = generator.normal(size=(sites, N)) + 2 * y * (np.arange(sites) == 0)[:, None]
    columns = {
        "y": y,
        "score": score,
        "age": age,
        "years": np.exp(years),
        "died": np.resize([1, 1, 0], N),
        "status": np.where(y > 0, "case", "control"),
        "sex": np.resize(["F", "M"], N),
        "dorm": np.resize(["A", "B", "C"], N),
        "home": np.arange(N) // 3,
        "smoking": generator.choice(["never", "former", "current"], N),
    }
    return xr.Dataset(
        {"methylation": (("site", "sample"), 0.5 + 0.03 * values)}
        | {name: ("sample", column) for name, column in columns.items()},
        {"site": [f"cg{row:08}" for row in range(sites)], "sample": [f"S{k}" for k in range(N)]},
    ).isel(sample=slice(samples))


def with_batches():
    cohort, generator = data(600), np.random.default_rng(4)
    cohort["methylation"].values += (
        0.03 * generator.normal(size=(600, 2)) @ generator.normal(size=(2, N))
    )
    return cohort


def with_depths():
    cohort, generator = data(), np.random.default_rng(4)
    depth = generator.integers(8, 40, cohort["methylation"].shape)
    cohort["methylation"].values = generator.binomial(depth, cohort["methylation"].values) / depth
    return cohort.assign(depth=(("site", "sample"), depth))


@ww.statistic(ww.Trait.DEPENDENCE)
def abs_r(x, y):
    return abs(np.corrcoef(x, y)[0, 1])


PLACES = pd.DataFrame(
    {"site": data()["site"], "gene": "A", "chr": "1", "pos": range(1000, 1600, 100)}
)
NO_DIRECTIONS = {"directions": False}
STUDIES = {
    "two-level": (data, "status", {}, ""),
    "continuous": (
        data,
        "y",
        {"covariates": ["age"], "genes": PLACES, "direction_statistics": ["t_skew"]},
        "fits statistics intervals smooth genes regions",
    ),
    "strata": (data, "status", {"strata": "dorm"}, "strata"),
    "grouped": (data, "status", {"groups": "home"}, "groups"),
    "factors": (with_batches, "status", {}, "factors inflation"),
    "small": (lambda: data(samples=8), "sex", {}, "small"),
    "sequencing": (with_depths, "status", {}, "depth"),
    "contrasts": (data, "smoking", {"reference": {"smoking": "never"}}, "contrast several"),
    "interaction": (data, "y:sex", {}, "interaction"),
    "time to event": (data, [{"time": "years", "event": "died"}], {}, "event"),
    "instrument": (
        data,
        "y",
        {"instruments": {"y": "score"}, "direction_statistics": []},
        "fits instrument",
    ),
    "plugin": (data, "y", {"statistic": abs_r, **NO_DIRECTIONS}, "plugin"),
}


def said(result):
    """The methods, once their numbered references are known to be whole."""
    written = methods(result)
    text = " ".join(written.paragraphs)
    groups = re.findall(r"\N{NO-BREAK SPACE}\[([\d, ]+)\]", text)
    cited = {int(number) for group in groups for number in group.split(",")}
    assert cited == set(range(1, len(written.references) + 1))
    assert not re.search(r"True|False|None|[{}]|\.\.", text)
    return text


def topics(text):
    return {name for name, phrase in SOMETIMES.items() if re.search(phrase, text)}


@pytest.mark.parametrize("kind", STUDIES)
def test_each_kind_of_scan(kind, words):
    make, phenotypes, options, expected = STUDIES[kind]
    result = ww.scan(make(), phenotypes, **options)
    text = said(result)
    assert topics(text) == set(expected.split())
    assert " ".join(text.split()) in words(result, "methods")


def test_analyses_that_differ_in_a_phrase_share_a_sentence():
    text = said(ww.scan(data(), ["y", "status"], **NO_DIRECTIONS))
    assert text.count("taken as the predictor") == 1
    assert "in a linear regression (for “y”) or logistic regression (for “status”) with" in text


def test_a_study_with_candidates_exclusions_and_genotypes(tmp_path):
    cohort = data()
    dosages = np.random.default_rng(5).binomial(2, 0.4, N)
    cohort["methylation"].values[0] += 0.1 * dosages
    cohort["methylation"].to_pandas().to_csv(tmp_path / "beta.csv")
    cohort["y"].to_dataframe().to_csv(tmp_path / "samples.csv")
    PLACES.assign(gene=list("AAABBC"), chr=list("11111X")).to_csv(
        tmp_path / "genes.csv", index=False
    )
    (tmp_path / "bad.txt").write_text("cg00000001\n")
    calls = "\t".join(np.array(["0/0", "0/1", "1/1"])[dosages])
    people = "\t".join(cohort["sample"].values)
    (tmp_path / "cohort.vcf").write_text(
        '##fileformat=VCFv4.2\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
        f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{people}\n"
        f"1\t5000\trs1\tA\tG\t.\tPASS\t.\tGT\t{calls}\n"
    )
    (tmp_path / "study.toml").write_text(
        '[methylation]\npath = "beta.csv"\nexclude = "bad.txt"\nsex_chromosomes = "drop"\n'
        '[samples]\npath = "samples.csv"\nphenotypes = ["y"]\n'
        '[genes]\npath = "genes.csv"\ncandidates = ["A", "B"]\n[genotypes]\npath = "cohort.vcf"\n'
        '[direction]\nstatistics = []\n[output]\npath = "results"\n'
    )
    text = said(ww.run(tmp_path / "study.toml"))
    assert topics(text) == {"fits", "variant", "instrument", "genes", "regions"}
    for phrase in (
        "at 4 sites (as beta",
        "list of 1 site was excluded",
        "2 candidate genes",
        "X and Y",
    ):
        assert phrase in text
