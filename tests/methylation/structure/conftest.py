import numpy as np
import pytest
from scipy.special import ndtri

import whichway as ww


class Scanned:
    """A scan of one phenotype, by the linear model unless told otherwise, since that is quick."""

    def __init__(self, ds, phenotype="y", covariates=(), **options):
        options = {"statistic": "linear", "directions": False, "threads": 1} | options
        self.result = ww.scan(ds, phenotype, covariates, **options)
        self.record = self.result.record["phenotypes"][self.result.phenotypes[0]]
        self.found = self.record.get("structure")
        self.notes = " ".join(self.record["notes"])
        self.p = self.result.sites["p"].values.ravel()
        self.hits = self.result.sites["q"].values.ravel() <= 0.05

    @property
    def inflation(self):
        return (ndtri(np.nanmedian(self.p) / 2) / ndtri(0.25)) ** 2


@pytest.fixture(scope="session")
def scanned():
    return Scanned


@pytest.fixture
def confounded(rng):
    """Sites and a phenotype that follow three factors, and not each other."""

    def build(sites=1500, n=120):
        factors = rng.normal(size=(n, 3))
        x = 0.6 * rng.normal(size=(sites, 3)) @ factors.T + rng.normal(size=(sites, n))
        return x, 0.7 * factors[:, 0] + 0.4 * factors[:, 1] + rng.normal(size=n), factors

    return build
