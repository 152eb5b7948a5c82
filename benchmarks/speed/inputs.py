"""Simulated arrays for timing, in memory and as files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import xarray as xr
from scipy.special import expit

COVARIATES = [f"c{k}" for k in range(10)]
PHENOTYPES = [f"y{k}" for k in range(10)]
CHUNK_CELLS = 5_000_000
STUDY = """
[methylation]
path = "{matrix}"
[samples]
path = "samples.csv"
phenotypes = {phenotypes}
covariates = {covariates}
{structure}
[genes]
path = "genes.csv"
[direction]
sites = "{directions}"
"""


def sample_table(samples):
    rng = np.random.default_rng(1)
    covariates = rng.normal(size=(samples, 10))
    phenotypes = 0.2 * covariates @ rng.normal(size=(10, 10)) + rng.normal(size=(samples, 10))
    ids = pd.Index([f"S{k}" for k in range(samples)], name="id")
    return pd.DataFrame(np.hstack([phenotypes, covariates]), ids, PHENOTYPES + COVARIATES)


def gene_table(sites):
    rng = np.random.default_rng(2)
    ids = pd.Series(rng.permutation(sites)).map("cg{:08}".format)
    return pd.DataFrame({"site": ids, "gene": pd.Series(np.arange(sites) // 25).map("G{}".format)})


def with_positions(genes):
    """Five clusters of neighbours in each gene."""
    rows = np.arange(len(genes))
    return genes.assign(chr="chr1", pos=1 + rows * 100 + rows // 5 * 1_000)


def chunks(sites, table, missing=0.0, dominant=0.0):
    """Beta values. The first sites are strong hits, so every null is followed to its end."""
    rng = np.random.default_rng(3)
    step = max(CHUNK_CELLS // len(table), 20)
    for start in range(0, sites, step):
        rows = min(step, sites - start)
        logits = rng.normal(size=(rows, len(table))) + rng.normal(0, 5, (rows, 1))
        logits += rng.normal(0, 0.2, (rows, 10)) @ table[COVARIATES].to_numpy().T
        if start == 0:
            logits[:10] += table[PHENOTYPES].to_numpy().T
        beta = expit(0.3 * logits).round(6)
        if dominant:
            beta[beta < np.quantile(beta, dominant, axis=1, keepdims=True)] = 0
        if missing:
            beta[rng.random(beta.shape) < missing] = np.nan
        yield beta


def in_memory(sites, samples, missing=0.0, dominant=0.0):
    table, genes = sample_table(samples), gene_table(sites)
    values = np.concatenate(list(chunks(sites, table, missing, dominant)))
    variables = {name: ("sample", column.to_numpy()) for name, column in table.items()}
    coordinates = {"site": np.sort(genes["site"].to_numpy()), "sample": table.index.to_numpy()}
    return xr.Dataset(
        {"methylation": (("site", "sample"), values), **variables}, coordinates
    ), genes


def ordinary_study(sites=300_000, samples=504, hits=300):
    """What the defaults are for: slides, eight hidden factors, gaps at a fifth of the sites."""
    rng, table = np.random.default_rng(7), sample_table(samples)[["y0", *COVARIATES]]
    slides = np.arange(samples) // 12
    ids = [
        f"{200_000_000_000 + one}_R{k % 6 + 1:02}C{k % 12 // 6 + 1:02}"
        for k, one in enumerate(slides)
    ]
    hidden = rng.normal(size=(8, samples))
    table["y0"] += 0.3 * hidden[0]
    causes = np.vstack([hidden, table[COVARIATES].to_numpy().T])
    values = np.empty((sites, samples))
    for rows in np.array_split(np.arange(sites), max(sites * samples // CHUNK_CELLS, 1)):
        logits = rng.standard_normal((len(rows), samples)) + rng.normal(0, 5, (len(rows), 1))
        logits += rng.normal(0, 0.2, (len(rows), len(causes))) @ causes
        logits += rng.normal(0, 0.3, (len(rows), slides[-1] + 1))[:, slides]
        logits[rows % (sites // hits) == 0] += 0.4 * table["y0"].to_numpy()
        values[rows] = expit(0.3 * logits).round(6)
    gaps = rng.choice(sites, sites // 5, replace=False)
    values[gaps, rng.integers(samples, size=len(gaps))] = np.nan
    genes = with_positions(gene_table(sites))
    variables = {name: ("sample", column.to_numpy()) for name, column in table.items()}
    coordinates = {"site": np.sort(genes["site"].to_numpy()), "sample": ids}
    ds = xr.Dataset({"methylation": (("site", "sample"), values), **variables}, coordinates)
    return ds, genes


def as_files(scratch: Path, sites, samples):
    """A folder with beta.csv, samples.csv and genes.csv, kept for later runs."""
    folder = scratch / f"{sites}x{samples}"
    if not (folder / "genes.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        table, genes = sample_table(samples), gene_table(sites)
        ids, start = np.sort(genes["site"].to_numpy()), 0
        with pa.OSFile(str(folder / "beta.csv"), "wb") as file:
            for beta in chunks(sites, table):
                block = pa.table([ids[start : start + len(beta)], *beta.T], ["site", *table.index])
                pyarrow.csv.write_csv(
                    block, file, pyarrow.csv.WriteOptions(include_header=not start)
                )
                start += len(beta)
        table.to_csv(folder / "samples.csv")
        with_positions(genes).to_csv(folder / "genes.csv", index=False)
    return folder


def study(folder, matrix="beta.csv", phenotypes=1, directions="significant", plain=False):
    text = STUDY.format(
        matrix=matrix,
        phenotypes=PHENOTYPES[:phenotypes],
        covariates=COVARIATES,
        directions=directions,
        structure="groups = false\n[association]\nfactors = 0" if plain else "",
    )
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"
