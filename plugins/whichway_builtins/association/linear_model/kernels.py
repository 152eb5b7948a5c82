"""Inner products and Cholesky factors, for other kernels to call.

They are not BLAS's, whose rounding changes with a row's place in the block.
"""

import numpy as np

from whichway_core import Floats
from whichway_numerics.compiled import compiled

# A column with less than this share of its squared length left is redundant among the observed.
REDUNDANT = 1e-10
# Twelve running sums and their inputs fill the sixteen vector registers of AVX2.
TILE_ROWS, TILE_COLUMNS = 4, 3
# For so few terms, a tile takes longer to set up than to sum.
SHORT = 3


def products(rows: Floats, columns: Floats) -> Floats:
    """The (r × k) inner products of (r × n) `rows` with (k × n) `columns`."""
    rows, columns = (np.ascontiguousarray(one, np.float64) for one in (rows, columns))
    result = np.zeros((len(rows), len(columns)))
    _products(rows, columns, result)
    return result


@compiled
def _products(rows: Floats, columns: Floats, result: Floats) -> None:
    for i in range(0, len(rows), TILE_ROWS):
        for j in range(0, len(columns), TILE_COLUMNS):
            add_tile(rows, columns, i, j, rows.shape[1], 1.0, result)


@compiled
def add_gram(columns: Floats, length: int, sign: float, gram: Floats) -> None:
    """Add `sign` times the inner products of `columns[:, :length]` to `gram`'s lower triangle."""
    if length <= SHORT:
        for k in range(length):
            for i in range(len(columns)):
                factor = sign * columns[i, k]
                for j in range(i + 1):
                    gram[i, j] += factor * columns[j, k]
        return
    for j in range(0, len(columns), TILE_COLUMNS):
        for i in range(j, len(columns), TILE_ROWS):
            add_tile(columns, columns, i, j, length, sign, gram)


@compiled
def factorise(gram: Floats, least: float) -> None:
    """Replace the lower triangle by its Cholesky factor.

    A column with no more than `least` left gets an infinite pivot, which zeroes its coefficient.
    """
    width = len(gram)
    for first in range(0, width, TILE_COLUMNS):
        if first:
            for i in range(first, width, TILE_ROWS):
                add_tile(gram, gram, i, first, first, -1.0, gram)
        stop = min(first + TILE_COLUMNS, width)
        for j in range(first, stop):
            pivot, inverse = np.inf, 0.0
            if gram[j, j] > least:  # Outside a branch, LLVM would divide every entry instead.
                pivot = np.sqrt(gram[j, j])
                inverse = 1 / pivot
            gram[j, j] = pivot
            for i in range(np.uintp(j + 1), np.uintp(width)):
                gram[i, j] *= inverse
            for later in range(np.uintp(j + 1), np.uintp(stop)):
                for i in range(later, np.uintp(width)):
                    gram[i, later] -= gram[i, j] * gram[later, j]


@compiled
def solve_forward(factor: Floats, vector: Floats) -> None:
    """Replace v by L⁻¹v, for the leading part of the Cholesky factor L that is as long as v."""
    for i in range(len(vector)):
        rest = vector[i]
        for j in range(i):
            rest -= factor[i, j] * vector[j]
        vector[i] = rest / factor[i, i]


@compiled
def solve_back(factor: Floats, vector: Floats) -> None:
    """Replace v by L⁻ᵀv, as `solve_forward` does."""
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = solved = vector[i] / factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * solved


@compiled
def add_tile(
    rows: Floats, columns: Floats, i: int, j: int, length: int, sign: float, result: Floats
) -> None:
    """Add the products of the rows from i and the columns from j, as many as make a tile.

    Past the edge it repeats the last line, so that every entry is summed the same way.
    """
    last_row, last_column = len(rows) - 1, len(columns) - 1
    i1, i2, i3 = min(i + 1, last_row), min(i + 2, last_row), min(i + 3, last_row)
    j1, j2 = min(j + 1, last_column), min(j + 2, last_column)
    ax = ay = az = bx = by = bz = cx = cy = cz = dx = dy = dz = 0.0
    for k in range(length):
        x, y, z = columns[j, k], columns[j1, k], columns[j2, k]
        a, b, c, d = rows[i, k], rows[i1, k], rows[i2, k], rows[i3, k]
        ax, ay, az = ax + a * x, ay + a * y, az + a * z
        bx, by, bz = bx + b * x, by + b * y, bz + b * z
        cx, cy, cz = cx + c * x, cy + c * y, cz + c * z
        dx, dy, dz = dx + d * x, dy + d * y, dz + d * z
    sums = (ax, ay, az, bx, by, bz, cx, cy, cz, dx, dy, dz)
    for row in range(TILE_ROWS):
        for column in range(TILE_COLUMNS):
            if i + row <= last_row and j + column <= last_column:
                at = np.uintp(i + row), np.uintp(j + column)
                result[at] += sign * sums[TILE_COLUMNS * row + column]
