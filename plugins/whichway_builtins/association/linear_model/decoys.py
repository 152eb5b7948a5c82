"""How much too small a t-test's p-values are in this matrix, as shuffled phenotypes show.

With a few cases or a skewed phenotype, skewed and two-mode sites reach a small p far more often
than normal ones. In a small study no site can show that by itself, but all of them together can.
A decoy is the phenotype, shuffled, and tested in its place.
"""

import numpy as np
from scipy.special import chdtri

from whichway_builtins.association.linear_model.model import Estimates, Model
from whichway_core import Block, Columns, Floats
from whichway_numerics.basis import NEGLIGIBLE, orthonormal
from whichway_numerics.tails import log_p_of_f

# At a discovery threshold, 5% of the decoys have a hit by chance: enough to see it double.
DECOYS, MOST_COLUMNS = 400, 800
# Allows for single precision, where a decoy is the phenotype itself.
ROUNDING = 1.001
# A site with more of its variance in one sample is left to the guard against wild values.
ONE_VALUE = 0.75
# The p-values at which the excess is measured. At the first there is taken to be none.
LOG_LEVELS = -np.log(10) * np.arange(2, 16)
# An excess counts from this many standard errors.
CLEAR = 2.5
# Their products with the decoys stay in the processor's cache.
SITES_AT_ONCE = 256


class Decoys:
    """Shuffled copies of a model's tested columns."""

    def __init__(self, model: Model) -> None:
        self.model = model
        (self.rank, samples), rng = model.tested.shape, np.random.default_rng(0)
        count, nuisance = min(DECOYS, MOST_COLUMNS // self.rank), model.design[:, : model.width]
        orders = rng.permuted(np.tile(np.arange(samples), (count, 1)), axis=1)
        shuffled = orthonormal(model.terms)[orders][:, :, : self.rank]
        decoys, lengths = np.linalg.qr(shuffled - nuisance @ (nuisance.T @ shuffled))
        decoys = decoys[np.abs(np.diagonal(lengths, 0, 1, 2)).min(axis=1) > NEGLIGIBLE]
        # Few samples have few splits, and each counts once.
        marks = ((rng.normal(size=samples) @ decoys) ** 2).sum(axis=1)
        decoys = decoys[np.unique(marks.round(9), return_index=True)[1]]
        self.count = len(decoys)
        self.columns = np.ascontiguousarray(decoys.T, np.float32)

    def best(self, block: Block, found: Estimates) -> Columns:
        """Each site's best decoy, and the sums of squares that it explains and leaves."""
        residuals = np.nan_to_num(self.model.residuals(block)[0], posinf=0, neginf=0)
        total = np.einsum("rn,rn->r", residuals, residuals)
        best, explained = np.zeros(len(block), np.int16), np.zeros(len(block), np.float32)
        for start in range(0, len(block) if self.count else 0, SITES_AT_ONCE):
            rows = slice(start, start + SITES_AT_ONCE)
            each = residuals[rows].astype(np.float32) @ self.columns
            each *= each
            # Gaps shorten a decoy. Several columns would also cease to be orthogonal.
            if self.rank == 1 and (found.n[rows] < residuals.shape[1]).any():
                observed = np.isfinite(block.values[rows]).astype(np.float32)
                each /= observed @ self.columns**2 + NEGLIGIBLE
            each = each.sum(axis=0) if self.rank > 1 else each[0]
            best[rows] = own = each.argmax(axis=1)
            explained[rows] = each[np.arange(len(own)), own]
        explained[np.abs(residuals).max(axis=1) ** 2 > ONE_VALUE * total] = 0
        # A decoy that does no better than the phenotype may only be showing a real effect.
        explained[explained < ROUNDING * found.correlation**2 * total] = 0
        freedom = found.n - self.model.design.shape[1]
        return {
            "grouped": np.full(len(block), self.model.mixed is not None),
            "decoy_freedom": np.where(found.fault, 0, freedom).astype(np.int32),
            "decoy": best,
            "decoys": np.full(len(block), self.count, np.int16),
            "decoy_rank": np.full(len(block), self.rank, np.int16),
            "decoy_explained": explained,
            "decoy_left": np.maximum(total - explained, 1e-12 * total).astype(np.float32),
        }


def measured_excess(
    best: Columns, prior_freedom: float = 0, prior_variance: float = 0, most_freedom: float = np.inf
) -> tuple[float, ...]:
    """How many times too often the sites' `best` decoys reach each of `LOG_LEVELS`.

    The test is the moderated one with this prior. The result is empty where there is no excess.
    """
    best = {name: column[best["decoy_freedom"] > 0] for name, column in best.items()}
    if not (decoys := int(best["decoys"].max(initial=0))):
        return ()
    decoy, rank = best["decoy"].astype(np.intp), best["decoy_rank"]
    freedom = best["decoy_freedom"] + float(prior_freedom)
    variance = (best["decoy_left"].astype(float) + prior_freedom * prior_variance) / freedom
    f = best["decoy_explained"] / rank / np.where(variance > 0, variance, np.inf)
    high = f > chdtri(rank[0], np.exp(LOG_LEVELS[1])) / rank[0]  # No others can reach a level.
    log_p = log_p_of_f(f[high], rank[high], np.minimum(freedom[high], most_freedom))
    decoy, ratios = decoy[high], [1.0]
    for level in LOG_LEVELS[1:]:
        hits = np.bincount(decoy[log_p < level], minlength=decoys)
        # A decoy that happens to be sex or a batch says nothing about the real phenotype.
        hits = np.minimum(hits, 1 + 2 * np.quantile(hits, 0.75))
        expected = decoys * len(f) * np.exp(level)
        surplus, noise = hits.sum() - expected, CLEAR**2 * (expected + 0.5)
        clear = surplus - noise / surplus if surplus > np.sqrt(noise) else 0
        # The levels are tenfold apart, so these limits keep the p-values in their order.
        ratios.append(round(float(np.clip(1 + clear / expected, ratios[-1], 9 * ratios[-1])), 2))
    return tuple(ratios) if ratios[-1] > 1 else ()


def with_excess(log_p: Floats, excess: tuple[float, ...]) -> Floats:
    """The log p-values, raised by the excess at their level."""
    if not excess:
        return log_p
    raised: Floats = log_p + np.interp(-log_p, -LOG_LEVELS[: len(excess)], np.log(excess))
    return raised
