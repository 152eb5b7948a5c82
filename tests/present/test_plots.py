import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.spatial import KDTree
from scipy.stats import false_discovery_control
from statsmodels.nonparametric.smoothers_lowess import lowess

import whichway as ww
from whichway.present.charts.axes import Axis, evidence_axis, round_ticks
from whichway.present.charts.chart import HIT, Chart, Dots
from whichway.present.charts.smoother import smooth
from whichway.present.plots.painting import paint
from whichway.present.report.svg import as_svg
from whichway.results import view
from whichway.results.view import View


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
    drawn = ax.lines[-1].get_ydata()[::3]
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert dict(zip(names, drawn, strict=True)) == pytest.approx(means.to_dict(), abs=1e-3)


@pytest.mark.parametrize("shape", [lambda x: 2 * x, np.sin, lambda x: np.log(x + 0.05)])
def test_the_curve_recovers_the_mean_and_the_spread(shape):
    generator = np.random.default_rng(0)
    x = 6 * generator.random(2000) ** 2
    fit = smooth(x, shape(x) + (0.1 + 0.03 * x) * generator.normal(size=2000))
    np.testing.assert_allclose(fit.mean, shape(fit.x), atol=0.2)
    np.testing.assert_allclose(fit.sd, 0.1 + 0.03 * fit.x, rtol=0.2)


def test_the_curve_is_lowess():
    generator = np.random.default_rng(0)
    x, y = generator.gamma(2, size=500), generator.normal(size=500)
    fit = smooth(x, y)
    np.testing.assert_allclose(fit.mean, lowess(y, x, frac=0.2, it=0, xvals=fit.x), atol=1e-6)


def test_thinning_leaves_a_dot_beside_every_point(ax):
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    axis = Axis("", -6, 6, {})
    paint(Chart(axis, axis, [Dots(*points.T, HIT, 3)]), ax)
    assert len(markers(ax)) < 25_000
    assert KDTree(markers(ax)).query(points)[0].max() < 12 / 150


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
        (ww.plots.gene, [result, "GENE12x"], "Did you mean 'GENE12'"),
        (ww.plots.site, [result, "cg9"], "top sites, which for 'y' are 'cg0000000"),
        (ww.plots.region, [two, 0, "y"], "no region number 0"),
        (ww.plots.verdicts, [result, "variant"], "No variant was weighed"),
        (ww.plots.gene_size, [two, "y"], "No gene was tested"),
    ]:
        with pytest.raises(ww.InputError, match=message):
            plot(*arguments)


def test_manhattan_names_significant_genes_and_no_others(result, edited, ax):
    first, second = result.table("genes")["gene"][:2]
    ww.plots.manhattan(edited(result, "genes", q=[0.01, 0.2]), ax=ax)
    assert [text.get_text() for text in ax.texts] == [first]
    both = ww.plots.manhattan(result, ax=Figure().add_subplot())
    assert [text.get_text() for text in both.texts] == [first, second]


def test_verdicts_set_the_observed_against_the_predicted(instrumented, ax):
    ww.plots.verdicts(instrumented, "instrument", ax=ax)
    table = instrumented.table("directions").set_index("site")
    for label, site in (("y → site", "cg0"), ("not a consequence", "cg1")):
        expected = table.loc[[site], ["instrument_predicted", "instrument_observed"]]
        np.testing.assert_allclose(line(ax, label), expected)


def test_a_region_shows_its_sites_effects(cohort, ax):
    data = cohort(30)
    data["methylation"].values[10:16] += 0.01 * data["y"].values
    places = pd.DataFrame({"site": data["site"], "gene": "A", "pos": 100 * np.arange(1, 31)})
    places["chr"] = ["1"] * 5 + ["2"] * 15 + ["3"] * 10
    result = ww.scan(
        data.isel(site=slice(2, None)), "y", genes=places, statistic="linear", directions=False
    )
    best, sites = result.table("regions").iloc[0], result.table("sites").set_index("pos")
    drawn = markers(ww.plots.region(result, 0, ax=ax))
    assert {*range(best["start"], best["end"] + 1, 100)} <= {*drawn[:, 0]} <= {*range(600, 2001)}
    np.testing.assert_allclose(drawn[:, 1], sites["effect"][drawn[:, 0].astype(int)])


@pytest.mark.parametrize("top", [8, 300])
def test_the_page_puts_a_dot_where_matplotlib_does(top, ax):
    points = np.random.default_rng(0).uniform(1, top, (20, 2))
    chart = Chart(Axis("", 0.5, 400, {}, "log"), evidence_axis(top), [Dots(*points.T, HIT, 3)])
    paint(chart, ax)
    across, up = (ax.transScale + ax.transLimits).transform(points).T
    drawn = np.array(re.findall(r"M(\d+) (\d+)h", as_svg(chart, "")), float) / 1000
    np.testing.assert_allclose(drawn, np.column_stack([across, 1 - up]), atol=1e-3)


def test_ticks_are_round_and_inside_any_range():
    generator = np.random.default_rng(0)
    for low, width in 10.0 ** generator.uniform(-3, 3, (200, 2)):
        ticks = np.array(round_ticks(low, low + width, 6))
        assert 2 <= len(ticks) <= 7
        assert low <= ticks[0] < ticks[-1] <= low + width
        assert f"{ticks[1] - ticks[0]:.2e}"[:4] in ("1.00", "2.00", "5.00")


def test_a_thinned_view_keeps_the_best_sites_and_exact_quantiles(monkeypatch, ax):
    monkeypatch.setattr(view, "ALL_OF_THE_BEST", 50)
    generator = np.random.default_rng(0)
    values, y = generator.normal(size=(3000, 30)), generator.normal(size=30)
    data = xr.Dataset({"methylation": (("site", "sample"), values), "y": ("sample", y)})
    data["site"] = [f"cg{row}" for row in range(3000)]
    result = ww.scan(data, "y", statistic="linear", factors=0, groups=False, directions=False)
    sites, thinned = result.table("sites"), View(result, "y")
    assert len(thinned.rows) < 300
    assert [*thinned.sites["site"][thinned.best_sites(50)]] == [*sites.nsmallest(50, "p")["site"]]
    ranked = thinned.ranked["log10_p"]
    np.testing.assert_array_equal(ranked.values, np.sort(sites["log10_p"])[ranked.ranks - 1])
    drawn = markers(ww.plots.manhattan(result, ax=ax))
    np.testing.assert_allclose(drawn[:, 1], -sites["log10_p"][drawn[:, 0].astype(int) - 1])
