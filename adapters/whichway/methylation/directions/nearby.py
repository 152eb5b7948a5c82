"""The genotypes' part in the stage: the variants near the hits, and ancestry.

People of different ancestry differ at many variants, many sites and in the phenotype, which would
make each of those variants look like an instrument with an effect. It is measured by the principal
components of variants from all over the genome.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from whichway.data.memory import release_memory
from whichway.io.genotypes import Genotypes, Panel, Stretches
from whichway.methylation.directions.hits import Hits
from whichway.methylation.directions.screening import MOST_UNTYPED
from whichway.methylation.scan import Scan
from whichway_core import Floats, Ints
from whichway_numerics.residuals import centred

VARIANTS = 5_000
FEWEST_VARIANTS = 100
MOST_COMPONENTS = 10
COMMON_VARIANCE = 0.08  # That of an allele with a frequency of about 4%.
STRETCH = 2_000_000
BETWEEN_STRETCHES = 200_000
MOST_IN_A_STRETCH = 200
# A pattern that holds less than this share of one variant is only a rare haplotype.
LEAST_PATTERN = 0.5
ABOVE_NOISE = 1.1


@dataclass(frozen=True, eq=False)
class Nearby:
    """`people` is `Genotypes.people`, and `other_build` a build of theirs that the sites' is not.

    `ancestry` is (samples × components), 0 for a sample without genotypes. The evidence for it
    amounts to so many `unlinked` variants.
    """

    panel: Panel
    window: int
    other_build: str | None
    people: Ints
    ancestry: Floats
    unlinked: int


@contextmanager
def open_nearby(
    scan: Scan, genotypes: Genotypes | None, hits: Sequence[Hits]
) -> Iterator[Nearby | None]:
    """List the variants near any term's hits. Gives None without genotypes, or without hits."""
    options = scan.plan.settings.genotypes
    if not (options and genotypes and any(len(one.rows) for one in hits)):
        yield None
        return
    theirs, ours = {options.build} if options.build else genotypes.builds, scan.cohort.build
    other_build = min(theirs - {ours}, default=None) if ours else None
    chromosomes = np.concatenate([one.chromosomes for one in hits])
    positions = np.concatenate([one.positions for one in hits])
    placed = (chromosomes != "") & (other_build is None)
    windows = Stretches.around(chromosomes[placed], positions[placed], options.window)
    with Panel.open(genotypes, windows, VARIANTS) as panel:
        people = genotypes.people
        ancestry = _ancestry(panel, people)
        release_memory()
        yield Nearby(panel, options.window, other_build, people, *ancestry)


def _ancestry(panel: Panel, people: Ints) -> tuple[Floats, int]:
    """The components that stand above noise, and the number of patterns that they come from."""
    codes, firsts, person = np.unique(people, return_index=True, return_inverse=True)
    samples = firsts[codes >= 0]
    rows = np.vstack([np.empty((0, len(samples)), np.float32), *_patterns(panel, samples)])
    found = _components(rows) if min(rows.shape) > 1 else np.empty((len(samples), 0))
    by_person = np.zeros((len(codes), found.shape[1]))
    by_person[codes >= 0] = found
    return by_person[person], len(rows)


def _patterns(panel: Panel, samples: Ints) -> Iterator[Floats]:
    """For each stretch of the genome, its common variants as uncorrelated rows of length 1.

    Linkage would otherwise make components of its own, and taking those out would take the
    instruments out. What is left to find is what distant stretches have in common.
    """
    for track in panel.spread:
        dosages = track.variants(slice(None)).dosages(slice(None), samples)
        filled, missing = centred(dosages), np.isnan(dosages).mean(axis=1)
        good = (filled.var(axis=1) >= COMMON_VARIANCE) & (missing <= MOST_UNTYPED)
        unit = filled[good] / np.linalg.norm(filled[good], axis=1, keepdims=True)
        for stretch in (unit[some] for some in _stretches(track.positions[good])):
            few = stretch[:: len(stretch) // MOST_IN_A_STRETCH + 1]
            sizes, mixes = np.linalg.eigh(few @ few.T)
            kept = sizes > LEAST_PATTERN
            yield (mixes[:, kept] / np.sqrt(sizes[kept])).T @ few


def _stretches(positions: Ints) -> Iterator[slice]:
    """Runs of these increasing positions, with gaps between them that little linkage crosses."""
    start = 0
    while start < len(positions):
        stop = int(positions.searchsorted(positions[start] + STRETCH))
        yield slice(start, stop)
        start = int(positions.searchsorted(positions[stop - 1] + BETWEEN_STRETCHES))


def _components(rows: Floats) -> Floats:
    from scipy.sparse.linalg import svds

    count, ratio = min(MOST_COMPONENTS, min(rows.shape) - 1), rows.shape[0] / rows.shape[1]
    _, singular, scores = svds(rows, count, v0=np.cos(np.arange(min(rows.shape))), tol=1e-3)
    # The largest eigenvalue of unrelated rows (Marchenko and Pastur's edge) or, if that is more,
    # of a pattern that two neighbouring stretches share.
    noise = (1 + np.sqrt(ratio)) ** 2 if ratio > 1 else 2 * (1 + ratio)
    return np.asarray(scores[singular**2 > ABOVE_NOISE * noise][::-1].T, float)
