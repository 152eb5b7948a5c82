import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import whichway as ww
from whichway.design.variables import Variable


def levels_of(column, **declared):
    return Variable.of("status", column, **declared).levels


@pytest.mark.parametrize(
    "levels",
    [
        *("control, case", "Controls, AD", "CTRL, CRC", "HC, Crohn", "healthy, asthma"),
        *("normal, cancer", "Solid Tissue Normal, Primary Tumor", "normal, abnormal"),
        *(
            "no, maybe",
            "nein, ja",
            "never, ever",
            "never, current, former",
            "neversmoker, exsmoker",
        ),
        *(
            "unexposed, exposed",
            "unaffected, affected",
            "unmarried, married",
            "nonobese, lean, obese",
        ),
        *("non-diabetic, diabetic", "NonCarrier, Carrier", "without T2D, with T2D", "HIV-, HIV+"),
        *("placebo, drug", "WT, KO", "wild-type, mutant", "pre, post", "low, high"),
        *(
            "disease status: control, disease status: arthritis",
            "normal, high, low",
            "none, high, low",
            "normotensive, hypertensive",
        ),
        *("healthy, unhealthy", "normal, Non-normal", "control, Disease control, RA"),
        *(
            "healthy non-smoker, healthy current smoker",
            "control, no treatment",
            "control_2, case_1",
        ),
        # Nothing is marked here, though parts of words might seem to be.
        *(
            "F, M",
            "Aarhus, Norway",
            "anorexia, prediabetes",
            "Berlin, United",
            "A+, B-",
            "full-term, pre-term",
        ),
    ],
)
def test_the_natural_reference_comes_first(levels):
    levels = levels.split(", ")
    assert levels_of(levels[::-1] * 3) == tuple(levels)


def test_a_non_answer_is_no_reference():
    assert levels_of(["asthma", "COPD", "not known"] * 3, categorical=True)[0] == "asthma"


def test_a_factor_keeps_its_first_level():
    assert levels_of(pd.Categorical(["case", "control"] * 3, ["case", "control"]))[0] == "case"


@pytest.mark.parametrize(("reference", "sign"), [({}, 1), ({"status": "case"}, -1)])
def test_effect_and_odds_ratio_are_of_cases_unless_told(rng, dataset, reference, sign):
    is_case = np.arange(120) % 2
    values = 0.5 + 0.05 * (rng.normal(size=(3, 120)) + np.outer([1, 0, 0], is_case))
    ds = dataset(values, status=np.where(is_case, "case", "control"))
    result = ww.scan(ds, "status", reference=reference, directions=False)
    hit, contrast = result.table("hits").iloc[0], result.table("sites")["contrast"][0]
    site = values[0]
    slope = sm.Logit(is_case, sm.add_constant(site / site.std(ddof=1))).fit(disp=0).params[1]
    assert contrast == " − ".join(["case", "control"][::sign])
    assert hit["effect"] == pytest.approx(sign * (site[1::2].mean() - site[::2].mean()), rel=1e-4)
    assert np.log(hit["outcome_effect"]) == pytest.approx(sign * slope, rel=0.02)
