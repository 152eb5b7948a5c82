"""Cohorts whose truth is planted, to test the direction stage through `ww.scan`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bed_reader import to_bed

import whichway as ww

QUICK = {"direction_statistics": [], "statistic": "linear", "factors": 0, "groups": False}
APART = 2_000_000


@dataclass
class Cohort:
    """Each site has a megabase and a gene of its own, unless it is given another's."""

    folder: object
    n: int
    seed: int = 0
    sites: dict = field(default_factory=dict)
    genes: dict = field(default_factory=dict)
    variants: list = field(default_factory=list)

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.ids = [f"S{number}" for number in range(self.n)]

    def noise(self):
        return self.rng.normal(size=self.n)

    def allele(self, frequency=0.4):
        return self.rng.binomial(2, frequency, self.n).astype(float)

    def add(self, name, values, gene=None, **nearby):
        """`nearby` gives each variant as (distance, dosages), or dosages alone."""
        self.sites[name], self.genes[name] = values, gene or name.upper()
        for number, (variant, given) in enumerate(nearby.items(), start=1):
            distance, dosages = given if isinstance(given, tuple) else (2000 * number, given)
            self.variants.append((variant, APART * len(self.sites) + distance, dosages))

    def scan(self, y, columns=None, people=slice(None), positions=True, build=None, **options):
        if self.variants:
            names, places, dosages = zip(*self.variants, strict=True)
            about = {"iid": self.ids[people], "sid": names, "bp_position": places}
            same = {"chromosome": "1", "allele_1": "A", "allele_2": "G"}
            about |= {name: [value] * len(names) for name, value in same.items()}
            to_bed(self.folder / "a.bed", np.array(dosages).T[people].copy(), about)
            options.setdefault("genotypes", self.folder / "a.bed")
        ds = xr.Dataset(
            {"methylation": (("site", "sample"), np.array(list(self.sites.values())))},
            {"site": list(self.sites), "sample": self.ids},
            {"build": build},
        ).assign({name: ("sample", values) for name, values in {"y": y, **(columns or {})}.items()})
        genes = pd.DataFrame({"site": list(self.genes), "gene": list(self.genes.values())})
        if positions:
            genes = genes.assign(chr="chr1", pos=APART * np.arange(1, len(genes) + 1))
        options.setdefault("phenotypes", "y")
        self.result = ww.scan(ds, genes=genes, **(QUICK | options))
        return self.result.table("directions").set_index("site")

    @property
    def record(self):
        return self.result.record["phenotypes"]["y"]

    @property
    def methods(self):
        passages = self.result.record["methods"]
        return " ".join(one["text"] for one in passages if one["stage"] == "direction")

    def plant_three(self):
        """A cause, a consequence and a bystander. Returns the phenotype and its score."""
        g, h, k = (self.allele() for _ in range(3))
        cause, hidden, score = g + self.noise(), self.noise(), self.noise()
        y = 0.5 * cause + 0.8 * hidden + 0.8 * score + 0.6 * self.noise()
        self.add("cause", cause, other=self.allele(), rs1=g)
        self.add("consequence", h + 0.4 * y + self.noise(), rs2=h)
        self.add("bystander", k + hidden + 0.6 * self.noise(), rs3=k)
        return y, score

    @staticmethod
    def verdicts(table):
        return {name: (row["call"], row["ruled_out"]) for name, row in table.iterrows()}


@pytest.fixture
def cohort(tmp_path, request):
    """A test may give its number of samples as an indirect parameter."""
    return Cohort(tmp_path, getattr(request, "param", 900))
