import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import pearsonr
from typer.testing import CliRunner

import whichway as ww
from whichway.cli import app


@pytest.fixture
def xy(rng):
    x = rng.exponential(size=300)
    return x, x + rng.uniform(-1, 1, 300)


def test_every_kind_of_input_gives_one_answer(rng, xy):
    x, y = ((10 * values).round().astype(int) for values in xy)
    labels, order = [f"s{i}" for i in range(300)], rng.permutation(300)
    series = pd.Series(x, labels), pd.Series(y, labels).iloc[order]
    arrays = [xr.DataArray(one, dims="sample") for one in series]
    for pair in ((x, y), (list(x), tuple(y)), series, arrays):
        assert ww.measure(*pair, "linear") == pytest.approx(pearsonr(x, y).statistic)
        assert ww.measure(*pair) == ww.measure(x, y)


def test_incomplete_pairs_are_dropped_and_counted(rng, xy):
    x, y = xy
    age = rng.normal(size=300)
    x[0] = y[1] = age[2] = np.nan
    found = ww.describe(x, y, "t_skew", covariates=age)
    assert (found.n, found.n_dropped) == (297, 3)
    assert found.estimate == ww.measure(x[3:], y[3:], "t_skew", covariates={"age": age[3:]})


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (range(20), range(21), "Unequal lengths"),
        ([2] * 20, range(20), "constant"),
        (range(20), [2] * 20, "constant"),
        (range(20), range(40, 0, -2), "perfectly correlated"),
        ([1, 5, 2], [3, 1, 2], "too few samples"),
        ([], [], "too few samples"),
        ([*range(19), "n/k"], range(20), "non-numeric"),
        (range(20), [*"ab"] * 10, "non-numeric"),
        ([*range(19), np.inf], range(20), "infinite"),
        (np.ones((20, 2)), range(20), "one dimension"),
    ],
)
def test_bad_input_gets_a_clear_error(x, y, message):
    with pytest.raises(ww.InputError, match=message):
        ww.measure(x, y, "t_skew")


def test_options_reach_the_plugin_that_has_them(xy):
    found = ww.infer(*xy, "t_kernel", "bootstrap", center=False, resamples=100)
    assert found.estimate == pytest.approx(ww.measure(*xy, "t_kernel", center=False))
    assert found.estimate != pytest.approx(ww.measure(*xy, "t_kernel"))
    with pytest.raises(ww.InputError, match="Did you mean 'resamples'"):
        ww.infer(*xy, "t_kernel", "bootstrap", resample=100)


def test_swapping_mirrors_the_call_with_ties_and_covariates(rng, xy):
    x, y = (values.round(2) for values in xy)
    age = rng.normal(size=300)
    one, other = ww.direction(x, y, covariates=age), ww.direction(y, x, covariates=age)
    assert (one.call, other.call) == ("x_to_y", "y_to_x")
    assert (one.score, one.p_x_to_y) == (-other.score, other.p_y_to_x)


def test_the_pair_command_prints_the_call_and_every_statistic(tmp_path, rng, xy):
    table = pd.DataFrame({"Sleep": xy[0], "[mood]": xy[1], "sex": rng.choice(["F", "M"], 300)})
    table.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    output = (
        CliRunner()
        .invoke(app, ["pair", str(tmp_path / "t.csv"), "sleep", "[mood]", "-c", "sex"])
        .output
    )
    assert "Which way?  Sleep → [mood]" in output
    shown = ["spectral", "linear", "mi", "dmi", "dmi_delta", "t_kernel", "t_skew", "location_scale"]
    assert all(f"\n{name} " in output for name in shown)
    assert "Ruled out: [mood] → Sleep (basis: noise_shape)" in output


@pytest.mark.parametrize(
    "name",
    [
        "mi",
        "dmi_delta",
        {"name": "t_kernel", "center": False},
        "t_kernel",
        "t_skew",
        "t_tanh",
        "t_entropy",
    ],
)
def test_the_quick_way_gives_what_the_full_one_does(name, xy):
    x, y = xy
    gappy, shuffled = np.r_[x[:-1], np.nan], pd.Series(y).iloc[::-1]
    rounded, lists = (x.round(1), y.round(1)), (x.tolist(), list(y))
    for pair in ((x, y), rounded, lists, (gappy, y), (pd.Series(x), shuffled)):
        assert ww.measure(*pair, name) == ww.describe(*pair, name).estimate
    for other, message in [(3 - 2 * x, "perfectly correlated"), (1.0 * (y > 1), "two-level")]:
        with pytest.raises(ww.InputError, match=message):
            ww.measure(x, other, name)


def test_the_quick_way_refuses_a_code_for_a_missing_value(xy):
    x = np.r_[-9, xy[0][1:]]
    with pytest.raises(ww.InputError, match="-9"):
        ww.measure(x, xy[1], "t_kernel")
    assert np.isfinite(ww.measure(x, xy[1], "t_kernel", numeric=["x"]))


def test_a_plain_call_says_what_it_rules_out_and_keeps_the_score_from_readers(xy):
    found = ww.direction(*xy)
    assert (found.call, found.ruled_out, found.basis) == ("x_to_y", "y_to_x", "noise_shape")
    assert found.score > 0
    assert "score" not in repr(found) + found._repr_html_()
