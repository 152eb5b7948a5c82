"""Orthonormal bases, as (samples × k) columns."""

import numpy as np

from whichway_numerics.arrays import Floats

# Below this share of its length, a column holds only the rounding error of a text file.
NEGLIGIBLE = 1e-6


def gram_schmidt(basis: Floats, columns: Floats, shortest: Floats | float) -> tuple[Floats, Floats]:
    """What each column adds to `basis` and to the columns before it, at length 1.

    Returns the new columns, each in its place, and the length that each had. Both are 0 for a
    column that adds no more than `shortest`.
    """
    width, lengths = basis.shape[1], np.zeros(columns.shape[1])
    extended = np.zeros((len(basis), width + len(lengths)), order="F")
    extended[:, :width] = basis
    for k, least in enumerate(np.broadcast_to(shortest, lengths.shape)):
        known = extended[:, : width + k]
        rest = columns[:, k] - known @ (columns[:, k] @ known)
        rest -= known @ (rest @ known)  # A second pass removes the first's rounding error.
        if (length := np.linalg.norm(rest)) > least:
            extended[:, width + k], lengths[k] = rest / length, length
    return np.ascontiguousarray(extended[:, width:]), lengths


def orthonormal(
    columns: Floats, beside: Floats | None = None, tolerance: float = NEGLIGIBLE
) -> Floats:
    """A basis of the columns, in order, or of what they add to the orthonormal `beside`.

    A column is left out if no more than `tolerance` of its length is new.
    """
    beside = columns[:, :0] if beside is None else beside
    new, lengths = gram_schmidt(beside, columns, tolerance * np.linalg.norm(columns, axis=0))
    return new.compress(lengths > 0, axis=1)


def extend_basis(basis: Floats, columns: Floats, tolerance: float = NEGLIGIBLE) -> Floats:
    """`basis`, and then what the columns add to it."""
    return np.ascontiguousarray(np.hstack([basis, orthonormal(columns, basis, tolerance)]))


def natural_spline(values: Floats, knots: Floats) -> Floats:
    """(samples × (knots − 2)) truncated cubes, combined to be straight beyond the outer knots."""
    beyond = np.maximum(values[:, None] - knots, 0)
    cubes = beyond * beyond * beyond
    pieces = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    curves: Floats = pieces[:, :-1] - pieces[:, -1:]
    return curves
