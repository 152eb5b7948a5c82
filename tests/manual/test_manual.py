"""The demo, the docs' examples and the files in configs/ all run as they are."""

import re
import shutil
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest
from typer.testing import CliRunner

import whichway as ww
from whichway.cli import app
from whichway.study.config import Study

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "whichway-demo"
    ran = CliRunner().invoke(app, ["demo", str(folder)], catch_exceptions=False)
    assert "USHAPE1" in ran.output
    return folder


def test_the_demo_finds_what_was_planted_and_calls_none_of_it_backwards(demo):
    result, planted = ww.open_results(demo / "results"), pd.read_csv(demo / "planted.csv")
    hits = result.table("directions").merge(planted, "left", ["site", "phenotype"])
    assert set(hits["gene"].dropna()) == set(planted["gene"])
    assert hits["direction"].isna().mean() < 0.15
    called = hits[hits["call"] != "undetermined"]
    assert (called["call"] == called["direction"]).all()
    assert ((hits["leans"] == "") | (hits["leans"] == hits["direction"])).all()
    assert ((hits["to_settle"] == "") == (hits["call"] != "undetermined")).all()
    assert (hits["ruled_out"] != hits["direction"]).all()
    genes = result.table("genes").query("phenotype == 'dbp'").set_index("gene")
    assert genes.loc["CAUSE1", "call"] == "site_to_phenotype"
    assert genes.loc["CONSEQUENCE1", "call"] == "phenotype_to_site"
    assert tuple(genes.loc["DRIVER1", ["call", "leans"]]) == ("undetermined", "site_to_phenotype")
    assert genes.loc["BYSTANDER1", "ruled_out"] == "both"
    assert all(len(set(said)) == len(said) for said in genes["reason"].str.split("; "))


def test_the_demo_never_replaces_an_edited_study(tmp_path):
    (tmp_path / "study.toml").write_text("seed = 4")
    with pytest.raises(ww.InputError, match="there already"):
        CliRunner().invoke(app, ["demo", str(tmp_path)], catch_exceptions=False)
    assert (tmp_path / "study.toml").read_text() == "seed = 4"


@pytest.mark.parametrize("config", sorted(path.name for path in ROOT.glob("configs/*.toml")))
def test_each_config_runs(demo, config):
    configs = shutil.copytree(ROOT / "configs", demo.parent / "configs", dirs_exist_ok=True)
    result = ww.run(configs / config)
    genes = result.table("genes").query("q <= 0.05")
    planted = pd.concat(pd.read_csv(path) for path in demo.glob("planted*.csv"))
    assert genes["gene"].isin(planted["gene"]).mean() > 0.7
    assert len(result.table("directions")) > 0


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_each_example_runs(demo, page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    namespace = {"__name__": "__main__"}
    for example in EXAMPLE.findall(page.read_text()):
        exec(compile(example, page.name, "exec", dont_inherit=True), namespace)
    assert "ww" in namespace


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_manual_names_every_key_of_a_study():
    def keys(kind):
        for name, field in getattr(kind, "model_fields", {}).items():
            yield from (name, *keys(field.annotation))
        for part in get_args(kind):
            yield from keys(part)

    pages = (ROOT / "docs" / name for name in ("study-file.md", "summary-statistics.md"))
    code = " ".join(re.findall(r"`[^`\n]+`", "".join(page.read_text() for page in pages)))
    assert {"sensitivity", "linkage", "entry"} <= set(keys(Study))
    assert set(keys(Study)) <= set(re.findall(r"\w+", code))
