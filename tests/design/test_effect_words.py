import pytest

from whichway.design.effect_words import comparison, contrast_in


@pytest.mark.parametrize(
    ("column", "kind", "contrast", "words"),
    [
        ("ra", "two-level", "1 − 0", "ra=1 − ra=0"),
        ("smoker", "two-level", "Yes − No", "smoker=Yes − smoker=No"),
        ("grade", "two-level", "grade 2 − grade 1", "grade 2 − grade 1"),
        ("age", "two-level", ">=65 − <65", ">=65 − <65"),
        ("ra:sex", "interaction", "(1 − 0) × (M − F)", "(1 − 0) × (M − F) in ra:sex"),
    ],
)
def test_codes_gain_their_columns_name_and_can_be_read_back(column, kind, contrast, words):
    assert comparison({"phenotype": column, "kind": kind, "contrast": contrast}) == words
    assert contrast_in(words) == contrast
