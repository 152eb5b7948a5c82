from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import whichway as ww
from whichway.present.report import render_report
from whichway.results.table_files import write_tsv

LEEDS = Path(__file__).parents[1] / "results" / "format_2"
SITES = [f"cg{row:08}" for row in range(80)]
# Each tool's own names, in its own order.
TOOLS = {
    "limma": {"effect": "logFC", "mean": "AveExpr", "t": "t", "p": "P.Value", "q": "adj.P.Val"},
    "ewaff": {"effect": "estimate", "se": "se", "t": "t", "p": "p.value", "n": "n"},
    "meffil": {"p": "p.value", "q": "fdr", "t": "t.statistic", "effect": "coefficient"}
    | {"se": "coefficient.se", "n": "n"},
    "METAL": {"site": "MarkerName", "effect": "Effect", "se": "StdErr", "p": "P-value"},
    "own": {"site": "Probe ID", "effect": "BETA", "se": "Std. Error", "n": "N"},
}


def fits(seed, n=200, scale=1.0, true=0.02):
    """The first ten sites have an effect."""
    rng = np.random.default_rng(seed)
    se = 0.05 / np.sqrt(n) * np.linspace(0.5, 1.5, len(SITES))
    effect = np.where(np.arange(len(SITES)) < 10, true, 0) + se * rng.normal(size=len(SITES))
    se *= np.sqrt(rng.chisquare(n - 2, len(SITES)) / (n - 2))
    p = 2 * stats.t.sf(abs(effect / se), n - 2)
    columns = {"effect": scale * effect, "se": abs(scale) * se, "t": np.sign(scale) * effect / se}
    columns |= {"p": p, "q": stats.false_discovery_control(p), "n": n, "mean": 0.5 * abs(scale)}
    return pd.DataFrame({"site": SITES, **columns}, SITES)


@pytest.fixture
def write(tmp_path):
    def written(name, table, tool="ewaff", **options):
        names, path = TOOLS[tool], tmp_path / f"{name}.csv"
        table[list(names)].rename(columns=names).to_csv(path, index="site" not in names, **options)
        return path

    return written


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "decimal": ","}, {"sep": " ", "index_label": False}]
)
def test_every_layout_gives_metals_effects(write, tool, style):
    a, b = fits(0), fits(1, n=90)
    result = ww.meta_analyse([write("a", a), write("b", b.sort_values("p"), tool, **style)])
    table, weights = result.table("sites"), np.array([a.se, b.se]) ** -2
    assert table.site.tolist() == SITES
    assert table.effect.values == pytest.approx(np.average([a.effect, b.effect], 0, weights))
    assert table.se.values == pytest.approx(weights.sum(axis=0) ** -0.5)
    assert (table.q[:10] < 0.01).all() and (table.q[10:] > 0.01).all()
    assert "signs agree" in repr(result) and "Caution" not in repr(result)
    assert f"Its {tool} table does not state" in render_report(result)


def test_our_own_table_gives_what_its_folder_does(tmp_path):
    york = Path(__file__).with_name("york")
    write_tsv(ww.open_results(LEEDS).tables["sites"].whole(), tmp_path / "sites.tsv")
    from_table, from_folder = (
        ww.meta_analyse({"leeds": leeds, "york": york}).table("sites")
        for leeds in (tmp_path / "sites.tsv", LEEDS)
    )
    pd.testing.assert_frame_equal(from_table, from_folder, rtol=1e-4)


def test_a_reversed_table_is_asked_about(write):
    both = [write("a", fits(0)), write("b", fits(1, scale=-1), "limma")]
    with pytest.raises(ww.InputError, match=r"opposite sign to a at 10 of.*--opposite b:phenotype"):
        ww.meta_analyse(both)
    assert set(ww.meta_analyse(both, opposite="b").table("sites").signs[:10]) == {"++"}
    kept = ww.meta_analyse(both, same="b")
    assert "Caution" in repr(kept) and not (kept.table("sites").q <= 0.05).any()


def test_a_reference_that_the_numbers_cannot_show_is_asked_for(write):
    both = [write("a", fits(0, true=0)), write("b", fits(1, true=0))]
    assert "Caution: No reference level is recorded for b" in repr(ww.meta_analyse(both))
    assert "Caution" not in repr(ww.meta_analyse(both, same="b"))


def test_scales_are_read_from_means_or_asked_for(write):
    a, expected = write("a", fits(0), "limma"), fits(1, scale=100)
    right = ww.meta_analyse([a, write("b", fits(1))]).table("sites").effect.values
    with pytest.raises(ww.InputError, match=r"differ \d+-fold.*--scale b="):
        ww.meta_analyse([a, write("b", expected)])
    stated = ww.meta_analyse([a, write("b", expected)], scales={"b": "percent"})
    shown = ww.meta_analyse([a, write("b", expected, "limma")])
    for result in (stated, shown):
        assert result.table("sites").effect.values == pytest.approx(right)
    with pytest.raises(ww.InputError, match="different scales"):
        ww.meta_analyse([a, write("b", fits(1, scale=8).assign(mean=-2.0), "limma")])


def test_a_tables_size_is_found_from_its_p_values(write):
    small = write("a", fits(0, n=30), "METAL")
    ww.meta_analyse([small, write("b", fits(1, n=3000), "METAL")])
    with pytest.raises(ww.InputError, match="fold for their sizes"):
        ww.meta_analyse([small, write("b", fits(1, n=3000, scale=10), "METAL")])


@pytest.mark.parametrize(("n", "hidden"), [(12, []), (400, ["n"])])
def test_what_chance_or_unknown_sizes_could_explain_gets_only_a_caution(tmp_path, n, hidden):
    for name, table in {"a": fits(0, n), "b": fits(1, n, scale=4)}.items():
        table[["site", "effect", "se", "n"]].drop(columns=hidden).to_csv(tmp_path / f"{name}.csv")
    assert "other units" in repr(ww.meta_analyse(sorted(tmp_path.iterdir())))


@pytest.mark.parametrize("true", [0, 0.04])
def test_the_freedoms_of_limmas_prior_are_not_taken_for_samples(write, true):
    """Where all sites vary alike, limma pools their variances, and adds up their freedoms."""

    def moderated(seed, n, scale=1):
        rng, se = np.random.default_rng(seed), scale * 0.05 / np.sqrt(n)
        effect = scale * true * (np.arange(80) < 10) + se * rng.normal(size=80)
        p = 2 * stats.t.sf(abs(effect / se), 36 * n)
        return fits(seed).assign(effect=effect, t=effect / se, p=p)

    def said(table):
        both = [write("a", fits(0, 400, true=true), "limma"), write("b", table, "limma")]
        return repr(ww.meta_analyse(both, same="b"))

    assert "fold" not in said(moderated(1, 400))
    assert "fold" not in said(moderated(1, 12))
    assert ("other units" in said(moderated(1, 400, scale=12))) == bool(true)


def test_an_inflated_table_gets_a_caution(write, rng):
    def table(spread):
        effect, sites = spread * rng.normal(size=500), [f"cg{row:08}" for row in range(500)]
        return pd.DataFrame({"site": sites, "effect": effect, "se": 1.0, "n": 300})

    result = ww.meta_analyse([write("a", table(1), "own"), write("b", table(1.4), "own")])
    assert "P-values are inflated in b." in repr(result)


def test_the_best_sites_alone_are_not_pooled_silently(write):
    tops = [
        write(
            name,
            fits(seed)
            .iloc[seed : 10 + seed]
            .assign(p=1e-8, t=6, effect=0.006, se=0.001 + seed / 1e4),
        )
        for seed, name in enumerate("ab")
    ]
    with pytest.raises(ww.InputError, match="number = Inf"):
        ww.meta_analyse(tops)
    assert "most significant sites" in repr(
        ww.meta_analyse([write("b", fits(5)), write("a", fits(0)[:10])])
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda one: one.assign(p=one.q), "not those of its effects"),
        (lambda one: one.assign(se=-one.se), "line 2: the standard error is negative"),
        (lambda one: one.assign(se=one.se.round(2)), "rounded to 0"),
        (lambda one: one.assign(effect="high"), "line 2, column 'estimate'"),
        (lambda one: one.iloc[[0, *range(80)]], "duplicate sites"),
        (lambda _: fits(0), "same people twice"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(write, change, message):
    with pytest.raises(ww.InputError, match=message):
        ww.meta_analyse([write("a", fits(0)), write("b", change(fits(1)))])


def test_unknown_columns_and_phenotypes_are_asked_for(write, tmp_path):
    both = [write("a", fits(0)), tmp_path / "b.tsv"]
    fits(1)[["site", "effect"]].assign(err=fits(1).se).to_csv(both[1], sep="\t", index=False)
    with pytest.raises(ww.InputError, match="--column b:se=NAME"):
        ww.meta_analyse(both)
    assert ww.meta_analyse(both, columns={"b:se": "err"}).table("sites").n.isna().all()
    with pytest.raises(ww.InputError, match=r"Choose one of 'bp'.*--phenotype"):
        ww.meta_analyse([LEEDS, both[0]])
