"""Small kernels on (rows × 8) float32 arrays, whose rows are one vector each."""

from typing import Any

import numpy as np

from whichway_builtins.numerics.lanes import (
    add,
    load_eight,
    multiply,
    multiply_add,
    repeat_eight,
    repeat_pair_eight,
    store,
)
from whichway_core import Floats
from whichway_numerics.compiled import compiled

WIDTH = 8


@compiled
def cross(left: Floats, right: Floats, product: Floats, at: int, stride: int) -> None:
    """Write the 8 × 8 leftᵀ·right into `product`, from offset `at`, its rows `stride` apart."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat_eight(0.0)
    for row in range(len(left)):
        lanes = load_eight(right, row * WIDTH)
        s0 = multiply_add(repeat_eight(left[row, 0]), lanes, s0)
        s1 = multiply_add(repeat_eight(left[row, 1]), lanes, s1)
        s2 = multiply_add(repeat_eight(left[row, 2]), lanes, s2)
        s3 = multiply_add(repeat_eight(left[row, 3]), lanes, s3)
        s4 = multiply_add(repeat_eight(left[row, 4]), lanes, s4)
        s5 = multiply_add(repeat_eight(left[row, 5]), lanes, s5)
        s6 = multiply_add(repeat_eight(left[row, 6]), lanes, s6)
        s7 = multiply_add(repeat_eight(left[row, 7]), lanes, s7)
    _store_rows(product, at, stride, (s0, s1, s2, s3, s4, s5, s6, s7))


@compiled
def cross_in_turn(pairs: Floats, right: Floats, product: Floats, at: int) -> None:
    """`cross` with two left matrices, interleaved in (rows × 16): right's columns take turns."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat_eight(0.0)
    for row in range(len(pairs)):
        lanes, start = load_eight(right, row * WIDTH), 2 * row * WIDTH
        s0 = multiply_add(repeat_pair_eight(pairs, start), lanes, s0)
        s1 = multiply_add(repeat_pair_eight(pairs, start + 2), lanes, s1)
        s2 = multiply_add(repeat_pair_eight(pairs, start + 4), lanes, s2)
        s3 = multiply_add(repeat_pair_eight(pairs, start + 6), lanes, s3)
        s4 = multiply_add(repeat_pair_eight(pairs, start + 8), lanes, s4)
        s5 = multiply_add(repeat_pair_eight(pairs, start + 10), lanes, s5)
        s6 = multiply_add(repeat_pair_eight(pairs, start + 12), lanes, s6)
        s7 = multiply_add(repeat_pair_eight(pairs, start + 14), lanes, s7)
    _store_rows(product, at, WIDTH, (s0, s1, s2, s3, s4, s5, s6, s7))


@compiled
def moments(weights: Floats, values: Floats, product: Floats, at: int, powers: Floats) -> None:
    """`cross` of the weights and the values' squares. `powers` gets Σv², Σv³ and Σv⁴."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = second = third = fourth = repeat_eight(0.0)
    for row in range(len(weights)):
        lanes = load_eight(values, row * WIDTH)
        square = multiply(lanes, lanes)
        second, third = add(square, second), multiply_add(square, lanes, third)
        fourth = multiply_add(square, square, fourth)
        s0 = multiply_add(repeat_eight(weights[row, 0]), square, s0)
        s1 = multiply_add(repeat_eight(weights[row, 1]), square, s1)
        s2 = multiply_add(repeat_eight(weights[row, 2]), square, s2)
        s3 = multiply_add(repeat_eight(weights[row, 3]), square, s3)
        s4 = multiply_add(repeat_eight(weights[row, 4]), square, s4)
        s5 = multiply_add(repeat_eight(weights[row, 5]), square, s5)
        s6 = multiply_add(repeat_eight(weights[row, 6]), square, s6)
        s7 = multiply_add(repeat_eight(weights[row, 7]), square, s7)
    _store_rows(product, at, WIDTH, (s0, s1, s2, s3, s4, s5, s6, s7))
    _store_rows(powers, 0, WIDTH, (second, third, fourth))


@compiled
def _store_rows(matrix: Floats, at: int, stride: int, rows: Any) -> None:
    for row, lanes in enumerate(rows):
        store(matrix, at + row * stride, lanes)


@compiled
def transform(values: Floats, matrix: Floats, product: Floats, adding: bool) -> None:
    """Write or add the product with the first 8 rows of `matrix`. It may replace `values`."""
    m0, m1 = load_eight(matrix, 0), load_eight(matrix, WIDTH)
    m2, m3 = load_eight(matrix, 2 * WIDTH), load_eight(matrix, 3 * WIDTH)
    m4, m5 = load_eight(matrix, 4 * WIDTH), load_eight(matrix, 5 * WIDTH)
    m6, m7 = load_eight(matrix, 6 * WIDTH), load_eight(matrix, 7 * WIDTH)
    for row in range(len(values)):
        total = load_eight(product, row * WIDTH) if adding else repeat_eight(0.0)
        total = multiply_add(repeat_eight(values[row, 0]), m0, total)
        total = multiply_add(repeat_eight(values[row, 1]), m1, total)
        total = multiply_add(repeat_eight(values[row, 2]), m2, total)
        total = multiply_add(repeat_eight(values[row, 3]), m3, total)
        total = multiply_add(repeat_eight(values[row, 4]), m4, total)
        total = multiply_add(repeat_eight(values[row, 5]), m5, total)
        total = multiply_add(repeat_eight(values[row, 6]), m6, total)
        store(product, row * WIDTH, multiply_add(repeat_eight(values[row, 7]), m7, total))


@compiled
def subtract_row(matrix: Floats, row: int, factor: float, other: int) -> None:
    """Take a multiple of one row from another, in a matrix that is whole vectors wide."""
    width, lanes = matrix.shape[1], repeat_eight(-factor)
    for column in range(0, width, WIDTH):
        at = row * width + column
        source = load_eight(matrix, other * width + column)
        store(matrix, at, multiply_add(lanes, source, load_eight(matrix, at)))


@compiled
def orthonormaliser(work: Floats, least: float, matrix: Floats) -> None:
    """The 8 × 8 `matrix` that does Gram–Schmidt on columns with the Gram matrix `work[:, :8]`.

    `work` is 8 × 16. A column with a squared length under `least` left becomes zero.
    """
    for j in range(WIDTH):
        store(work, (2 * j + 1) * WIDTH, repeat_eight(0.0))
        work[j, WIDTH + j] = 1
    for j in range(WIDTH):
        inverse = np.float32(1) / work[j, j] if work[j, j] > least else np.float32(0)
        gram, mixture = load_eight(work, 2 * j * WIDTH), load_eight(work, (2 * j + 1) * WIDTH)
        for later in range(j + 1, WIDTH):
            at, factor = 2 * later * WIDTH, repeat_eight(-inverse * work[j, later])
            store(work, at, multiply_add(factor, gram, load_eight(work, at)))
            store(work, at + WIDTH, multiply_add(factor, mixture, load_eight(work, at + WIDTH)))
        work[j, 0] = np.sqrt(inverse)
    for j in range(WIDTH):
        for i in range(WIDTH):
            matrix[i, j] = work[j, WIDTH + i] * work[j, 0]
