import numpy as np
import pytest

import whichway as ww
from whichway.results.findings import control_errors

UNADJUSTED = {"factors": 0, "groups": False, "directions": False}


def test_a_statistic_without_patterns_is_found_inflated(scanned, dataset, confounded):
    x, y, factors = confounded(sites=500)
    result = scanned(dataset(x, y=y, cells=factors @ [0.7, 0.4, 0]), **UNADJUSTED).result
    assert result.findings["y"]["inflated_patterns"] == ["overall"]
    (entry,) = result.record["inflation_explained"]["y"]
    assert entry["column"] == "cells" and entry["after"] < entry["before"] / 2


def test_correlated_sites_do_not_make_null_phenotypes_look_inflated(dataset, confounded, rng):
    ys = {f"y{k}": rng.normal(size=120) for k in range(40)}
    result = ww.scan(dataset(confounded(500)[0], **ys), list(ys), statistic="linear", **UNADJUSTED)
    assert sum(found["lambda"] > 1.35 for found in result.findings.values()) >= 5
    assert sum(bool(found["inflated_patterns"]) for found in result.findings.values()) <= 1


@pytest.mark.parametrize("size", [3, 5])
def test_small_studies_of_noise_are_not_inflated(scanned, dataset, rng, size):
    ds = dataset(rng.random((2000, 2 * size)), y=np.arange(2 * size) % 2)
    assert scanned(ds, statistic="spectral").result.findings["y"]["inflated_patterns"] == []


def test_a_negative_control_counts_what_was_wrongly_ruled_out():
    ruled_out = {"site_to_phenotype": 5, "phenotype_to_site": 2, "both": 1}
    assert control_errors(np.array(["undetermined"] * 8), ruled_out)["wrongly_ruled_out"] == 3


def test_a_low_lambda_is_cautioned(scanned, dataset, confounded):
    x, y, factors = confounded()
    own = y - factors @ np.linalg.lstsq(factors, y)[0]
    x -= 0.3 * np.outer(x @ own, own) / (own @ own)
    assert "well below 1" in " ".join(scanned(dataset(x, y=y)).record["cautions"])
