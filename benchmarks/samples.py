"""Cell fractions against known mixtures and EpiDISH, and the sample checks on planted mix-ups.

python benchmarks/samples.py DATA
"""

import sys
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr
from bed_reader import to_bed
from cohorts import print_table

import whichway as ww
from whichway.io import cell_panels

QUICK = {"statistic": "linear", "directions": False, "groups": False, "threads": 1}
MEANS = {"B": 5, "CD4T": 15, "CD8T": 8, "NK": 5, "Mono": 7, "Gran": 60, "nRBC": 8}
MEANS |= {"Leukocytes": 35, "Epithelial": 15}
TRIALS = 20
SHARES = (0.2, 0.4, 0.6, 0.7, 0.8, 1.0)
rng = np.random.default_rng(0)


def scanned(betas, genes=None, columns=None, **options):
    columns = {"y": rng.normal(size=betas.shape[1]), **(columns or {})}
    variables = {name: ("sample", np.asarray(column)) for name, column in columns.items()}
    ds = xr.Dataset(
        {"methylation": (("site", "sample"), betas.to_numpy()), **variables},
        {"site": list(betas.index), "sample": list(map(str, betas.columns))},
    )
    result = ww.scan(ds, "y", genes=genes, **(QUICK | options))
    return result.record, result.table("samples").set_index("sample").loc[ds["sample"].values]


def read(path):
    return pd.read_csv(path, index_col=0)


def panel(name):
    return read(Path(cell_panels.__file__).with_name(f"{name}.csv"))


def mixtures(name, damage):
    profiles = panel(name)
    truth = rng.dirichlet([0.4 * MEANS[kind] for kind in profiles], 200)
    betas = profiles @ truth.T + rng.normal(0, 0.02, (len(profiles), 200))
    hit = rng.random(betas.shape)
    return truth, {
        "none": betas,
        "5% stray values": betas.mask(hit < 0.05, rng.random(betas.shape)),
        "20% gaps": betas.mask(hit < 0.2),
        "compressed by 20%": 0.1 + 0.8 * betas,
    }[damage].clip(0, 1)


def other_cohorts():
    """The panel that the cells came from is held back, so the tissue must be told without it."""
    shipped = dict(cell_panels.SHIPPED)
    for name in ("Reinius", "Salas", "Bakulski", "deGoede", "Middleton_450K"):
        cell_panels.SHIPPED = {key: value for key, value in shipped.items() if key != name}
        cells = []
        for damage in ("none", "5% stray values", "20% gaps", "compressed by 20%"):
            truth, betas = mixtures(name, damage)
            record, table = scanned(betas)
            errors = table.filter(like="cell_").to_numpy() - truth  # Fails for another tissue.
            cells.append(f"{np.abs(errors).mean():.3f} / {np.sqrt(np.mean(errors**2)):.3f}")
        yield [name, f"{record['cells']['tissue']} ({record['cells']['panel']})", *cells]
    cell_panels.SHIPPED = shipped


def real_blood(data):
    betas, theirs = (read(data / f"cells/liu50_{n}") for n in ("beta.csv.gz", "epidish_rpc.csv"))
    theirs = theirs.loc[betas.columns]
    ours = scanned(betas, cells=data / "cells/epidish_blood_panel.csv")[1].filter(like="cell_")
    yield [
        "With EpiDISH's panel: largest difference",
        f"{np.abs(ours - theirs.values).max(axis=None):.0e}",
    ]
    record, table = scanned(betas)
    found = record["cells"]
    yield [
        "By default",
        f"{found['tissue']} ({found['panel']}, {found['sites']} sites), misfit {found['misfit']}",
    ]
    theirs = theirs.assign(Gran=theirs["Neutro"] + theirs["Eosino"]).add_prefix("cell_")
    ours = table.filter(like="cell_")
    yield [
        "Mean difference from EpiDISH's own panel",
        f"{(ours - theirs[ours.columns]).abs().mean(axis=None):.3f}",
    ]
    for share in (0.25, 0.5, 0.75):
        # Most markers are high, or low, in all types but one: a tissue without blood's marks.
        _, blood = mixtures("Salas", "none")
        other = blood.mask(
            np.broadcast_to(rng.random((len(blood), 1)) < share, blood.shape), 1 - blood
        )
        found = scanned(other)[0].get("cells")
        yield [
            f"Blood with {share:.0%} of its markers inverted",
            found["misfit"] if found else "no fractions",
        ]


def flags(*arguments, **options):
    try:
        return ~scanned(*arguments, factors=0, **options)[1]["used"].to_numpy()
    except ww.InputError as error:
        assert "fail a check" in str(error)
        return None


def planted(name, betas, pairs, change, *arguments, **options):
    """A row: the clean set's failures, then how many planted ones were found, and false ones."""
    clean, found, planted_count, false = flags(betas, *arguments, **options), 0, 0, 0
    for pair in rng.permutation(pairs)[:TRIALS]:
        values = betas.to_numpy().copy()
        wrong = change(values, *pair)
        failed = flags(pd.DataFrame(values, betas.index, betas.columns), *arguments, **options)
        found, planted_count = found + failed[wrong].sum(), planted_count + len(wrong)
        false += np.delete(failed, pair).sum()
    return [name, f"{clean.sum()} of {len(clean)}", f"{found} of {planted_count}", false]


def swap(values, a, b):
    values[:, [a, b]] = values[:, [b, a]]
    return [a, b]


def copy(values, a, b):
    values[:, b] = values[:, a] + rng.normal(0, 0.02, len(values))
    return [b]


def fail(values, a, b):
    values[rng.random(len(values)) < 0.6, a] = np.nan
    values[:, b] = np.where(rng.random(len(values)) < 0.8, rng.random(len(values)), values[:, b])
    return [a, b]


def unlike(labels):
    return [(a, b) for a, b in combinations(range(len(labels)), 2) if labels[a] != labels[b]]


def checks(data, scratch):
    betas = read(data / "sample_checks/melon_beta.csv.gz")
    sex = read(data / "sample_checks/melon_samples.csv").loc[betas.columns, "sex"].to_numpy()
    genes = pd.read_parquet(data / "annotation/hm450_hg19.parquet")
    genes, everyone = genes[genes["site"].isin(betas.index)], unlike(range(12))
    yield planted(
        "melon: a male and a female swapped", betas, unlike(sex), swap, genes, {"sex": sex}
    )
    yield planted("melon: one array run twice", betas, everyone, copy, genes, {"sex": sex})
    yield planted("melon: 60% gaps, or 80% noise", betas, everyone, fail, genes, {"sex": sex})

    betas = read(data / "sample_checks/snp21_beta.csv")
    names = read(data / "sample_checks/snp21_samples.csv").loc[betas.columns, "name"]
    donors = names.str.split().str[0]
    stops = flags(betas, None, {"donor": donors}) is None
    yield ["snp21, with its own wrong names", "stops" if stops else "runs", "", ""]
    wrong = names.str.fullmatch(r"8\.\d+ (CD3|PMN)")
    donors = donors.mask(wrong, donors.map({"8.10": "8.24", "8.24": "8.10"})).to_numpy()
    yield planted(
        "snp21, corrected: two donors swapped", betas, unlike(donors), swap, None, {"donor": donors}
    )

    folder = data / "genotypes/tcell"
    betas, dosages = read(folder / "methylation.csv.gz"), read(folder / "genotypes.csv.gz")
    snps = read(folder / "snps.csv.gz").loc[dosages.index]
    about = {
        "iid": dosages.columns,
        "sid": snps.index,
        "bp_position": snps["pos"],
        "chromosome": snps["chrom"],
    }
    to_bed(scratch / "g.bed", np.array(dosages.T, float), {k: list(v) for k, v in about.items()})
    sites = read(folder / "sites.csv.gz").reset_index().set_axis(["site", "chr", "pos"], axis=1)
    options = {"genes": sites.assign(gene="A"), "genotypes": scratch / "g.bed"}
    yield planted(
        "tcell: two people swapped, by genotypes", betas, unlike(range(53)), swap, **options
    )

    for name in ("blood_ra", "brain_age"):
        failed = flags(read(data / "cohorts" / name / "beta.csv.gz"))
        yield [name, f"{failed.sum()} of {len(failed)}", "", ""]


def limits(data):
    """On each side of the limits: how many of melon's arrays are left out when so damaged."""
    betas = read(data / "sample_checks/melon_beta.csv.gz")
    sex = read(data / "sample_checks/melon_samples.csv").loc[betas.columns, "sex"].to_numpy()
    genes = pd.read_parquet(data / "annotation/hm450_hg19.parquet")
    genes = genes[genes["site"].isin(betas.index)]
    damages = {
        "missing": lambda own, _, share: own.mask(rng.random(len(own)) < share),
        "noise": lambda own, _, share: own.mask(rng.random(len(own)) < share, rng.random(len(own))),
        "from the other sex": lambda own, other, share: own + share * (other - own),
    }
    for name, damage in damages.items():
        counts = []
        for share in SHARES:
            failed = 0
            for at, column in enumerate(betas.columns[:6]):
                other = betas.loc[:, sex != sex[at]].iloc[:, 0]
                changed = betas.assign(**{column: damage(betas[column], other, share)})
                failed += flags(changed, genes, {"sex": sex})[at]
            counts.append(failed)
        yield [name, *counts]


def clean_genotypes(scratch, people=500, loci=40):
    """Heavy-tailed errors, arrays of unequal noise, and 2% of genotypes miscalled."""
    ids, places = [f"s{k}" for k in range(people)], 10**6 * np.arange(1, loci + 1)
    genes = pd.DataFrame(
        {"site": [f"cg{k}" for k in range(loci)], "gene": "A", "chr": "chr1", "pos": places}
    )
    about = {"iid": ids, "chromosome": ["1"] * loci, "bp_position": places}
    false = found = 0
    for _ in range(TRIALS):
        copies, strays = rng.binomial(2, 0.3, (2, loci, people))
        errors = 0.03 * rng.standard_t(4, copies.shape) * rng.lognormal(0, 0.3, people)
        values = 0.3 + rng.uniform(0.02, 0.2, (loci, 1)) * copies + errors
        called = np.where(rng.random(copies.shape) < 0.02, strays, copies)
        to_bed(scratch / "s.bed", np.array(called.T, float), about)
        swap(values, 0, 1)
        failed = flags(pd.DataFrame(values, genes["site"], ids), genes, genotypes=scratch / "s.bed")
        found, false = found + failed[:2].sum(), false + failed[2:].sum()
    return [
        f"{people} simulated people, {loci} loci: two swapped",
        "",
        f"{found} of {2 * TRIALS}",
        false,
    ]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    damages = ["Clean", "5% stray values", "20% gaps", "Compressed by 20%"]
    print_table(["Cells of", "Recognised as", *damages], other_cohorts())
    print_table(["50 real bloods", ""], real_blood(data))
    with TemporaryDirectory() as scratch:
        headers = ["Set", "Left out when clean", "Planted, and found", "Others left out"]
        print_table(headers, [*checks(data, Path(scratch)), clean_genotypes(Path(scratch))])
    print_table(
        ["Of 6 arrays, left out if this share is", *(f"{s:.0%}" for s in SHARES)], limits(data)
    )
