import numpy as np
import pandas as pd
import pytest
import xarray as xr

import whichway as ww
from whichway.io.cell_panels import panels_for

QUICK = {"statistic": "linear", "directions": False, "groups": False, "threads": 1}
USUAL = {"Gran": 24, "CD4T": 6, "Leukocytes": 14, "Epithelial": 6}


class Arrays:
    """Arrays of 60 people: steady sites, X, SNP probes and, once `mix` is called, a tissue."""

    def __init__(self, rng, people=60):
        self.rng, self.female = rng, np.arange(people) % 2 == 1
        steady = rng.choice([0.06, 0.5, 0.9], (400, 1), p=[0.4, 0.15, 0.45]) + 0 * self.female
        on_x = np.where(self.female, 0.45, rng.choice([0.05, 0.85], (40, 1)))
        snps = 0.05 + 0.45 * rng.binomial(2, 0.5, (60, people))
        ids = [*(f"cg9{row:07}" for row in range(440)), *(f"rs{row}" for row in range(60))]
        self.betas = self.measured(pd.DataFrame(np.vstack([steady, on_x, snps]), ids))
        chromosomes = ["chr1"] * 400 + ["chrX"] * 40
        places = {"chr": chromosomes, "pos": 10**6 * np.arange(1, 441)}
        self.genes = pd.DataFrame({"site": ids[:440], "gene": ids[:440], **places})
        self.table = pd.DataFrame(
            {"y": rng.normal(size=people), "sex": np.where(self.female, "F", "M")}
        )

    def measured(self, betas):
        return (betas + self.rng.normal(0, 0.02, betas.shape)).clip(0.001, 0.999)

    def mix(self, tissue):
        profiles = panels_for(tissue)[0].profiles
        sizes = [USUAL.get(name.removeprefix("cell_"), 3) for name in profiles]
        self.fractions = pd.DataFrame(
            self.rng.dirichlet(sizes, len(self.table)), None, list(profiles)
        )
        self.betas = pd.concat([self.betas, self.measured(profiles @ self.fractions.T)])
        return self

    def swap(self, a, b):
        self.betas[[a, b]] = self.betas[[b, a]].to_numpy()

    @property
    def ids(self):
        """Not in order, since the analysis sorts them."""
        return [f"person{7 * row % len(self.table):03}" for row in self.table.index]

    def scan(self, phenotypes="y", covariates=(), **options):
        columns = {name: ("sample", column.to_numpy()) for name, column in self.table.items()}
        ds = xr.Dataset(
            {"methylation": (("site", "sample"), self.betas.to_numpy()), **columns},
            {"site": list(self.betas.index), "sample": self.ids},
        )
        self.result = ww.scan(ds, phenotypes, covariates, self.genes, **(QUICK | options))
        self.design = self.result.record["phenotypes"][self.result.phenotypes[0]]
        return self.result.table("samples").set_index("sample").loc[self.ids].reset_index()

    def left_out(self, **options):
        samples = self.scan(factors=0, **options)
        return samples["flag"][~samples["used"]].to_dict()

    def write(self, folder, samples="", methylation="", genes=""):
        self.betas.set_axis(self.ids, axis=1).to_csv(folder / "beta.csv", index_label="site")
        self.table.set_axis(self.ids).to_csv(folder / "samples.csv", index_label="id")
        self.genes.to_csv(folder / "genes.csv", index=False)
        (folder / "study.toml").write_text(
            f'threads = 1\n[methylation]\npath = "beta.csv"\n{methylation}\n'
            f'[samples]\npath = "samples.csv"\ngroups = false\n{samples}\n'
            f'[genes]\npath = "genes.csv"\n{genes}\n'
            '[association]\nstatistic = "linear"\n[direction]\nsites = "none"\n'
        )
        return folder / "study.toml"


@pytest.fixture
def arrays(rng):
    return Arrays(rng)
