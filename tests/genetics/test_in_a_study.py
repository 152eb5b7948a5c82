"""Summary statistics through `ww.scan` and the commands."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import whichway as ww
from whichway.cli import app

CALLS = ["site_to_phenotype", *["undetermined"] * 4]


@pytest.fixture
def folder(world, save, tmp_path):
    rng = np.random.default_rng(1)
    y, noise = rng.normal(size=1000), rng.normal(size=(5, 1000))
    noise -= np.outer(noise @ y / (y @ y), y)
    samples = pd.DataFrame({"id": [f"s{at}" for at in range(1000)], "bmi": y})
    names = [f"cg0000000{at}" for at in range(5)]
    values = pd.DataFrame(0.5 + 0.05 * (0.2 * y + noise), names, samples["id"])
    save(values.reset_index(names="site"), "beta.tsv")
    save(samples.assign(obese=np.where(y > 0, "case", "control")), "samples.tsv")
    save(world.hits[["chr", "pos"]].assign(site=names, gene=list("ABCDE")), "genes.tsv")
    mqtl, gwas = world.tables()
    save(mqtl.assign(cpg=mqtl.cpg.map(dict(zip(world.hits.site, names, strict=True)))), "m.tsv.gz")
    save(gwas, "g.tsv.gz")
    world.panel(tmp_path / "eur.bed")
    return tmp_path


def command(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())


def test_from_init_to_verdicts(folder):
    study = folder / "study.toml"
    command("init", folder, "--phenotype", "bmi", "--output", study)
    text = study.read_text().replace("# linkage = ", "linkage = ")
    quick = 'statistics = []\nevidence = "summary_statistics"\nsites = "significant"'
    study.write_text(text.replace('sites = "significant"', quick))
    checked = command("check", study)
    assert "effects are those of the allele effect_allele" in checked
    assert "150 (100%), on the same strand" in checked
    study.write_text(study.read_text().replace("linkage = ", 'build = "hg19"\nlinkage = '))
    result = ww.run(study)
    assert any("genome build is not stated" in text for text in result.record["cautions"])
    found = result.table("directions").sort_values("site")
    assert found["call"].tolist() == CALLS
    assert found["ruled_out"].iloc[2] == "site_to_phenotype"
    assert (found["to_settle"].iloc[1:] != "").all()
    files = {file["path"] for file in result.record["files"]}
    assert {str(folder / name) for name in ("m.tsv.gz", "g.tsv.gz", "eur.bim")} <= files


def scan(folder, phenotype, gwas, columns=None, **options):
    ds = ww.load(folder / "beta.tsv", folder / "samples.tsv").assign_attrs(build="hg19")
    return ww.scan(
        ds.assign_coords(
            {name: ("sample", of(ds.bmi.values)) for name, of in (columns or {}).items()}
        ),
        phenotype,
        genes=pd.read_csv(folder / "genes.tsv", sep="\t"),
        mqtl={"path": folder / "m.tsv.gz", "linkage": folder / "eur.bed"},
        gwas=gwas,
        **{"statistic": "linear", "factors": 0, "direction_statistics": []} | options,
    )


def test_cases_count_as_cases_even_where_they_are_the_first_level(folder):
    gwas = {"path": folder / "g.tsv.gz", "cases": 100_000}
    result = scan(folder, "obese", {"obese": gwas})
    assert result.table("directions").sort_values("site")["call"].tolist() == CALLS
    assert "taken to be case − control." in str(result.record["phenotypes"]["obese"]["notes"])
    with pytest.raises(ww.InputError, match="Did you mean 'obese'"):
        scan(folder, "obese", {"obes": gwas})


def test_of_three_levels_only_those_against_the_controls_meet_a_gwas_of_cases(folder, world, save):
    gwas = world.tables()[1]
    odds = gwas.assign(OR=np.exp(2 * gwas.beta), se=2 * gwas.se).drop(columns=["beta", "n"])
    levels, path = ["control", "patient", "case"], save(odds, "odds.tsv")
    columns = {"dx": lambda y: np.array(levels)[np.digitize(y, [0, 0.01 + np.median(abs(y))])]}
    options = {"ordered": {"dx": levels}, "reference": {"dx": "case"}}
    found = scan(folder, "dx", {"dx": path}, columns, **options).table("directions")
    first = found[found["site"] == "cg00000000"].set_index("phenotype")
    assert first.loc["dx[control]", "call"] == "site_to_phenotype"
    assert all("no trend for an mQTL" in one for one in first.loc[["dx", "dx[trend]"], "reason"])
    assert "polygenic" not in first.loc["dx", "to_settle"]


def test_a_supplied_score_does_not_overrule_an_mqtl_at_a_site_or_its_gene(folder):
    score = {"score": lambda y: y + np.random.default_rng(2).normal(size=len(y))}
    result = scan(folder, "bmi", {"bmi": folder / "g.tsv.gz"}, score, instruments={"bmi": "score"})
    for name, label in (("directions", "site"), ("genes", "gene")):
        found = result.table(name).sort_values(label)
        assert found["reason"].iloc[:2].str.startswith("evidence conflicts").all()
        assert found["call"].iloc[2] == "phenotype_to_site"


def test_pooled_hits_get_verdicts_without_individual_data(folder, save):
    sites = pd.read_csv(folder / "genes.tsv", sep="\t")["site"]
    tables = [
        save(pd.DataFrame({"cpg": sites, "beta": 0.01 + noise, "se": 0.0022, "n": 500}), name)
        for name, noise in (("a.tsv", np.arange(5) / 1e4), ("b.tsv", np.cos(np.arange(5)) / 1e4))
    ]
    words = ["meta", *tables, "-o", folder / "meta", "--phenotype", "bmi"]
    words += ["--mqtl", folder / "m.tsv.gz", "--linkage", folder / "eur.bed"]
    words += ["--gwas", f"bmi={{ path = '{folder / 'g.tsv.gz'}', build = 'hg19' }}"]
    with pytest.raises(ww.InputError, match="--positions"):
        command(*words)
    assert "site → bmi at 1 site" in command(*words, "--positions", folder / "genes.tsv")
    found = ww.open_results(folder / "meta").table("directions").sort_values("site")
    assert found["call"].tolist() == CALLS
    assert "two mQTLs have the predicted effect" in (folder / "meta/report.html").read_text()
    alone = ww.meta_analyse(
        tables[0],
        phenotypes="bmi",
        mqtl={"path": folder / "m.tsv.gz", "linkage": folder / "eur.bed"},
        gwas={"bmi": folder / "g.tsv.gz"},
        positions=folder / "genes.tsv",
    )
    assert alone.table("directions").sort_values("site")["call"].tolist() == CALLS
    assert "combined" not in " ".join(alone.record["methods"])
