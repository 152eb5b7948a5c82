"""How much too small a t-test's p-values are in this matrix, as shuffled phenotypes show.

With a few cases or a skewed phenotype, skewed and two-mode sites reach a small p far more often
than normal ones. In a small study no site can show that by itself, but all of them together can.
A decoy is the phenotype, shuffled. It is tested beside the real one, so that no effect counts.
"""

import numpy as np

from whichway_builtins.association.linear_model.model import Estimates, Model
from whichway_core import Block, Columns, Floats
from whichway_numerics.basis import orthonormal
from whichway_numerics.tails import log_p_of_f

# At a discovery threshold, 5% of the decoys have a hit by chance: enough to see it double.
DECOY_COLUMNS = 400
# The p-values at which the excess is measured. At the first there is taken to be none.
LOG_LEVELS = -np.log(10) * np.arange(2, 16)
# An excess counts from this many standard errors.
CLEAR = 3


class Decoys:
    """Shuffled copies of a model's tested columns. `tamed` drops each site's wildest value."""

    def __init__(self, model: Model, tamed: bool) -> None:
        self.model, self.tamed = model, tamed
        (self.rank, samples), rng = model.tested.shape, np.random.default_rng(0)
        distinct, probe = {}, rng.normal(size=samples)
        for _ in range(DECOY_COLUMNS // self.rank):
            decoy = orthonormal(rng.permutation(model.terms), model.design)
            if decoy.shape[1] == self.rank:  # Few samples have few splits, and each counts once.
                distinct[round(float(np.sum((probe @ decoy) ** 2)), 9)] = decoy
        self.count = len(distinct)
        self.columns = np.hstack([np.empty((samples, 0)), *distinct.values()]).astype(np.float32)

    def best(self, block: Block, found: Estimates) -> Columns:
        """Each site's best decoy, and the sums of squares that it explains and leaves."""
        residuals = self.model.errors(block)
        if self.tamed:
            second = np.partition(np.abs(residuals), -2, axis=1)[:, -2:-1]
            residuals = np.clip(residuals, -second, second)
        total = np.einsum("rn,rn->r", residuals, residuals)
        each = np.zeros((len(block), 1), np.float32)
        if self.count:
            each = np.square(residuals.astype(np.float32) @ self.columns)
            each = each.reshape(len(block), self.count, -1).sum(axis=2) if self.rank > 1 else each
        best = each.argmax(axis=1)
        explained = each[np.arange(len(block)), best]
        freedom = found.n - self.model.design.shape[1] - self.rank
        return {
            "grouped": np.full(len(block), self.model.mixed is not None),
            "decoy_freedom": np.where(found.fault, 0, freedom).astype(np.int32),
            "decoy": best.astype(np.int16),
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
    log_p, ratios = log_p_of_f(f, rank, np.minimum(freedom, most_freedom)), [1.0]
    for level in LOG_LEVELS[1:]:
        hits = np.bincount(decoy[log_p < level], minlength=decoys)
        # A decoy that happens to be sex or a batch says nothing about the real phenotype.
        hits = np.minimum(hits, 1 + 2 * np.quantile(hits, 0.75))
        expected = decoys * len(log_p) * np.exp(level)
        surplus, noise = hits.sum() - expected, CLEAR**2 * (expected + 0.5)
        clear = surplus - noise / surplus if surplus > np.sqrt(noise) else 0
        ratios.append(max(ratios[-1], round(float(1 + clear / expected), 2)))
    return tuple(ratios) if ratios[-1] > 1 else ()


def with_excess(log_p: Floats, excess: tuple[float, ...]) -> Floats:
    """The log p-values, raised by the excess at their level."""
    if not excess:
        return log_p
    raised: Floats = log_p + np.interp(-log_p, -LOG_LEVELS[: len(excess)], np.log(excess))
    return np.minimum(raised, np.maximum(log_p, LOG_LEVELS[0]))
