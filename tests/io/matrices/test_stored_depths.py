from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from whichway.data.matrix import Rows
from whichway.io.matrices.store_writing import write_store
from whichway.io.opening import open_matrix
from whichway_core import InputError


def read(matrix):
    return Rows.join([part.read() for part in matrix.parts()])


def test_a_store_of_the_first_release_opens_whole():
    matrix = open_matrix(Path(__file__).with_name("format1.zarr"))
    rows = read(matrix)
    assert (matrix.samples, matrix.record["scale"]) == (["a", "b"], "beta")
    assert rows.sites.tolist() == ["chr1:100", "chr1:200", "chr2:5"]
    np.testing.assert_array_equal(rows.values, [[0.25, 0.75], [np.nan, 0.5], [1, np.nan]])
    assert rows.dropped == {"values with fewer reads than min_depth": 1}
    assert rows.depths is None
    assert matrix.sample_variables["read_depth"].tolist() == pytest.approx([160 ** (1 / 3), 8])


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("form", ["netcdf", "zarr by sample"])
def test_depths_pass_through_stores(form, rng, tmp_path):
    depths = rng.integers(1, 70_000, (400, 6))
    values = rng.binomial(depths, 0.3) / depths
    data = xr.Dataset(
        {"beta": (("site", "sample"), values), "depth": (("sample", "site"), depths.T)},
        {"site": [f"chr1:{i}" for i in range(400)], "sample": list("abcdef")},
    )
    if form == "netcdf":
        data.to_netcdf(path := tmp_path / "m.nc", engine="scipy")
    else:
        encoding = {"beta": {"chunks": (400, 1)}}
        data.to_zarr(path := tmp_path / "m.zarr", encoding=encoding, zarr_format=2)
    source = open_matrix(path)
    assert source.sequential == (form != "netcdf")
    write_store(source, source.record, store := tmp_path / "copy.zarr")
    rows = read(open_matrix(store))
    np.testing.assert_array_equal(rows.depths, depths)
    np.testing.assert_array_equal(rows.values, values)
    (store / "depth" / "1.0").unlink()
    with pytest.raises(InputError, match="incomplete"):
        open_matrix(store)
