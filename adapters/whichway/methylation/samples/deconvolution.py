"""Cell fractions from a reference panel, by robust regression.

Each sample is regressed on the cell types' profiles by Huber's method, with an intercept.
Negative coefficients become 0, and the rest are scaled to sum to 1.
"""

import numpy as np

from whichway.methylation.samples.medians import observed_medians
from whichway_core import Floats, Mask

HUBER_BEND = 1.345
"""In robust standard deviations: 95% efficient where errors are normal."""
MAD_OF_NORMAL = 0.6745
SETTLED = 1e-4
"""The relative change in a sample's residuals at which its fit stops, as in R's `rlm`."""
MOST_STEPS = 50
SAMPLES_AT_A_TIME = 256
WORST_ERROR = 1.0
"""A fraction's standard error may be this many times a site's error, which is about 0.05."""
DEAREST_INTERCEPT = 10
"""By how much an intercept may raise the fractions' variance. Two types with opposite markers, as
in saliva, add up to a constant, and then it is left out."""


def cell_fractions(betas: Floats, profiles: Floats) -> Floats:
    """(samples × types) from (sites × samples) and (sites × types). NaN where too few are known."""
    starts = range(0, betas.shape[1], SAMPLES_AT_A_TIME)
    fits = [
        _huber(betas[:, at : at + SAMPLES_AT_A_TIME].T.astype(float), profiles) for at in starts
    ]
    amounts = np.maximum(np.concatenate(fits)[:, : profiles.shape[1]], 0)
    with np.errstate(invalid="ignore"):
        fractions: Floats = amounts / amounts.sum(axis=1, keepdims=True)
    return fractions


def tells_types_apart(profiles: Floats) -> bool:
    """Whether these sites suffice to estimate every fraction."""
    design = _design(profiles)
    return bool(_is_precise(design.T @ design, profiles.shape[1]))


def _design(profiles: Floats) -> Floats:
    full = np.column_stack([profiles, np.ones(len(profiles))])
    with_it, without = (_worst_variance(x.T @ x, profiles.shape[1]) for x in (full, profiles))
    return full if with_it <= DEAREST_INTERCEPT * without else profiles


def _is_precise(grams: Floats, types: int) -> Mask:
    return _worst_variance(grams, types) <= WORST_ERROR**2


def _worst_variance(grams: Floats, types: int) -> Floats:
    """The ridge makes the variance of what cannot be estimated huge, rather than undefined."""
    inverses = np.linalg.inv(grams + 1e-9 * np.eye(grams.shape[-1]))
    return np.asarray(np.diagonal(inverses, axis1=-2, axis2=-1)[..., :types].max(axis=-1))


def _huber(values: Floats, profiles: Floats) -> Floats:
    """Each row's coefficients, then any intercept. Each row is fitted until it has settled."""
    design, observed = _design(profiles), ~np.isnan(values)
    width, values = design.shape[1], np.nan_to_num(values)
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    coefficients = np.full((len(values), width), np.nan)
    rows = np.flatnonzero(
        _is_precise((observed @ products).reshape(-1, width, width), profiles.shape[1])
    )
    weights, before = 1.0 * observed[rows], np.zeros((len(rows), len(design)))
    for _ in range(1 + MOST_STEPS):
        grams = (weights @ products).reshape(-1, width, width)
        sums = (weights * values[rows]) @ design
        coefficients[rows] = np.linalg.solve(grams, sums[:, :, None])[:, :, 0]
        residuals = (values[rows] - coefficients[rows] @ design.T) * observed[rows]
        change = np.linalg.norm(residuals - before, axis=1)
        moving = change > SETTLED * np.linalg.norm(before, axis=1) + 1e-9
        rows, before = rows[moving], residuals[moving]
        if not len(rows):
            break
        sizes = np.maximum(np.abs(before), 1e-9)
        bends = (
            HUBER_BEND / MAD_OF_NORMAL * observed_medians(np.where(observed[rows], sizes, np.nan))
        )
        weights = np.minimum(bends[:, None] / sizes, 1) * observed[rows]
    return coefficients
