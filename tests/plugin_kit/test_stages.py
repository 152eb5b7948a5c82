"""A study's own stages and input files, as a plugin's author meets them."""

import json
import shutil
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.study.config import read_study
from whichway.study.setup.checking import check_study

QUICK = {"statistic": "linear", "directions": False, "factors": 0, "groups": False}
PLUGIN = """
from dataclasses import dataclass
from pathlib import Path
import numpy as np, pandas as pd, whichway as ww

@dataclass(frozen=True)
class Scaled(ww.PairStatistic):
    path: str = "scale.txt"
    name = "scaled"
    traits = ww.Trait.DEPENDENCE | ww.Trait.ANALYTIC
    input_files = ("path",)

    def score(self, x, y):
        scale = float(Path(self.path).read_text())
        return ww.Scores(np.full(len(x), scale), {"log_p": np.zeros(len(x))})

class Listing:
    name, needs, gives = "listing", ("sites",), ("private/people", "counts")

    def run(self, scan):
        if Path(__file__).with_name("fail").exists():
            raise RuntimeError("asked to")
        counts = pd.DataFrame({"label": pd.Categorical(["=1+1"]), "n": [len(scan.samples)]})
        return ww.Output({"private/people": scan.samples[["y"]], "counts": counts})

scaled, listing = Scaled(), Listing()
"""
STUDY = """
plugins = ["own.py"]
stages = ["listing"]
methylation.path = "beta.csv"
samples = { path = "samples.csv", phenotypes = ["y"] }
association.statistic = "scaled"
"""


@pytest.fixture
def study(tmp_path, rng):
    ids = [f"person{number}" for number in range(20)]
    pd.DataFrame(rng.uniform(size=(3, 20)), ["cg1", "cg2", "cg3"], ids).to_csv(
        tmp_path / "beta.csv"
    )
    pd.DataFrame({"id": ids, "y": rng.normal(size=20)}).to_csv(
        tmp_path / "samples.csv", index=False
    )
    for name, text in {"own.py": PLUGIN, "scale.txt": "1", "study.toml": STUDY}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@dataclass(frozen=True)
class Giving:
    output: object
    gives: tuple = ("extra",)
    needs: tuple = ("sites",)
    name = "giving"

    def run(self, scan):
        return self.output


@pytest.fixture
def scan(dataset, rng):
    ds = dataset(rng.uniform(size=(3, 20)), a=rng.normal(size=20), b=rng.normal(size=20))
    return lambda stage: ww.scan(ds, ["a", "b"], stages=[stage], **QUICK)


def test_an_input_file_starts_from_the_study_and_is_checked_and_summed(study):
    assert str(study / "scale.txt") in [one["path"] for one in ww.run(study).record["files"]]
    (study / "scale.txt").unlink()
    with pytest.raises(ww.InputError, match=r"scale\.txt cannot be read"):
        check_study(read_study(study))


def test_a_run_does_not_resume_from_another_version_of_an_input_file(study):
    (study / "fail").touch()
    with pytest.raises(ww.PluginError, match="The stage 'listing' failed: RuntimeError: asked to"):
        ww.run(study)
    (study / "fail").unlink()
    (study / "scale.txt").write_text("2")
    assert ww.run(study).table("sites")["statistic"].tolist() == [2, 2, 2]


def test_private_tables_stay_private_and_a_folder_opens_without_them(study):
    result, folder = ww.run(study), study / "results"
    assert result.table("people").iloc[:, 0].str.startswith("person").all()
    assert (folder / "private" / "people.tsv").exists()
    assert "'=1+1" in (folder / "counts.tsv").read_text()
    assert not any(b"person1" in path.read_bytes() for path in folder.glob("*.*") if path.is_file())
    shutil.rmtree(folder / "private")
    assert ww.open_results(folder).table("counts")["n"].tolist() == [20]


def test_a_later_run_takes_away_the_tables_that_it_does_not_give(study):
    ww.run(study)
    (study / "study.toml").write_text(STUDY.replace('stages = ["listing"]', ""))
    ww.run(study)
    assert not [*(study / "results").glob("counts.*"), *(study / "results").glob("*/people.*")]
    assert "counts" not in json.loads((study / "results" / "run.json").read_bytes())["tables"]


def test_a_users_file_is_not_replaced_by_a_stages_table(study):
    (study / "results").mkdir()
    (study / "results" / "counts.tsv").write_text("mine")
    with pytest.raises(ww.InputError, match=r"counts\.tsv would be replaced"):
        ww.run(study)


class Seen(ww.Fact):
    count: int
    names: list
    method = "We saw {count:#site} of {names}."
    caution = "Mind {term}."


def test_facts_are_worded_once_and_users_braces_stay_text(scan):
    facts = [Seen(term=term, count=1200, names=["{x}", "q", "r"]) for term in "ab"]
    facts.append(Seen(term="b", count=1, names=["s"]))
    record = scan(Giving(ww.Output(facts=facts))).record
    said = [one["text"] for one in record["methods"] if one["stage"] == "other"]
    assert said == ["We saw 1,200 sites of {x}, q and r.", "For “b”, we saw 1 site of s."]
    assert record["phenotypes"]["b"]["cautions"] == ["Mind b."]


class Misspelt(ww.Fact):
    note = "{cuont}"


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (Giving(None), "must return a ww.Output"),
        (Giving(ww.Output({"other": pd.DataFrame()})), "only tables that it `gives`"),
        (Giving(ww.Output(facts=[Misspelt()])), "'giving' failed: AttributeError.*cuont"),
        (Giving(ww.Output(), gives=("sites",)), "cannot give a table named 'sites'"),
        (Giving(ww.Output(), gives=("../up",)), "cannot give a table named"),
        (Giving(ww.Output(), gives=("links",)), "cannot give a table named 'links'"),
        (Giving(ww.Output(), needs=("links",)), "needs the table 'links'"),
        (Giving(ww.Output(), needs=("site",)), "needs the table 'site'.*sites"),
    ],
)
def test_a_mistake_is_laid_at_its_stages_door(scan, stage, message):
    with pytest.raises(ww.PluginError, match=message):
        scan(stage)


def test_a_stage_reads_sites_again_in_the_order_asked(dataset, rng):
    values = rng.uniform(size=(5, 20))

    class Reading(Giving):
        def run(self, scan):
            return ww.Output({"extra": scan.methylation(["cg00003", "cg00001"])})

    ds = dataset(values, y=rng.normal(size=20))
    found = ww.scan(ds, "y", stages=[Reading(None)], **QUICK).table("extra")
    np.testing.assert_allclose(found.filter(like="s00"), values[[3, 1]], rtol=1e-6)
