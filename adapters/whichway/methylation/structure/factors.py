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
BESIDE_KEPT = 0.2
# The variance of the z-scores of the sites that the phenotype moves, and a share of them that is
# too small to sway the factors.
MOVED_VARIANCE = 12.0
NEGLIGIBLE_SHARE = 0.01
MOST_STEPS = 30
LEAST_VARIANCE = 1e-3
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
    whitening = patterns.whitening.take(samples)
    known = orthonormal(whitening.apply(nuisance))
    shapes = extend_basis(known, whitening.apply(shapes), 1e-3)[:, known.shape[1] :]
    candidates = whitening.apply(patterns.scores[samples])
    others = orthonormal(candidates, np.hstack([known, shapes]))
    basis = np.hstack([shapes, others])
    coordinates = patterns.coordinates(basis, samples)
    effects, loadings = np.split(coordinates, [shapes.shape[1]])
    sites = effects.shape[1]
    variances, turn = np.linalg.eigh((loadings @ loadings.T).astype(float) / sites)
    edge = noise_edge(len(samples) - known.shape[1] - shapes.shape[1], sites)
    chosen = np.flatnonzero(variances > max(patterns.leniency * edge, LEAST_VARIANCE))[::-1][:most]
    loadings = turn[:, chosen].T.astype(np.float32) @ loadings
    slopes = _agreed_slopes(effects, loadings, variances[chosen])
    kept = None
    used = np.arange(len(chosen))
    if (share := _explained(slopes)) > ALL_BUT:
        kept = share
        used = np.argsort(np.sum(slopes**2, axis=0))
        while _explained(slopes[:, used]) > BESIDE_KEPT:
            used = used[:-1]
        used = np.sort(used)
    slopes, loadings = slopes[:, used], loadings[used]
    columns = others @ turn[:, chosen[used]] + shapes @ slopes
    z = _z_scores(effects, loadings, slopes)
    # Where protection changes nothing, terms get the same columns, and so share the tests' work.
    plain = orthonormal(candidates[:, :most], known)
    contrasts = basis.T @ (shapes - plain @ (plain.T @ shapes))
    contrasts /= np.maximum(np.linalg.norm(contrasts, axis=0), 1e-9)
    change = np.mean((contrasts.T.astype(np.float32) @ coordinates - z) ** 2, axis=1)
    if kept is None and plain.shape[1] == columns.shape[1] and change.max(initial=0) < AS_GOOD**2:
        return Factors(patterns.scores[samples, :most], _explained(slopes), None, z)
    return Factors(whitening.undo(columns), _explained(slopes), kept, z)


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
