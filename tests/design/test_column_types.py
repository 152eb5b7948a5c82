"""A column is typed alike from a file and from Python, or refused with the key that settles it."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import whichway as ww
from whichway.design.variables import Variable
from whichway_core import InputError

AGES = list(range(20, 80, 3))


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["WT", "wt", "WT", "Dd", "dd"], ("Dd", "dd", "WT")),
        (["AABB", "aabb", "AaBb"], ("AABB", "AaBb", "aabb")),
        (["A", "a"], ("A", "a")),
        (["Male", "male", "Male", "FEMALE"], ("FEMALE", "Male")),
        (["M", "m", "M", "F"], ("F", "M")),
        (["case", "Not available", "[Not Reported]", "missing", "control"], ("case", "control")),
        (pd.Categorical(["b", "Not available", "a"], ["b", "Not available", "a"]), ("b", "a")),
        (["2020-01-02", "2020-03-04"] * 5, ("2020-01-02", "2020-03-04")),
    ],
)
def test_levels(cells, levels):
    variable = Variable.of("x", cells)
    assert variable.levels == levels
    assert set(variable.values[~variable.missing]) == set(range(len(levels)))


@pytest.mark.parametrize(
    ("cells", "message", "levels"),
    [
        (["A", "a", "B"], "only in letter case", 3),
        (["never", "Unknown", "current"], r'missing = \["Unknown"\]', 3),
        (["2020-12-08", "2020-11-24"], "is a date", 2),
        (pd.to_datetime(["2020-12-08", "2020-11-24"]), "is a date", 2),
    ],
)
def test_what_is_unclear_is_refused_until_declared(cells, message, levels):
    with pytest.raises(InputError, match=message):
        Variable.of("x", cells)
    assert len(Variable.of("x", cells, categorical=True).levels) == levels


@pytest.mark.parametrize(
    "dates",
    [
        ["2020-12-08", "2021-01-02T10:00:00"],
        ["08.12.2020", "02.01.2021"],
        ["08-Dec-20", "2-Jan-21"],
        ["Dec 8, 2020", "Jan 2, 2021"],
    ],
)
def test_dates_declared_numeric_are_days(dates):
    assert Variable.of("x", dates, numeric=True).values.tolist() == [18604, 18629]


def test_day_and_month_are_not_guessed():
    assert np.ptp(Variable.of("x", ["12/8/2020", "12/28/2020"], numeric=True).values) == 20
    with pytest.raises(InputError, match="day or its month first"):
        Variable.of("x", ["12/8/2020", "1/2/2021"], numeric=True)


@pytest.mark.parametrize(
    ("others", "code"),
    [([0, 1], -9), ([0, 1], 9), (AGES, -9), (AGES, -1), (AGES, 999), ([-2.5, 0.1, 3], -99)],
)
def test_codes_for_missing_are_refused_until_declared(others, code):
    with pytest.raises(InputError, match=rf"missing = \[{code}\]"):
        Variable.of("x", [*others, code])
    assert Variable.of("x", [*others, code], numeric=True).values[-1] == code


@pytest.mark.parametrize(
    "values", [[*AGES, 99], [-1, 0, 1], [1, 3, 9], [-12, -9, 4, 7], [80, 450, 999, 1200]]
)
def test_the_same_numbers_among_their_like_are_values(values):
    assert Variable.of("x", values).values.tolist() == values


@pytest.mark.parametrize("cells", [["case", "control", "ex", "-9"], [0, 1, 2, -9]])
def test_a_code_is_not_a_level(cells):
    with pytest.raises(InputError, match=r"missing = \[-9\]"):
        Variable.of("x", cells, categorical=True)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("Donor", [7, 7, 7, 12, 40], True),
        ("patientNo", [7, 7, 7, 12, 40], True),
        ("k", np.repeat(np.arange(101, 113), 2), True),
        ("donor_bmi", [21, 21, 21, 25, 30], False),
        ("age", np.repeat(np.arange(31, 43), 2), False),
    ],
)
def test_pair_numbers_are_labels(name, values, expected):
    assert Variable.of(name, values).looks_like_batch() is expected


def test_the_guards_hold_in_pair_calls():
    x, y = np.random.default_rng(0).normal(size=(2, 24))
    with pytest.raises(InputError, match="'Pair'"):
        ww.measure(x, y, covariates={"Pair": np.repeat(np.arange(12), 2)})
    with pytest.raises(InputError, match="-999"):
        ww.measure(x, np.append(y[1:], -999))


def test_the_guards_hold_in_a_scan():
    values = np.random.default_rng(0).random((2, 24))
    data = xr.Dataset(
        {"methylation": (("site", "sample"), values), "y": ("sample", [0, 1, -9] * 8)}
    )
    with pytest.raises(InputError, match=r"missing = \[-9\]"):
        ww.scan(data.assign_coords(site=["a", "b"], sample=range(24)), "y")


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([1, 2, 3, 9], 9),
        ([1, 2, 7, 9], 9),
        ([0, 1, 88], 88),
        ([1, 2, 3, 4, 5, 98, 99], 99),
        ([*AGES, 99, 99, 99], 99),
        ([-3.21, -0.45, 1.17, 3.33, -9], -9),
    ],
)
def test_codes_that_come_together_or_lie_nearer(values, code):
    with pytest.raises(InputError, match=rf"missing = \[{code}\]"):
        Variable.of("x", values)


@pytest.mark.parametrize("values", [[0, 1, 2, 3, 9], [0, 1, 2, 7], [95, 96, 97, 98, 99, 99, 99]])
def test_counts_and_saturations_are_not_codes(values):
    assert Variable.of("x", values).values.tolist() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["08DEC2020", "02JAN2021"],
        ["2020-12", "2021-01"],
        ["Dec-20", "Jan-21"],
        ["8-Dec", "2-Jan"],
        ["09:30", "14:05"],
        ["9:30 AM", "2:05 PM"],
    ],
)
def test_other_dates_and_times_do_not_become_levels(cells):
    with pytest.raises(InputError, match="a date"):
        Variable.of("x", cells)
    assert len(Variable.of("x", cells * 5).levels) == 2


def test_more_words_for_missing():
    assert Variable.of("x", ["a", "'--", "#REF!", "b"]).levels == ("a", "b")
    with pytest.raises(InputError, match="may stand for a missing value"):
        Variable.of("x", ["yes", "no", "No answer"])
    assert np.ptp(Variable.of("x", ["08DEC2020", "02JAN2021"], numeric=True).values) == 25
