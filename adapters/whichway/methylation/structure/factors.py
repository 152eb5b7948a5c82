"""One term's hidden factors: the broad patterns, freed of the phenotype's own effects.

Plain principal components would swallow a phenotype that moves many sites. So the factors come
from the residuals on the phenotype's shapes, and as much of each shape is added back as most
sites agree on (Wang, Zhao, Hastie and Owen 2017). The sites that disagree are the findings.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whichway.methylation.structure.patterns import WEAKEST, Patterns, noise_edge, orthonormal
from whichway_core import Floats, Ints
from whichway_numerics.basis import extend_basis

# Shares of the phenotype that factors explain. In blood, cell mix explains up to half of a
# disease or of age; in brain, one pattern explains over 90% of age.
ALL_BUT = 0.85
MOSTLY = 0.65
BESIDE_KEPT = 0.2
FOLLOWS = 0.08
SEPARATED = 0.995
# The variance of the z-scores of the sites that the phenotype moves, and a share of them that is
# too small to sway the factors.
MOVED_VARIANCE = 12.0
NEGLIGIBLE_SHARE = 0.02
LARGEST_Z = 10
STRONG_Z = 3.5
MANY_STRONG = 0.1
# What the strong sites may add to the phenotype's variance over all sites, where noise gives 1.
SLIGHT = 0.7
MOST_STEPS = 30
# Typical differences between z-scores: to end the fit, and to prefer plain components.
SETTLED = 0.005
AS_GOOD = 0.15


@dataclass(frozen=True, eq=False)
class Factors:
    """(samples × k) `columns`, which explain the share `explained` of the phenotype.

    `kept` is the share that was explained with the patterns that all but are the phenotype, if
    there were any. `z` (shapes × sites) measures the effects that are left.
    """

    columns: Floats
    explained: float
    kept: float | None
    z: Floats


def protected_factors(
    patterns: Patterns, samples: Ints, nuisance: Floats, shapes: Floats, most: int
) -> Factors:
    """The factors that a phenotype's tests should adjust for.

    Parameters
    ----------
    patterns, samples
        The broad patterns, and the places of the phenotype's samples among theirs.
    nuisance, shapes
        (samples × k) columns: the intercept and covariates, and the functions of the phenotype.
    most
        The largest number of factors.
    """
    whitening, scores = patterns.whitening.take(samples), patterns.scores[samples]
    known, clear = orthonormal(whitening.apply(nuisance)), whitening.apply(scores)
    tested = extend_basis(known, whitening.apply(shapes), 1e-3)[:, known.shape[1] :]
    others = orthonormal(clear, np.hstack([known, tested]))
    basis = np.hstack([tested, others])
    coordinates = patterns.coordinates(basis, samples)
    effects, loadings = np.split(coordinates, [tested.shape[1]])

    sites = effects.shape[1]
    variances, turn = np.linalg.eigh((loadings @ loadings.T).astype(float) / sites)
    edge = noise_edge(len(samples) - known.shape[1] - tested.shape[1], sites)
    chosen = np.flatnonzero(variances > (0 if patterns.fixed else edge))[::-1][:most]
    loadings = turn[:, chosen].T.astype(np.float32) @ loadings
    slopes = _agreed_slopes(effects, loadings, variances[chosen])
    columns, share = whitening.undo(others @ turn[:, chosen] + tested @ slopes), _explained(slopes)
    if share > ALL_BUT or (share > MOSTLY and _is_a_function(columns, slopes, shapes[:, 0])):
        used = _beside_the_phenotype(slopes)
        z = _z_scores(effects, loadings[used], slopes[:, used])
        return Factors(columns[:, used], _explained(slopes[:, used]), share, z)

    z = _z_scores(effects, loadings, slopes)
    strong = np.abs(z) > STRONG_Z
    plain = orthonormal(clear[:, :most], known)
    if strong.mean(axis=1).max(initial=0) > MANY_STRONG:
        # The phenotype's own effects make a pattern, which protection has left in the data.
        own = np.linalg.norm(orthonormal(clear, known).T @ tested, axis=0).max() ** 2
        return Factors(columns, share, float(own) if own > ALL_BUT else None, z)
    # A phenotype that follows the clear patterns may follow faint ones too. Too few sites measure
    # those to protect it, so they are taken only if its effects are too slight to be among them.
    if patterns.faint.size and share > FOLLOWS and np.mean(strong * z * z, axis=1).max() < SLIGHT:
        return Factors(np.hstack([scores, patterns.faint[samples]])[:, :most], share, None, z)
    # Where protection changes nothing, terms get the same columns, and so share the tests' work.
    contrasts = basis.T @ (tested - plain @ (plain.T @ tested))
    contrasts /= np.maximum(np.linalg.norm(contrasts, axis=0), 1e-9)
    change = np.mean((contrasts.T.astype(np.float32) @ coordinates - z) ** 2, axis=1)
    is_as_many = scores[:, :most].shape[1] == plain.shape[1] <= 1.1 * len(chosen)
    is_as_good = is_as_many and change.max(initial=0) < AS_GOOD**2
    return Factors(scores[:, :most] if is_as_good else columns, share, None, z)


def _is_a_function(columns: Floats, slopes: Floats, phenotype: Floats) -> bool:
    """Whether the factors' closest mix is tied to the phenotype in a way that its shapes miss.

    It may part two levels cleanly, as purity does tumours, however much it varies within one. Or
    it may follow a measurement in steps or waves, so that neighbours in the phenotype are alike.
    """
    pattern = columns @ np.linalg.svd(slopes, full_matrices=False)[2][0]
    # One sample for each value: a person's replicates are neighbours, and alike, in any case.
    if len(in_order := np.unique(phenotype, return_index=True)[1]) > 2:
        return bool(1 - np.mean(np.diff(pattern[in_order]) ** 2) / 2 / pattern.var() > ALL_BUT)
    cases = phenotype == phenotype[0]
    ahead = np.searchsorted(np.sort(pattern[~cases]), pattern[cases]).mean() / np.sum(~cases)
    return bool(max(ahead, 1 - ahead) >= SEPARATED)


def _beside_the_phenotype(slopes: Floats) -> Ints:
    """The factors that are left when those closest to the phenotype stay in the data."""
    used = np.argsort(np.sum(slopes**2, axis=0))
    while _explained(slopes[:, used]) > BESIDE_KEPT:
        used = used[:-1]
    return np.sort(used)


def _explained(slopes: Floats) -> float:
    """The largest share of any of the phenotype's shapes that the factors explain."""
    odds = np.linalg.norm(slopes, 2) ** 2 if slopes.size else 0.0
    return float(odds / (1 + odds))


def _z_scores(effects: Floats, loadings: Floats, slopes: Floats) -> Floats:
    slopes = slopes.astype(np.float32)
    z: Floats = (effects - slopes @ loadings) / np.sqrt(1 + np.sum(slopes**2, 1, keepdims=True))
    return z


@dataclass(frozen=True, eq=False)
class _Moved:
    """For each shape: the share of sites that it moves, and their z-scores' mean and variance."""

    share: Floats
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, z: Floats, chances: Floats) -> Self:
        """While few sites are moved, they are taken to scatter widely about 0."""
        share = chances.mean(axis=1, keepdims=True)
        total = share + NEGLIGIBLE_SHARE
        mean = np.mean(chances * z, axis=1, keepdims=True) / total
        square = np.mean(chances * z * z, axis=1, keepdims=True) + NEGLIGIBLE_SHARE * MOVED_VARIANCE
        variance = np.maximum(square / total - mean**2, 2)
        return cls(np.clip(share - NEGLIGIBLE_SHARE, 1e-6, 0.9), mean, variance)

    def log_odds(self, z: Floats) -> tuple[Floats, Floats]:
        """That a site is moved, and how fast this rises with z."""
        pull = (z - self.mean) / self.variance
        prior = np.log(self.share / (1 - self.share) / np.sqrt(self.variance))
        return prior + (z * z - pull * (z - self.mean)) / 2, z - pull


def _agreed_slopes(effects: Floats, loadings: Floats, variances: Floats) -> Floats:
    """(shapes × factors): the regression of effects on loadings, over the sites without an effect.

    Each site is weighed by its chance of being one of those. The loadings hold noise of variance
    1, which would flatten the slopes; the second term of the score undoes that, by Stein's lemma.
    """
    sites, signal = effects.shape[1], np.maximum(variances - 1, WEAKEST - 1)
    slopes: Floats = effects @ loadings.T / sites / signal
    moved = _Moved(*np.array([0.3, 0, MOVED_VARIANCE], np.float32).reshape(3, 1, 1))
    for _ in range(MOST_STEPS if slopes.size else 0):
        z = _z_scores(effects, loadings, slopes)
        clipped = np.clip(z, -LARGEST_Z, LARGEST_Z)
        log_odds, rise = moved.log_odds(clipped)
        weights = 1 / (1 + np.exp(log_odds))
        spread = np.sqrt(1 + np.sum(slopes**2, axis=1, keepdims=True))
        score = spread * ((weights * z) @ loadings.T) / sites
        score += slopes * np.mean(weights * (1 - z * rise * (1 - weights)), axis=1, keepdims=True)
        step = score / signal / np.maximum(weights.mean(axis=1, keepdims=True), 0.1)
        moved = _Moved.of(clipped, 1 - weights)
        slopes = slopes + step
        if np.max((step / spread) ** 2 @ variances) < SETTLED**2:
            break
    return slopes
