import pickle
import struct
import sys

import numpy as np
import pandas as pd
import pytest
import rdata
import typer
import xarray as xr
import zarr
from typer.testing import CliRunner

from whichway.cli.convert import convert
from whichway.data.arrays import ArrayMatrix
from whichway.io.opening import open_matrix
from whichway_core import InputError

pytestmark = pytest.mark.usefixtures("small_parts")


def labelled(frame, dims=("site", "sample")):
    coords = [list(frame.index), list(frame.columns)]
    return xr.DataArray(frame.values, coords=coords, dims=dims, name="beta")


def to_zarr(array, path):
    array.to_dataset().to_zarr(path, zarr_format=2)


WRITERS = {
    "groups.parquet": lambda f, path: f.to_parquet(path, row_group_size=7),
    "one_group.parquet": lambda f, path: f.to_parquet(path),
    "wide.parquet": lambda f, path: f.T.to_parquet(path),
    "netcdf4.nc": lambda f, path: labelled(f).to_netcdf(path, engine="h5netcdf"),
    "netcdf3.nc": lambda f, path: labelled(f).T.to_netcdf(path, engine="scipy"),
    "sites.zarr": lambda f, path: to_zarr(labelled(f).chunk(site=11), path),
    "by_sample.zarr": lambda f, path: to_zarr(labelled(f, ("y", "x")).T.chunk(x=1), path),
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", WRITERS)
def test_values_stay_as_stored(name, dtype, betas, tmp_path, load):
    betas = pd.concat([betas, betas.rename(index=lambda site: site + "0")]).astype(dtype)
    WRITERS[name](betas, tmp_path / name)
    pd.testing.assert_frame_equal(load(tmp_path / name), betas, check_exact=True)


def test_numbers_stored_as_text(betas, tmp_path, load):
    texts = betas.assign(s3=[repr(value).replace(".", ",") for value in betas["s3"]])
    texts.to_parquet(path := tmp_path / "m.parquet", row_group_size=7)
    pd.testing.assert_frame_equal(load(path), betas, check_exact=True)
    texts.loc[texts.index[50], "s3"] = "fail"
    texts.to_parquet(path, row_group_size=7)
    with pytest.raises(InputError, match=r"column 's3', row 51: 'fail' .* missing = "):
        load(path)
    assert np.isnan(load(path, missing="fail")["s3"].iloc[50])


def test_workbook(betas, tmp_path, load):
    betas.round(9).to_excel(tmp_path / "m.xlsx", startrow=2)
    assert load(tmp_path / "m.xlsx").equals(betas.round(9))


def r_matrix(frame):
    """What saveRDS(compress = FALSE, version = 2) writes for a matrix with dimnames."""

    def ints(*numbers):
        return struct.pack(f">{len(numbers)}i", *numbers)

    def text(word):
        return ints(0x40009, len(word)) + word.encode()

    def attribute(name, value):
        return ints(0x402, 1) + text(name) + value

    names = (ints(16, len(axis)) + b"".join(map(text, axis)) for axis in frame.axes)
    return (
        b"X\n"
        + ints(2, 0x40200, 0x20300, 0x20E, frame.size)
        + frame.values.astype(">f8").tobytes(order="F")
        + attribute("dim", ints(13, 2, *frame.shape))
        + attribute("dimnames", ints(19, 2) + b"".join(names))
        + ints(254)
    )


def test_rds(betas, tmp_path, load, monkeypatch):
    for frame in (betas, betas.T):
        (tmp_path / "m.rds").write_bytes(r_matrix(frame))
        assert load(tmp_path / "m.rds").equals(betas)
    rdata.write_rds(tmp_path / "bare.rds", betas.values)
    with pytest.raises(InputError, match="dimnames"):
        load(tmp_path / "bare.rds")
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(InputError, match=r'pip install "\.\[rds\]"'):
        load(tmp_path / "m.rds")


def test_one_of_several_variables_must_be_named(betas, tmp_path, load):
    beta = labelled(betas)
    data = xr.Dataset({"beta": beta, "other": beta / 2, "age": ("sample", np.arange(5.0))})
    data.to_netcdf(tmp_path / "m.nc", engine="h5netcdf")
    with pytest.raises(InputError, match="variable"):
        load(tmp_path / "m.nc")
    assert load(tmp_path / "m.nc", variable="other").equals(betas / 2)


@pytest.mark.parametrize("name", ["groups.parquet", "netcdf4.nc"])
def test_a_truncated_file_is_refused(name, betas, tmp_path, load):
    WRITERS[name](betas, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        load(path)


@pytest.mark.parametrize("lazy", [False, True])
def test_array_matrix_in_either_order(lazy, betas, gather):
    for array in (labelled(betas), labelled(betas).T):
        read = gather(ArrayMatrix(array.chunk(site=3) if lazy else array))
        assert read.equals(betas.sort_index(axis=1))


@pytest.mark.parametrize("samples", ["abc", "cab"])
def test_an_array_loses_its_infinities_in_any_order_of_samples(samples):
    values = np.array([[1, -np.inf, 3], [4, 5, np.inf]], np.float32)
    array = xr.DataArray(values, {"sample": list("abc")}, ("site", "sample")).sel(sample=[*samples])
    rows = next(ArrayMatrix(array, depth=array.copy(data=array.isin([1]) + 7)).parts()).read()
    np.testing.assert_array_equal(rows.values, [[1, np.nan, 3], [4, 5, np.nan]])
    assert rows.depths.tolist() == [[8, 7, 7], [7, 7, 7]]
    assert rows.dropped == {"infinite values": 2}


def test_array_parts_are_views_that_pickle_only_their_slice():
    array = xr.DataArray(np.zeros((2000, 5)), dims=("site", "sample"))
    part = next(ArrayMatrix(array).parts())
    assert np.shares_memory(part.read().values, array.values)
    assert len(pickle.dumps(part)) < array.nbytes / 20


def run_convert(*arguments):
    app = typer.Typer()
    app.command()(convert)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def store(betas, write, tmp_path):
    path = write((100 * betas).fillna(-9).to_csv())
    assert "60 sites × 5 samples" in run_convert(path, tmp_path / "m.zarr", "--missing", "-9")
    return tmp_path / "m.zarr"


def test_xarray_opens_a_converted_store(store, betas, load):
    data = xr.open_zarr(store)
    assert data.methylation.dims == ("site", "sample")
    assert data.attrs["scale"] == "percent"
    np.testing.assert_array_equal(data.methylation, 100 * betas)
    assert load(store).equals(100 * betas)


def test_convert_keeps_sample_variables(betas, tmp_path):
    about = {"age": ("sample", np.arange(5)), "sex": ("sample", list("FMFMF"))}
    labelled(betas).to_dataset().assign(about).to_netcdf(tmp_path / "m.nc", engine="h5netcdf")
    run_convert(tmp_path / "m.nc", tmp_path / "m.zarr")
    table = open_matrix(tmp_path / "m.zarr").sample_variables
    assert table.loc["007"].to_dict() == {"age": 0, "sex": "F"}


def test_convert_never_overwrites(store, tmp_path):
    with pytest.raises(InputError, match="already exists"):
        run_convert(store, tmp_path / "table.csv")


def test_duplicate_sites_leave_nothing_behind(betas, write, tmp_path):
    path = write(pd.concat([betas, betas.iloc[[2]]]).to_csv())
    with pytest.raises(InputError, match="'cg00000002', first as sites 3 and 61"):
        run_convert(path, tmp_path / "m.zarr")
    assert list(tmp_path.iterdir()) == [path]


def test_a_newer_store_is_refused(store):
    zarr.open_group(store).attrs["whichway_format_version"] = 2
    with pytest.raises(InputError, match="format version 2"):
        open_matrix(store)


def test_a_lost_chunk_is_not_read_as_missing_values(store):
    (store / "methylation" / "3.0").unlink()
    with pytest.raises(InputError, match="incomplete"):
        open_matrix(store)


def test_a_chunk_that_is_cut_short_is_refused(store, load):
    chunk = store / "methylation" / "3.0"
    chunk.write_bytes(chunk.read_bytes()[:-8])
    with pytest.raises(InputError, match="cannot be read as Zarr"):
        load(store)
