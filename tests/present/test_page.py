import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.present import sentences, wording
from whichway.present.report import render_report
from whichway.results.view import View

QUICK = {"statistic": "linear", "directions": False}


@pytest.fixture(scope="module")
def text(result, words):
    return words(result)


def test_the_parts_come_in_order(result, text):
    parts = [
        *sentences.headlines(View(result, "y")),
        *("QQ plot", "Manhattan plot", "Top sites", "Lead site", "Along the top genes"),
        *("Which way", "What a linear scan would have missed", "Table 1", "λ, this scan"),
        *("Negative controls", "against gene size", "The evidence supports", "was analysed with"),
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert text.count("hidden common cause") == 1


def test_extrapolated_p_values_are_marked(result, text):
    best = result.table("sites").sort_values("log10_p").iloc[0]
    assert best["p_flag"] == "extrapolated"
    assert f"p = {wording.p_text(best['log10_p'])}† " in text
    assert "† Extrapolated" in text


def test_direction_statistics_are_numbers_and_never_arrows(result):
    blocks = re.findall(r"(?s)<summary>Direction statistics.*?</details>", render_report(result))
    assert blocks
    assert all("directed mutual information" in block and "→" not in block for block in blocks)


def test_methods_are_known_by_their_titles_and_never_by_their_keys(text):
    assert "Spectral test. The evidence" in text
    assert "Skewness statistic" in text
    assert not re.search(r"\b[a-z]+_[a-z]+\b", text)


def test_the_policy_allows_no_source(result):
    policy = re.search(r'Content-Security-Policy" content="(.*?)"', render_report(result))[1]
    assert policy.startswith("default-src 'none'")
    assert not re.search(r"https?:|\*|'self'", policy)


def test_methods_follow_the_settings(cohort, text, words):
    @ww.statistic(ww.Trait.DEPENDENCE)
    def abs_r(x, y):
        return abs(np.corrcoef(x, y)[0, 1])

    data = cohort(3)
    own = words(
        ww.scan(
            data,
            "y",
            genes=pd.DataFrame({"site": data["site"], "gene": "A"}),
            statistic=abs_r,
            inference={"name": "permutation", "permutations": 99},
            combiner="simes",
            adjust="holm",
            alpha=0.1,
            directions=False,
        )
    )
    for phrase in ("own plugin “abs_r”", "up to 99 permutations", "Simes RJ", "Holm S", "‡ At the"):
        assert phrase in own
        assert phrase not in text
    for phrase in ("spectral", "Cauchy", "Benjamini", "Hyvärinen", "Pattern", "common cause"):
        assert phrase in text
        assert phrase not in own
    for page in (own, text):
        groups = re.findall(r"\[([\d, ]+)\]", page)
        cited = {int(number) for group in groups for number in group.split(",")}
        assert cited == set(range(1, len(re.findall(r"\(\d{4}\)\.", page)) + 1))


def test_no_hits_genes_or_positions(cohort, words):
    text = words(ww.scan(cohort(8).isel(site=slice(2, None)), "y", direction_statistics=[]))
    assert "No site is significant." in text
    assert "not significant" in text
    assert "Lead site" not in text


def test_a_single_site(cohort, words):
    genes = pd.DataFrame({"site": ["cg00000000"], "gene": "A", "chr": "1", "pos": 5})
    text = words(ww.scan(cohort(1), "y", genes=genes, direction_statistics=["t_skew"]))
    assert "1 site and 1 gene" in text
    assert "Each dot is a sample" in text
    assert "QQ plot" not in text


def test_no_tested_site(cohort, words):
    data = cohort(3)
    data["methylation"].values[:] = 0.5
    genes = pd.DataFrame({"site": data["site"], "gene": "A"})
    result = ww.scan(data, "y", genes=genes)
    text = words(result)
    assert "No site could be tested" in text
    assert "Sites not tested (constant" in text
    assert "0 of 0 sites" in result._repr_html_()


def test_doubted_sites_are_not_offered_as_missed(result, words):
    def missed(inflated):
        found = result.findings["y"] | {"inflated_patterns": inflated}
        text = words(replace(result, stored_findings={"y": found}))
        return text, text[text.index("What a linear scan") : text.index("Table 1")]

    text, part = missed(["spread"])
    assert "cg00000001" in part
    text, part = missed(["curve"])
    assert "cg00000001" not in part
    assert "inflation casts doubt on 1" in part
    assert "A linear scan would have missed" not in text


def test_a_verdict_comes_with_its_evidence_and_its_terms(instrumented, words):
    text = words(instrumented)
    row = instrumented.table("directions").set_index("site").loc["cg1"]
    assert "Direction: y → site at 1 site; not a consequence at 1 site." in text
    assert (
        "not a consequence one arrow ruled out at 1 site: cg1 in B If y changed the site, the "
        f"instrument score, which moves y, would correlate {row.instrument_predicted:.2f} "
        f"with the site; it correlates {row.instrument_observed:.2f} (95% interval"
    ) in text
    assert "Does y change the site? By the instrument" in text
    assert "━ if y → site ╌ if not" in text
    terms = words(instrumented, "terms")
    assert "instrument lacks the predicted effect The instrument moves the phenotype" in terms
    assert "weak instrument" not in terms
    assert "forced choice" not in terms


def test_a_plugin_explains_its_own_evidence(cohort, words):
    class Earlier:
        name, needs = "earlier", ww.Needs.NOTHING
        about = ww.About(
            "Blood came first.",
            "Time ruled one out.",
            ("Doe J (2001). Time.",),
            terms={"drawn first": "Before {y}."},
        )

        def weigh(self, question):
            rows = len(question.x)
            return ww.Claims(np.full(rows, "drawn first"), rules_out=np.full(rows, "y_to_x"))

    result = ww.scan(
        cohort(3), "y", statistic="linear", evidence=[Earlier()], direction_statistics=[]
    )
    text = words(result)
    assert "Earlier. Blood came first. drawn first Before the phenotype." in text
    assert re.search(r"Time ruled one out \[\d\]\.", text)
    assert "Doe J (2001)" in text


def test_a_folder_in_format_1_gets_a_page_that_invents_no_methods(words):
    opened = ww.open_results(Path(__file__).parents[1] / "results" / "format_1")
    assert "Manhattan plot" in words(opened)
    assert "before runs recorded their steps" in words(opened, "methods")


def test_an_unused_column_and_a_control_are_shown(result, edited, words):
    entry = {"pattern": "spread", "column": "slide", "before": 3.181, "after": 0.872}
    settings = result.record["settings"] | {"negative_controls": ["y"]}
    record = result.record | {"inflation_explained": {"y": [entry]}, "settings": settings}
    calls = ["site_to_phenotype", "phenotype_to_site"]
    text = words(edited(replace(result, record=record), "directions", 2, call=calls))
    assert "y spread slide 3.18 0.87" in text
    assert "y 2 2 1 50.0% 1.3% to 98.7%" in text


@pytest.fixture(scope="module")
def study(cohort, tmp_path_factory):
    """One person is only in the matrix, one only in the table, and one is there twice."""
    folder, data = tmp_path_factory.mktemp("private_folder"), cohort(5)
    data["methylation"].to_pandas().drop(columns="PERSON0").to_csv(folder / "beta.csv")
    samples = data["y"].to_dataframe().drop(index="PERSON1")
    pd.concat([samples, samples[-1:]]).to_csv(folder / "samples.csv")
    (folder / "study.toml").write_text(
        f"[methylation]\npath = {json.dumps(str(folder / 'beta.csv'))}\n"
        '[samples]\npath = "samples.csv"\nphenotypes = ["y"]\nrepeats = "first"\n'
        '[association]\nstatistic = "linear"\n[direction]\nsites = "none"\n'
        '[output]\npath = "results"\n'
    )
    ww.run(folder / "study.toml")
    return folder


def test_a_run_writes_a_page_without_ids_or_paths(study):
    page = (study / "results" / "report.html").read_text(encoding="utf-8")
    assert "PERSON1" in (study / "results" / "private" / "unmatched.tsv").read_text()
    assert "PERSON" not in page
    assert "private_folder" not in page
    assert "in the matrix but not the sample table: 1" in page
    assert "<td>beta.csv</td>" in page
    assert "kept only their first sample" in page


def test_the_methods_are_also_a_text_file(study, words):
    text = (study / "results" / "methods.txt").read_text(encoding="utf-8")
    page = words(ww.open_results(study / "results"), "methods")
    assert page == "Methods " + " ".join(re.sub(r"(?m)^\d+\. ", "", text).split())
    assert "\n1. " in text


def test_files_named_after_samples_are_only_counted(study, words):
    result = ww.open_results(study / "results")
    paths = [f"/data/PERSON{number}.cov" for number in range(3)]
    result.record["study"]["methylation"]["path"] = paths
    result.record["files"] = [{"path": path, "sha256": "0" * 64} for path in paths]
    text = words(result)
    assert "3 files" in text
    assert "PERSON" not in text


def test_a_reopened_folder_gives_the_same_page_without_loading_matplotlib(study):
    script = (
        "import sys, whichway as ww; from whichway.present.report import render_report;"
        "sys.stdout.buffer.write(render_report(ww.open_results(sys.argv[1])).encode());"
        "assert 'matplotlib' not in sys.modules"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, study / "results"],
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode() == (study / "results" / "report.html").read_text(encoding="utf-8")


def test_a_plugin_whose_p_value_underflows_to_zero(result, edited, words):
    result = edited(result, "sites", log10_p=[-np.inf], p_linear=[0.0])
    assert "p < 1e-300† · q" in words(edited(result, "genes", log10_p=[-np.inf]))
