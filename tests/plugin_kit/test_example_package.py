"""The example package, installed as a stranger's would be."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "whichway-example"
USE = """
import json
import numpy as np
import whichway as ww

rng = np.random.default_rng(0)
x = rng.laplace(size=300)
y = x + rng.laplace(size=300)
test = ww.infer(x, y, "quadrant", "permutation", quantile=0.7)
print(json.dumps({
    "p": test.p,
    "estimate": test.estimate,
    "literal": np.corrcoef(x > np.quantile(x, 0.7), y > np.quantile(y, 0.7))[0, 1],
    "jackknife": ww.infer(x, y, "t_tanh", "jackknife", groups=300).se,
    "analytic": ww.describe(x, y, "t_tanh").se,
    "combined": ww.combine([0.1, 0.5, 0.9], "sidak"),
    "checks": ww.check_statistic("quadrant"),
}))
"""
STUDY = """
import numpy as np
import pandas as pd
import whichway as ww

rng = np.random.default_rng(0)
ids, y = [f"S{number}" for number in range(60)], rng.normal(size=60)
beta = pd.DataFrame(rng.uniform(0.4, 0.6, (3, 60)), ["cg01", "cg02", "cg03"], ids)
beta.loc["cg01"] += 0.1 * y
beta.to_csv("beta.csv")
pd.DataFrame({"id": ids, "y": y}).to_csv("samples.csv", index=False)
open("doubtful.csv", "w").write("site,why\\ncg01,<b>SNP</b>\\ncg02,repeat\\n")
open("study.toml", "w").write('''
stages = [{ name = "doubtful_probes", path = "doubtful.csv" }]
methylation.path = "beta.csv"
samples = { path = "samples.csv", phenotypes = ["y"] }
association.statistic = "linear"
direction = { statistics = [], evidence = [{ name = "measured_first", years = 5 }] }
''')
print(ww.run("study.toml").table("directions").iloc[0].to_json())
print(open("results/report.html", encoding="utf-8").read())
print(open("results/doubtful_hits.tsv").read())
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    source, target = shutil.copytree(EXAMPLE, folder / "source"), folder / "installed"
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", target, source]
    subprocess.run(install, check=True)
    path = os.pathsep.join(filter(None, [str(target), os.environ.get("PYTHONPATH")]))

    def run(code, *arguments):
        environment = {**os.environ, "PYTHONPATH": path, "COLUMNS": "200"}
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.check_output(command, env=environment, cwd=folder, encoding="utf-8")

    return run


def test_all_three_work_by_name(python):
    found = json.loads(python(USE))
    assert found["p"] < 0.001
    assert found["estimate"] == pytest.approx(found["literal"])
    assert found["jackknife"] == pytest.approx(found["analytic"], rel=0.1)
    assert found["combined"] == pytest.approx(1 - 0.9**3)
    assert "sees_only_ranks" in found["checks"]


def test_its_evidence_joins_the_verdict_and_its_words_and_table_reach_the_report(python):
    row, report = python(STUDY).split("\n", 1)
    found = json.loads(row)
    assert (found["ruled_out"], found["basis"]) == ("phenotype_to_site", "measured_first")
    assert found["years_before"] == 5
    assert "As the site was measured at least 5.0 years before the phenotype began" in report
    assert "The list of doubtful probes has 1 hit." in report
    assert "looked up in a list of 2 probes" in report
    assert "<h2>Doubtful hits</h2>" in report and "&lt;b&gt;SNP" in report
    assert report.split()[-5:-3] == ["cg01", "y"]
    assert "The samples were taken before the phenotype began." in report


def test_the_command_line_lists_them(python):
    listing = python("from whichway.cli import main; main()", "plugins")
    for text in (
        "quadrant",
        "quantile=0.5",
        "jackknife",
        "sidak",
        "measured_first",
        "doubtful_probes",
        "whichway_example",
    ):
        assert text in listing
