"""The demo: a simulated cohort, written as a user's files would be, and a study of it."""

import gzip
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from whichway.study.setup.simulation import SimulatedCohort
from whichway_core import InputError

MARK = "# Written by `whichway demo`, which rewrites it and its data files each time."
GENOTYPES = "genotypes/cohort.bed"
FILES = (
    "study.toml",
    "beta.csv.gz",
    "samples.csv",
    "genes.csv",
    "planted.csv",
    "planted_more.csv",
    *(GENOTYPES.replace(".bed", suffix) for suffix in (".bed", ".bim", ".fam")),
)
STUDY = f"""{MARK}

[methylation]
path = "beta.csv.gz"

[samples]
path = "samples.csv"
phenotypes = ["dbp", "age"]
covariates = ["age", "sex", "smoking", "plate", "CD4T", "CD8T", "Mono", "NK", "Bcell"]

[genes]
path = "genes.csv"

[genotypes]
path = "{GENOTYPES}"

[direction]
instruments = {{ dbp = "dbp_score" }}
negative_controls = ["age"]

[output]
path = "results"
"""


def write_demo(folder: Path, seed: int = 0) -> Path:
    """Write the cohort, its study and what was planted; return the study's path.

    planted.csv lists the effects of the study's own phenotypes, and planted_more.csv the rest.
    """
    study = folder / "study.toml"
    ours = study.is_file() and study.read_bytes() == STUDY.encode()
    if not ours and (taken := [name for name in FILES if (folder / name).exists()]):
        raise InputError(
            f"{folder / taken[0]} is there already, and is not as the demo left it. Name another "
            f"folder, or run a study that you have edited with `whichway run {study}`."
        )
    cohort = SimulatedCohort(seed)
    (folder / GENOTYPES).parent.mkdir(parents=True, exist_ok=True)
    study.write_bytes(STUDY.encode())
    columns = dict(zip(cohort.samples["sample_id"], cohort.beta.T, strict=True))
    matrix = pa.Table.from_pandas(pd.DataFrame({"site": cohort.genes["site"], **columns}))
    with gzip.open(folder / "beta.csv.gz", "wb", compresslevel=1) as stream:
        pyarrow.csv.write_csv(matrix, stream)
    cohort.samples.sample(frac=1, random_state=seed).to_csv(folder / "samples.csv", index=False)
    cohort.genes.to_csv(folder / "genes.csv", index=False)
    in_study = cohort.planted["phenotype"].isin(["dbp", "age"])
    cohort.planted[in_study].to_csv(folder / "planted.csv", index=False)
    cohort.planted[~in_study].to_csv(folder / "planted_more.csv", index=False)
    _write_genotypes(folder / GENOTYPES, cohort)
    return study


def _write_genotypes(path: Path, cohort: SimulatedCohort) -> None:
    from bed_reader import to_bed

    variants = cohort.variants
    about = {
        "iid": cohort.samples["sample_id"].tolist(),
        "sid": variants["name"].tolist(),
        "chromosome": variants["chr"].str.removeprefix("chr").tolist(),
        "bp_position": variants["pos"].tolist(),
        "allele_1": ["A"] * len(variants),
        "allele_2": ["G"] * len(variants),
    }
    to_bed(path, cohort.dosages.T, about, num_threads=1)
