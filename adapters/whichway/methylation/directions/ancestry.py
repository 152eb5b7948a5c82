"""Ancestry, as the principal components of variants from all over the genome.

People of different ancestry differ at many variants, many sites and in the phenotype, which would
make each of those variants look like an instrument with an effect.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway.io.genotypes import Panel
from whichway.methylation.directions.linear import filled
from whichway_core import Floats, Ints, Mask

VARIANTS = 5_000
FEWEST_VARIANTS = 100
MOST_COMPONENTS = 10
LEAST_VARIANCE = 0.08  # That of an allele with a frequency of about 4%.
MOST_MISSING = 0.25
LINKAGE_REACH = 1_000_000
LINKAGE_NEIGHBOURS = 50
MOST_LINKAGE = 0.2  # r²
ABOVE_NOISE = 1.1
MOST_FROM_ONE_PLACE = 1 / 3


@dataclass(frozen=True, eq=False)
class Ancestry:
    """(samples × components), 0 for a sample without genotypes, from this many variants."""

    components: Floats
    variants: int


def estimate_ancestry(panel: Panel, people: Ints) -> Ancestry:
    """The components that stand above noise. `people` is `Genotypes.people`."""
    codes, firsts, person = np.unique(people, return_index=True, return_inverse=True)
    rows, places = _unlinked_variants(panel, firsts[codes >= 0])
    found = _components(rows, places) if min(rows.shape) > 1 else np.empty((rows.shape[1], 0))
    by_person = np.zeros((len(codes), found.shape[1]))
    by_person[codes >= 0] = found
    return Ancestry(by_person[person], len(rows))


def _unlinked_variants(panel: Panel, samples: Ints) -> tuple[Floats, Ints]:
    """(variants × samples) common variants of unit length, and a code for each one's megabase."""
    rows, places = [np.empty((0, len(samples)), np.float32)], []
    for track in panel.spread:
        variants = track.variants(slice(None))
        dosages = variants.dosages(slice(None), samples)
        centred = filled(dosages)
        good = (centred.var(axis=1) >= LEAST_VARIANCE) & (
            np.isnan(dosages).mean(axis=1) <= MOST_MISSING
        )
        unit = centred[good] / np.linalg.norm(centred[good], axis=1, keepdims=True)
        positions = variants.positions[good]
        kept = _is_unlinked(unit, positions)
        rows.append(unit[kept])
        places += [f"{track.chromosome}:{place}" for place in positions[kept] // LINKAGE_REACH]
    return np.vstack(rows), pd.factorize(np.array(places, object))[0]


def _is_unlinked(unit: Floats, positions: Ints) -> Mask:
    kept = np.zeros(len(unit), bool)
    for row, first in enumerate(positions.searchsorted(positions - LINKAGE_REACH)):
        before = np.flatnonzero(kept[first:row])[-LINKAGE_NEIGHBOURS:] + first
        kept[row] = ((unit[before] @ unit[row]) ** 2 <= MOST_LINKAGE).all()
    return kept


def _components(rows: Floats, places: Ints) -> Floats:
    from scipy.sparse.linalg import svds

    variants, people = rows.shape
    count = min(MOST_COMPONENTS, min(rows.shape) - 1)
    loadings, singular, scores = svds(rows, count, v0=np.cos(np.arange(min(rows.shape))), tol=1e-3)
    # Marchenko and Pastur's edge: the largest eigenvalue that unrelated variants would give.
    stands_out = singular**2 > ABOVE_NOISE * (1 + np.sqrt(variants / people)) ** 2
    # One that comes from a single place is linkage. Taking it out would remove an instrument.
    heaviest = np.array([np.bincount(places, column**2).max() for column in loadings.T])
    return np.asarray(scores[stands_out & (heaviest <= MOST_FROM_ONE_PLACE)][::-1].T, float)
