"""Small kernels on (rows × 8) float32 arrays, whose rows are one vector each."""

from typing import Any

import numpy as np

from whichway_builtins.numerics.lanes import (
    add,
    add_both,
    load_eight,
    multiply,
    multiply_add,
    repeat_eight,
    repeat_pair_eight,
    store,
    subtract,
    subtract_add,
)
from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled

WIDTH = 8


@compiled
def cross(
    left: Floats, right: Floats, product: Floats, at: int, stride: int, order: Ints | None = None
) -> None:
    """Write the 8 × 8 leftᵀ·right into `product`, from offset `at`, its rows `stride` apart.

    With an `order`, it is that of `left[order]`.
    """
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat_eight(0.0)
    for row in range(len(right)):
        lanes, line = load_eight(right, row * WIDTH), left[row if order is None else order[row]]
        s0 = multiply_add(repeat_eight(line[0]), lanes, s0)
        s1 = multiply_add(repeat_eight(line[1]), lanes, s1)
        s2 = multiply_add(repeat_eight(line[2]), lanes, s2)
        s3 = multiply_add(repeat_eight(line[3]), lanes, s3)
        s4 = multiply_add(repeat_eight(line[4]), lanes, s4)
        s5 = multiply_add(repeat_eight(line[5]), lanes, s5)
        s6 = multiply_add(repeat_eight(line[6]), lanes, s6)
        s7 = multiply_add(repeat_eight(line[7]), lanes, s7)
    _store_rows(product, at, stride, (s0, s1, s2, s3, s4, s5, s6, s7))


@compiled
def cross_in_turn(pairs: Floats, order: Ints, right: Floats, product: Floats) -> None:
    """`cross` with two left matrices, interleaved in (rows × 16): right's columns take turns."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat_eight(0.0)
    for row in range(len(order)):
        lanes, start = load_eight(right, row * WIDTH), order[row] * 2 * WIDTH
        s0 = multiply_add(repeat_pair_eight(pairs, start), lanes, s0)
        s1 = multiply_add(repeat_pair_eight(pairs, start + 2), lanes, s1)
        s2 = multiply_add(repeat_pair_eight(pairs, start + 4), lanes, s2)
        s3 = multiply_add(repeat_pair_eight(pairs, start + 6), lanes, s3)
        s4 = multiply_add(repeat_pair_eight(pairs, start + 8), lanes, s4)
        s5 = multiply_add(repeat_pair_eight(pairs, start + 10), lanes, s5)
        s6 = multiply_add(repeat_pair_eight(pairs, start + 12), lanes, s6)
        s7 = multiply_add(repeat_pair_eight(pairs, start + 14), lanes, s7)
    _store_rows(product, 0, WIDTH, (s0, s1, s2, s3, s4, s5, s6, s7))


@compiled
def cross_mirrored(
    pairs: Floats, order: Ints, basis: Floats, product: Floats, work: Floats
) -> None:
    """`cross_in_turn` with the basis of complete ranks, in half the time.

    Its columns are odd and even about the middle rank in turn, so mirrored ranks share their
    products. `work` is 8 × 8.
    """
    n, zero = len(order), repeat_eight(0.0)
    s0 = s1 = s2 = s3 = zero, zero
    for rank in range(n // 2):
        low, high, at = order[rank] * 2 * WIDTH, order[n - 1 - rank] * 2 * WIDTH, rank * WIDTH
        folded = (
            subtract_add(load_eight(pairs, low), load_eight(pairs, high)),
            subtract_add(load_eight(pairs, low + WIDTH), load_eight(pairs, high + WIDTH)),
        )
        s0 = add_both(s0, repeat_pair_eight(basis, at), folded)
        s1 = add_both(s1, repeat_pair_eight(basis, at + 2), folded)
        s2 = add_both(s2, repeat_pair_eight(basis, at + 4), folded)
        s3 = add_both(s3, repeat_pair_eight(basis, at + 6), folded)
    _store_rows(work, 0, WIDTH, (*s0, *s1, *s2, *s3))
    for k in range(WIDTH):
        for j in range(WIDTH):
            product[k, j] = work[j // 2 * 2 + k // 4, k % 4 * 2 + j % 2]
    for k in range(WIDTH if n % 2 else 0):  # The middle rank has no mirror.
        for j in range(WIDTH):
            product[k, j] += pairs[order[n // 2], 2 * k + j % 2] * basis[n // 2, j]


@compiled
def moments(
    weights: Floats, order: Ints, centring: Any, centred: Floats, product: Floats, powers: Floats
) -> None:
    """Fill `centred`, and `cross` the weights with its squares. `powers` gets Σv², Σv³ and Σv⁴.

    `centring` holds the values, each unit's group, and the groups' means or one mean for all.
    """
    values, groups, means = centring
    step = WIDTH * (len(means) > 1)
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = second = third = fourth = repeat_eight(0.0)
    for row in range(len(order)):
        line, mean = weights[order[row]], load_eight(means, groups[order[row]] * step)
        lanes = subtract(load_eight(values, row * WIDTH), mean)
        store(centred, row * WIDTH, lanes)
        square = multiply(lanes, lanes)
        second, third = add(square, second), multiply_add(square, lanes, third)
        fourth = multiply_add(square, square, fourth)
        s0 = multiply_add(repeat_eight(line[0]), square, s0)
        s1 = multiply_add(repeat_eight(line[1]), square, s1)
        s2 = multiply_add(repeat_eight(line[2]), square, s2)
        s3 = multiply_add(repeat_eight(line[3]), square, s3)
        s4 = multiply_add(repeat_eight(line[4]), square, s4)
        s5 = multiply_add(repeat_eight(line[5]), square, s5)
        s6 = multiply_add(repeat_eight(line[6]), square, s6)
        s7 = multiply_add(repeat_eight(line[7]), square, s7)
    _store_rows(product, 0, WIDTH, (s0, s1, s2, s3, s4, s5, s6, s7))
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
