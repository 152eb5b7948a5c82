"""Replicates and relatives, found in the matrix itself.

Two samples are linked when they resemble each other given all the others, which is their partial
correlation over the sites. Cell mix and batches make many samples alike, and so explain
themselves away; a person's own methylation does not.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.special import ndtri

from whichway.design.groups import renumbered
from whichway.methylation.structure import limits
from whichway.methylation.structure.patterns import noise_edge
from whichway_core import Array, Floats, Ints, Mask
from whichway_numerics.basis import NEGLIGIBLE
from whichway_numerics.residuals import without

LINK = np.dtype([("first", np.intp), ("second", np.intp), ("strength", "f4"), ("z", "f4")])
"""Two samples that may belong together; `z` is `strength` over strangers' scatter."""


def find_relatives(whitened: Floats, known: Floats, threads: int = 1) -> Ints | None:
    """Codes of the groups of samples that resemble each other, or None if there are none.

    Parameters
    ----------
    whitened
        (samples × sites) scores, whose noise has about the same size everywhere.
    known
        An orthonormal basis of the intercept and the covariates.
    """
    n, freedom = len(known), len(known) - known.shape[1]
    if freedom < 2 * limits.FEWEST_CLUSTERS - 1:
        return None
    if n > limits.LARGEST_EXACT:  # Every pair is compared, so larger studies get fewer sites.
        width = max(min(limits.LINK_CELLS // n, limits.PILOT_SITES), limits.PILOT_SITES // 2)
        whitened = whitened[:, :width]
    width = whitened.shape[1]
    variances, vectors = _spectrum(whitened, known)
    noise = np.median(variances) * min(width / n, 1)
    broad = int(np.sum(variances > noise * noise_edge(freedom, width)))

    def levelled(count: int) -> Floats:
        """The variances with up to so many of the strongest patterns brought down to the next."""
        lowered: Floats = np.minimum(variances, variances[min(broad, count, limits.MOST_FACTORS)])
        return lowered

    def root(weights: Floats) -> Floats:
        """The covariates' directions get the average weight, so that they link nobody."""
        parts = [vectors * np.sqrt(weights), known * np.sqrt(weights.sum() / freedom)]
        return np.hstack(parts, dtype=np.float32)

    # The precision matrix is I − columns columnsᵀ, with a ridge where the sites are few.
    level = levelled(2 * n // limits.SAMPLES_PER_FACTOR)
    columns = root(level / (level + level.mean() * np.clip(n / width, 0.1, 1)))
    leverages = np.sum(columns**2, axis=1)
    # The ridge shrinks a correlation by the mean leverage, which is small in a large study.
    links = _links(columns, (1 - leverages) * leverages.mean(), width, threads)
    sure, z, ends = _sure(links, n), links["z"], np.array([links["first"], links["second"]])
    degrees = np.bincount(ends[:, sure].ravel(), minlength=n)
    share = np.mean(degrees > 0)
    if share < limits.MOSTLY and (codes := _large_clusters(vectors[:, :broad])) is not None:
        return codes
    if share < limits.FOLLOWS:
        clear = _sure(links, n, 1.25) & (links["strength"] > limits.STRONG_LINK)
        return _groups(links[clear], n)
    # Where groups are the rule, a wrong link costs less than a missed one.
    best = np.zeros(n, z.dtype)
    np.maximum.at(best, ends.ravel(), np.tile(z, 2))
    found = links[sure | ((z == best[ends]).all(axis=0) & (share > 2 * limits.FOLLOWS))]
    # The members of a family explain each other away in part, so plain correlation counts too.
    # With far more samples than sites, the two are all but the same.
    if np.mean(degrees > 1) > share * limits.FOLLOWS and n < 2 * width:
        columns = root(levelled(n // limits.SAMPLES_PER_FACTOR))
        plain = _links(columns, np.sum(columns**2, axis=1), width, threads)
        if len(plain := plain[_sure(plain, n)]):
            found = np.append(found, plain[plain["z"] > 0.6 * np.median(plain["z"])])
    return _groups(found, n)


def components(first: Ints, second: Ints, count: int) -> Ints:
    """A code for each of `count` things, equal for those that these pairs connect."""
    if not len(first):  # As in most studies, which then need not wait for the import.
        return np.arange(count)
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(first)), (first, second)), (count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.intp)


def _spectrum(whitened: Floats, known: Floats) -> tuple[Floats, Floats]:
    """All principal components of the residuals, strongest first, by way of the shorter side."""
    n, width = whitened.shape
    if n <= width:  # Adjusting both sides of the product spares a copy of the sites.
        product = without(without(whitened @ whitened.T, known).T, known)
    else:
        residuals = without(whitened, known)
        product = residuals.T @ residuals
    squares, vectors = np.linalg.eigh(product)
    kept = slice(None, -1 - min(n - known.shape[1], width), -1)
    squares, vectors = np.maximum(squares[kept], 1e-6 * squares[-1]), vectors[:, kept]
    return squares / width, vectors if n <= width else residuals @ (vectors / np.sqrt(squares))


def _large_clusters(vectors: Floats) -> Ints | None:
    """A few people with many samples each, or plates: clusters that are broad patterns themselves.

    Of Ward's tree, the smallest branches are taken whose 0/1 columns the patterns explain.
    """
    n, count = vectors.shape
    if count < limits.FEWEST_CLUSTERS - 1 or n > limits.LARGEST_EXACT:
        return None
    from scipy.cluster.hierarchy import ward

    members, sums = [[sample] for sample in range(n)], list(vectors.astype(float))
    clusters: list[list[list[int]]] = [[] for _ in range(n)]
    for left, right in ward(vectors)[:, :2].astype(np.intp):
        members.append(members[left] + members[right])
        sums.append(sums[left] + sums[right])
        size, below = len(members[-1]), clusters[left] + clusters[right]
        is_pattern = size < n / 3 and sums[-1] @ sums[-1] > limits.NESTED * size * (1 - size / n)
        is_one = not below or (len(below) == 1 and len(below[0]) > size * 2 / 3)
        clusters.append([members[-1]] if is_pattern and is_one else below)
    large = [len(cluster) for cluster in clusters[-1] if len(cluster) >= limits.SMALL_GROUP - 1]
    # A cluster that is really several would leave patterns over.
    if len(large) < max(limits.FEWEST_CLUSTERS, count / 2) or sum(large) < limits.ALL_BUT * n:
        return None
    codes = np.arange(n)
    for cluster in clusters[-1]:
        codes[cluster] = cluster[0]
    return renumbered(codes)


def _links(columns: Floats, diagonal: Floats, sites: int, threads: int) -> Array:
    """The entries of columns columnsᵀ that stand out, as correlations for this `diagonal`."""
    n = len(columns)
    scaled = columns / np.sqrt(np.maximum(diagonal, 1e-6))[:, None]
    some = scaled[:: -(-n // 500)]
    strangers = (some @ some.T)[np.triu_indices(len(some), 1)]
    # A sample with a covariate of its own is like no other, and would narrow their scatter.
    strangers = strangers[np.abs(strangers) > NEGLIGIBLE]
    middle = np.median(strangers)
    spread = max(np.median(np.abs(strangers - middle)) / ndtri(0.75), 0.5 / np.sqrt(sites + n))
    # Chance gives each sample no more than a few candidates.
    least = max(-ndtri(min(3 / n, 0.005)) * spread, limits.WEAKEST_LINK)
    step = max(limits.BLOCK_CELLS // n, 512)

    def standing_out(start: int) -> Array:
        block = scaled[start : start + step] @ scaled[start:].T
        standing = np.flatnonzero(block > np.float32(middle + least))
        rows, others = np.divmod(standing, block.shape[1])
        strength = block[rows, others] - middle
        found = np.rec.fromarrays([start + rows, start + others, strength, strength / spread], LINK)
        return found[rows < others]

    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(standing_out, range(0, n, step))))


def _sure(links: Array, n: int, margin: float = 1) -> Mask:
    return np.asarray(links["z"] > -margin * ndtri(limits.FALSE_LINKS / (n * (n - 1) / 2)))


def _groups(links: Array, n: int) -> Ints | None:
    """The sets of linked samples in which many of the pairs are linked."""
    links = links[np.argsort(-links["z"], kind="stable")]
    links = links[np.unique(links["first"] * n + links["second"], return_index=True)[1]]
    while True:
        codes = components(links["first"], links["second"], n)
        sizes, owners = np.bincount(codes), codes[links["first"]]
        counts = np.bincount(owners, minlength=len(sizes))
        # A chain of acquaintances is no family: it loses its weakest links until it falls apart.
        loose = (counts < limits.LEAST_DENSITY * sizes * (sizes - 1) / 2)[owners]
        if not loose.any():
            break
        links = links[~loose | (links["z"] > np.quantile(links["z"][loose], 0.05))]
    is_experiment = sizes[sizes > 1].sum() > n / 2 and np.sum(sizes > 1) < limits.FEWEST_CLUSTERS
    return None if sizes.max() == 1 or is_experiment else codes
