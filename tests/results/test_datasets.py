import pickle

import numpy as np
import pytest
import xarray as xr

import whichway as ww
from whichway.results import datasets
from whichway.results.term_table import TermTable


@pytest.fixture
def both(rng, dataset, monkeypatch):
    """One result's sites, read at once and read on use; and the columns read for the second."""
    ds = dataset(rng.normal(size=(9, 40)), y=rng.normal(size=40), z=rng.normal(size=40))
    table = ww.scan(ds, ["y", "z"], statistic="linear", directions=False).tables["sites"]
    whole, read, plain = datasets.site_dataset(table), set(), TermTable.table

    def spy(self, term, rows=None, names=None):
        read.update(names if self is table else ())
        return plain(self, term, rows, names)

    monkeypatch.setattr(datasets, "MOST_ROWS_READ_AT_ONCE", 5)
    monkeypatch.setattr(TermTable, "table", spy)
    return whole, datasets.site_dataset(table), read


def test_only_the_variables_that_are_used_are_read(both):
    whole, lazy, read = both
    np.testing.assert_array_equal(lazy["q"].values, whole["q"].values)
    assert read == {"n", "q"}


def test_unread_variables_behave_as_arrays(both):
    whole, lazy, _ = both
    pickled = pickle.dumps(lazy)
    for use in (
        lambda ds: ds.sel(site="cg00003", phenotype="z"),
        lambda ds: ds.isel(site=[4, 1], phenotype=[1]),
        lambda ds: ds.copy(deep=True).transpose(),
        lambda ds: ds.where(ds["p"] < 0.5, drop=True),
    ):
        xr.testing.assert_identical(use(pickle.loads(pickled)), use(whole))
    assert lazy.dtypes == whole.dtypes
    lazy["p"][0, 1] = lazy["q"].values[0, 1] = 7
    lazy["se"].loc["cg00000", "z"] = 7
    assert [lazy[name].values[0, 1] for name in ("p", "q", "se")] == [7, 7, 7]
