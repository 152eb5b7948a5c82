import matplotlib.image
import numpy as np
import pandas as pd
import pytest

import whichway as ww
from whichway.study import figures
from whichway.study.config import read_study

STUDY = """
methylation.path = "beta.csv"
samples.path = "samples.csv"
samples.phenotypes = ["dose/day", "dose/day:sex", "arm"]
samples.covariates = ["sex"]
samples.reference.arm = "b"
association = { statistic = "linear", factors = 0 }
genes.path = "genes.csv"
direction.sites = "none"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("figures"), np.random.default_rng(0)
    ids, sites = [f"s{one:02}" for one in range(60)], [f"cg{one:02}" for one in range(30)]
    dose, sex = rng.uniform(1, 2, 60), np.arange(60) % 2
    beta = pd.DataFrame(rng.uniform(0.4, 0.42, (30, 60)), sites, ids)
    beta.iloc[0] += 0.2 * dose * sex
    beta.round(4).to_csv(folder / "beta.csv")
    samples = {"id": ids, "dose/day": dose, "sex": np.array(["F", "M"])[sex]}
    samples["arm"] = np.repeat([*"abc"], 20)
    pd.DataFrame(samples).to_csv(folder / "samples.csv", index=False)
    genes = {
        "site": sites,
        "gene": np.repeat([*"ABC"], 10),
        "chr": "chr1",
        "pos": range(100, 3100, 100),
    }
    pd.DataFrame(genes).to_csv(folder / "genes.csv", index=False)
    (folder / "study.toml").write_text(STUDY)
    ww.run(folder)
    return folder


@pytest.fixture
def drawn(folder, monkeypatch):
    """The panels of each figure, by its name."""

    def draw(**wanted):
        found = {}
        monkeypatch.setattr(
            figures, "save_figure", lambda rows, stem, **_: found.update({stem.name: rows})
        )
        list(figures.write_figures(read_study(folder), folder / "out", **wanted))
        return found

    return draw


def test_any_site_gene_or_region_is_drawn_with_the_samples_own_values(folder, drawn):
    found = drawn(phenotypes=["dose/day"], sites=["CG29"], genes=["b"], regions=["1:1,00-300"])
    beta = pd.read_csv(folder / "beta.csv", index_col=0)
    dots = found["dose_day_site_CG29"][0][0].chart.marks[0]
    np.testing.assert_allclose(dots.y, beta.loc["cg29"], rtol=1e-6)
    np.testing.assert_allclose(dots.x, pd.read_csv(folder / "samples.csv")["dose/day"])
    for name, rows in (("gene_b", slice(10, 20)), ("region_1_1_00-300", slice(3))):
        values = np.concatenate([one.y for one in found[f"dose_day_{name}"][0][0].chart.marks[:3]])
        np.testing.assert_allclose(np.sort(values), np.sort(beta[rows], axis=None), rtol=1e-6)


def test_an_interaction_has_a_line_for_each_level(folder):
    ax = ww.plots.site(ww.open_results(folder / "results"), "cg00", "dose/day:sex")
    lines = {line.get_label(): line.get_data() for line in ax.lines}
    slopes = [np.polyfit(*lines[f"sex: {level}"], 1)[0] for level in "FM"]
    assert slopes == pytest.approx([0, 0.2], abs=0.04)


def test_a_level_is_drawn_beside_the_reference_alone(folder, drawn):
    chart = drawn(phenotypes=["arm[c]"], sites=["cg01"])["arm_c__site_cg01"][0][0].chart
    beta = pd.read_csv(folder / "beta.csv", index_col=0)
    assert [*chart.x.ticks.values()] == ["b", "c"]
    np.testing.assert_allclose(chart.marks[0].y, beta.loc["cg01"][20:], rtol=1e-6)


def test_files_have_a_journals_size(folder):
    paths = figures.write_figures(read_study(folder), folder / "out", ["dose/day"], sites=["cg00"])
    manhattan, qq = next(paths), next(paths)
    assert manhattan.read_bytes().startswith(b"%PDF")
    width = matplotlib.image.imread(qq.with_suffix(".png")).shape[1]
    assert width / 600 * 25.4 == pytest.approx(85, abs=0.1)


def test_changed_data_and_unknown_names_are_refused(folder, drawn):
    with pytest.raises(ww.InputError, match="no site 'cg99'"):
        drawn(sites=["cg99"])
    text = (folder / "beta.csv").read_text()
    (folder / "beta.csv").write_text(text.replace("0.41", "0.43"))
    with pytest.raises(ww.InputError, match=r"changed since it was run.*beta\.csv"):
        drawn(sites=["cg00"])
    (folder / "beta.csv").write_text(text)


def test_another_reference_level_is_refused(folder, drawn):
    (folder / "study.toml").write_text(STUDY + 'samples.reference.sex = "M"')
    with pytest.raises(ww.InputError, match=r"changed since it was run \('the model'"):
        drawn(sites=["cg00"])
    (folder / "study.toml").write_text(STUDY)
