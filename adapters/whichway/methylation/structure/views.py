"""What the drawn sites say of one set of samples, worked out once for all terms that share it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from whichway.data.draws import Draw
from whichway.design.designs import Design
from whichway.design.groups import Grouping
from whichway.design.reused_labels import told_apart
from whichway.methylation.structure.noise import noise_patterns
from whichway.methylation.structure.outliers import deviations
from whichway.methylation.structure.patterns import Patterns, find_patterns, orthonormal, without
from whichway.methylation.structure.relatives import find_relatives
from whichway.methylation.structure.scores import site_scores
from whichway.methylation.structure.whitening import Whitening
from whichway_core import Floats, Ints, Mask

FEWEST_SITES = 300
FEWEST_SITES_FOR_GROUPS = 100
SAMPLES_PER_FACTOR = 10
MOST_FACTORS = 64
# Room among the patterns for those that turn out to be the phenotype or its covariates.
SPARE_PATTERNS = 12
MOST_SEPARATE = 8
LEAST_SHARE = 0.25
LIKENESS_SITES = 4_000
# By how much the variance between groups must exceed that within.
ALIKE = 0.05


def most_factors(samples: int) -> int:
    return min(samples // SAMPLES_PER_FACTOR, MOST_FACTORS)


class DrawView:
    """The drawn sites over some samples, given some covariates. Work is done when first needed."""

    def __init__(self, draw: Draw, samples: Ints, nuisance: Floats, threads: int) -> None:
        self.samples, self.nuisance, self._threads = samples, nuisance, threads
        values = draw.of(samples)
        self.site_count = len(values)
        self._values = values
        self._patterns: dict[object, Patterns] = {}
        self._noise: Patterns | None = None
        self._alike: dict[bytes, bool] = {}
        self._people: dict[object, Grouping] = {}

    def places(self, design: Design) -> Ints:
        """Where the design's samples are among these."""
        order = np.argsort(self.samples)
        places: Ints = order[np.searchsorted(self.samples, design.samples, sorter=order)]
        return places

    @cached_property
    def gaps(self) -> Mask | None:
        gaps = np.isnan(self._values)
        return np.ascontiguousarray(gaps.T) if gaps.any() else None

    @cached_property
    def missing_shares(self) -> Floats:
        return np.zeros(len(self.samples)) if self.gaps is None else self.gaps.mean(axis=1)

    @cached_property
    def scores(self) -> Floats:
        return site_scores(self._values, self._threads)

    @cached_property
    def deviations(self) -> Floats:
        return deviations(self._values)

    @cached_property
    def relatives(self) -> Ints | None:
        if self.site_count < FEWEST_SITES_FOR_GROUPS:
            return None
        patterns = self.patterns(None, None)
        return find_relatives(patterns.sites, patterns.whitening, self.nuisance)

    def people(self, labels: Grouping, table: pd.DataFrame, may_ask: bool) -> Grouping:
        """The people that a column's labels stand for."""
        if (key := (labels.names, may_ask)) not in self._people:
            residuals = without(self.scores[:, :LIKENESS_SITES], orthonormal(self.nuisance))
            seen = residuals if self.site_count else None
            self._people[key] = told_apart(labels, table.iloc[self.samples], seen, may_ask)
        return self._people[key]

    def are_alike(self, codes: Ints) -> bool:
        """Whether samples of one group resemble each other; taken to be so if sites are too few."""
        if self.site_count >= FEWEST_SITES_FOR_GROUPS and codes.tobytes() not in self._alike:
            basis, sites = orthonormal(self.nuisance), self.scores[:, :LIKENESS_SITES]
            ratio = (
                Whitening(np.ones(len(codes)), codes).refitted(without(sites, basis), basis).ratio
            )
            sizes = np.bincount(codes)
            chance = 4 * np.sqrt(2 / (np.sum(sizes > 1) * sites.shape[1]))
            self._alike[codes.tobytes()] = ratio * sizes[sizes > 1].mean() > max(chance, ALIKE)
        return self._alike.get(codes.tobytes(), True)

    def patterns(self, groups: Ints | None, count: int | None) -> Patterns:
        """`count` is the number of factors that was asked for, if any."""
        key = (None if groups is None else groups.tobytes(), count)
        if key not in self._patterns:
            # Each holds a copy of the scores, so only the latest is kept.
            self._patterns, self._noise = {}, None
            most = (count or most_factors(len(self.samples))) + SPARE_PATTERNS
            self._patterns[key] = find_patterns(
                self.scores, self.gaps, self.nuisance, groups, most, bool(count)
            )
        return self._patterns[key]

    def noise(self, groups: Ints | None, count: int | None) -> Patterns:
        patterns = self.patterns(groups, count)
        self._noise = self._noise or noise_patterns(patterns, self.gaps, self.nuisance)
        return self._noise


def views_of(
    draw: Draw, designs: Sequence[Design], threads: int
) -> Iterator[tuple[DrawView, list[Design]]]:
    """Each view with the designs that it serves.

    A design is viewed on its own samples and covariates. Where that would take many views, as
    when each phenotype lacks different samples, they share one of the whole cohort.
    """
    by_model = defaultdict(list)
    for design in designs:
        by_model[design.samples.tobytes(), design.covariates.fingerprint].append(design)
    everyone, sharing = np.argsort(draw.columns), []
    for alike in by_model.values():
        samples, plain = alike[0].samples, alike[0].covariates.plain
        if len(by_model) > MOST_SEPARATE and len(samples) >= LEAST_SHARE * len(everyone):
            sharing += alike
        else:
            yield DrawView(draw, samples, plain, threads), alike
    if sharing:
        samples = everyone[np.isin(everyone, np.concatenate([one.samples for one in sharing]))]
        yield DrawView(draw, samples, np.ones((len(samples), 1)), threads), sharing
