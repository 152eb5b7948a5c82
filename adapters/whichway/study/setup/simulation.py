"""The demo's cohort: effects of several shapes and directions, planted among unrelated sites."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from whichway_core import Floats, Ints

SAMPLES = 400
GENES = 200
SITES_WITHOUT_GENE = 150
CELLS = {"Neu": 22, "CD4T": 7, "CD8T": 4, "Mono": 3, "NK": 2, "Bcell": 2}
CAUSE, CONSEQUENCE, BYSTANDER = "site_to_phenotype", "phenotype_to_site", "common_cause"

# Gene: the phenotype, and the shift in logit units of noise for a standardised phenotype.
SHAPES: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "TREND1": ("dbp", lambda z: 0.45 * z),
    "USHAPE1": ("dbp", lambda z: 1.5 * np.minimum(z**2, 5)),
    "THRESHOLD1": ("dbp", lambda z: 1.4 * (z > 0.8)),
    "WAVE1": ("dbp", lambda z: 0.9 * np.sin(3 * z)),
    "CLOCK1": ("age", lambda z: 3 - 2.5 * (z - 0.4) ** 2),
    "CLOCK2": ("age", lambda z: 1 - 3.0 * np.maximum(z, 0) ** 2),
    "BMI1": ("bmi", lambda z: 0.45 * z),
    "METAB1": ("metab_1", lambda z: -0.45 * z),
}
OF_DBP = ("SPREAD1", "DRIVER1", "CAUSE1", "CONSEQUENCE1", "BYSTANDER1")
OF_OTHER_DESIGNS = ("SMOKE1", "INTERACT1", "SURVIVE1")
# DEMO21 stands in for the DMI paper's gene of 21 sites.
SIZES = {"DEMO21": 21, "REGION1": 14} | dict.fromkeys([*SHAPES, *OF_DBP, *OF_OTHER_DESIGNS], 8)


def _samples(generator: np.random.Generator) -> pd.DataFrame:
    """The columns that no site acts on."""
    cells = generator.dirichlet(list(CELLS.values()), SAMPLES).round(4)
    metabolites = generator.lognormal(0, 0.3, (4, SAMPLES)).round(3)
    return pd.DataFrame(
        {
            "sample_id": [f"S{number:04}" for number in range(1, SAMPLES + 1)],
            "age": generator.uniform(20, 80, SAMPLES).round(1),
            "sex": generator.choice(["F", "M"], SAMPLES),
            "smoking": generator.choice(["never", "former", "current"], SAMPLES, p=[0.5, 0.3, 0.2]),
            "plate": [f"P{plate}" for plate in generator.integers(1, 5, SAMPLES)],
            "bmi": generator.lognormal(np.log(26), 0.15, SAMPLES).round(1),
            "dbp_score": generator.normal(size=SAMPLES).round(3),
            **dict(zip(CELLS, cells.T, strict=True)),
            **{f"metab_{number}": values for number, values in enumerate(metabolites, start=1)},
        }
    )


def _genes(generator: np.random.Generator) -> pd.DataFrame:
    sizes = SIZES | {f"GENE{k}": int(generator.geometric(1 / 8)) for k in range(len(SIZES), GENES)}
    loci = generator.permutation([*sizes, *[""] * SITES_WITHOUT_GENE])
    counts = [sizes.get(gene, 1) for gene in loci]
    chromosomes = np.sort(generator.choice(22, len(loci), p=np.arange(30, 8, -1) / 429)) + 1
    table = pd.DataFrame({"gene": np.repeat(loci, counts), "chr": np.repeat(chromosomes, counts)})
    gaps = generator.integers(40, np.where(table["gene"] == "REGION1", 120, 900))
    gaps[np.cumsum(counts) - counts] = generator.integers(1_000_000, 12_000_000, len(loci))
    table["pos"] = pd.Series(gaps).groupby(table["chr"]).cumsum()
    table["chr"] = "chr" + table["chr"].astype(str)
    ids = generator.choice(27_000_000, len(table), replace=False)
    return table.assign(site=[f"cg{number:08}" for number in ids])[["site", "gene", "chr", "pos"]]


class SimulatedCohort:
    """Sites that start as noise, with a variant before each gene, and then have effects planted.

    `beta` is (`genes`' sites × samples), `dosages` is (`variants` × samples), and `planted` has a
    row for each site with an effect.
    """

    def __init__(self, seed: int) -> None:
        self.generator = generator = np.random.default_rng(seed)
        self.samples = _samples(generator)
        self.genes = genes = _genes(generator)
        starts = genes["gene"].ne(genes["gene"].shift()) | genes["gene"].eq("")
        self.locus = starts.cumsum().to_numpy() - 1
        shared = generator.normal(size=(starts.sum(), SAMPLES))[self.locus]
        self.noise = 0.5 * shared + 0.8 * generator.standard_t(12, shared.shape)
        self.variants = genes.loc[starts, ["chr", "pos"]].assign(
            pos=lambda table: table["pos"] - generator.integers(500, 20_000, len(table)),
            name=[f"snp{number}" for number in range(1, starts.sum() + 1)],
        )
        frequencies = generator.uniform(0.2, 0.5, (starts.sum(), 1))
        self.dosages = generator.binomial(2, frequencies, (starts.sum(), SAMPLES)).astype(float)
        self.effects: list[tuple[int, str, str, str]] = []
        self._plant_directions()
        self._plant_shapes()
        self._plant_other_designs()
        planted = pd.DataFrame(self.effects, columns=["site", "gene", "phenotype", "direction"])
        self.planted = planted.assign(site=genes["site"].to_numpy()[planted["site"]])
        self.beta = self._betas()
        self.beta[generator.random(self.beta.shape) < 0.0005] = np.nan
        self.samples.loc[list(generator.choice(SAMPLES, 4, replace=False)), "dbp"] = np.nan

    def _plant_directions(self) -> None:
        """Blood pressure, from its score, two sites and a hidden cause; and its consequence."""
        samples, (hidden, rest, other) = self.samples, self.generator.normal(size=(3, SAMPLES))
        cause = self._under_a_variant("CAUSE1", CAUSE, 0)
        self._under_a_variant("BYSTANDER1", BYSTANDER, 1.3 * hidden)
        driver = self._mark("DRIVER1", "dbp", CAUSE, 1)
        self.noise[driver] = self.generator.uniform(-1.7, 1.7, SAMPLES)
        pressure = 4.5 * (samples["dbp_score"] + cause + hidden) + 4 * rest
        curve = 9 * (np.abs(self.noise[driver[0]]) ** 1.5 - 0.9)
        male = samples["sex"] == "M"
        samples["dbp"] = (72 + 0.05 * samples["age"] + 2 * male + pressure + curve).round()
        samples["sbp"] = (100 + 0.4 * samples["age"] + pressure + 10 * other).round()
        self._under_a_variant("CONSEQUENCE1", CONSEQUENCE, self._standard("dbp"))

    def _plant_shapes(self) -> None:
        """Sites that follow a phenotype along a line or a curve, or in their spread."""
        for gene, (phenotype, shape) in SHAPES.items():
            self.noise[self._mark(gene, phenotype)] += shape(self._standard(phenotype))
        self.noise[self._mark("SPREAD1", "dbp")] *= np.exp(0.45 * self._standard("dbp"))
        self.noise[self._mark("DEMO21", "dbp", count=2)] += 1.1 * self._standard("dbp")

    def _plant_other_designs(self) -> None:
        """Three levels, an interaction, a run of weak neighbours, and a time to event."""
        samples, bmi = self.samples, self._standard("bmi")
        dose = samples["smoking"].map({"never": 0, "former": -0.7, "current": -1.5}).to_numpy()
        self.noise[self._mark("SMOKE1", "smoking")] += dose
        self.noise[self._mark("INTERACT1", "bmi:sex")] += (
            np.where(samples["sex"] == "M", 0.45, -0.45) * bmi
        )
        run = self._mark("REGION1", "bmi", count=10)
        self.noise[run] = self.generator.normal(size=(len(run), SAMPLES)) + 0.13 * bmi
        risk = 0.6 * self.noise[self._mark("SURVIVE1", "died", CAUSE, 1)[0]]
        death = self.generator.exponential(15 * np.exp(-risk - 0.5 * self._standard("age")))
        follow_up = self.generator.uniform(8, 16, SAMPLES)
        samples["years"] = np.minimum(death, follow_up).round(2) + 0.01
        samples["died"] = (death < follow_up).astype(int)

    def _betas(self) -> Floats:
        """The sites as proportions, each with its own level and its share of the covariates."""
        generator, sites = self.generator, len(self.genes)
        nuisance = pd.get_dummies(self.samples[["sex", "plate", *list(CELLS)[1:]]], dtype=float)
        design = ((nuisance - nuisance.mean()) / nuisance.std()).to_numpy()
        loadings = generator.laplace(0, 0.1, (sites, design.shape[1]))
        level = generator.choice([-2.5, 0, 2], sites, p=[0.35, 0.2, 0.45])
        level += generator.normal(0, 0.5, sites)
        level[[row for row, *_ in self.effects]] *= 0.2
        spread = generator.uniform(0.12, 0.25, (sites, 1))
        beta: Floats = expit(level[:, None] + spread * (self.noise + loadings @ design.T))
        return beta.round(4)

    def _mark(self, gene: str, phenotype: str, truth: str = CONSEQUENCE, count: int = 3) -> Ints:
        """Record an effect on a gene's central sites, and give their rows."""
        rows = np.flatnonzero(self.genes["gene"] == gene)[2 : 2 + count]
        self.effects += [(row, gene, phenotype, truth) for row in rows]
        return rows

    def _under_a_variant(self, gene: str, truth: str, shift: Floats | float) -> Floats:
        """One site, about half of which its gene's variant explains. Returns it standardised."""
        (row,) = self._mark(gene, "dbp", truth, 1)
        variant = _standardised(self.dosages[self.locus[row]])
        self.noise[row] = 1.1 * variant + shift + 0.9 * self.generator.normal(size=SAMPLES)
        return _standardised(self.noise[row])

    def _standard(self, name: str) -> Floats:
        return _standardised(self.samples[name].to_numpy(float))


def _standardised(values: Floats) -> Floats:
    standard: Floats = (values - values.mean()) / values.std()
    return standard
