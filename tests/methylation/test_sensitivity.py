import numpy as np
import pytest

import whichway as ww

QUICK = {"statistic": "linear", "directions": False, "factors": 0, "groups": False}


@pytest.fixture
def ds(dataset, rng):
    y, z = rng.normal(size=(2, 80))
    values = rng.normal(size=(200, 80))
    values[0] += 0.7 * y
    return dataset(values, y=y, z=z, half=np.arange(80) % 2, twice=2 * y)


def test_sensitivity_analyses_change_no_q_study_and_are_not_counted(ds):
    checks = [
        {"name": f"check {n}", "phenotype": "y", "subset": {"half": n % 2}, "sensitivity": True}
        for n in range(4)
    ] + [{"name": "doubled", "phenotype": "twice", "sensitivity": True}]
    alone, beside = (ww.scan(ds, ["y", "z"], analyses=some, **QUICK) for some in ([], checks))
    sites = beside.table("sites")
    is_main = sites["phenotype"].isin(["y", "z"])
    np.testing.assert_array_equal(sites["q_study"][is_main], alone.table("sites")["q_study"])
    assert sites["q_study"][~is_main].isna().all() and sites["q"].notna().all()
    assert sum(one["sites_significant_in_study"] for one in beside.findings.values()) == 1
    assert beside.main_phenotypes == ["y", "z"]
    assert beside.record["phenotypes"]["doubled"]["sensitivity_of"] == "y"
    assert "Sensitivity: 1 of 1 hit held" in repr(beside) and "and 1 more" in repr(beside)


def test_a_study_needs_a_main_analysis(ds):
    with pytest.raises(ww.InputError, match="every analysis is a sensitivity analysis"):
        ww.scan(ds, analyses=[{"name": "a", "phenotype": "y", "sensitivity": True}])
