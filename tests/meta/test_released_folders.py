"""Folders that whichway 0.2.0 wrote. Never rewrite them.

format_1/ is its meta-analysis of results/format_2/ and of york/, which holds what a cohort shares.
"""

from pathlib import Path

import pandas as pd
import pytest

import whichway as ww

HERE = Path(__file__).parent
COHORTS = {"leeds": HERE.parent / "results" / "format_2", "york": HERE / "york"}


def test_the_cohorts_can_still_be_pooled():
    then, now = pd.read_parquet(HERE / "format_1" / "sites.parquet"), ww.meta_analyse(COHORTS)
    table = now.table("sites")
    assert table.effect.values == pytest.approx(then.effect.values, nan_ok=True)
    for name in ("site", "phenotype", "contrast", "n", "genes"):
        assert table[name].tolist() == then[name].tolist()
    assert table.q[table.site == "cg00000008"].iloc[0] < 1e-20
