"""Small kernels on (rows × 8) float32 arrays, whose rows are one vector each."""

import numpy as np

from whichway_builtins.numerics.lanes import (
    load_eight,
    multiply,
    multiply_add,
    repeat_eight,
    repeat_pair_eight,
    store,
)
from whichway_core import Floats
from whichway_core.compiled import (
    compiled_part,
)

WIDTH = 8


@compiled_part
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
    store(product, at, s0)
    store(product, at + stride, s1)
    store(product, at + 2 * stride, s2)
    store(product, at + 3 * stride, s3)
    store(product, at + 4 * stride, s4)
    store(product, at + 5 * stride, s5)
    store(product, at + 6 * stride, s6)
    store(product, at + 7 * stride, s7)


@compiled_part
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
    store(product, at, s0)
    store(product, at + WIDTH, s1)
    store(product, at + 2 * WIDTH, s2)
    store(product, at + 3 * WIDTH, s3)
    store(product, at + 4 * WIDTH, s4)
    store(product, at + 5 * WIDTH, s5)
    store(product, at + 6 * WIDTH, s6)
    store(product, at + 7 * WIDTH, s7)


@compiled_part
def power_sums(values: Floats, squares: Floats, sums: Floats, at: int) -> None:
    """Fill `squares`, and write the sums of the 2nd, 3rd and 4th powers from offset `at`."""
    second = third = fourth = repeat_eight(0.0)
    for row in range(len(values)):
        lanes = load_eight(values, row * WIDTH)
        square = multiply(lanes, lanes)
        store(squares, row * WIDTH, square)
        second = multiply_add(lanes, lanes, second)
        third = multiply_add(square, lanes, third)
        fourth = multiply_add(square, square, fourth)
    store(sums, at, second)
    store(sums, at + WIDTH, third)
    store(sums, at + 2 * WIDTH, fourth)


@compiled_part
def transform(values: Floats, matrix: Floats) -> None:
    """Replace `values` by its product with an 8 × 8 matrix."""
    for row in range(len(values)):
        total = repeat_eight(0.0)
        for column in range(WIDTH):
            lanes = load_eight(matrix, column * WIDTH)
            total = multiply_add(repeat_eight(values[row, column]), lanes, total)
        store(values, row * WIDTH, total)


@compiled_part
def subtract_row(matrix: Floats, row: int, factor: float, other: int) -> None:
    """Take a multiple of one row from another, in a matrix that is whole vectors wide."""
    width, lanes = matrix.shape[1], repeat_eight(-factor)
    for column in range(0, width, WIDTH):
        at = row * width + column
        source = load_eight(matrix, other * width + column)
        store(matrix, at, multiply_add(lanes, source, load_eight(matrix, at)))


@compiled_part
def orthonormaliser(work: Floats, least: float, matrix: Floats) -> None:
    """The 8 × 8 `matrix` that does Gram–Schmidt on columns with the Gram matrix `work[:, :8]`.

    `work` is 8 × 16. A column with a squared length under `least` left becomes zero.
    """
    for j in range(WIDTH):
        store(work, (2 * j + 1) * WIDTH, repeat_eight(0.0))
        work[j, WIDTH + j] = 1
    for j in range(WIDTH):
        scale = 1 / np.sqrt(work[j, j]) if work[j, j] > least else 0.0
        for later in range(j + 1, WIDTH):
            subtract_row(work, later, work[j, later] * scale * scale, j)
        for i in range(WIDTH):
            matrix[i, j] = work[j, WIDTH + i] * scale
