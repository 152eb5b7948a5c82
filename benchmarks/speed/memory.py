"""Peak memory of whole runs whose results are far larger than it."""

import dask.array
import numpy as np
import pandas as pd
import xarray as xr
from timing import command, duration

STUDY = """
[methylation]
path = "beta.zarr"
[samples]
path = "samples.csv"
phenotypes = ["y*"]
covariates = ["age"]
[genes]
path = "genes.bed"
"""
CHROMOSOMES, SPACING = 22, 100


def write_study(folder, sites, samples, phenotypes, sites_a_gene):
    """Sites named by position, with genes over 60% of them. Each phenotype lacks other samples."""
    if (folder / "study.toml").exists():
        return
    rng, each = np.random.default_rng(0), -(-sites // CHROMOSOMES)
    ids = [f"chr{row // each + 1}:{(row % each + 1) * SPACING}" for row in range(sites)]
    people = [f"S{k}" for k in range(samples)]
    values = dask.array.random.default_rng(0).random(
        (sites, samples), np.float32, chunks=(2_000_000 // samples, samples)
    )
    coordinates = {"site": np.array(ids, object), "sample": np.array(people, object)}
    matrix = xr.Dataset({"methylation": (("site", "sample"), values)}, coordinates)
    chunks = {"site": {"chunks": values.chunksize[:1]}, "methylation": {"compressors": None}}
    matrix.to_zarr(folder / "beta.zarr", encoding=chunks, consolidated=False)
    table = pd.DataFrame(rng.normal(size=(samples, phenotypes)), people).add_prefix("y")
    table = table.mask(rng.random(table.shape) < 0.05).assign(age=rng.uniform(20, 80, samples))
    table.to_csv(folder / "samples.csv", index_label="id")
    period = sites_a_gene * SPACING * 5 // 3
    with (folder / "genes.bed").open("w") as genes:
        for chromosome in range(1, CHROMOSOMES + 1):
            for start in range(0, each * SPACING, period):
                end = start + sites_a_gene * SPACING
                print(f"chr{chromosome}\t{start}\t{end}\tG{chromosome}_{start}", file=genes)
    (folder / "study.toml").write_text(STUDY + "flank = 0\n")


def rows(arguments):
    for sites, samples, phenotypes, sites_a_gene in (
        (28_000_000, 40, 1, 600),
        (40_000, 200, 1_000, 12),
    ):
        folder = arguments.scratch / f"{sites}x{samples}x{phenotypes}"
        write_study(folder, sites, samples, phenotypes, sites_a_gene)
        seconds, peak, _ = command("run", folder / "study.toml")
        yield [
            f"{sites:,} × {samples}, {phenotypes:,} phenotypes",
            duration(seconds),
            f"{peak / 1e6:,.0f} MB",
        ]
