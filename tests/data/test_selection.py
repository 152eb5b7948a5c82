import numpy as np
import xarray as xr

from whichway.data.arrays import ArrayMatrix
from whichway.data.matrix import read_where
from whichway.data.selection import SelectedMatrix, SiteRule
from whichway.data.site_ids import SiteSet, id_series


def test_sites_are_chosen_among_those_that_the_rules_keep():
    coords = {"site": list("abcde"), "sample": ["x", "y"]}
    data = xr.DataArray(np.arange(10.0).reshape(5, 2), coords)
    rule = SiteRule("listed", SiteSet.of(id_series(["b"])))
    (part,) = SelectedMatrix(ArrayMatrix(data, depth=data + 1), {"y": [1]}, [rule]).parts()
    rows = read_where(part, lambda sites: np.arange(len(sites))[1::2])
    assert rows.sites.tolist() == ["c", "e"]
    assert (rows.values.tolist(), rows.depths.tolist()) == ([[5], [9]], [[6], [10]])
