"""One term's hidden factors: the broad patterns, freed of the phenotype's own effects.

Plain principal components would swallow a phenotype that moves many sites. So the factors come
from the residuals on the phenotype's shapes, and as much of each shape is added back as most
sites agree on (Wang, Zhao, Hastie and Owen 2017). The sites that disagree are the findings.
"""

from dataclasses import dataclass

import numpy as np

from whichway.methylation.structure.patterns import WEAKEST, Patterns, noise_edge, orthonormal
from whichway_core import Floats, Ints
from whichway_core.covariates import extend_basis

# Factors that explain more of the phenotype than this all but are the phenotype.
ALL_BUT = 0.85
MOSTLY = 0.65
SEPARATED = 0.995
BESIDE_KEPT = 0.2
# The variance of the z-scores of the sites that the phenotype moves, and a share of them that is
# too small to sway the factors.
MOVED_VARIANCE = 12.0
NEGLIGIBLE_SHARE = 0.02
MOST_STEPS = 30
STRONG_Z = 3.5
SLIGHT = 0.7
FOLLOWS = 0.08
# Differences between z-scores of less than this do not matter.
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
    """At most `most` factors for a phenotype with these `shapes`, beside the `nuisance` columns.

    `samples` are the phenotype's places among those of the patterns, and the rows of the rest.
    """
    whitening, scores = patterns.whitening.take(samples), patterns.scores[samples]
    known = orthonormal(whitening.apply(nuisance))
    phenotype = shapes[:, 0]
    shapes = extend_basis(known, whitening.apply(shapes), 1e-3)[:, known.shape[1] :]
    clear = whitening.apply(scores)
    others = orthonormal(clear, np.hstack([known, shapes]))
    basis = np.hstack([shapes, others])
    coordinates = patterns.coordinates(basis, samples)
    effects, loadings = np.split(coordinates, [shapes.shape[1]])
    sites = effects.shape[1]
    variances, turn = np.linalg.eigh((loadings @ loadings.T).astype(float) / sites)
    edge = noise_edge(len(samples) - known.shape[1] - shapes.shape[1], sites)
    chosen = np.flatnonzero(variances > (0 if patterns.fixed else edge))[::-1][:most]
    loadings = turn[:, chosen].T.astype(np.float32) @ loadings
    slopes = _agreed_slopes(effects, loadings, variances[chosen])
    share = _explained(slopes)
    columns = whitening.undo(others @ turn[:, chosen] + shapes @ slopes)
    is_kept = share > ALL_BUT or (share > MOSTLY and _is_a_function(columns, slopes, phenotype))
    used = _beside_the_phenotype(slopes) if is_kept else np.arange(len(chosen))
    slopes, columns = slopes[:, used], columns[:, used]
    z = _z_scores(effects, loadings[used], slopes)
    if is_kept:
        return Factors(columns, _explained(slopes), share, z)
    # A phenotype that follows the clear patterns may follow faint ones too. Too few sites measure
    # those to protect it, so they are taken only if its effects are too slight to be among them.
    strength = np.mean(np.where(np.abs(z) > STRONG_Z, z * z, 0), axis=1).max(initial=0)
    if patterns.faint.size and share > FOLLOWS and strength < SLIGHT:
        return Factors(np.hstack([scores, patterns.faint[samples]])[:, :most], share, None, z)
    # Where protection changes nothing, terms get the same columns, and so share the tests' work.
    plain = orthonormal(clear[:, :most], known)
    contrasts = basis.T @ (shapes - plain @ (plain.T @ shapes))
    contrasts /= np.maximum(np.linalg.norm(contrasts, axis=0), 1e-9)
    change = np.mean((contrasts.T.astype(np.float32) @ coordinates - z) ** 2, axis=1)
    is_same_size = plain.shape[1] == scores[:, :most].shape[1] and plain.shape[1] <= 1.1 * len(used)
    is_as_good = is_same_size and change.max(initial=0) < AS_GOOD**2
    return Factors(scores[:, :most] if is_as_good else columns, share, None, z)


def _is_a_function(columns: Floats, slopes: Floats, phenotype: Floats) -> bool:
    """Whether the factors' closest mix is tied to the phenotype in a way that its shapes miss.

    It may part two levels cleanly, as purity does tumours, however much it varies within one. Or
    it may follow a measurement in steps or waves, so that neighbours in the phenotype are alike.
    """
    pattern = columns @ np.linalg.svd(slopes, full_matrices=False)[2][0]
    if len(np.unique(phenotype)) > 2:
        steps = np.diff(pattern[np.argsort(phenotype, kind="stable")])
        return bool(1 - np.mean(steps**2) / 2 / pattern.var() > ALL_BUT)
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


def _agreed_slopes(effects: Floats, loadings: Floats, variances: Floats) -> Floats:
    """(shapes × factors): the regression of effects on loadings, over the sites without an effect.

    Each site is weighed by its chance of being one of those. The loadings hold noise of variance
    1, which would flatten the slopes; the second term of the score undoes that, by Stein's lemma.
    """
    sites, signal = effects.shape[1], np.maximum(variances - 1, WEAKEST - 1)
    slopes: Floats = effects @ loadings.T / sites / signal
    moved = np.full((len(slopes), 1), 0.3, np.float32)
    for _ in range(MOST_STEPS if slopes.size else 0):
        z = _z_scores(effects, loadings, slopes)
        squares = np.minimum(z * z, 100) * (1 - 1 / MOVED_VARIANCE)
        weights = 1 / (1 + moved / (1 - moved) / MOVED_VARIANCE**0.5 * np.exp(squares / 2))
        share = weights.mean(axis=1, keepdims=True)
        moved = np.clip(1 - share - NEGLIGIBLE_SHARE, 1e-6, 0.9)
        spread = np.sqrt(1 + np.sum(slopes**2, axis=1, keepdims=True))
        score = spread * ((weights * z) @ loadings.T) / sites
        score += slopes * np.mean(weights * (1 - squares * (1 - weights)), axis=1, keepdims=True)
        step = score / signal / np.maximum(share, 0.1)
        slopes = slopes + step
        if np.max((step / spread) ** 2 @ variances) < SETTLED**2:
            break
    return slopes
