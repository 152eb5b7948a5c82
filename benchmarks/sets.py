"""False and true discoveries of gene sets, on the 450K map: python benchmarks/sets.py DATA."""

import argparse
import gzip
import time
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse, stats

import whichway as ww
from whichway.data.significance import q_values

SAMPLES, FACTORS = 100, 6
SCENES = ("null", "groups", "scattered hits", "few strong", "many weak")
# The share of a set's genes that are moved, the share of their sites beyond one, and by how much.
PLANTED = {"few strong": (0.15, 0, 0.9), "many weak": (0.5, 0.3, 0.25)}


class Map:
    def __init__(self, data: Path, every: int):
        table = pd.read_parquet(data / "annotation" / "hm450_hg19.parquet")[::every]
        self.sites = table["site"].to_numpy(object)
        genes = table.assign(gene=table["gene"].str.split(";"), row=np.arange(len(table)))
        self.links = genes.explode("gene").dropna(subset="gene").query("gene != ''")
        codes, self.genes = pd.factorize(self.links["gene"])
        self.of_gene = sparse.csr_array(
            (np.ones(len(codes)), (codes, self.links["row"])), (len(self.genes), len(table))
        )
        self.gmt = data / "annotation" / "go_bp.gmt.gz"
        with gzip.open(self.gmt, "rt") as lines:
            cells = [line.rstrip("\n").split("\t") for line in lines]
        places = [self.genes.get_indexer(one[2:]) for one in cells]
        self.sets = {one[0]: at[at >= 0] for one, at in zip(cells, places, strict=True)}

    def sites_in(self, genes):
        return np.unique(self.of_gene[genes].indices)


def study(rng, where: Map, scene: str):
    """Sites are correlated within genes; each hidden factor favours the genes of some sets."""
    count, names = len(where.sites), list(where.sets)
    people = np.arange(SAMPLES) // 2 if scene == "groups" else np.arange(SAMPLES)
    values = rng.standard_normal((count, SAMPLES), np.float32)
    shared = rng.standard_normal((len(where.genes), SAMPLES), np.float32)[:, people]
    values += 0.6 * (where.of_gene.T.astype(np.float32) @ shared)
    factors, age = rng.normal(size=(FACTORS, SAMPLES)), rng.normal(size=SAMPLES)
    loadings = 0.15 * rng.standard_normal((count, FACTORS + 1), np.float32)
    for factor in range(FACTORS):
        for name in rng.choice(names, 10):
            loadings[where.sites_in(where.sets[name]), factor] += 0.35
    values += loadings @ np.vstack([factors, age]).astype(np.float32)
    y = rng.normal(size=SAMPLES)[people] + (scene != "groups") * 0.4 * (age + factors[0])
    y, planted, moved = y / y.std(), None, []
    if scene == "scattered hits":
        moved = rng.choice(count, count // 200, replace=False)
    elif scene in PLANTED:
        planted = rng.choice([name for name in names if 30 <= len(where.sets[name]) <= 150])
        genes = rng.permutation(where.sets[planted])[
            : int(PLANTED[scene][0] * len(where.sets[planted]))
        ]
        _, taken, size = PLANTED[scene]
        own = [rng.permutation(where.sites_in([gene])) for gene in genes]
        values[np.concatenate([one[: 1 + int(taken * len(one))] for one in own])] += size * y
        moved = rng.choice(count, count // 2000)
    values[moved] += rng.uniform(0.3, 0.9, (len(moved), 1)) * y
    columns = {"y": y, "age": age, "person": [f"p{one}" for one in people]}
    variables = {name: ("sample", column) for name, column in columns.items()}
    coords = {"site": where.sites, "sample": [f"s{one}" for one in range(SAMPLES)]}
    return xr.Dataset({"methylation": (("site", "sample"), values), **variables}, coords), planted


def gometh(where: Map, sites: pd.DataFrame):
    """Its method: Wallenius' test of the genes with a hit, with odds from their numbers of sites.

    As its manual advises, the best 1,000 sites stand in where few are significant.
    """
    hits = sites["q"].to_numpy() <= 0.05
    hits = hits if hits.sum() >= 50 else sites["p"].rank().to_numpy() <= 1000
    marked, sizes = where.of_gene @ hits > 0, where.of_gene.sum(axis=1)
    bins = pd.qcut(sizes, 20, labels=False, duplicates="drop")
    chance = pd.Series(marked).groupby(bins).transform("mean").to_numpy() + 1e-6
    p = np.ones(len(where.sets))
    for number, genes in enumerate(where.sets.values()):
        if stats.poisson.sf(marked[genes].sum() - 1, chance[genes].sum()) < 0.01:
            odds = chance[genes].mean() / np.delete(chance, genes).mean()
            law = stats.nchypergeom_wallenius(len(marked), len(genes), marked.sum(), odds)
            p[number] = 1 - law.pmf(np.arange(marked[genes].sum())).sum()
    return pd.Series(q_values(np.maximum(p, 0)), list(where.sets))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--studies", type=int, default=50)
    parser.add_argument("--every", type=int, default=1, help="keep one site in so many")
    parser.add_argument("--scenes", nargs="+", default=SCENES)
    options = parser.parse_args()
    where = Map(options.data, options.every)
    genes = where.links[["site", "gene"]]
    for scene in options.scenes:
        found, peer, start = [], [], time.process_time()
        for seed in range(options.studies):
            ds, planted = study(np.random.default_rng([seed, SCENES.index(scene)]), where, scene)
            result = ww.scan(ds, "y", "age", genes, sets=where.gmt, directions=False)
            q = result.table("sets").set_index("set")["q"]
            found.append((q[planted] if planted else q.min()) <= 0.05)
            if planted:
                peer.append(gometh(where, result.table("sites"))[planted] <= 0.05)
        beside = f"; gometh's method {np.mean(peer):.2f}" if peer else ""
        spent = (time.process_time() - start) / options.studies
        print(f"{scene}: {np.mean(found):.2f} of studies{beside} ({spent:.1f} s each)", flush=True)


if __name__ == "__main__":
    main()
