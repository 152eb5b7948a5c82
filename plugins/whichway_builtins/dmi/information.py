"""The entropies and mutual information of pairs, and each sample's share in them."""

from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from whichway_builtins.dmi.fourier_density import held_out_information, mutual_information
from whichway_builtins.numerics.rounding import SortedRows, comes_first, spread_ties
from whichway_builtins.numerics.spacings import entropy_terms
from whichway_core import Floats, Mask

Scale: TypeAlias = Literal["standard", "range", "raw"]

# The allowances for bias were set by simulation, so that the families of
# `benchmarks/dmi_validation.py` are covered. Uniform noise has the worst edges, and t₃ the worst
# tails. MI may be higher, for a shape too faint to see (in nats × samples) and for blurred edges.
UNSEEN_SHAPE, BLUR = 15.0, 1.1
# It may be lower where the filter overshoots, in full from this many nats beyond a trend.
OVERSHOOT, CLEARLY_CURVED = 0.9, 0.12
# Less so, in nats × samples, as the evidence for any dependence becomes clear.
SKEWED_ERROR, CLEAR_EVIDENCE = 4.5, (10.0, 20.0)
# A standardised entropy may be lower, where the sample's variance lacks the extremes.
UNSEEN_EXTREMES = 5


class Margin:
    """One variable's entropy, from the spacings of its sorted values (Vasicek, 1976).

    Spacings follow the local density, so edges, clusters and outliers need no grid.
    """

    def __init__(self, given: SortedRows, untied: SortedRows, scale: Scale) -> None:
        n = given.values.shape[1]
        self.given, self.untied, self.scale = given, untied, scale
        extent = given.ordered[:, -1:] - given.ordered[:, :1]
        reach = round(n ** (1 / 3) / 2)
        self.terms = entropy_terms(untied.ordered / extent, reach, np.finfo(float).tiny)
        if scale == "raw":
            self.terms += np.log(extent)
        elif scale == "standard":
            self.terms -= np.log((given.ordered / extent).std(axis=1, keepdims=True))
        self.entropy: Floats = self.terms.mean(axis=1)

    def uncertainty(self) -> tuple[Floats, Floats]:
        """Each sample's pull on the entropy, and how far unseen extremes could lower it."""
        rows, n = self.terms.shape
        # Short spacings are noisy one by one, but that noise cancels in their mean.
        terms = entropy_terms(self.untied.ordered, round(n**0.5 / 2), np.finfo(float).tiny)
        pulls = self.untied.unsort(terms - terms.mean(axis=1, keepdims=True))
        if self.scale != "standard":
            return pulls, np.zeros(rows)
        values = self.given.values / np.ptp(self.given.values, axis=1, keepdims=True)
        squares = (values - values.mean(axis=1, keepdims=True)) ** 2
        squares /= squares.mean(axis=1, keepdims=True)
        # A tail that reaches past a Gaussian's suggests that the variance is still growing.
        excess = np.maximum(squares.max(axis=1) - 2 * np.log(n), 0)
        return pulls - (squares - 1) / 2, UNSEEN_EXTREMES * excess / (2 * n)


class Information:
    """Of rows that vary and are finite; y has one row, or as many as x."""

    def __init__(self, x: SortedRows, y: SortedRows, scale: Scale) -> None:
        untied_x, untied_y = x, y
        if x.tied or y.tied:
            spread_x, spread_y = spread_ties(x, y)
            untied_x = SortedRows(spread_x) if x.tied else x
            untied_y = SortedRows(spread_y) if y.tied else y
        self._sides, self._scale = ((x, untied_x), (y, untied_y)), scale

        # The same variable leads whichever is called x, so a swap changes no bit of MI.
        x_leads = comes_first(untied_x.ranks, untied_y.ranks)
        rows, n = x.values.shape
        leading = np.where(x_leads, untied_x.ranks, untied_y.ranks)
        self._places = leading + n * np.arange(rows)[:, None]
        partners = np.empty(rows * n, np.uint32)
        partners[self._places] = untied_x.ranks + untied_y.ranks - leading
        self._partners = partners.reshape(rows, n)
        total, trend = mutual_information(self._partners)
        self.mi: Floats = np.maximum(total, 0)
        self.beyond_trend: Floats = np.maximum(total - trend, 0)

    @cached_property
    def x(self) -> Margin:
        return Margin(*self._sides[0], self._scale)

    @cached_property
    def y(self) -> Margin:
        return Margin(*self._sides[1], self._scale)

    def bias_limits(self) -> Floats:
        """(2 × rows): how far the true MI may lie below and above, beside sampling error.

        Blur hides MI at a sharp edge, where the bias falls only as the cube root of n.
        """
        n = self._partners.shape[1]
        above = BLUR * self.beyond_trend**0.4 / np.cbrt(n) + UNSEEN_SHAPE / n
        below = OVERSHOOT * np.minimum(self.beyond_trend / CLEARLY_CURVED, 1) / np.sqrt(n)
        # The error grows with MI, so a smaller true value would have had a smaller one.
        below -= np.interp(self.mi * n, CLEAR_EVIDENCE, (0, SKEWED_ERROR)) / n
        return np.stack([-below, above])

    def held_out_terms(self, half: Mask) -> Floats:
        """Each sample's term of MI, from the half that it is not in."""
        terms, n = np.empty(self._places.shape), len(half)
        for row, ranks in enumerate(self._places % n):
            by_rank = np.empty(n, bool)
            by_rank[ranks] = half
            terms[row] = held_out_information(self._partners[row, None], by_rank)[0, ranks]
        return terms
