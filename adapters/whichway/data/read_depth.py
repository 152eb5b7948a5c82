"""Take read depth out of proportions, so that it cannot pass for an effect.

A proportion from fewer reads scatters more and takes fewer distinct values. If depth follows the
phenotype, so does the shape of the site. Each count is therefore replaced by its place in the
distribution that a count from so many reads has at that site: a beta-binomial, fitted without the
phenotype. With the place drawn at random within the count's own step (Dunn and Smyth 1996), the
result is uniform at every depth.
"""

import math

import numpy as np

from whichway_core import Array, Floats, InputError, Ints
from whichway_numerics.compiled import compiled

_ROUNDS = 4
_EVIDENT = 4.0
"""The squared z-score from which a covariate moves a site's expected proportion."""
_THINNING = 0.8
"""A site whose samples differ widely may have several modes, as at a SNP, which no beta describes.
There the deeper samples keep only `_THINNING` / ρ² of their reads, which adds at most a share ρ to
the variance."""
_USUAL_CORRELATION, _USUAL_WORTH = 0.03, 10
"""A small study says little about a site's ρ, so it is drawn to this, worth so many samples."""
_SHORT_PRODUCT = 64
"""Up to this depth a product is quicker than log-gamma functions, and cannot overflow."""


def level_depths(
    values: Floats, depths: Array, keys: Array, basis: Floats | None = None, percent: bool = False
) -> Floats:
    """Values that are exchangeable between samples, whatever their depths.

    Parameters
    ----------
    values, depths
        (sites × samples) proportions, NaN where missing, and the reads behind each.
    keys
        One random uint64 a site. With the column's position, it fixes all that is random.
    basis
        (samples × k) orthonormal columns, the first constant: `Covariates.plain`. Without it, a
        strong covariate leaves shallow samples more scattered around its own effect.
    percent
        Whether the values run to 100.

    Returns
    -------
    (sites × samples) values between 0 and 1, NaN where missing. A constant site stays constant.
    """
    shares = _as_shares(values, percent)
    count = values.shape[1]
    columns = np.full((1, count), count**-0.5) if basis is None else np.ascontiguousarray(basis.T)
    levelled = np.empty(values.shape)
    # One signature, so that the kernel is compiled once.
    depths, keys = np.array(depths, np.int64, order="C"), np.array(keys, np.uint64)
    _level(np.ascontiguousarray(shares), depths, keys, columns.copy(), levelled)
    return levelled


def even_variances(
    values: Floats, depths: Array, basis: Floats | None = None, percent: bool = False
) -> Floats:
    """Values on their own scale that scatter alike at every depth, for a test of means.

    Such a test gives too small a p where the smaller group is the shallower, and
    `level_depths` would leave a small study no power. Here each value's distance from what the
    covariates predict is scaled by the root of its precision, as in weighted least squares. The
    parameters are those of `level_depths`.
    """
    shares, count = _as_shares(values, percent), values.shape[1]
    basis = np.full((count, 1), count**-0.5) if basis is None else basis
    noise = np.where(np.isnan(shares), np.inf, 1 / np.maximum(depths, 1))
    weights = 1 / (_USUAL_CORRELATION + (1 - _USUAL_CORRELATION) * noise)
    normal = (basis.T * weights[:, None]) @ basis + 1e-9 * np.eye(basis.shape[1])
    moments = (weights * np.fmax(shares, 0)) @ basis
    predicted = np.linalg.solve(normal, moments[..., None])[..., 0] @ basis.T
    changes = _evening(
        np.ascontiguousarray(shares), predicted, np.ascontiguousarray(noise), basis.shape[1]
    )
    evened: Floats = values + (100 * changes if percent else changes)
    return evened


def _as_shares(values: Floats, percent: bool) -> Floats:
    full = np.float64(100 if percent else 1)
    if (values < 0).any() or (values > full).any():
        raise InputError(
            f"Values with a read depth must be shares of the reads, from 0 to {full:g}. Give the "
            "proportions as they were counted, or leave out the depth."
        )
    return values / full


@compiled
def _evening(shares: Floats, predicted: Floats, noise: Floats, columns: int) -> Floats:
    """What `even_variances` adds to each share. `noise` is as for `_fit`."""
    changes = np.zeros(shares.shape)
    for site in range(len(shares)):
        samples = mean = sampling = squares = 0.0
        for i in range(shares.shape[1]):
            if noise[site, i] < np.inf:
                samples += 1
                mean += shares[site, i]
                sampling += noise[site, i]
                changes[site, i] = shares[site, i] - predicted[site, i]
                squares += changes[site, i] ** 2
        if squares < 1e-14:  # A constant site, but for rounding error.
            changes[site] = 0
            continue
        mean, sampling, freedom = mean / samples, sampling / samples, max(samples - columns, 0)
        excess = (squares / (mean * (1 - mean)) - freedom * sampling) / max(1 - sampling, 0.5)
        correlation = (excess + _USUAL_WORTH * _USUAL_CORRELATION) / (freedom + _USUAL_WORTH)
        correlation = min(max(correlation, 1e-3), 0.99)
        weights = 1 / (correlation + (1 - correlation) * noise[site])
        scale = samples / weights.sum()
        for i in range(shares.shape[1]):
            changes[site, i] *= math.sqrt(weights[i] * scale) - 1
    return changes


@compiled
def _level(values: Floats, depths: Ints, keys: Array, columns: Floats, out: Floats) -> None:
    count = values.shape[1]
    work = np.empty((7, count))  # A row for each of the fit's vectors, which it names.
    shares, noise, means = work[0], work[1], work[2]
    for site in range(len(values)):
        low, high, noisiest = 1.0, 0.0, 0.0
        for i in range(count):
            known = values[site, i] == values[site, i]
            shares[i] = values[site, i] if known else 0.0
            noise[i] = 1 / max(depths[site, i], 1) if known else np.inf
            low, high = min(low, shares[i] if known else 1.0), max(high, shares[i])
            noisiest = max(noisiest, noise[i] if known else 0.0)
        if high <= low:
            for i in range(count):
                out[site, i] = values[site, i]
            continue
        correlation = _fit(work, columns)
        spread = correlation / (1 - correlation)
        most_reads = max(int(_THINNING / correlation**2), int(1 / noisiest + 0.5))
        for i in range(count):
            if noise[i] == np.inf:
                out[site, i] = np.nan
                continue
            depth = max(int(depths[site, i]), 1)
            reads, chance = int(shares[i] * depth + 0.5), _uniform(keys[site], i)
            if depth > most_reads:
                reads, depth = _thinned(reads, depth, most_reads, chance), most_reads
            # Counting from the nearer end is quicker.
            flip = 2 * reads > depth
            fewer, mean = (depth - reads, 1 - means[i]) if flip else (reads, means[i])
            place = _place(fewer, depth, mean, spread, 1 - chance if flip else chance)
            out[site, i] = 1 - place if flip else place


@compiled
def _fit(work: Floats, columns: Floats) -> float:
    """Fill in `means`, and return the correlation ρ between two reads of one sample.

    A share has the variance μ(1 − μ)(ρ + (1 − ρ) · noise), where `noise` is 1 / depth, or infinite
    for a missing value. μ and ρ are fitted in turn, by weighted moments. The weights are the
    efficient ones to the power ¾: with the efficient ones the fit would follow the deep samples so
    closely that a test of deep against shallow would be conservative.
    """
    shares, noise, means, logits, weights = work[0], work[1], work[2], work[3], work[4]
    count = len(shares)
    correlation, moved = 0.05, False
    for turn in range(_ROUNDS):
        total = weighted = 0.0
        for i in range(count):
            weights[i] = 1 / (correlation + (1 - correlation) * noise[i])
            influence = math.sqrt(weights[i] * math.sqrt(weights[i]))
            total += influence
            weighted += influence * shares[i]
        if not moved:
            for i in range(count):
                means[i] = weighted / total
        if len(columns) > 1 and (moved or turn == 1):
            if not moved:
                start = math.log(means[0] / (1 - means[0]))
                for i in range(count):
                    logits[i] = start
            moved = _regress(work, columns, moved)
        excess = scale = 0.0
        for i in range(count):
            sampling = min(noise[i], 1.0)
            squared = (shares[i] - means[i]) ** 2 / (means[i] * (1 - means[i]))
            influence = weights[i] * math.sqrt(weights[i]) * (1 - sampling)
            excess += influence * (squared - sampling)
            scale += influence * (1 - sampling)
        correlation = min(max(excess / (scale + 1e-12), 1e-7), 0.99)
    return correlation


@compiled
def _regress(work: Floats, columns: Floats, moved: bool) -> bool:
    """One step of a logistic regression, column by column. Returns whether any has mattered."""
    shares, means, logits, weights = work[0], work[2], work[3], work[4]
    residuals, information, count = work[5], work[6], len(shares)
    for i in range(count):
        residuals[i] = weights[i] * (shares[i] - means[i])
        information[i] = weights[i] * means[i] * (1 - means[i])
    for k in range(len(columns)):
        score = curvature = 0.0
        for i in range(count):
            score += columns[k, i] * residuals[i]
            curvature += columns[k, i] ** 2 * information[i]
        if score**2 > _EVIDENT * curvature or (moved and curvature > 0):
            moved, step = True, score / curvature
            for i in range(count):
                logits[i] += step * columns[k, i]
                residuals[i] -= step * columns[k, i] * information[i]
    if moved:
        for i in range(count):
            means[i] = 1 / (1 + math.exp(-min(max(logits[i], -9.0), 9.0)))
    return moved


@compiled
def _place(reads: int, depth: int, mean: float, spread: float, chance: float) -> float:
    """P(X < reads) + chance · P(X = reads), for a beta-binomial X with α + β = 1 / spread."""
    term, log_scale = 1.0, 0.0
    if depth <= _SHORT_PRODUCT:
        below = 1.0
        for k in range(depth):
            term *= 1 - mean + k * spread
            below *= 1 + k * spread
        term /= below
    else:
        both, beta = 1 / spread, (1 - mean) / spread
        log_scale = math.lgamma(beta + depth) - math.lgamma(beta)
        log_scale -= math.lgamma(both + depth) - math.lgamma(both)
    total = 0.0
    for k in range(reads):
        total += term
        term *= (
            (depth - k) * (mean + k * spread) / ((k + 1) * (1 - mean + (depth - k - 1) * spread))
        )
        if term > 1e100:
            total, term, log_scale = total / term, 1.0, log_scale + math.log(term)
    total += chance * term
    return min(total * math.exp(log_scale) if log_scale else total, 1.0)


@compiled
def _thinned(reads: int, depth: int, kept: int, chance: float) -> int:
    """How many of `kept` reads, drawn without replacement, are among the `reads`."""
    key, found = np.uint64(chance * 2.0**53), 0
    for draw in range(kept):
        found += _uniform(key, draw) * (depth - draw) < reads - found
    return found


@compiled
def _uniform(key: np.uint64, sample: int) -> float:
    """The SplitMix64 generator's draw number `sample`, from the state `key`."""
    bits = key + np.uint64(sample + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52
