"""Penalised cubic splines, fitted to many rows at once (Eilers and Marx 1996)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whichway_core import Floats

DEGREE = 3
# Knots lie halfway between even steps, which serve thin tails, and quantiles, which serve clusters.
EVEN_SHARE = 0.5
STRENGTHS = np.logspace(-4, 4, 25)


@dataclass(frozen=True)
class Penalty:
    """A sum of squared differences of coefficients, as (rows × 3 × columns) lower diagonals."""

    band: Floats
    rank: int

    @classmethod
    def of(cls, *differences: list[Floats]) -> Self:
        """Each list holds the (rows × places) weights of neighbouring coefficients."""
        rows, places = differences[0][0].shape
        band = np.zeros((rows, DEGREE, places + len(differences[0]) - 1))
        for weights in differences:
            for later, weight in enumerate(weights):
                for earlier, other in enumerate(weights[: later + 1]):
                    band[:, later - earlier, later : later + weight.shape[1]] += weight * other
        return cls(band, max(weights[0].shape[1] for weights in differences))


class SplineBasis:
    """B-splines at sorted, untied (rows × n) values.

    The samples from `starts[:, j]` up to `starts[:, j + 1]` lie in interval j, where the splines
    j to j + 3 have the values in `pieces` (rows × 4 × n).
    """

    def __init__(self, values: Floats, intervals: int) -> None:
        from whichway_builtins.direction.noise_shape.spline_kernels import evaluate_basis

        rows, n = values.shape
        span = (values - values[:, :1]) / (values[:, -1:] - values[:, :1])
        position = EVEN_SHARE * span + (1 - EVEN_SHARE) * np.linspace(0, 1, n)
        grid = np.linspace(0, 1, intervals + 1)
        inner = np.array([np.interp(grid, *row) for row in zip(position, span, strict=True)])
        steps = np.arange(1, DEGREE + 1)
        below, above = -inner[:, 1:2] * steps[::-1], 1 + (1 - inner[:, -2:-1]) * steps
        knots = np.hstack([below, inner, above])

        self.starts = np.array([row.searchsorted(grid) for row in position], np.uint64)
        self.starts[:, -1] = n
        self.pieces = np.empty((rows, DEGREE + 1, n))
        evaluate_basis(span, knots, self.starts, self.pieces)
        self.centres: Floats = np.mean(
            [knots[:, k : k + intervals + DEGREE] for k in steps], axis=0
        )

    def bend_penalty(self) -> Penalty:
        """Free for straight lines; a bend costs less where the knots are close."""
        gaps = np.diff(self.centres)
        ratio = np.sqrt(gaps[:, 1:] / gaps[:, :-1])
        return Penalty.of([ratio, -ratio - 1 / ratio, 1 / ratio])

    def change_penalty(self) -> Penalty:
        """Free for constants only."""
        rows, columns = self.centres.shape
        bend, slope = np.ones((rows, columns - 2)), np.full((rows, columns - 1), columns**-0.5)
        return Penalty.of([bend, -2 * bend, bend], [-slope, slope])

    def smooth(
        self, response: Floats, precision: Floats, penalty: Penalty
    ) -> tuple[Floats, Floats]:
        """The fitted values, and each row's effective number of parameters.

        Of `STRENGTHS` for the penalty, each row takes the one with the best marginal likelihood.
        """
        from whichway_builtins.direction.noise_shape import spline_kernels as kernels

        rows, columns = self.centres.shape
        sums = np.zeros((rows, kernels.BAND + 1, columns))
        total = np.empty(rows)
        kernels.normal_equations(self.pieces, self.starts, precision, response, sums, total)
        typical = np.sort(sums[:, 0])[:, columns // 2]
        sums /= typical[:, None, None]

        factors = np.zeros((kernels.BAND + 3, columns + 2 * kernels.PAD, len(STRENGTHS)))
        solved = np.zeros((rows, kernels.BAND + 1, columns + kernels.PAD))
        priors, n = penalty.rank * np.log(STRENGTHS), response.shape[1]
        kernels.best_fits(
            sums, total / typical, penalty.band, STRENGTHS, priors, n, factors, solved
        )

        fitted = np.empty(response.shape)
        kernels.evaluate_fit(self.pieces, self.starts, solved, fitted)
        # The trace of the hat matrix; an entry off the diagonal stands for its mirror image too.
        products = np.vecdot(solved[:, : kernels.BAND, :columns], sums[:, : kernels.BAND])
        return fitted, 2 * products.sum(axis=1) - products[:, 0]
