from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from whichway.cli.studies import check
from whichway_core import WhichwayError

STUDY = """\
[methylation]
path = "beta.csv"
[genes]
path = "genes.csv"
[direction]
sites = "none"
[samples]
path = "samples.csv"
phenotypes = ["[bold]dbp"]
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    ids = [f"s{i}" for i in range(25)]
    values = random.normal(0, 3, (4, 24))
    pd.DataFrame(values, ["cg1", "cg2", "cg3", "cg4"], ids[:-1]).to_csv("beta.csv")
    table = pd.DataFrame({"id": ids[1:], "[bold]dbp": [np.nan, *random.normal(80, 9, 23)]})
    table.assign(sex=["F", "M"] * 12, plate=[1, 2, 3] * 8).to_csv("samples.csv", index=False)
    Path("genes.csv").write_text("site,gene\ncg1,A\ncg2,A;B\ncg3,B\n")
    return Path("study.toml")


def test_it_shows_what_was_understood_and_writes_nothing(study, capsys):
    study.write_text(STUDY + 'covariates = ["sex"]')
    before = sorted(Path().rglob("*"))
    check(study)
    shown = capsys.readouterr().out
    for fact in (
        "4 sites × 24 samples",
        "M-values",
        "23 samples matched by 'id'",
        "not in the table: 's0'",
        "not in the matrix: 's24'",
        "does not name: plate\n",
        "Phenotype [bold]dbp",
        "in 22 samples",
        "sex: 2 levels, 'F', 'M'",
        "3 of the 4 sites (75%) have a gene",
    ):
        assert fact in shown
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize("reference", ["", 'reference = { sex = "M", plate = 1 }'])
def test_it_says_what_a_reference_would_change(study, capsys, reference):
    study.write_text(
        STUDY.replace('"[bold]dbp"', '"sex", "plate"') + f'categorical = "plate"\n{reference}'
    )
    check(study)
    shown = " ".join(capsys.readouterr().out.split())
    for advice in ("M − F; a `reference` can turn it", "`reference` adds each level's effect"):
        assert (advice in shown) == (not reference)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ('covariates = ["plate"]', "batch labels"),
        ('covariates = "sex, plate"', r'a list as \["sex", "plate"\]\.'),
        ('covariates = "~ sex * plate"', 'interaction as "sex:plate"'),
        ('covariates = "sex, plte"', "no column 'sex, plte'. (Did|Choose)"),
        ('[association]\nstatistic = "spectrl"', "Did you mean 'spectral'"),
        ('[association]\nstatistic = "t_skew"', "tests dependence"),
        ('[output]\npath = "beta.csv/results"', "cannot be written"),
        ('[output]\npath = "taken"', "would be replaced"),
    ],
)
def test_it_fails_where_a_run_would(study, extra, message):
    from whichway.study.run import run

    Path("taken").mkdir()
    Path("taken/sites.tsv").touch()
    study.write_text(STUDY + extra)
    for command in (check, run):
        with pytest.raises(WhichwayError, match=message):
            command(study)
