"""One term's design, with all that the samples' structure adds to it."""

from dataclasses import replace

import numpy as np

from whichway.design.designs import Design
from whichway.design.groups import SampleGroups, freedom_of, share_between
from whichway.facts.structure import BatchRemoved
from whichway.methylation.structure import limits, sample_noise
from whichway.methylation.structure.batches import with_batches
from whichway.methylation.structure.factors import Action, FactorChoice, Factors
from whichway.methylation.structure.grouping import GroupChoice, is_followed
from whichway.methylation.structure.shapes import phenotype_shapes
from whichway.methylation.structure.views import DrawView
from whichway_core import Covariates, Floats


def most_factors(samples: int) -> int:
    return min(samples // limits.SAMPLES_PER_FACTOR, limits.MOST_FACTORS)


class Adjustment:
    """A design with its groups and `batches`, and after `add_patterns` with all the rest.

    `factors` and the choice's grouping cover the `viewed` samples of the table, among which the
    design's own are at `places`. `outliers` are positions in the table.
    """

    def __init__(
        self, design: Design, batches: list[BatchRemoved], view: DrawView, choice: GroupChoice
    ) -> None:
        self.viewed, self.places, self.sites = view.samples, view.places(design), view.site_count
        self.choice, self.groups = choice, choice.grouping and choice.grouping.take(self.places)
        # A test has one random effect, so other batches that the phenotype follows get their means.
        few = (batch for batch in choice.left if len(batch.sizes) <= limits.MOST_FACTORS)
        followed = [batch for batch in few if is_followed(batch, design)]
        design, further = with_batches(design, followed)
        codes = self.groups.codes if self.groups else None
        self.design = replace(
            design,
            covariates=replace(design.covariates, groups=codes),
            is_untestable=choice.is_untestable,
            missing_share=float(view.missing_shares[self.places].mean()),
        )
        self.batches, self.outliers = batches + further, design.samples[:0]
        self.factors: Factors | None = None
        self.resembles: list[str] = []
        """For each of the factors, the sample column that is most like it, or ""."""

    def add_patterns(self, view: DrawView, batches: list[SampleGroups]) -> None:
        """Outliers, factors and the noise level. `batches` cover the whole sample table."""
        design, places, given = self.design, self.places, self.design.covariates
        search = view.patterns(self.choice.grouping)
        asked, shapes = design.term.factors, phenotype_shapes(design)
        outliers = sample_noise.outliers(view.deviations[places], design)
        ignored = sample_noise.indicators(outliers, len(places))
        nuisance, freedom = np.hstack([given.plain, ignored]), freedom_of(design) - len(outliers)
        most = asked or min(most_factors(len(places)), freedom // limits.FREEDOMS_PER_COLUMN)
        (patterns, sizes), own = search.result(), [one.take(design.samples) for one in batches]
        choice = FactorChoice(patterns, places, nuisance, shapes)
        self.factors = factors = self._affordable(choice.factors(own, most, bool(asked)))
        hidden, level = _standardised(factors.scores[places][:, factors.removed]), None
        if freedom - hidden.shape[1] > limits.SAMPLES_PER_FACTOR + limits.FREEDOMS_PER_COLUMN:
            level = sample_noise.noise_level(sizes, places, np.hstack([nuisance, hidden]), shapes)
        noise = None if level is None else _standardised(level[:, None])
        values = np.hstack([given.values, ignored, hidden])
        covariates = Covariates(values, hidden.shape[1], noise, given.groups)
        self.design = replace(design, covariates=covariates)
        self.outliers = design.samples[outliers]

    def _affordable(self, factors: Factors) -> Factors:
        """Leave a phenotype that differs only between groups some freedom between them.

        Each factor that follows the groups takes one degree; the random effect covers the weaker.
        """
        if (groups := self.groups) is None or share_between(groups, self.design) <= limits.NESTED:
            return factors
        covariates = self.design.covariates.plain[:, 1:]
        columns, known = np.hstack([covariates, factors.scores[self.places]]), covariates.shape[1]
        follows = groups.deviations(columns).var(axis=0) < limits.NESTED * columns.var(axis=0)
        follows[known:] &= factors.removed
        too_many = follows & (np.cumsum(follows) > len(groups.sizes) // limits.FEWEST_GROUPS)
        return replace(factors, actions=np.where(too_many[known:], Action.NO_ROOM, factors.actions))


def _standardised(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(axis=0)) / columns.std(axis=0))
