"""A simulated cohort with planted effects of several shapes, written as a user's files would be."""

import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit

from whichway_core import Floats, InputError, Ints

SAMPLES = 400
GENES = 500
SITES_WITHOUT_GENE = 400
PAPER_GENE = "DEMO21"
CELLS = {"Neu": 22, "CD4T": 7, "CD8T": 4, "Mono": 3, "NK": 2, "Bcell": 2}
MARK = "# Written by `whichway demo`, which rewrites it and its data files each time."
FILES = ("study.toml", "beta.csv.gz", "samples.csv", "genes.csv", "planted.csv")
STUDY = f"""{MARK}

[methylation]
path = "beta.csv.gz"

[samples]
path = "samples.csv"
phenotypes = ["dbp", "age"]
covariates = ["age", "sex", "smoking", "plate", "CD4T", "CD8T", "Mono", "NK", "Bcell"]

[genes]
path = "genes.csv"

[direction]
negative_controls = ["age"]

[output]
path = "results"
"""

# Gene: the phenotype, and the shift in logit units of noise for a standardised phenotype.
EFFECTS: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "TREND1": ("dbp", lambda z: 0.45 * z),
    "USHAPE1": ("dbp", lambda z: 1.5 * np.minimum(z**2, 5)),
    "THRESHOLD1": ("dbp", lambda z: 1.4 * (z > 0.8)),
    "WAVE1": ("dbp", lambda z: 0.9 * np.sin(3 * z)),
    "CLOCK1": ("age", lambda z: 3 - 2.5 * (z - 0.4) ** 2),
    "CLOCK2": ("age", lambda z: 1 - 3.0 * np.maximum(z, 0) ** 2),
}


def write_demo(folder: Path, seed: int = 0) -> Path:
    """Write the cohort, its study and a list of what was planted; return the study's path."""
    study = folder / "study.toml"
    ours = study.is_file() and study.read_bytes() == STUDY.encode()
    if not ours and (taken := [name for name in FILES if (folder / name).exists()]):
        raise InputError(
            f"{folder / taken[0]} is there already, and is not as the demo left it. Name another "
            f"folder, or run a study that you have edited with `whichway run {study}`."
        )
    generator = np.random.default_rng(seed)
    samples, genes = _samples(generator), _genes(generator)
    logits, planted = _methylation(generator, samples, genes)
    beta = np.round(expit(logits), 4)
    beta[generator.random(beta.shape) < 0.0005] = np.nan
    folder.mkdir(parents=True, exist_ok=True)
    study.write_bytes(STUDY.encode())
    columns = dict(zip(samples["sample_id"], beta.T, strict=True))
    matrix = pa.Table.from_pandas(pd.DataFrame({"site": genes["site"], **columns}))
    with gzip.open(folder / "beta.csv.gz", "wb", compresslevel=1) as stream:
        pyarrow.csv.write_csv(matrix, stream)
    samples.loc[list(generator.choice(SAMPLES, 4, replace=False)), "dbp"] = np.nan
    samples.sample(frac=1, random_state=generator).to_csv(folder / "samples.csv", index=False)
    genes.to_csv(folder / "genes.csv", index=False)
    planted.to_csv(folder / "planted.csv", index=False)
    return study


def _samples(generator: np.random.Generator) -> pd.DataFrame:
    age = generator.uniform(20, 80, SAMPLES)
    male = generator.random(SAMPLES) < 0.5
    pressure = generator.normal(size=SAMPLES)
    cells = generator.dirichlet(list(CELLS.values()), SAMPLES).round(4)
    return pd.DataFrame(
        {
            "sample_id": [f"S{number:04}" for number in range(1, SAMPLES + 1)],
            "age": age.round(1),
            "sex": np.where(male, "M", "F"),
            "smoking": generator.choice(["never", "former", "current"], SAMPLES, p=[0.5, 0.3, 0.2]),
            "plate": [f"P{plate}" for plate in generator.integers(1, 5, SAMPLES)],
            "dbp": (72 + 0.05 * age + 2 * male + 9 * pressure).round(),
            "sbp": (100 + 0.4 * age + 9 * pressure + generator.normal(0, 10, SAMPLES)).round(),
            **dict(zip(CELLS, cells.T, strict=True)),
        }
    )


def _genes(generator: np.random.Generator) -> pd.DataFrame:
    named = {PAPER_GENE: 21, "SPREAD1": 8, "DRIVER1": 8, **dict.fromkeys(EFFECTS, 8)}
    sizes = named | {f"GENE{k}": int(generator.geometric(1 / 8)) for k in range(len(named), GENES)}
    loci = generator.permutation([*sizes, *[""] * SITES_WITHOUT_GENE])
    counts = [sizes.get(gene, 1) for gene in loci]
    chromosomes = np.sort(generator.choice(22, len(loci), p=np.arange(30, 8, -1) / 429)) + 1
    table = pd.DataFrame({"gene": np.repeat(loci, counts), "chr": np.repeat(chromosomes, counts)})
    gaps = generator.integers(40, 900, len(table))
    gaps[np.cumsum(counts) - counts] = generator.integers(500_000, 6_000_000, len(loci))
    table["pos"] = pd.Series(gaps).groupby(table["chr"]).cumsum()
    table["chr"] = "chr" + table["chr"].astype(str)
    ids = generator.choice(27_000_000, len(table), replace=False)
    return table.assign(site=[f"cg{number:08}" for number in ids])[["site", "gene", "chr", "pos"]]


def _methylation(
    generator: np.random.Generator, samples: pd.DataFrame, genes: pd.DataFrame
) -> tuple[Floats, pd.DataFrame]:
    """(sites × samples) logits. Sites that drive blood pressure change `samples` in place."""
    sites = len(genes)
    locus = (genes["gene"].ne(genes["gene"].shift()) | genes["gene"].eq("")).cumsum().to_numpy()
    shared = generator.normal(size=(locus.max() + 1, SAMPLES))[locus]
    noise = 0.5 * shared + 0.8 * generator.standard_t(12, (sites, SAMPLES))

    def central(gene: str, count: int = 3) -> Ints:
        return np.flatnonzero(genes["gene"] == gene)[2 : 2 + count]

    def standard(name: str) -> Floats:
        return np.asarray((samples[name] - samples[name].mean()) / samples[name].std())

    driver = central("DRIVER1", 1)
    noise[driver] = generator.uniform(-1.7, 1.7, SAMPLES)
    samples["dbp"] += (9 * (np.abs(noise[driver[0]]) ** 1.5 - 0.9)).round()
    planted = {("DRIVER1", "dbp", "site_to_phenotype"): driver}
    for gene, (phenotype, shape) in EFFECTS.items():
        noise[central(gene)] += shape(standard(phenotype))
        planted[gene, phenotype, "phenotype_to_site"] = central(gene)
    noise[central("SPREAD1")] *= np.exp(0.45 * standard("dbp"))
    planted["SPREAD1", "dbp", "phenotype_to_site"] = central("SPREAD1")
    noise[central(PAPER_GENE, 2)] += 1.1 * standard("dbp")
    planted[PAPER_GENE, "dbp", "phenotype_to_site"] = central(PAPER_GENE, 2)

    nuisance = pd.get_dummies(samples[["sex", "smoking", "plate", *list(CELLS)[1:]]], dtype=float)
    design = ((nuisance - nuisance.mean()) / nuisance.std()).to_numpy()
    loadings = generator.laplace(0, 0.1, (sites, design.shape[1]))
    level = generator.choice([-2.5, 0, 2], sites, p=[0.35, 0.2, 0.45]) + generator.normal(
        0, 0.5, sites
    )
    level[np.concatenate(list(planted.values()))] *= 0.2
    logits = level[:, None] + generator.uniform(0.12, 0.25, (sites, 1)) * (
        noise + loadings @ design.T
    )
    truth = [(genes["site"][row], *effect) for effect, rows in planted.items() for row in rows]
    return logits, pd.DataFrame(truth, columns=["site", "gene", "phenotype", "direction"])
