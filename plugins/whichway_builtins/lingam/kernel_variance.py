"""Bach and Jordan's (2002) kernel generalised variance, in time linear in n.

Each Gram matrix is replaced by its Nyström approximation F·G⁻¹·Fᵀ, where F holds the kernel between
the samples and some landmarks, and G that between the landmarks. The landmarks are the points of
an even lattice that have a sample near them, so an outlier adds a few and the gap before it none.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from whichway_core import Floats, Ints, Mask

Both: TypeAlias = tuple[Floats, Floats]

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


@dataclass(frozen=True)
class Lattice:
    """Rows of `values`, and `counts` landmarks for each, in units where the kernel is exp(−d²).

    A row that would need over `MOST_LANDMARKS` is `widened`: its kernel doubles until they suffice.
    """

    values: Floats
    landmarks: Floats
    counts: Ints
    widened: Mask

    @classmethod
    def around(cls, values: Floats, kernel: Kernel, mesh: Mesh) -> Self:
        step = mesh.spacing / np.sqrt(2)
        values = values / (kernel.width * np.sqrt(2))
        ordered = np.sort(values, axis=1)
        widened = np.zeros(len(values), dtype=bool)
        while True:
            rows, points = _points_near(ordered / step, mesh.reach)
            counts = np.bincount(rows, minlength=len(values))
            crowded = counts > MOST_LANDMARKS
            if not crowded.any():
                break
            widened |= crowded
            values[crowded] /= 2
            ordered[crowded] /= 2
        # Padding lies beyond every sample, where it changes nothing.
        landmarks = ordered[:, -1:] + 4 * np.arange(2.0, counts.max() + SIZE_STEP + 1)
        landmarks[rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]] = points * step
        return cls(values, landmarks, counts, widened)

    @property
    def sizes(self) -> Ints:
        return self.counts + -self.counts % SIZE_STEP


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
    u: Floats, v: Floats, kernel: Kernel, mesh: Mesh, center: bool
) -> tuple[Floats, Mask]:
    """The dependence of finite (rows × n) u and v by row, and where the kernel was widened."""
    n = u.shape[1]
    one, other = Lattice.around(u, kernel, mesh), Lattice.around(v, kernel, mesh)
    shapes = np.column_stack([one.sizes, other.sizes])
    result = np.empty(len(u))
    for size, other_size in set(map(tuple, shapes.tolist())):
        rows = np.flatnonzero((shapes == (size, other_size)).all(axis=1))
        landmarks = one.landmarks[rows, :size], other.landmarks[rows, :other_size]
        values = one.values[rows], other.values[rows]
        moments = (_moments if n <= SAMPLES_AT_ONCE else _long_moments)(values, landmarks)
        products, sums = moments[:, :-1, :-1], moments[:, -1:, :-1]
        if center:
            products = products - sums.mT * sums / n
        result[rows] = _contrast(products, landmarks, ridge=n * kernel.kappa / 2)
    return result, one.widened | other.widened


def _gaussian(distance: Floats) -> Floats:
    """exp(−distance²), in place."""
    np.square(distance, out=distance)
    np.negative(distance, out=distance)
    np.maximum(distance, -60.0, out=distance)  # Underflow is very slow.
    np.exp(distance, out=distance)
    return distance


def _moments(values: Both, landmarks: Both) -> Floats:
    """FᵀF for each row, where F holds both variables' features and then a column of ones."""
    count, n = values[0].shape
    split = landmarks[0].shape[1]
    size = split + landmarks[1].shape[1] + 1
    height = min(count, max(1, FEATURES_IN_CACHE // (size * n)))
    buffer, moments = np.empty((height, size, n)), np.empty((count, size, size))
    for top in range(0, count, height):
        rows, features = slice(top, top + height), buffer[: count - top]
        np.subtract(landmarks[0][rows, :, None], values[0][rows, None], out=features[:, :split])
        np.subtract(landmarks[1][rows, :, None], values[1][rows, None], out=features[:, split:-1])
        features[:, -1] = 0
        _gaussian(features)
        np.matmul(features, features.mT, out=moments[rows])
    return moments


def _long_moments(values: Both, landmarks: Both) -> Floats:
    """`_moments` in pieces from the centre outwards, so most never meet the tails' landmarks."""
    size = landmarks[0].shape[1] + landmarks[1].shape[1] + 1
    moments = np.zeros((len(values[0]), size, size))
    for total, u, v, u_points, v_points in zip(moments, *values, *landmarks, strict=True):
        extent = np.maximum(np.abs(u), np.abs(v))
        for piece in np.array_split(np.argsort(extent), len(u) // SAMPLES_AT_ONCE + 1):
            u_near, v_near = (np.abs(p) < extent[piece[-1]] + FAR for p in (u_points, v_points))
            near = np.concatenate([u_near, v_near, [True]])
            total[np.ix_(near, near)] += _moments(
                (u[None, piece], v[None, piece]), (u_points[None, u_near], v_points[None, v_near])
            )[0]
    return moments


def _contrast(products: Floats, landmarks: Both, ridge: float) -> Floats:
    """−½ log det(I − R₁²R₂²), where R = K(K + ridge)⁻¹ = F(FᵀF + ridge·G)⁻¹Fᵀ."""
    split = landmarks[0].shape[1]
    whiteners, shrunk = [], []
    for points, part in zip(landmarks, (slice(split), slice(split, None)), strict=True):
        gram = products[:, part, part]
        between = _gaussian(points[:, :, None] - points[:, None]) + JITTER * np.eye(points.shape[1])
        # G is nearly singular: its inverse would lose twice the digits that this factor does.
        whitener = np.linalg.inv(np.linalg.cholesky(gram + ridge * between))
        whiteners.append(whitener)
        shrunk.append(whitener @ gram @ whitener.mT)
    cross = whiteners[0] @ products[:, :split, split:] @ whiteners[1].mT
    overlap = (shrunk[0] @ cross) @ (shrunk[1] @ cross.mT)
    contrast: Floats = -0.5 * np.linalg.slogdet(np.eye(split) - overlap).logabsdet
    return contrast
