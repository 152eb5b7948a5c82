from pathlib import Path

import pytest

from whichway.engine.plan import Plan
from whichway.study.config import read_study
from whichway_core import InputError

MINIMAL = """\
[methylation]
path = "beta.csv"

[samples]
path = "samples.csv"
phenotypes = ["dbp"]
"""


@pytest.fixture
def read(tmp_path):
    for name in ("beta.csv", "samples.csv", "mine.py", "b.cov", "a.cov", "bad.txt"):
        (tmp_path / name).touch()

    def read(text):
        (tmp_path / "study.toml").write_bytes(text.encode())
        return read_study(tmp_path / "study.toml")

    return read


def test_defaults_are_the_scans_and_paths_start_from_the_file(read, tmp_path):
    study = read(MINIMAL)
    assert study.methylation.path == (tmp_path / "beta.csv",)
    assert study.output.path == tmp_path / "results"
    assert read_study(tmp_path) == study


def test_every_choice_reaches_the_settings(read, tmp_path):
    study = read(
        f"""plugins = "mine.py"\nseed = 7\n{MINIMAL}
        [genes]
        combiner = "simes"
        [association]
        statistic = {{ name = "dmi", scale = "range" }}
        inference = "split"
        adjust = "holm"
        alpha = 0.1
        [direction]
        sites = "all"
        statistics = ["t_skew", {{ name = "t_kernel", center = false }}]
        inference = "bootstrap"
        intervals = 3
        negative_controls = "dbp"
        """
    )
    assert study.plugins == (tmp_path / "mine.py",)
    assert study.seed == 7
    record = Plan.resolve(study.model_copy(update={"plugins": ()})).record()
    named = [record[key]["name"] for key in ("statistic", "inference", "combiner")]
    assert named == ["dmi", "split", "simes"]
    assert record["statistic"]["scale"] == "range"
    plain = ("adjust", "alpha", "direction_sites", "intervals", "negative_controls")
    assert [record[key] for key in plain] == ["holm", 0.1, "all", 3, ["dbp"]]
    skew, kernel = record["directions"]
    assert (skew["inference"]["name"], kernel["statistic"]["center"]) == ("bootstrap", False)


def test_spelling_of_the_file_does_not_matter(read):
    clean = read(MINIMAL + '[association]\nadjust = "fdr_by"').model_dump()
    text = MINIMAL.replace("[samples]", "[Samples]").replace("path", "PATH")
    text = text.replace('["dbp"]', '" dbp "') + '[association]\nAdjust = "FDR-BY"'
    assert read("\ufeff" + text.replace("\n", "\r\n")).model_dump() == clean


def test_matrix_options_patterns_and_lists(read, tmp_path):
    keys = '"*.cov"\nscale = "m"\nmissing = -9\nexclude = '
    methylation = read(MINIMAL.replace('"beta.csv"', keys + '"bad.txt"')).methylation
    assert methylation.path == (tmp_path / "a.cov", tmp_path / "b.cov")
    assert (methylation.options.scale, methylation.options.missing) == ("M", (-9,))
    assert methylation.exclude == tmp_path / "bad.txt"
    assert read(MINIMAL.replace('"beta.csv"', keys + '"cg01"')).methylation.exclude == ("cg01",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL.replace("phenotypes", "phenotype"), r"line 6, \[samples\] .*mean 'phenotypes'"),
        (MINIMAL.replace("[samples]", "[sample]"), "line 4, .*no such section.*mean 'samples'"),
        (MINIMAL + '[[analyses]]\nname = "a"\nphenotypes = "b"', "line 9, .*key is 'phenotype'"),
        (MINIMAL + 'reference = "control"', r"line 7, .*reference = \{ column ="),
        (MINIMAL + "seed = 1", "line 7, .*belongs above the first section"),
        (MINIMAL + "alpha = 0.1", r"line 7, .*belongs in \[association\]"),
        (MINIMAL + '[direction]\nsites = "signif"', "line 8, .*mean 'significant'"),
        (MINIMAL + "[association]\nalpha = 5", "line 8, .*less than or equal to 1"),
        (MINIMAL + "[association]\nalpha = nan", "line 8"),
        (MINIMAL + "[association]\nalpha = true", "line 8, .*true or false"),
        (MINIMAL + "[association]\nalpha = 0,05", "line 8: .*decimal point"),
        (MINIMAL + "[association]\nstatistic = { scale = 1 }", "line 8, .*needs a name"),
        (MINIMAL + 'covariates = ["a", "a"]', "line 7, .*'a' is listed twice"),
        (MINIMAL + 'categorical = "a"\nnumeric = "a"', "both categorical and numeric"),
        (MINIMAL + 'Path = "beta.csv"', "'path' is given twice"),
        (MINIMAL + "covariates = [age]", "line 7: .*text needs quotes"),
        (MINIMAL + "covariates = [“age”]", "line 7: .*curly quotes"),
        (MINIMAL.replace('["dbp"]', "[]"), "name the columns to test"),
        (MINIMAL.replace("beta.csv", "betas.csv"), "line 2, .*no file.*mean 'beta.csv'"),
        (MINIMAL.replace("beta.csv", "*.bed"), "line 2, .*no file matches"),
        (MINIMAL.replace("beta.csv", r"C:\Users\beta.csv"), "line 2: .*forward slashes"),
        (MINIMAL.replace("beta.csv", r"data\beta.csv"), "line 2, .*backslash"),
        ('scheduler = "cluster"\n' + MINIMAL, "line 1, scheduler: .*tcp://"),
        ("threads = 0\n" + MINIMAL, "line 1, threads"),
        ('output = "out"\n' + MINIMAL, r"line 1, .*write \[output\] on a line"),
        ("", r"\[methylation\]: this is missing"),
    ],
)
def test_a_mistake_names_file_line_and_fix(read, text, message):
    with pytest.raises(InputError, match=rf"study\.toml.*{message}"):
        read(text)


def test_a_missing_or_binary_study(tmp_path):
    with pytest.raises(InputError, match="whichway init"):
        read_study(Path(tmp_path, "none.toml"))
    (tmp_path / "study.toml").write_text(MINIMAL, encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        read_study(tmp_path)
