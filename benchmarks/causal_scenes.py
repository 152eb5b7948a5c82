"""Simulated cohorts with real linkage and real sites' noise, for causal_evidence.py."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed
from cohorts import dataset
from scipy.special import expit

import whichway as ww

REACH = 100_000
APART = 3_000_000
NULL_SITES = 1_000


def standard(values):
    return (values - values.mean(axis=-1, keepdims=True)) / values.std(axis=-1, keepdims=True)


@dataclass
class Real:
    """(variants × haplotypes) of a phased VCF, and (sites × people) of blood_ra."""

    haplotypes: np.ndarray
    positions: np.ndarray
    sites: np.ndarray

    @classmethod
    def load(cls, data: Path, vcf: Path):
        from cyvcf2 import VCF

        rows = [(one.POS, one.genotype.array()[:, :2].ravel() > 0) for one in VCF(str(vcf))]
        positions, haplotypes = (np.array(part) for part in zip(*rows, strict=True))
        beta = pd.read_csv(data / "cohorts/blood_ra/beta.csv.gz", index_col=0).dropna()
        return cls(haplotypes.astype(np.int8), positions, standard(beta.to_numpy()))


@dataclass
class Locus:
    """The variants around one place, by their `offsets` from it. Only some may be `typed`."""

    place: int
    offsets: np.ndarray
    dosages: np.ndarray
    typed: np.ndarray


class Cohort:
    """Each locus is a stretch of the real haplotypes, dealt out independently of the others."""

    def __init__(self, real, n, seed):
        self.real, self.n, self.rng = real, n, np.random.default_rng(seed)
        self.loci, self.sites, self.columns = [], [], {}
        self.origin = np.zeros(n, bool)

    def gaussian(self):
        return self.rng.normal(size=self.n)

    def noise(self):
        """A real site's values, shuffled."""
        values = self.real.sites[self.rng.integers(len(self.real.sites))]
        return standard(self.rng.choice(values, self.n, replace=self.n > len(values)))

    def locus(self, typed=1.0, reach=REACH):
        real, rng = self.real, self.rng
        centre = rng.choice(real.positions[np.abs(real.haplotypes.mean(axis=1) - 0.5) < 0.35])
        some = slice(*real.positions.searchsorted([centre - reach, centre + reach]))
        everyone = real.haplotypes.shape[1]
        # A second population descends from five haplotypes, so its frequencies have drifted.
        founders = rng.choice(rng.choice(everyone, 5), (2, self.n))
        drawn = np.where(self.origin, founders, rng.integers(everyone, size=(2, self.n)))
        dosages = sum(real.haplotypes[some].take(one, axis=1) for one in drawn)
        offsets = real.positions[some] - centre
        # The site lies in a gap, so that no variant is under its probe.
        is_typed = (rng.random(len(offsets)) < typed) & (np.abs(offsets - 300) > 50)
        self.loci.append(
            Locus(APART * (len(self.loci) + 1) + 300, offsets - 300, dosages, is_typed)
        )
        return self.loci[-1]

    def variants(self, locus, count=1, most_r2=0.3):
        """Some common variants of a locus, standardised, of which no two are closely linked."""
        common, chosen = locus.dosages[locus.dosages.std(axis=1) > 0.4], []
        for one in standard(self.rng.permutation(common).astype(float)):
            if all(np.mean(one * other) ** 2 <= most_r2 for other in chosen):
                chosen.append(one)
            if len(chosen) == count:
                break
        return chosen

    def mix(self, *parts, noise=None):
        """Of variance 1, from (loading, column) and noise."""
        explained = sum((loading * column for loading, column in parts), np.zeros(self.n))
        rest = max(1 - explained.var(), 0.05) ** 0.5
        return standard(explained + rest * (self.gaussian() if noise is None else noise))

    def site(self, truth, locus, *parts, error=0.0):
        """A site of the phenotype that is added next. Returns it without the error."""
        x = self.mix(*parts, noise=self.noise())
        measured = (1 - error) ** 0.5 * x + error**0.5 * self.noise()
        self.sites.append((truth, f"y{len(self.phenotypes)}", locus.place, measured))
        return x

    @property
    def phenotypes(self):
        return [name for name in self.columns if name.startswith("y")]

    def add(self, y):
        self.columns[f"y{len(self.phenotypes)}"] = y

    def scan(self, folder, **options):
        """The directions of the planted sites that became hits, with their `truth`."""
        ids = [f"S{number}" for number in range(self.n)]
        places = np.concatenate([one.place + one.offsets[one.typed] for one in self.loci])
        about = {"iid": ids, "bp_position": places, "sid": places.astype(str)}
        about |= {
            name: [value] * len(places)
            for name, value in (("chromosome", "1"), ("allele_1", "A"), ("allele_2", "G"))
        }
        dosages = np.vstack([one.dosages[one.typed] for one in self.loci])
        to_bed(folder / "cohort.bed", dosages.T, about, num_threads=1)
        planted = pd.DataFrame(self.sites, columns=["truth", "phenotype", "pos", "values"])
        values = np.vstack([*planted.pop("values"), self.rng.normal(size=(NULL_SITES, self.n))])
        ds = dataset(expit(0.2 * values), **self.columns).assign_coords(sample=ids)
        planted["site"] = planted["gene"] = ds["site"].values[: len(planted)]
        genes = planted[["site", "gene", "pos"]].assign(chr="1")
        options = {"genotypes": folder / "cohort.bed", "threads": 1} | options
        self.result = ww.scan(ds, self.phenotypes, genes=genes, **options)
        return planted[["site", "phenotype", "truth"]].merge(self.result.table("directions"))
