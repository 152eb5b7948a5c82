"""What is made to be shared shows no one person, and a plugin cannot overwrite our columns."""

import json

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import whichway as ww


def test_points_cannot_be_joined_into_a_profile(rng, dataset):
    y, values = rng.lognormal(size=203), rng.normal(size=(4, 203))
    values[0] += np.log(y)
    points = ww.scan(dataset(values, y=y), "y", statistic="linear", directions=False).points
    assert points.groupby(["site", "y"]).size().min() >= 10
    assert not np.isin(points["y"], y).any() and not np.isin(points["methylation"], values).any()
    first = points[points["site"] == "cg00000"]
    drawn = np.corrcoef(np.log(first["y"]), first["methylation"])[0, 1]
    assert abs(drawn - np.corrcoef(np.log(y), values[0])[0, 1]) < 0.03


def test_the_record_names_no_stratum_or_family(rng, dataset):
    labels = {
        "clinic": [f"SECRET{k % 3}" for k in range(120)],
        "family": [f"SECRET{k // 3}" for k in range(120)],
    }
    ds = dataset(rng.normal(size=(3, 120)), y=rng.normal(size=120), **labels)
    record = ww.scan(ds, "y", "family", strata="clinic", statistic="linear").record
    assert record["phenotypes"]["y"]["covariates"] == {"family": "40 levels", "clinic": "3 levels"}
    assert "SECRET" not in json.dumps(record, default=repr)


class Greedy(ww.PairStatistic):
    name = "greedy"
    traits = ww.Trait.DEPENDENCE | ww.Trait.ANALYTIC
    taken = ("statistic", "se", "effect", "q", "n", "site", "genes", "contrast", "z_max")

    def score(self, x, y):
        r = np.array([np.corrcoef(row, y[0])[0, 1] for row in x])
        details = dict.fromkeys(self.taken, np.full(len(x), 7.0))
        return ww.Scores(abs(r), {"log_p": -x.shape[1] * r**2 / 2, **details})


def test_a_plugins_details_never_stand_in_for_ours(rng, dataset):
    ds = dataset(rng.normal(size=(300, 50)), y=rng.normal(size=50))
    ours = ww.scan(ds, "y", statistic="linear", directions=False).table("sites")
    result = ww.scan(ds, "y", statistic=Greedy(), directions=False)
    table, same = result.table("sites"), ["site", "n", "effect", "se", "contrast"]
    pd.testing.assert_frame_equal(table[same], ours[same])
    assert_allclose(table["statistic"], ours["statistic"])
    assert (table[[f"greedy_{name}" for name in Greedy.taken[:-1]]] == 7).all(axis=None)
    assert result.findings["y"]["lambda_by_pattern"] == {}


class Wordy(Greedy):
    name = "wordy"

    def score(self, x, y):
        scores = super().score(x, y)
        return ww.Scores(scores.estimate, scores.details | {"z_max": np.full(len(x), "high")})


def test_two_plugins_may_give_one_name_to_a_number_and_to_a_word(rng, dataset):
    ds = dataset(rng.normal(size=(5, 50)), y=rng.normal(size=50))
    other = {"name": "other", "phenotype": "y", "statistic": Wordy()}
    result = ww.scan(ds, "y", statistic=Greedy(), analyses=[other], directions=False)
    assert result.sites["z_max"].values.tolist() == [["7", "high"]] * 5
