import numpy as np
import pytest

from whichway.pairs.table import TableFile
from whichway_core import InputError

HEADER = "id,age,sbp\n"
ROWS = "".join(f"P{row},{30 + row},{140 - row}\n" for row in range(10))


@pytest.fixture
def ages(write):
    def ages(text):
        pair = TableFile(write(text)).pair("age", "sbp")
        return np.asarray(pair.x.values).tolist()

    return ages


@pytest.mark.parametrize("row", ["Total,345,1355", ",345,1355", "Summe,345,", "Mean:,34.5,135.5"])
def test_a_row_of_totals_is_refused(row, ages):
    with pytest.raises(InputError, match="line 12: this row sums up"):
        ages(f"{HEADER}{ROWS}{row}\nSD,3.03,3.03\n")


@pytest.mark.parametrize("row", ["Max,345,120", "SD,34.5,135.5"])
def test_rows_that_only_resemble_totals_stay(row, ages):
    assert len(ages(f"{HEADER}{ROWS}{row}\n")) == 11


def test_units_are_skipped_but_a_stray_word_is_not(ages):
    assert ages(f"{HEADER},years,mmHg\n{ROWS}") == list(range(30, 40))
    assert ages(f"{HEADER},(years),\n{ROWS}") == list(range(30, 40))
    for row in ("P,unknown,120", "P,unknown,unknown", "P,<5,high"):
        with pytest.raises(InputError, match="line 2"):
            ages(f"{HEADER}{row}\n{ROWS}")
