import numpy as np
import pytest
import xarray as xr


def pytest_configure(config):
    config.addinivalue_line("markers", "kernels: also run at each vector width, and bounds checked")


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture(scope="session")
def dataset():
    """Builds the Dataset that `ww.scan` takes."""

    def build(values, **columns):
        return xr.Dataset(
            {
                "methylation": (("site", "sample"), values),
                **{name: ("sample", np.asarray(column)) for name, column in columns.items()},
            },
            {
                "site": [f"cg{row:05}" for row in range(values.shape[0])],
                "sample": [f"s{column:04}" for column in range(values.shape[1])],
            },
        )

    return build
