"""Penalised cubic splines, fitted to many rows at once (Eilers and Marx 1996)."""

import numpy as np

from whichway_core import Floats

DEGREE = 3
# Knots lie halfway between even steps, which serve thin tails, and quantiles, which serve clusters.
EVEN_SHARE = 0.5
STRENGTHS = np.logspace(-4, 4, 25)


class SplineBasis:
    """B-splines at sorted, untied (rows × n) values; `design` is (rows × columns × n)."""

    def __init__(self, values: Floats, intervals: int) -> None:
        rows, n = values.shape
        span = (values - values[:, :1]) / (values[:, -1:] - values[:, :1])
        position = EVEN_SHARE * span + (1 - EVEN_SHARE) * np.linspace(0, 1, n)
        grid = np.linspace(0, 1, intervals + 1)
        inner = np.stack([np.interp(grid, *row) for row in zip(position, span, strict=True)])
        steps = np.arange(1, DEGREE + 1)
        below, above = -inner[:, 1:2] * steps[::-1], 1 + (1 - inner[:, -2:-1]) * steps
        knots = np.hstack([below, inner, above])

        first = np.minimum((position * intervals).astype(np.intp), intervals - 1)
        flat = first + knots.shape[1] * np.arange(rows)[:, None]
        offsets = [knots.take(flat + k) - span for k in range(1, 2 * DEGREE + 1)]
        pieces = [np.ones_like(span)]
        for degree in steps:  # De Boor's recurrence.
            raised = [np.zeros_like(span)]
            for k, piece in enumerate(pieces):
                left, right = offsets[DEGREE - degree + k], offsets[DEGREE + k]
                share = piece * right / (right - left)
                raised[-1] += share
                raised.append(piece - share)
            pieces = raised

        columns = intervals + DEGREE
        self.design = np.zeros((rows, columns, n))
        flat = (first + columns * np.arange(rows)[:, None]) * n + np.arange(n)
        for k, piece in enumerate(pieces):
            self.design.reshape(-1)[flat + k * n] = piece
        self.centres = sum(knots[:, k : k + columns] for k in steps) / DEGREE

    def bend_penalty(self) -> Floats:
        """Free for straight lines; a bend costs less where the knots are close."""
        gaps = np.diff(self.centres)[:, :, None]
        slopes = np.diff(np.eye(self.design.shape[1]), axis=0) / gaps
        bends = np.diff(slopes, axis=1) * np.sqrt(gaps[:, 1:] * gaps[:, :-1])
        penalty: Floats = bends.mT @ bends
        return penalty

    def change_penalty(self) -> Floats:
        """Free for constants only."""
        identity = np.eye(self.design.shape[1])
        slopes, bends = np.diff(identity, axis=0), np.diff(identity, 2, axis=0)
        penalty: Floats = bends.T @ bends + slopes.T @ slopes / len(identity)
        return penalty


class Smoother:
    """Penalised fits under fixed precisions, as smooth as the marginal likelihood prefers.

    One eigendecomposition makes the fit diagonal for every weight of the penalty (Demmler and
    Reinsch 1975), so that all of `STRENGTHS` are tried at little cost.
    """

    def __init__(self, basis: SplineBasis, penalty: Floats, precision: Floats) -> None:
        self.design = basis.design
        self.precision = precision
        gram = (self.design * precision[:, None, :]) @ self.design.mT
        typical = np.median(np.diagonal(gram, axis1=1, axis2=2), axis=1)[:, None, None]
        root = np.linalg.inv(np.linalg.cholesky(gram + typical * penalty)).mT
        rough, vectors = np.linalg.eigh(root.mT @ (typical * penalty) @ root)
        self.rotation = root @ vectors
        rough = np.clip(rough, 0, 1)[:, None, :]
        self.shrinkage = 1 / (1 - rough + STRENGTHS[:, None] * rough)
        self.degrees = ((1 - rough) * self.shrinkage).sum(axis=2)
        self.volume = np.log(STRENGTHS[:, None] * self.shrinkage).sum(axis=2, where=rough > 1e-9)

    def fit(self, response: Floats) -> tuple[Floats, Floats]:
        """The fitted values, and each row's effective number of parameters."""
        weighted = self.precision * response
        loadings = self.rotation.mT @ (self.design @ weighted[:, :, None])
        total = (weighted * response).sum(axis=1, keepdims=True)
        unexplained = np.maximum(total - (self.shrinkage @ loadings**2)[:, :, 0], 1e-12 * total)
        deviance = (response.shape[1] - 1) * np.log(unexplained) - self.volume
        best = np.arange(len(response)), deviance.argmin(axis=1)
        coefficients = self.rotation @ (self.shrinkage[best][:, :, None] * loadings)
        return (coefficients.mT @ self.design)[:, 0], self.degrees[best]
