import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.spatial import KDTree
from scipy.stats import false_discovery_control

import whichway as ww
from whichway.present import wording
from whichway.present.plots.drawing import HIT, dots
from whichway.present.plots.smoother import smooth


@pytest.fixture
def ax():
    return Figure().add_subplot()


def line(ax, label):
    return next(one.get_xydata() for one in ax.lines if one.get_label().startswith(label))


def markers(ax):
    return np.concatenate([one.get_xydata() for one in ax.lines if one.get_marker() == "o"])


def test_qq_pairs_sorted_p_values_with_their_quantiles(result, ax):
    assert ww.plots.qq(result, ax=ax) is ax
    log10_p = np.sort(result.table("sites")["log10_p"])
    expected = np.log10((np.arange(120) + 0.5) / 120)
    label = f"this scan, λ = {result.findings['y']['lambda']:.2f}"
    np.testing.assert_allclose(line(ax, label), -np.column_stack([expected, log10_p]))


def test_manhattan_orders_chromosomes_and_keeps_unplaced_sites(result, ax):
    ww.plots.manhattan(result, ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "10", "X", "?"]
    sites = result.table("sites")
    sites["order"] = sites["chr"].map({"chr2": 0, "chr10": 1, "chrX": 2, "": 3})
    drawn = markers(ax)
    ordered = sites.sort_values(["order", "pos", "site"])
    np.testing.assert_allclose(drawn[np.argsort(drawn[:, 0]), 1], -ordered["log10_p"])
    threshold = 0.05 * (sites["q"] <= 0.05).sum() / len(sites)
    assert ax.lines[-1].get_ydata()[0] == pytest.approx(-np.log10(threshold))


def test_a_gene_shows_its_own_sites_by_position(result, ax):
    ww.plots.gene(result, "GENE1", ax=ax)
    own = result.table("sites").query("genes == 'GENE1'")
    assert sorted(map(tuple, markers(ax))) == list(zip(own["pos"], -own["log10_p"], strict=True))
    assert ax.get_xlabel() == "Position on chrX"


def test_linear_comparison_marks_what_a_corrected_linear_scan_misses(result, ax):
    ww.plots.linear_comparison(result, ax=ax)
    sites = result.table("sites")
    missed = sites[(sites["q"] <= 0.05) & (false_discovery_control(sites["p_linear"]) > 0.05)]
    assert "cg00000001" in set(missed["site"])
    np.testing.assert_allclose(line(ax, "only this scan")[:, 1], -missed["log10_p"])


def test_gene_size_shows_every_gene(result, ax):
    drawn, genes = markers(ww.plots.gene_size(result, ax=ax)), result.table("genes")
    drawn = drawn[np.argsort(-drawn[:, 1])]
    np.testing.assert_allclose(drawn[:, 0].round(), genes["n_sites"])
    np.testing.assert_allclose(drawn[:, 1], -genes["log10_p"])


def test_groups_are_named_and_get_their_means(cohort, ax):
    data = cohort(2, stage=lambda y: np.array(["low", "mid", "high"])[np.digitize(y, [-1, 1])])
    result = ww.scan(data, "stage", statistic="linear", directions=False)
    ww.plots.site(result, "cg00000000", ax=ax)
    means = data["methylation"][0].groupby(data["stage"]).mean().to_series()
    drawn = [segment[0, 1] for segment in ax.collections[-1].get_segments()]
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert dict(zip(names, drawn, strict=True)) == pytest.approx(means.to_dict(), abs=1e-3)


@pytest.mark.parametrize("shape", [lambda x: 2 * x, np.sin, lambda x: np.log(x + 0.05)])
def test_the_curve_recovers_the_mean_and_the_spread(shape):
    generator = np.random.default_rng(0)
    x = 6 * generator.random(2000) ** 2
    fit = smooth(x, shape(x) + (0.1 + 0.03 * x) * generator.normal(size=2000))
    np.testing.assert_allclose(fit.mean, shape(fit.x), atol=0.12)
    np.testing.assert_allclose(fit.sd, 0.1 + 0.03 * fit.x, rtol=0.2)


def test_thinning_leaves_a_dot_beside_every_point(ax):
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    ax.set(xlim=(-6, 6), ylim=(-6, 6))
    dots(ax, *points.T, HIT, 3)
    assert len(markers(ax)) < 25_000
    assert KDTree(markers(ax)).query(points)[0].max() < 12 / 250


def test_without_axes_a_figure_is_made(result):
    pyplot.switch_backend("agg")
    ax = ww.plots.site(result, "cg00000001")
    ax.figure.canvas.draw()
    pyplot.close(ax.figure)
    assert len(markers(ax)) == 200


def test_mistakes_are_named(result, cohort):
    two = ww.scan(cohort(2, z=np.exp), ["y", "z"], statistic="linear", directions=False)
    for plot, arguments, message in [
        (ww.plots.qq, [two], "Say which phenotype"),
        (ww.plots.qq, [result, "Y"], "Did you mean 'y'"),
        (ww.plots.qq, [result.sites], "not a Dataset"),
        (ww.plots.gene, [result, "gene12"], "Did you mean 'GENE12'"),
        (ww.plots.site, [result, "cg9"], "top sites, which for 'y' are 'cg0000000"),
        (ww.plots.gene_size, [two, "y"], "No gene was tested"),
    ]:
        with pytest.raises(ww.InputError, match=message):
            plot(*arguments)


def test_reprs_give_the_findings(result):
    for shown in (repr(result), result._repr_html_()):
        assert "120 sites, 30 genes, 1 phenotype" in shown
        assert all(sentence in shown for sentence in wording.headlines(result, "y"))
    assert "<td>GENE1</td>" in result._repr_html_()
