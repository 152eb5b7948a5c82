"""Rows of pairs at mean 0 and variance 1, with the residuals of both regressions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from whichway_core import Array, Floats, Mask

VALUES_IN_CACHE = 2**16
# Below these, a spread (beside the mean) and an unexplained variance are rounding error.
LEAST_SPREAD = 1e-13
LEAST_UNEXPLAINED = 1e-12
# The point of χ² with 2 degrees of freedom at p = 0.01.
NOT_GAUSSIAN = 9.2


def mean_product(a: Floats, b: Floats) -> Floats:
    """E[ab] along each row, as a column."""
    product: Floats = np.vecdot(a, b)[..., None] / a.shape[-1]
    return product


def row_mean(values: Floats) -> Floats:
    """As a column; a dot product is faster than `mean` on short rows."""
    return mean_product(values, np.ones(values.shape[-1], values.dtype))


def standardize(values: Floats) -> tuple[Floats, Floats]:
    """The rows at mean 0 and variance 1, and their standard deviations: NaN for a constant row."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    mean = row_mean(values)
    centred = values - mean
    spread = np.sqrt(mean_product(centred, centred))
    spread[~(spread > LEAST_SPREAD * np.abs(mean)) | np.isinf(spread)] = np.nan
    centred *= 1 / spread
    return centred, spread


def excess_kurtosis(values: Floats) -> Floats:
    squares = standardize(values)[0] ** 2
    return mean_product(squares, squares)[:, 0] - 3


def looks_gaussian(values: Floats) -> Mask:
    """Jarque and Bera's test on standardised rows."""
    squares = values**2
    skewness, kurtosis = mean_product(squares, values), mean_product(squares, squares) - 3
    passed: Mask = values.shape[1] * (skewness**2 / 6 + kurtosis**2 / 24)[:, 0] < NOT_GAUSSIAN
    return passed


@dataclass(frozen=True)
class StandardPairs:
    """x is (rows × n) and y may have one row. `rho` is a column, NaN for a degenerate pair."""

    x: Floats
    y: Floats
    x_spread: Floats
    y_spread: Floats
    rho: Floats

    @classmethod
    def batches(cls, x: Floats, y: Floats) -> Iterator[Self]:
        """A few rows at a time, which keeps the work in the processor's cache."""
        step = max(1, VALUES_IN_CACHE // max(x.shape[1], 1))
        shared = standardize(y) if len(y) == 1 else None
        for start in range(0, max(len(x), 1), step):
            xs, x_spread = standardize(x[start : start + step])
            ys, y_spread = shared or standardize(y[start : start + step])
            rho = mean_product(xs, ys)
            rho[1 - rho**2 < LEAST_UNEXPLAINED] = np.nan
            yield cls(xs, ys, x_spread, y_spread, rho)

    @property
    def n(self) -> int:
        return int(self.x.shape[1])

    @cached_property
    def unexplained(self) -> Floats:
        """The standard deviation of either residual."""
        return np.sqrt(1 - self.rho**2)

    @cached_property
    def y_noise(self) -> Floats:
        """The standardised residual of y on x."""
        return self._noise(self.x, self.y)

    @cached_property
    def x_noise(self) -> Floats:
        return self._noise(self.y, self.x)

    def _noise(self, cause: Floats, effect: Floats) -> Floats:
        noise = cause * -self.rho
        noise += effect
        noise *= 1 / self.unexplained
        return noise

    def notes(self) -> Array:
        """Why a pair is degenerate, or ""."""
        notes = np.full(len(self.rho), "", dtype=object)
        notes[np.isnan(self.rho[:, 0])] = "the variables are perfectly correlated"
        notes[np.isnan(self.x_spread + self.y_spread)[:, 0]] = (
            "a variable is constant, or fixed by the covariates"
        )
        return notes
