"""Bach and Jordan's (2002) kernel generalised variance, in time linear in n.

Each Gram matrix is replaced by its Nyström approximation F·G⁻¹·Fᵀ, where F holds the kernel between
the samples and some landmarks, and G that between the landmarks. The landmarks are the points of
an even lattice that have a sample near them, so an outlier adds a few and the gap before it none.
"""

from typing import NamedTuple, Self

import numpy as np

from whichway_builtins.lingam.exponentials import gaussian_features
from whichway_core import Floats, Ints, Mask

# Keeps G invertible, although neighbouring landmarks are much alike.
JITTER = 1e-8
MOST_LANDMARKS = 384
# Rows with about as many landmarks are padded to one size and computed together.
SIZE_STEP = 2
FEATURES_IN_CACHE = 2**16
SAMPLES_AT_ONCE = 2048
# Beyond this distance, exp(−d²) is below 1e-10.
FAR = 5.0


class Mesh(NamedTuple):
    """A lattice point every `spacing` kernel widths, `reach` of them each side of a sample."""

    spacing: float
    reach: int


FINE = Mesh(0.5, 2)
COARSE = Mesh(0.85, 1)


class Kernel(NamedTuple):
    """Gaussian with standard deviation `width`, and a ridge of n·`kappa`/2."""

    width: float
    kappa: float

    @classmethod
    def for_samples(cls, n: int) -> Self:
        return cls(1.0, 0.02) if n <= 1000 else cls(0.5, 0.002)


def _lattice(values: Floats, width: float, mesh: Mesh) -> tuple[Floats, Floats, Ints, Mask]:
    """Rows of values and of landmarks, in units where the kernel is exp(−d²).

    Also how many landmarks count in each row, and whether it would need over `MOST_LANDMARKS`, so
    that its kernel was doubled until they sufficed.
    """
    step, values = mesh.spacing / np.sqrt(2), values / (width * np.sqrt(2))
    ordered, widened = np.sort(values, axis=1), np.zeros(len(values), dtype=bool)
    while True:
        rows, points = _points_near(ordered / step, mesh.reach)
        counts = np.bincount(rows, minlength=len(values))
        if not (crowded := counts > MOST_LANDMARKS).any():
            break
        widened |= crowded
        values[crowded] /= 2
        ordered[crowded] /= 2
    # Padding lies beyond every sample, where it changes nothing.
    landmarks = ordered[:, -1:] + 4 * np.arange(2.0, counts.max() + SIZE_STEP + 1)
    landmarks[rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]] = points * step
    return values, landmarks, counts + -counts % SIZE_STEP, widened


def _points_near(ordered: Floats, reach: int) -> tuple[Ints, Floats]:
    """The integers within `reach` of an entry of each sorted row, as (row, integer) in order."""
    cells = np.floor(ordered)
    first = np.ones(cells.shape, dtype=bool)
    first[:, 1:] = cells[:, 1:] != cells[:, :-1]
    rows, columns = np.divmod(np.flatnonzero(first), cells.shape[1])
    points = cells[rows, columns, None] + np.arange(1 - reach, reach + 1)
    new = (columns == 0)[:, None] | (points > cells[rows, columns - 1, None] + reach)
    return rows[np.nonzero(new)[0]], points[new]


def generalised_variance(
    values: Floats, kernel: Kernel, mesh: Mesh, center: bool
) -> tuple[Floats, Mask]:
    """The dependence within each couple of finite (rows × couples × 2 × n) values.

    Returns it as (rows × couples), and for each row whether the kernel was widened.
    """
    rows, couples, _, n = values.shape
    scaled, points, sizes, widened = _lattice(values.reshape(-1, n), kernel.width, mesh)
    scaled, points = (v.reshape(rows, 2 * couples, -1) for v in (scaled, points))
    sizes = sizes.reshape(rows, -1).max(axis=1)
    result = np.empty((rows, couples))
    for size in set(sizes.tolist()):
        alike = np.flatnonzero(sizes == size)
        landmarks = points[alike, :, :size].reshape(-1, 2, size)
        moments = _moments if n <= SAMPLES_AT_ONCE else _long_moments
        products, sums = moments(scaled[alike].reshape(-1, 2, n), landmarks)
        if center:
            products -= sums[:, :, None] * (sums[:, None] / n)
        result[alike] = _contrast(products, landmarks, n * kernel.kappa / 2).reshape(-1, couples)
    return result, np.asarray(widened.reshape(rows, -1).any(axis=1))


def _features(landmarks: Floats, values: Floats) -> Floats:
    """The kernel between (couples × 2 × size) landmarks and values, as (couples × 2 × size × n)."""
    size, n = landmarks.shape[-1], values.shape[-1]
    features = np.empty((2 * len(values), size, n))
    gaussian_features(landmarks.reshape(-1, size), values.reshape(-1, n), features)
    return features.reshape(-1, 2, size, n)


def _moments(values: Floats, landmarks: Floats) -> tuple[Floats, Floats]:
    """FᵀF and the sums of F for each couple, where F holds both variables' features."""
    count, width, n = len(values), landmarks[0].size, values.shape[-1]
    products, sums, ones = np.empty((count, width, width)), np.empty((count, width)), np.ones(n)
    step = max(1, FEATURES_IN_CACHE // (width * n))
    for some in (slice(start, start + step) for start in range(0, count, step)):
        features = _features(landmarks[some], values[some]).reshape(-1, width, n)
        np.matmul(features, features.mT, out=products[some])
        np.matmul(features, ones, out=sums[some])
    return products, sums


def _long_moments(values: Floats, landmarks: Floats) -> tuple[Floats, Floats]:
    """`_moments` in pieces from the centre outwards, so most never meet the tails' landmarks."""
    count, _, size = landmarks.shape
    products, sums = np.zeros((count, 2 * size, 2 * size)), np.zeros((count, 2 * size))
    for couple, points, product, total in zip(values, landmarks, products, sums, strict=True):
        extent, inmost = np.abs(couple).max(axis=0), np.argsort(np.abs(points), axis=1)
        for piece in np.array_split(np.argsort(extent), len(extent) // SAMPLES_AT_ONCE + 1):
            needed = (np.abs(points) < extent[piece[-1]] + FAR).sum(axis=1).max()
            near = (inmost[:, :needed] + [[0], [size]]).ravel()
            part = _moments(couple.take(piece, axis=1)[None], points.take(near).reshape(1, 2, -1))
            product[np.ix_(near, near)] += part[0][0]
            total[near] += part[1][0]
    return products, sums


def _contrast(products: Floats, landmarks: Floats, ridge: float) -> Floats:
    """−½ log det(I − R₁²R₂²), where R = K(K + ridge)⁻¹ = F(FᵀF + ridge·G)⁻¹Fᵀ."""
    size = landmarks.shape[-1]
    identity, grams = np.eye(size), np.empty((len(products), 2, size, size))
    grams[:, 0], grams[:, 1] = products[:, :size, :size], products[:, size:, size:]
    between = _features(landmarks, landmarks) + JITTER * identity
    # G is nearly singular: its inverse would lose twice the digits that this factor does.
    whiteners = np.linalg.inv(np.linalg.cholesky(grams + ridge * between))
    shrunk = whiteners @ grams @ whiteners.mT
    cross = whiteners[:, 0] @ products[:, :size, size:] @ whiteners[:, 1].mT
    overlap = (shrunk[:, 0] @ cross) @ (shrunk[:, 1] @ cross.mT)
    contrast: Floats = -0.5 * np.linalg.slogdet(identity - overlap).logabsdet
    return contrast
