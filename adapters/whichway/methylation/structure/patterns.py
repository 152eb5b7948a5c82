"""The broad patterns in a matrix: its principal components above the level of noise.

No phenotype enters here, so terms with the same samples and covariates share this work.
Matrices are (samples × sites), in single precision.
"""

from dataclasses import dataclass

import numpy as np

from whichway.methylation.structure.whitening import Whitening
from whichway_core import Floats, Ints, Mask

FEWEST_PILOT_SITES, PILOT_SITES = 1_000, 3_000
PILOT_CELLS = 20_000_000
PILOT_ROUNDS = 2
# Pure noise passes the Marchenko–Pastur edge by this many Tracy–Widom units once in 5,000.
EDGE_MARGIN = 4.0
# A pattern that adds less to a site's variance along it cannot move λ much.
WEAKEST = 1.2
# With few sites, patterns as strong as the noise hide below its edge. Real cohorts have ever
# weaker ones, so where more than a few show, some of the next are taken too.
WIDE_EDGE = 2.5
FEW_PATTERNS = 4
FAINT_FOR_EACH = 4
LEAST_OWN_VARIANCE = 0.05
ROUNDING = 1e-4
PRIOR_FREEDOM = 8
LARGEST_EXACT = 1_500
POWER_STEPS = 6
# A pattern at fewer sites is a region or a few related genes, which may be the very finding.
BROAD_SITES = 60
BROAD_SHARE = 0.04
VARIMAX_STEPS = 15


@dataclass(frozen=True, eq=False)
class Patterns:
    """(samples × k) `scores` of the patterns, strongest first, and the matrix that shows them.

    Once whitened, each site of `sites` has noise of variance 1. `faint` are the scores of further
    patterns that do not stand clear of it. If `fixed`, the user chose the number, and all count.
    """

    scores: Floats
    sites: Floats
    whitening: Whitening
    faint: Floats
    fixed: bool

    def coordinates(self, whitened: Floats, samples: Ints) -> Floats:
        """(k × sites): each site along these whitened columns over some of the samples."""
        padded = np.zeros((whitened.shape[1], len(self.sites)), np.float32)
        padded[:, samples] = self.whitening.take(samples).weights(whitened).T
        return padded @ self.sites


def noise_edge(freedom: int, sites: int) -> float:
    """The variance that a pattern must pass, where noise has variance 1."""
    root = np.sqrt(freedom) + np.sqrt(sites)
    margin = EDGE_MARGIN * root * (freedom**-0.5 + sites**-0.5) ** (1 / 3)
    return max(float(root**2 + margin) / sites, WEAKEST)


def orthonormal(columns: Floats, beside: Floats | None = None) -> Floats:
    """An orthonormal basis of what the columns add to the orthonormal basis `beside`."""
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-30)
    if beside is not None:
        columns = columns - beside @ (beside.T @ columns)
    squares, turn = np.linalg.eigh(columns.T @ columns)
    kept = squares > 1e-9
    basis: Floats = columns @ (turn[:, kept] / np.sqrt(squares[kept]))
    return basis


def find_patterns(
    sites: Floats,
    gaps: Mask | None,
    nuisance: Floats,
    groups: Ints | None,
    most: int,
    fixed: bool = False,
) -> Patterns:
    """Weigh samples and sites by their noise, and find the patterns that stand above it.

    Parameters
    ----------
    sites
        (samples × sites) scores in random order of sites, 0 at the `gaps`.
    nuisance
        The intercept and the covariates, which no pattern repeats.
    groups
        Codes of the samples that are not independent.
    most, fixed
        The largest number of patterns, and whether to give that many however weak they are.
    """
    whitening = Whitening(np.ones(len(sites)), groups)
    scores: Floats = np.empty((len(sites), 0))
    for width in [PILOT_SITES] * PILOT_ROUNDS + [sites.shape[1]]:
        some = sites[:, :width]
        if gaps is not None:
            some = _refilled(some, gaps[:, :width], np.hstack([nuisance, scores]))
        pilot = some[:, : min(PILOT_SITES, max(PILOT_CELLS // len(some), FEWEST_PILOT_SITES))]
        residuals, basis = _residuals(pilot, whitening, np.hstack([nuisance, scores]))
        whitening = whitening.refitted(residuals / _own_spread(residuals, basis, 0), basis)
        del residuals
        whitened = whitening.apply(some)
        known = orthonormal(whitening.apply(nuisance))
        basis = np.hstack([known, orthonormal(whitening.apply(scores), known)])
        spread = _own_spread(
            whitened, basis, scores.shape[1] * len(sites) / min(some.shape[1], PILOT_SITES)
        )
        whitened /= spread
        variances, vectors = _leading_vectors(whitened, known, most)
        edge = noise_edge(len(sites) - known.shape[1], whitened.shape[1])
        count = int(np.sum(variances > edge))
        scores = whitening.undo(vectors[:, :count])
    faint = FAINT_FOR_EACH * max(count - FEW_PATTERNS, 0) if edge > WIDE_EDGE else 0
    clear, weaker = (
        (vectors, vectors[:, :0]) if fixed else np.hsplit(vectors, [count, count + faint])[:2]
    )
    if clear.size and not fixed:
        loadings = clear.T.astype(np.float32) @ whitened
        clear = clear @ _broad_directions(loadings, len(sites) - known.shape[1])
    scaled = np.divide(some, spread, out=whitened)
    return Patterns(whitening.undo(clear), scaled, whitening, whitening.undo(weaker), fixed)


def _leading_vectors(whitened: Floats, known: Floats, most: int) -> tuple[Floats, Floats]:
    """The variances and vectors of the strongest components beside the basis `known`."""
    n, sites = whitened.shape
    most = min(most, (n - known.shape[1]) // 2, sites // 4)
    if most < 1:
        return np.empty(0), np.empty((n, 0))
    if n <= LARGEST_EXACT:
        from scipy.linalg import eigh

        gram = without(without(whitened @ whitened.T, known).T, known)
        variances, vectors = eigh(gram / sites, subset_by_index=(n - most, n - 1))
    else:
        vectors = whitened[:, : 2 * most].astype(float)
        for _ in range(POWER_STEPS):
            vectors = orthonormal(vectors, known).astype(np.float32)
            vectors = np.linalg.qr(whitened @ (vectors.T @ whitened).T)[0].astype(float)
        vectors = orthonormal(vectors, known)
        loadings = vectors.T.astype(np.float32) @ whitened
        variances, turn = np.linalg.eigh(loadings @ loadings.T / sites)
        vectors = vectors @ turn
    return variances[::-1][:most].astype(float), vectors[:, ::-1][:, :most].astype(float)


def without(sites: Floats, basis: Floats) -> Floats:
    """The residuals on an orthonormal basis."""
    single = basis.astype(np.float32)
    fit: Floats = single @ (single.T @ sites)
    return np.subtract(sites, fit, out=fit)


def _residuals(sites: Floats, whitening: Whitening, columns: Floats) -> tuple[Floats, Floats]:
    basis = orthonormal(whitening.apply(columns))
    return without(whitening.apply(sites), basis), basis


def _own_spread(whitened: Floats, basis: Floats, overfit: float) -> Floats:
    """Each site's spread beside `basis`, whose choice from these sites used up `overfit`."""
    total = np.einsum("ij,ij->j", whitened, whitened)
    left = total - np.sum((basis.T.astype(np.float32) @ whitened) ** 2, axis=0)
    freedom = len(whitened) - basis.shape[1]
    freedom = max(freedom - overfit, freedom / 2)
    variance = (left + PRIOR_FREEDOM * left.mean() / freedom) / (freedom + PRIOR_FREEDOM)
    # Copies of sites or of samples can leave nothing but rounding error.
    floor = max(LEAST_OWN_VARIANCE * variance.mean(), ROUNDING * total.mean() / freedom, 1e-12)
    spread: Floats = np.sqrt(np.maximum(variance, floor), dtype=np.float32)
    return spread


def _refilled(sites: Floats, gaps: Mask, columns: Floats) -> Floats:
    """Gaps at their fitted values: at the mean, they would shrink the scores of gappy samples."""
    basis = orthonormal(columns).astype(np.float32)
    filled = sites
    for _ in range(2):
        fit = basis @ (basis.T @ filled)
        fit *= gaps
        filled = np.add(fit, sites, out=fit)
    return filled


def _broad_directions(loadings: Floats, freedom: int) -> Floats:
    """(k × broad) combinations of the patterns, without those that only a few sites show."""
    count, sites = loadings.shape
    correlations = loadings / np.sqrt(freedom + np.sum(loadings**2, axis=0))
    # Varimax parts narrow patterns of equal strength, which principal components mix.
    turn = np.eye(count, dtype=np.float32)
    for _ in range(VARIMAX_STEPS):
        turned = turn.T @ correlations
        squares = turned * turned
        squares -= squares.mean(axis=1, keepdims=True)
        left, _, right = np.linalg.svd(correlations @ (turned * squares).T)
        turn = left @ right
    squares = (turn.T @ correlations) ** 2
    signal = squares.sum(axis=1) - np.sum(1 / (freedom + np.sum(loadings**2, axis=0)))
    breadth = np.maximum(signal, 0) ** 2 / np.sum(squares**2, axis=1)
    broad = turn[:, breadth >= min(BROAD_SITES, BROAD_SHARE * sites)].astype(float)
    kept = broad.T @ loadings
    directions: Floats = broad @ np.linalg.eigh(kept @ kept.T)[1][:, ::-1]
    return directions
