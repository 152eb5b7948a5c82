"""Replicates and relatives, found in the matrix itself.

Two samples are linked when they resemble each other given all the others, which is their partial
correlation over the sites. Cell mix and batches make many samples alike, and so explain
themselves away; a person's own methylation does not.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from whichway.methylation.structure.patterns import noise_edge, without
from whichway_core import Floats, Ints

FEWEST_SAMPLES = 12
LARGEST_SIDE = 2_000
MOST_CELLS = 16_000_000
MOST_LEVELLED = 50
BLOCK_CELLS = 4_000_000
FALSE_LINKS = 1e-4
WEAKEST_LINK = 0.05
# A link of this strength inflates little unless there are many, and chance gives a few.
WEAK_LINK = 0.2
MANY = 0.1
LIKELY_Z = 2.5
LEAST_DENSITY = 0.4
NEARLY_ALL = 0.8
TIGHT = (0.5, 0.65, 0.8)
LARGE = 4
# Fewer clusters than this are more likely the arms of an experiment than people.
FEWEST_CLUSTERS = 6


@dataclass(frozen=True, eq=False)
class _Links:
    """The pairs of samples that may belong together; strangers scatter by `spread`."""

    first: Ints
    second: Ints
    strength: Floats
    spread: float


def find_relatives(sites: Floats, known: Floats) -> Ints | None:
    """Codes of the groups of samples that resemble each other, or None if there are none.

    Parameters
    ----------
    sites
        (samples × sites) scores, with noise of about the same size everywhere.
    known
        An orthonormal basis of the intercept and the covariates.
    """
    n = len(sites)
    if n - known.shape[1] < FEWEST_SAMPLES - 1:
        return None
    sites = sites[:, : None if n <= LARGEST_SIDE else min(LARGEST_SIDE, MOST_CELLS // n)]
    variances, vectors = _spectrum(sites, known)
    freedom, width = n - known.shape[1], sites.shape[1]
    ridge = np.median(variances) * min(max(n / width, 0.1), 1)
    noise = np.median(variances) * min(width / n, 1)
    broad = int(np.sum(variances > noise * noise_edge(freedom, width)))
    if n <= LARGEST_SIDE and (codes := _large_clusters(vectors[:, :broad])) is not None:
        return codes
    levelled = np.minimum(variances, variances[min(broad, n // 5, MOST_LEVELLED)])
    shares = levelled / (levelled + ridge)
    # The covariates' directions get the average share, so that they link nobody.
    parts = [vectors * np.sqrt(shares), known * np.sqrt(shares.sum() / freedom)]
    sizes = np.bincount(codes := _clusters(_links(np.hstack(parts, dtype=np.float32), width), n))
    is_experiment = sizes[sizes > 1].sum() > n / 2 and np.sum(sizes > 1) < FEWEST_CLUSTERS
    return None if sizes.max() == 1 or is_experiment else codes


def _spectrum(sites: Floats, known: Floats) -> tuple[Floats, Floats]:
    """All principal components of the residuals, strongest first, by way of the shorter side."""
    n, width = sites.shape
    residuals = without(sites, known)
    product = residuals @ residuals.T if n <= width else residuals.T @ residuals
    squares, vectors = np.linalg.eigh(product)
    kept = slice(None, -1 - min(n - known.shape[1], width), -1)
    squares, vectors = np.maximum(squares[kept], 1e-6 * squares[-1]), vectors[:, kept]
    return squares / width, vectors if n <= width else residuals @ (vectors / np.sqrt(squares))


def _large_clusters(vectors: Floats) -> Ints | None:
    """A few people with many samples each, or plates: tight clusters in the broad patterns."""
    n, count = vectors.shape
    if count < FEWEST_CLUSTERS - 1:
        return None
    directions = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    cosines = directions @ directions.T
    for least in TIGHT:
        close = cosines > least
        codes: Ints = connected_components(csr_array(close), directed=False)[1].astype(np.intp)
        sizes = np.bincount(codes)
        large = sizes >= LARGE
        is_tight = close.sum() >= NEARLY_ALL * np.sum(sizes**2)
        if is_tight and sizes[large].sum() >= NEARLY_ALL * n:
            return codes if FEWEST_CLUSTERS <= large.sum() <= count + 1 else None
    return None


def _links(columns: Floats, sites: int) -> _Links:
    """The partial correlations that stand out, where the precision is I − columns columnsᵀ."""
    n = len(columns)
    scaled = columns / np.sqrt(np.maximum(1 - np.sum(columns**2, axis=1, keepdims=True), 1e-6))
    some = scaled[:: -(-n // 500)]
    strangers = (some @ some.T)[np.triu_indices(len(some), 1)]
    middle = np.median(strangers)
    spread = max(np.median(np.abs(strangers - middle)) / ndtri(0.75), 0.5 / np.sqrt(sites + n))
    # Chance gives each sample no more than a few candidates.
    likely, found = max(LIKELY_Z, -ndtri(min(3 / n, 0.5))), []
    step = max(BLOCK_CELLS // n, 1)
    for start in range(0, n, step):
        block = scaled[start : start + step] @ scaled[start:].T - middle
        rows, others = np.nonzero(block > max(likely * spread, WEAKEST_LINK))
        rows, others = rows[rows < others], others[rows < others]
        found.append((start + rows, start + others, block[rows, others]))
    first, second, strength = map(np.concatenate, zip(*found, strict=True))
    return _Links(first, second, strength, float(spread))


def _clusters(links: _Links, n: int) -> Ints:
    first, second, strength = links.first, links.second, links.strength
    sure = strength > -ndtri(FALSE_LINKS / (n * (n - 1) / 2)) * links.spread
    linked = np.isin(np.arange(n), [first[sure], second[sure]])
    if linked.mean() < MANY:
        sure &= strength > max(WEAK_LINK, 8 * links.spread)
    elif linked.mean() > 2 * MANY:
        # Where groups are the rule, a wrong link costs less than a missed one.
        best = np.zeros(n, strength.dtype)
        np.maximum.at(best, np.concatenate([first, second]), np.tile(strength, 2))
        sure |= (strength == best[first]) & (strength == best[second])
    first, second, strength = first[sure], second[sure], strength[sure]
    while True:
        graph = coo_array((np.ones(len(first)), (first, second)), (n, n))
        codes: Ints = connected_components(graph, directed=False)[1].astype(np.intp)
        sizes = np.bincount(codes)
        pairs = np.bincount(codes[first], minlength=len(sizes))
        # A chain of acquaintances is no family: it loses its weakest links until it falls apart.
        loose = (pairs < LEAST_DENSITY * sizes * (sizes - 1) / 2)[codes[first]]
        if not loose.any():
            return codes
        kept = ~loose | (strength > np.quantile(strength[loose], 0.05))
        first, second, strength = first[kept], second[kept], strength[kept]
