"""Simulated scans with real linkage and real sites' noise, for causal_evidence.py."""

import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed
from cohorts import dataset

import whichway as ww

QTLTOOLS = Path("/usr/share/doc/qtltools/examples/examples.tar.xz")
VCF = "genotypes.chr22.vcf.gz"
REACH = 100_000
APART = 3_000_000
NULL_SITES = 2_000


def standard(values):
    return (values - values.mean(axis=-1, keepdims=True)) / values.std(axis=-1, keepdims=True)


@dataclass
class Real:
    """(variants × haplotypes) of 1000 Genomes' chr22, and (sites × people) of blood_ra."""

    haplotypes: np.ndarray
    positions: np.ndarray
    sites: np.ndarray

    @classmethod
    def load(cls, data, scratch):
        from cyvcf2 import VCF as Reader

        with tarfile.open(QTLTOOLS) as archive:
            (scratch / VCF).write_bytes(archive.extractfile(f"./{VCF}").read())
        rows = [(v.POS, v.genotype.array()[:, :2].ravel() > 0) for v in Reader(str(scratch / VCF))]
        positions, haplotypes = (np.array(part) for part in zip(*rows, strict=True))
        beta = pd.read_csv(data / "cohorts/blood_ra/beta.csv.gz", index_col=0).dropna()
        return cls(haplotypes.astype(np.int8), positions, standard(beta.to_numpy()))


class Scene:
    """One cohort. Each site gets a stretch of chr22 of its own, dealt out independently."""

    def __init__(self, real, n, seed, scratch):
        self.real, self.n, self.scratch = real, n, scratch
        self.rng = np.random.default_rng(seed)
        self.loci, self.sites = [], {}
        self.origin = np.zeros(n, bool)

    def gaussian(self):
        return self.rng.normal(size=self.n)

    def noise(self):
        """A real site's values, shuffled."""
        values = self.real.sites[self.rng.integers(len(self.real.sites))]
        return standard(self.rng.choice(values, self.n, replace=self.n > len(values)))

    def locus(self):
        """A new locus's number, and a common variant 1 to 20 kb from its site."""
        real, rng = self.real, self.rng
        while True:
            own = rng.integers(len(real.positions))
            if 0.1 < real.haplotypes[own].mean() < 0.9:
                break
        site = real.positions[own] + rng.choice([-1, 1]) * rng.integers(1_000, 20_000)
        first, stop = real.positions.searchsorted([site - REACH, site + REACH])
        everyone = real.haplotypes.shape[1]
        # A second population descends from five haplotypes, so its frequencies have drifted.
        founders = rng.choice(rng.choice(everyone, 5), (2, self.n))
        drawn = np.where(self.origin, founders, rng.integers(everyone, size=(2, self.n)))
        dosages = sum(real.haplotypes[first:stop].take(one, axis=1) for one in drawn)
        self.loci.append((real.positions[first:stop] - site, dosages))
        return len(self.loci) - 1, standard(dosages[own - first].astype(float))

    def linked(self, low, high):
        """A locus, its variant, and another whose r² with that lies in this range."""
        while True:
            locus, variant = self.locus()
            dosages = self.loci[locus][1]
            others = standard(dosages[dosages.std(axis=1) > 0.3].astype(float))
            r = others @ variant / self.n
            if len(fitting := np.flatnonzero((low < r**2) & (r**2 <= high))):
                chosen = self.rng.choice(fitting)
                return locus, variant, others[chosen] * np.sign(r[chosen])
            self.loci.pop()

    def site(self, truth, share, *parts, at=None, error=0.0):
        """A site of variance 1: its variant explains `share`, and `parts` are (loading, column)."""
        locus, variant = at or self.locus()
        rest = 1 - share - sum(loading**2 for loading, _ in parts)
        x = share**0.5 * variant + sum(a * part for a, part in parts) + rest**0.5 * self.noise()
        self.sites[locus] = truth, (1 - error) ** 0.5 * x + error**0.5 * self.noise()
        return x

    def causes(self, count, share=0.3, **options):
        """The (loading, column) of some true causes, each with r = 0.25."""
        return [(0.25, self.site("cause", share, **options)) for _ in range(count)]

    def phenotype(self, *parts):
        rest = 1 - sum(loading**2 for loading, _ in parts)
        return sum(loading * part for loading, part in parts) + rest**0.5 * self.gaussian()

    def scan(self, y, **options):
        """The table of directions for the planted sites, with their `truth`."""
        loci, ids = list(self.sites), [f"S{number}" for number in range(self.n)]
        places = [APART * (number + 1) + offsets for number, (offsets, _) in enumerate(self.loci)]
        places = np.concatenate(places)
        about = {"iid": ids, "chromosome": ["1"] * len(places), "bp_position": places}
        self.dosages = np.vstack([dosages for _, dosages in self.loci])
        about["sid"] = np.arange(len(places)).astype(str)
        to_bed(self.scratch / "scene.bed", self.dosages.T, about, num_threads=1)
        null = self.rng.standard_normal((NULL_SITES, self.n), np.float32)
        ds = dataset(np.vstack([[self.sites[locus][1] for locus in loci], null]), y=y)
        names = ds["site"].values[: len(loci)]
        genes = {"site": names, "gene": names, "chr": "1", "pos": APART * (np.array(loci) + 1)}
        quick = {"statistic": "linear", "factors": 0, "groups": False, "direction_statistics": []}
        result = ww.scan(
            ds.assign_coords(sample=ids),
            "y",
            genes=genes,
            genotypes=self.scratch / "scene.bed",
            threads=1,
            **quick | options,
        )
        truth = pd.DataFrame(self.sites.values(), names, ["truth", "values"])
        return truth.join(result.table("directions").set_index("site"), how="inner")
