"""A phenotype's polygenic score, from a GWAS's weights and the study's own genotypes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway.data.summary_options import GwasOptions
from whichway.genetics.alleles import match_alleles
from whichway.genetics.mqtls import windows_around
from whichway.io.genotypes import Genotypes, Panel, Track
from whichway.io.summary_statistics import Selection, SummaryFiles
from whichway.methylation.directions.screening import LEAST_VARIANCE, MOST_UNTYPED, are_linked
from whichway.methylation.directions.sources import DirectionSources
from whichway.methylation.scan import Scan
from whichway_core import Array, Floats, Instrument, Ints
from whichway_core.locus import GENOME_WIDE_Z
from whichway_numerics.residuals import centred

LINKAGE_REACH = 1_000_000
# Each part costs the test of their agreement a degree of freedom, and weak ones add little.
MOST_PARTS = 100
SAMPLES_FOR_A_PART = 10


@dataclass(frozen=True, eq=False)
class Score:
    """`terms` is (variants × all samples), the largest first: each one's weighted dosage.

    It is NaN for a sample without genotypes, and 0 for a missing genotype.
    """

    terms: Floats
    chromosomes: Array
    positions: Ints
    window: int

    def instrument(self, samples: Ints) -> Instrument:
        """Their sum, with the largest terms as its parts."""
        count = min(MOST_PARTS, len(samples) // SAMPLES_FOR_A_PART)
        whole, parts = self.terms.sum(axis=0)[samples, None], self.terms[:count, samples].T
        return Instrument(whole, parts=parts)

    def near(self, chromosome: str, position: int, samples: Ints) -> Floats:
        """(samples × few): the terms that lie within a site's `window`."""
        is_close = np.abs(self.positions - position) <= self.window
        near: Floats = self.terms[np.ix_(is_close & (self.chromosomes == chromosome), samples)].T
        return near


def build_scores(
    scan: Scan, sources: DirectionSources, terms: Iterable[str]
) -> dict[str, Score | None]:
    """For those of the terms that have a GWAS and genotypes, and no instrument of their own."""
    settings, genotypes = scan.plan.settings, sources.genotypes
    if not (genotypes and settings.genotypes):
        return {}
    lacking = [term for term in terms if not sources.instruments[term]]
    wanted = {term: sources.gwas[term] for term in lacking if term in sources.gwas}
    window = settings.genotypes.window
    built = {name: _score(genotypes, settings.gwas[name], window) for name in set(wanted.values())}
    return {term: built[name] for term, name in wanted.items()}


def _score(genotypes: Genotypes, gwas: GwasOptions, window: int) -> Score | None:
    """Of the unlinked, genome-wide significant variants that the genotypes have; None without."""
    significant = SummaryFiles.open(gwas).read(Selection(least_z=GENOME_WIDE_Z)).query("pos > 0")
    with Panel.open(genotypes, windows_around(significant, 0), 0) as panel:
        found = [
            (term, name, position)
            for name, weights in weights_in(panel, significant, gwas).groupby("chr", observed=True)
            for term, position in _clumped(panel.near[str(name)], weights)
        ]
    if not found:
        return None
    found.sort(key=lambda one: -float(one[0] @ one[0]))
    terms, chromosomes, positions = zip(*found, strict=True)
    known = np.where(genotypes.people >= 0, np.array(terms), np.nan)
    return Score(known, np.array(chromosomes, object), np.array(positions), window)


def weights_in(panel: Panel, variants: pd.DataFrame, options: GwasOptions) -> pd.DataFrame:
    """The panel's list of those `variants` that it has, with `z` and `beta` for its allele."""
    listed, names = panel.listed(), ("the genotypes", str(options.path[0]))
    found = match_alleles(listed, variants, names, mixed_strands=options.mixed_strands)
    theirs = variants.take(found.right)
    turned = {name: found.signs * theirs[name].to_numpy(np.float64) for name in ("beta", "z")}
    return listed.take(found.left).assign(**turned)


def _clumped(track: Track, weights: pd.DataFrame) -> Iterator[tuple[Floats, int]]:
    """The term and position of the strongest variant, then of the next that is unlinked to it…"""
    rows, positions, beta, z = (weights[name].to_numpy() for name in ("row", "pos", "beta", "z"))
    samples, left = np.arange(len(track.columns)), np.ones(len(rows), bool)
    genotyped = track.columns >= 0
    for best in np.argsort(-np.abs(z), kind="stable"):
        if not left[best]:
            continue
        near = np.flatnonzero(left & (np.abs(positions - positions[best]) <= LINKAGE_REACH))
        dosages = track.variants(rows[near]).dosages(slice(None), samples)
        at, left[best] = int(near.searchsorted(best)), False
        lead = centred(dosages[at])
        variance = lead @ lead / genotyped.sum()
        if variance >= LEAST_VARIANCE and np.isnan(dosages[at, genotyped]).mean() <= MOST_UNTYPED:
            left[near[are_linked(dosages, at)]] = False
            # In a GWAS of z-scores alone, each effect is in proportion to z over the allele's SD.
            weight = beta[best] if np.isfinite(beta).all() else z[best] / np.sqrt(variance)
            yield lead * np.float32(weight), int(positions[best])
