"""Correcting p-values for the number of tests, in little more memory than the p-values take."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from whichway.data.p_values import as_p
from whichway_core import Columns, Floats, Ints

Adjust: TypeAlias = Literal["fdr_bh", "fdr_by", "bonferroni", "holm"]

AT_ONCE = 2**20
BUCKETS = 2**13


@dataclass(frozen=True, eq=False)
class Correction:
    """q as a step function of p, so that any part of a table can look its q-values up.

    A p-value up to `limits[i]`, and above the limit before, has the q-value `steps[i]`.
    """

    limits: Floats
    steps: Floats

    @classmethod
    def of(cls, p: Floats, adjust: Adjust) -> Self:
        """For a family of p-values, which this sorts in place. NaN is no test."""
        p.sort()
        p = p[: np.searchsorted(p, np.inf)]
        # Holm's q carries the largest value so far upwards; the others the smallest downwards.
        order, carry = (1, np.maximum) if adjust == "holm" else (-1, np.minimum)
        limits, steps, carried = [p[:0]], [p[:0]], 0.0 if order == 1 else 1.0
        for start in range(0, len(p), AT_ONCE)[::order]:
            some = p[start : start + AT_ONCE]
            scaled = _scaled(some, np.arange(start + 1, start + len(some) + 1), len(p), adjust)
            q = carry(carry.accumulate(np.minimum(scaled, 1)[::order]), carried)
            carried, q = q[-1], q[::order]
            ends = np.append(q[1:] != q[:-1], True)
            limits.append(some[ends])
            steps.append(q[ends])
        return cls(np.concatenate(limits[::order]), np.concatenate(steps[::order]))

    def __call__(self, p: Floats) -> Floats:
        if len(p) < BUCKETS:
            step = np.searchsorted(self.limits, p)
        else:  # A search is slow, and only the few buckets that hold a limit need one.
            firsts = np.searchsorted(self.limits, np.arange(BUCKETS + 2) / BUCKETS)
            bucket = (np.fmin(p, 1) * BUCKETS).astype(np.intp)
            step = firsts[bucket]
            unsure = np.flatnonzero((step != firsts[bucket + 1]) | np.isnan(p))
            step[unsure] = np.searchsorted(self.limits, p[unsure])
        q: Floats = np.append(self.steps, np.nan)[step]
        return q


def _scaled(p: Floats, ranks: Ints, tests: int, adjust: Adjust) -> Floats:
    if adjust == "bonferroni":
        return p * tests
    if adjust == "holm":
        return p * (tests + 1 - ranks)
    if adjust == "fdr_by":
        from scipy.special import digamma

        p = p * (digamma(tests + 1) + np.euler_gamma)  # 1 + 1/2 + … + 1/tests
    return p / (ranks / tests)


def q_values(p: Floats, adjust: Adjust = "fdr_bh") -> Floats:
    """Each p-value adjusted over all of them; NaN stays NaN and does not count."""
    return Correction.of(np.array(p, float), adjust)(p)


def p_columns(log_p: Floats, adjust: Adjust) -> Columns:
    """`p`, `log10_p` and `q` for one family of tests."""
    p = as_p(log_p)
    return {"p": p, "log10_p": log_p / np.log(10), "q": q_values(p, adjust)}
