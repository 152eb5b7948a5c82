"""The phenotype's side of each independent layer of variation.

Independent samples have one layer. Groups have two, as in an analysis of variance: each sample's
distance from its group's mean, and those means. A site gets a table of coefficients from each.
"""

from dataclasses import dataclass

import numpy as np

from whichway_builtins.association.spectral.eights import WIDTH
from whichway_builtins.association.spectral.layout import BETWEEN, WHOLE, WITHIN, LayerArrays
from whichway_builtins.association.spectral.phenotype import (
    NEAR_EMPTY,
    Contrasts,
    predicted_variance,
)
from whichway_builtins.numerics.panels import in_panels
from whichway_core import Covariates, Floats, InputError
from whichway_numerics.basis import extend_basis, gram_schmidt, orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.tails import FEWEST_FREEDOMS

# Groups' means are weighted as is best at this intraclass correlation. At any other, with sizes
# from 1 to 6, that keeps about 90% of the information.
TYPICAL_CORRELATION = 0.25
# With few groups, a site's shapes are far from independent. So a layer has one shape, and one
# contrast, for this many degrees of freedom.
FREEDOM_PER_SHAPE = 6
# A group's own variance is mixed with the covariates' prediction, worth this many samples.
PREDICTION_WORTH = 4
NEGLIGIBLE_PART = 0.02
# A contrast with more of its weight in one group would fit any site where that group is an outlier.
MOST_IN_ONE_GROUP = 0.75


@dataclass(frozen=True)
class Layer:
    """A layer's arrays, and what the coefficients from them need.

    Parameters
    ----------
    layout
        What the kernel reads.
    dimension
        The number of independent values in the layer, at a complete site.
    lost
        How many of those the site's covariates take, the intercept aside.
    lengths
        How much of each contrast lies in the layer, and 0 for one that is not measured there.
    shapes
        How many of the site's shapes are measured there.
    """

    layout: LayerArrays
    dimension: int
    lost: int
    lengths: Floats
    shapes: int = WIDTH

    @property
    def intercepts(self) -> int:
        return int(self.layout.kind != WITHIN)


def whole_layer(contrasts: Contrasts, covariates: Covariates) -> Layer:
    """The one layer of independent samples."""
    columns, nuisance, noise = contrasts.columns, contrasts.nuisance, contrasts.noise
    n, width = covariates.smooth.shape
    variances = predicted_variance(columns**2, extend_basis(nuisance, noise))
    refitted = _refitted(nuisance, _foremost(contrasts), noise)
    layout = _layout(WHOLE, Grouping(np.arange(n)), np.ones(n), *refitted, columns, variances)
    return Layer(layout, n, width - 1, np.ones(columns.shape[1]))


def group_layers(contrasts: Contrasts, covariates: Covariates, grouping: Grouping) -> list[Layer]:
    """The layers, within and between groups, in which the phenotype can be tested."""
    found = (build(contrasts, covariates, grouping) for build in (_within, _between))
    layers = [layer for layer in found if layer]
    if not any(layer.lengths[0] for layer in layers):
        raise InputError(
            f"The phenotype varies only between the {len(grouping.sizes)} groups, and after the "
            "covariates and hidden factors too few of those differ in it to allow a test."
        )
    return layers


def _within(contrasts: Contrasts, covariates: Covariates, grouping: Grouping) -> Layer | None:
    deviations = grouping.deviations
    nuisance = grouping.split(contrasts.nuisance).within
    dimension = len(grouping.codes) - len(grouping.sizes)
    freedom = dimension - nuisance.shape[1]
    columns, lengths = _measurable(nuisance, deviations(contrasts.columns), freedom, contrasts)
    if not lengths.any():
        return None
    refitted = _refitted(nuisance, deviations(_foremost(contrasts)), deviations(contrasts.noise))
    variances = _within_variances(columns, contrasts, grouping)
    layout = _layout(WITHIN, grouping, np.ones(len(grouping.sizes)), *refitted, columns, variances)
    lost = grouping.split(covariates.smooth).within.shape[1]
    return Layer(layout, dimension, lost, lengths, _side(freedom))


def _between(contrasts: Contrasts, covariates: Covariates, grouping: Grouping) -> Layer | None:
    sizes = grouping.sizes
    weights = 1 / (TYPICAL_CORRELATION + (1 - TYPICAL_CORRELATION) / sizes)
    weights /= np.mean(weights / sizes)

    def means(columns: Floats) -> Floats:
        weighted: Floats = np.sqrt(weights)[:, None] * grouping.means(columns)
        return weighted

    split = grouping.split(contrasts.nuisance)
    nuisance = extend_basis(np.empty((len(sizes), 0)), means(split.between))
    freedom = len(sizes) - nuisance.shape[1]
    adjusted = means(split.residuals(contrasts.columns))
    columns, lengths = _measurable(nuisance, adjusted, freedom, contrasts)
    spread_out = (columns**2).max(axis=0) <= MOST_IN_ONE_GROUP
    columns, lengths = columns * spread_out, lengths * spread_out
    if not lengths.any():
        return None
    noise, predictors = grouping.spread_predictors(split, contrasts.noise)
    refitted = _refitted(nuisance, means(_foremost(contrasts)), means(noise))
    variances = predicted_variance(columns**2, orthonormal(predictors))
    layout = _layout(BETWEEN, grouping, np.sqrt(weights), *refitted, columns, variances)
    lost = grouping.split(covariates.smooth).between.shape[1] - 1
    return Layer(layout, len(sizes), lost, lengths, _side(freedom))


def _side(freedom: int) -> int:
    """How many shapes, and how many contrasts, a layer with these freedoms can measure."""
    return min(max(freedom // FREEDOM_PER_SHAPE, 1), WIDTH)


def _measurable(
    nuisance: Floats, columns: Floats, freedom: int, contrasts: Contrasts
) -> tuple[Floats, Floats]:
    """A layer's orthonormal contrasts and their lengths; 0 for those that it has no room for."""
    columns, lengths = gram_schmidt(nuisance, columns, NEGLIGIBLE_PART)
    room = freedom // 2 if contrasts.joint else _side(freedom)
    kept = (np.cumsum(lengths > 0) <= room) & (freedom >= FEWEST_FREEDOMS)
    return columns * kept, lengths * kept


def _within_variances(columns: Floats, contrasts: Contrasts, grouping: Grouping) -> Floats:
    """Each sample's variance of each contrast, from the covariates and from its own group."""
    kept = (1 - 1 / grouping.sizes)[grouping.codes, None]  # What centring leaves of a variance.
    shared = kept[:, 0] > 0
    known = np.hstack([contrasts.nuisance, contrasts.noise])[shared]
    predicted = np.zeros(columns.shape)
    predicted[shared] = predicted_variance(columns[shared] ** 2 / kept[shared], orthonormal(known))
    predicted /= (kept * predicted).sum(axis=0)
    prior = PREDICTION_WORTH * predicted[shared].mean(axis=0)
    ratios = (grouping.sums(columns**2) + prior) / (grouping.sums(kept * predicted) + prior)
    variances: Floats = predicted * ratios[grouping.codes]
    return variances


def _foremost(contrasts: Contrasts) -> Floats:
    """The intercept, the phenotype's fit and its square, and then the covariates in order."""
    fit, nuisance = contrasts.fit[:, :2], contrasts.nuisance
    return np.hstack([nuisance[:, :1], fit, fit[:, :1] ** 2, nuisance[:, 1:]])


def _refitted(nuisance: Floats, foremost: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The nuisance and noise columns to take out of the contrasts again at a site with gaps.

    Gaps that follow the phenotype tie what is left of it to the covariates, above all to its own
    fit. Refitting more than a vector's worth of them would cost many times a complete site.
    """
    noise = extend_basis(nuisance, noise)[:, nuisance.shape[1] :]
    room = max(WIDTH - noise.shape[1], WIDTH // 2)
    if nuisance.shape[1] > room:
        # A column that the layer does not hold is only rounding error there.
        inside = nuisance @ (nuisance.T @ foremost[:, : 4 * WIDTH])
        inside = inside[:, np.linalg.norm(inside, axis=0) > 1e-6]
        nuisance = orthonormal(inside)[:, :room]
    return nuisance, noise


def _layout(
    kind: int,
    grouping: Grouping,
    weights: Floats,
    nuisance: Floats,
    noise: Floats,
    columns: Floats,
    variances: Floats,
) -> LayerArrays:
    design = np.hstack([nuisance, noise, columns])
    first, panels = design.shape[1] - columns.shape[1], in_panels(design, WIDTH)
    size = len(panels) * WIDTH
    gram = np.zeros((size, size + WIDTH), np.float32)
    gram[: design.shape[1], : design.shape[1]] = design.T @ design
    quiet = gram_schmidt(noise, columns, NEAR_EMPTY)[0]
    return LayerArrays(
        kind,
        grouping.codes.astype(np.uint32),
        grouping.sizes.astype(np.float32),
        weights.astype(np.float32),
        panels,
        gram,
        np.stack([(in_panels(columns, WIDTH) ** power).sum(axis=1) for power in (2, 3, 4)], axis=1),
        in_panels(np.stack([columns, quiet], axis=2).reshape(len(columns), -1), 2 * WIDTH),
        in_panels(variances, WIDTH),
        nuisance.shape[1],
        first,
        design.shape[1],
    )
