"""Realistic studies with every default on. Each function yields a table's rows."""

import json
import tempfile
from functools import partial
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
import xarray as xr
from bed_reader import to_bed
from inputs import COVARIATES
from scans import PLAIN, SEEDS
from scipy.special import expit
from timing import best, command, duration, in_r, ratio

import whichway as ww
from whichway.io.cell_panels import panels_for


def scan(ds, genes, phenotypes="y0", **options):
    """To every site's and gene's q, as arrays."""
    result = ww.scan(ds, phenotypes, COVARIATES, genes, **{"seed": next(SEEDS)} | options)
    _ = result.sites["q"].values, result.genes["q"].values
    return result


def defaults(arguments):
    """MatrixEQTL takes no gaps, so it gets each site's mean in them."""
    ds, genes = inputs.ordinary_study(300_000 // arguments.shrink)
    ours = {
        name: best(partial(scan, ds, genes, **options), 4)
        for name, options in (("Every default", {}), ("Plain", PLAIN), ("Again", {"seed": 0}))
    }
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        ds["methylation"].fillna(ds["methylation"].mean("sample")).values.tofile(f"{folder}/values")
        _samples(ds).to_csv(f"{folder}/samples.csv")
        data = f"{folder}/values", ds.sizes["site"], f"{folder}/samples.csv"
        del ds
        theirs = in_r(arguments.matrixeqtl, "matrixeqtl.R", *data, 2)
    for name, seconds in ours.items():
        yield [name, duration(seconds), duration(theirs), ratio(theirs / seconds)]


def parts(arguments):
    """The ordinary study without checks or cells, and then with one thing more."""
    small, large = (dict(_parts(arguments, n // arguments.shrink)) for n in (5_000, 100_000))
    for name in large:
        yield [name, *map(duration, (*small[name], *large[name]))]


def _parts(arguments, sites):
    """Each feature's seconds in Python and as a command."""
    folder = arguments.scratch / f"ordinary{sites}"
    ds, genes = _as_blood(*inputs.ordinary_study(sites, hits=max(sites // 1_000, 1)))
    rng = np.random.default_rng(11)
    ds = ds.assign(case=1 * (ds["y0"] > 0), years=np.exp(-ds["y0"] / 2))
    ds = ds.assign(died=("sample", rng.integers(2, size=ds.sizes["sample"])))
    _write(folder, ds, genes)
    _write_sets_and_summaries(folder, genes)
    _write_genotypes(folder, ds, genes)
    bare = {"name": "bare", "phenotype": "y0", "factors": 0, "sensitivity": True}
    features = {
        "Without checks or cells": {},
        "Checks and cells": {"checks": True, "cells": "blood"},
        "Case status, with odds ratios": {"phenotypes": ["case"]},
        "An interaction": {"phenotypes": ["y0:sex"]},
        "A time to event": {"phenotypes": [{"time": "years", "event": "died"}]},
        "A sensitivity analysis": {"analyses": [bare]},
        "5,000 sets of genes": {"sets": {"path": folder / "sets.gmt"}},
        "Genotypes, a variant a site": {"genotypes": {"path": folder / "variants.bed"}},
        "An mQTL study and a GWAS, ten variants a site": {
            "mqtl": {"path": folder / "mqtl.csv"},
            "gwas": {"y0": folder / "gwas.tsv"},
        },
    }
    for name, options in features.items():
        options = {"checks": False, "cells": False} | options
        in_python = best(partial(scan, ds, genes, **options), 2)
        yield name, (in_python, command("run", _study(folder, **options))[0])
    result = scan(ds, genes, checks=False, cells=False)
    command("run", _study(folder, checks=False, cells=False))

    def draw():
        for plot in (ww.plots.manhattan, ww.plots.qq, ww.plots.volcano):
            for kind in ("pdf", "png"):
                plot(result, "y0").figure.savefig(folder / f"figure.{kind}", dpi=600)

    line = "figures", folder / "study.toml", "-o", tempfile.mkdtemp(dir=folder)
    yield "Figures alone", (best(draw, 1), command(*line)[0])
    _write(folder / "other", ds.assign(methylation=ds["methylation"].roll(site=1)), genes)
    command("run", _study(folder / "other", checks=False, cells=False))
    cohorts = [folder / "results", folder / "other" / "results"]
    line = "meta", *cohorts, "-o", tempfile.mkdtemp(dir=folder)
    yield "Two cohorts pooled", (best(partial(ww.meta_analyse, cohorts), 2), command(*line)[0])


def biobank(arguments):
    """The relatives are named nowhere, so they have to be found."""
    sites = 50_000 // arguments.shrink
    for people in arguments.people:
        folder = arguments.scratch / f"biobank{sites}x{people}"
        if not (folder / "genes.csv").exists():
            _write(folder, *_biobank(sites, people))
        _, peak, seconds = command("run", _study(folder, phenotypes=["y*"]))
        size = f"{sites:,} × {people:,}, 20 phenotypes"
        yield [size, duration(seconds), duration(seconds / people), f"{peak / 1e6:,.0f} MB"]


def _biobank(sites, people):
    """Two thirds are in families of two to five. Each phenotype has ten hits and a few gaps."""
    rng = np.random.default_rng(8)
    sizes = rng.choice([1, 2, 3, 4, 5], people, p=[0.6, 0.2, 0.1, 0.06, 0.04])
    families = rng.permutation(np.repeat(np.arange(people), sizes)[:people])
    hidden, covariates = rng.normal(size=(8, people)), rng.normal(size=(10, people))
    y = rng.normal(size=(20, people)) + 0.7 * rng.normal(size=(20, people))[:, families]
    causes, values = np.vstack([hidden, covariates]), np.empty((sites, people), np.float32)
    for rows in np.array_split(np.arange(sites), max(sites * people // inputs.CHUNK_CELLS, 1)):
        own, shared = rng.standard_normal((2, len(rows), people), np.float32)
        logits = own + 0.6 * shared[:, families] + rng.normal(0, 5, (len(rows), 1))
        logits += rng.normal(0, 0.2, (len(rows), len(causes))) @ causes
        logits[rows < 200] += 0.2 * y[rows[rows < 200] % 20]
        values[rows] = expit(0.3 * logits)
    y[rng.random(y.shape) < 0.02] = np.nan
    names = [f"y{k}" for k in range(20)] + COVARIATES
    variables = {name: ("sample", one) for name, one in zip(names, [*y, *covariates], strict=True)}
    genes = inputs.with_positions(inputs.gene_table(sites))
    ids = {"site": np.sort(genes["site"].to_numpy()), "sample": [f"S{k}" for k in range(people)]}
    return xr.Dataset({"methylation": (("site", "sample"), values), **variables}, ids), genes


def _as_blood(ds, genes):
    """Its last sites become a panel's, SNP probes and sites on X, so that every check has work."""
    rng, values, ids = np.random.default_rng(9), ds["methylation"].values, ds["site"].values.copy()
    profiles, n = panels_for("blood")[0].profiles, ds.sizes["sample"]
    female, on_x = rng.integers(2, size=n), len(ids) // 40
    special = np.vstack(
        [
            np.where(female, 0.45, rng.choice([0.1, 0.85], (on_x, 1))),
            0.05 + 0.45 * rng.binomial(2, 0.4, (60, n)),
            profiles.to_numpy() @ rng.dirichlet(np.full(profiles.shape[1], 5), n).T,
        ]
    )
    values[-len(special) :] = np.clip(special + rng.normal(0, 0.02, special.shape), 0, 1)
    genes = genes.assign(chr=np.where(genes["site"].isin(ids[-len(special) :][:on_x]), "X", "1"))
    ids = np.where(pd.Index(ids).isin(profiles.index), ids + "0", ids)
    ids[on_x - len(special) :] = [*(f"rs{k}" for k in range(60)), *profiles.index]
    return ds.assign(sex=("sample", np.where(female, "F", "M"))).assign_coords(site=ids), genes


def _write_sets_and_summaries(folder, genes):
    rng, names = np.random.default_rng(10), genes["gene"].unique()
    members = (rng.choice(names, rng.integers(10, 200)) for _ in range(5_000))
    lines = (f"set{k}\t\t" + "\t".join(some) for k, some in enumerate(members))
    (folder / "sets.gmt").write_text("\n".join(lines))
    pairs = genes.loc[genes.index.repeat(10)].reset_index(drop=True)
    variants = pd.DataFrame({"chr": pairs["chr"], "pos": pairs["pos"] + 55 + pairs.index % 10})
    variants = variants.assign(effect_allele="A", other_allele="G", se=0.01, n=30_000)
    effects = rng.normal(0, 0.01, (2, len(pairs))).round(6)
    mqtls = variants.assign(cpg=pairs["site"], beta=effects[0] + 0.2 * (pairs.index % 10 == 0))
    mqtls.to_csv(folder / "mqtl.csv", index=False)
    variants.assign(beta=effects[1]).to_csv(folder / "gwas.tsv", sep="\t", index=False)


def _write_genotypes(folder, ds, genes):
    dosages = np.random.default_rng(12).binomial(2, 0.3, (ds.sizes["sample"], len(genes)))
    about = {
        "iid": ds["sample"].values,
        "chromosome": genes["chr"],
        "bp_position": genes["pos"] + 55,
    }
    to_bed(folder / "variants.bed", dosages.astype(np.int8), about)


def _samples(ds):
    return ds.drop_dims("site").to_dataframe().rename_axis("id")


def _write(folder, ds, genes):
    """A Zarr store, samples.csv and genes.csv."""
    matrix = ds[["methylation"]].assign_coords({k: ds[k].astype(object) for k in ds.dims})
    chunks = 2_000_000 // ds.sizes["sample"], ds.sizes["sample"]
    encoding = {"methylation": {"chunks": chunks, "compressors": None}}
    matrix.to_zarr(folder / "beta.zarr", mode="w", encoding=encoding, consolidated=False)
    _samples(ds).to_csv(folder / "samples.csv")
    genes.to_csv(folder / "genes.csv", index=False)


def _study(folder, phenotypes=("y0",), checks=True, cells=None, **sections):
    """A study file with the same options as `scan`."""
    samples = {"path": "samples.csv", "phenotypes": phenotypes, "covariates": COVARIATES}
    samples |= {"checks": checks} | ({} if cells is None else {"cells": cells})
    files = {"methylation": {"path": "beta.zarr"}, "genes": {"path": "genes.csv"}}
    lines = (
        f"{key} = {_toml(one)}" for key, one in (files | sections | {"samples": samples}).items()
    )
    (folder / "study.toml").write_text("\n".join(lines))
    return folder / "study.toml"


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value.name if isinstance(value, Path) else value)
