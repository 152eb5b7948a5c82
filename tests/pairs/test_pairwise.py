import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from typer.testing import CliRunner

import whichway as ww
from whichway.cli import app

N = 300


@pytest.fixture
def table(rng):
    cause = rng.exponential(size=N)
    return pd.DataFrame(
        {
            "name": [f"s{i}" for i in range(N)],
            "id": rng.permutation(N),
            "ward": np.array(["a", "b", "c"])[np.digitize(cause + rng.normal(size=N), [0.5, 1.5])],
            "=effect": -cause + rng.uniform(-1, 1, N),
            "cause": cause,
            "noise": np.where(np.arange(N) < 20, np.nan, rng.normal(size=N)),
        }
    )


def test_every_pair_agrees_with_its_own_calls(table):
    pairs = ww.pairwise(table)
    assert list(pairs.attrs["skipped"]) == ["name", "id"]
    assert len(pairs) == 6
    np.testing.assert_allclose(pairs.q, false_discovery_control(pairs.p))
    for row in pairs.itertuples():
        x, y = table[row.x], table[row.y]
        assert row.n == (x.notna() & y.notna()).sum()
        if row.y != "ward":
            assert row.r == pytest.approx(x.corr(y))
        if "noise" in (row.x, row.y):
            assert (row.call, row.reason) == ("undetermined", "not significant")
        else:
            alone = ww.direction(x, y)
            assert (row.call, row.reason) == (alone.call, alone.reason)
    assert list(pairs.loc[0, ["x", "y", "call"]]) == ["=effect", "cause", "y_to_x"]


def test_covariates_are_taken_out_and_the_order_of_rows_plays_no_part(table, rng):
    table["other"] = table.cause + rng.normal(size=N)
    options = {"columns": ["=effect", "other"], "covariates": ["cause"]}
    pairs = ww.pairwise(table, **options)
    assert pairs.q[0] > 0.05
    pd.testing.assert_frame_equal(ww.pairwise(table.iloc[::-1], **options), pairs)


def test_a_pair_that_cannot_be_tested_says_why(table):
    table["shift"] = ["x", "y", "z"] * 100
    table["early"] = table.cause.where(table.noise.isna())
    pairs = ww.pairwise(table, ["ward", "shift", "early", "noise"]).set_index(["x", "y"])
    assert "unordered levels" in pairs.note["ward", "shift"]
    assert pairs.note["early", "noise"] == "too few samples"
    assert (pairs.reason[pairs.p.isna()] == "not tested").sum() == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((3, 201)), "limit of 200 columns"),
        (np.broadcast_to(0.0, (6000, 200)), "pairs × rows"),
        ({"a": [1, 2, 3], "b": [1, 1, 1]}, "'b' is empty or constant"),
        ({"a": [1, 2, 3], "b": [1]}, "do not make a table"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "several columns named"),
        ("table.csv", "whichway pairwise"),
    ],
)
def test_bad_tables_are_refused(given, message):
    with pytest.raises(ww.InputError, match=message):
        ww.pairwise(given)


def test_the_command_writes_text_that_stays_text(tmp_path, table):
    table.to_csv(path := tmp_path / "t.csv", index=False)
    line = ["pairwise", str(path), "--columns", "=effect,cause", "-o"]
    assert "cause → =effect" in CliRunner().invoke(app, [*line, str(tmp_path / "p.tsv")]).output
    saved = pd.read_csv(tmp_path / "p.tsv", sep="\t")
    assert list(saved.loc[0, ["x", "y", "call"]]) == ["'=effect", "cause", "y_to_x"]
    assert "the table itself" in str(CliRunner().invoke(app, [*line, str(path)]).exception)
