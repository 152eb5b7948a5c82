"""One term's design, with all that the samples' structure adds to it."""

from dataclasses import dataclass, field, replace

import numpy as np

from whichway.design.designs import Design
from whichway.design.groups import SampleGroups, freedom_of
from whichway.facts.structure import BatchRemoved
from whichway.methylation.structure import limits, sample_noise
from whichway.methylation.structure.batches import with_batches
from whichway.methylation.structure.factors import Action, FactorChoice, Factors
from whichway.methylation.structure.grouping import GroupChoice, share_between
from whichway.methylation.structure.shapes import phenotype_shapes
from whichway.methylation.structure.views import DrawView
from whichway_core import Covariates, Floats, Ints


@dataclass(frozen=True, eq=False)
class Adjustment:
    """`factors` and the choice's grouping cover the `viewed` samples of the table.

    The design's own are at `places` among them. `outliers` are positions in the table.
    """

    design: Design
    viewed: Ints
    places: Ints
    sites: int
    choice: GroupChoice
    batches: list[BatchRemoved]
    factors: Factors | None = None
    outliers: Ints = field(default_factory=lambda: np.empty(0, np.intp))

    @property
    def groups(self) -> SampleGroups | None:
        return self.choice.grouping and self.choice.grouping.take(self.places)


def most_factors(samples: int) -> int:
    return min(samples // limits.SAMPLES_PER_FACTOR, limits.MOST_FACTORS)


def with_groups(design: Design, view: DrawView, choice: GroupChoice) -> Adjustment:
    """A test has one random effect, so other batches that the phenotype follows get their means."""
    followed = [
        batch
        for batch in choice.left
        if len(batch.sizes) <= limits.MOST_FACTORS and share_between(batch, design) > limits.FOLLOWS
    ]
    design, batches = with_batches(design, followed)
    places = view.places(design)
    codes = choice.grouping.take(places).codes if choice.grouping else None
    design = replace(
        design,
        covariates=replace(design.covariates, groups=codes),
        missing_share=float(view.missing_shares[places].mean()),
    )
    return Adjustment(design, view.samples, places, view.site_count, choice, batches)


def with_patterns(adjusted: Adjustment, view: DrawView, batches: list[SampleGroups]) -> Adjustment:
    """Add outliers, factors and the noise level. `batches` cover the whole sample table."""
    design, places, grouping = adjusted.design, adjusted.places, adjusted.choice.grouping
    grouped = view.grouped(grouping.codes if grouping else None)
    given, asked, shapes = design.covariates, design.term.factors, phenotype_shapes(design)
    outliers = sample_noise.outliers(view.deviations[places], design)
    ignored = sample_noise.indicators(outliers, len(places))
    nuisance = np.hstack([given.plain, ignored])
    freedom = freedom_of(design) - len(outliers)
    most = asked or min(most_factors(len(places)), freedom // limits.FREEDOMS_PER_COLUMN)
    own = [batch.take(design.samples) for batch in batches]
    choice = FactorChoice(grouped.patterns, places, nuisance, shapes, own)
    factors = _affordable(choice.factors(most, bool(asked)), adjusted)
    hidden = _standardised(factors.scores[places][:, factors.removed])
    level = None
    if freedom - hidden.shape[1] > limits.SAMPLES_PER_FACTOR + limits.FREEDOMS_PER_COLUMN:
        nuisance = np.hstack([nuisance, hidden])
        level = sample_noise.noise_level(grouped.residual_sizes, places, nuisance, shapes)
    covariates = Covariates(
        np.hstack([given.values, ignored, hidden]),
        hidden.shape[1],
        None if level is None else _standardised(level[:, None]),
        given.groups,
    )
    design = replace(design, covariates=covariates)
    return replace(adjusted, design=design, factors=factors, outliers=design.samples[outliers])


def _affordable(factors: Factors, adjusted: Adjustment) -> Factors:
    """Leave a phenotype that differs only between groups some freedom between them.

    Each factor that follows the groups takes one degree; the random effect covers the weaker ones.
    """
    groups, design = adjusted.groups, adjusted.design
    if groups is None or share_between(groups, design) <= limits.NESTED:
        return factors
    covariates = design.covariates.plain[:, 1:]
    columns = np.hstack([covariates, factors.scores[adjusted.places]])
    follows = np.array(
        [groups.share_within(one[:, None]) < limits.NESTED for one in columns.T], bool
    )
    follows[covariates.shape[1] :] &= factors.removed
    too_many = follows & (np.cumsum(follows) > len(groups.sizes) // limits.FEWEST_GROUPS)
    actions = np.where(too_many[covariates.shape[1] :], Action.NO_ROOM, factors.actions)
    return replace(factors, actions=actions)


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    scaled: Floats = centred / centred.std(axis=0)
    return scaled
