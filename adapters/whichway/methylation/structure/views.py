"""What the drawn sites say of one set of samples, worked out once for all terms that share it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pandas as pd

from whichway.data.draws import Draw
from whichway.design.designs import Design
from whichway.design.groups import SampleGroups
from whichway.design.reused_labels import told_apart
from whichway.methylation.structure import limits
from whichway.methylation.structure.patterns import Patterns, Pilot
from whichway.methylation.structure.relatives import find_relatives
from whichway.methylation.structure.sample_noise import deviations, residual_sizes
from whichway_core import Floats, Ints
from whichway_numerics.basis import orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import without


class DrawView:
    """The drawn sites over some samples, given some covariates. Work is done when first needed."""

    def __init__(self, draw: Draw, samples: Ints, nuisance: Floats, threads: int) -> None:
        self.samples, self.nuisance, self._threads = samples, nuisance, threads
        self._values = draw.of(samples)
        self.site_count = len(self._values)
        self._people: dict[object, SampleGroups] = {}
        self._alike: dict[bytes, bool] = {}
        self._latest: tuple[bytes, GroupedView] | None = None

    def places(self, design: Design) -> Ints:
        """Where the design's samples are among these."""
        order = np.argsort(self.samples)
        places: Ints = order[np.searchsorted(self.samples, design.samples, sorter=order)]
        return places

    @cached_property
    def missing_shares(self) -> Floats:
        shares: Floats = np.isnan(self._values).sum(axis=0) / max(self.site_count, 1)
        return shares

    @cached_property
    def scores(self) -> Floats:
        """(samples × sites) normal scores, which no skewness sways, with NaN in the gaps."""
        from whichway_numerics.tied_scores import tied_scores

        scores = np.empty(self._values.shape[::-1], np.float32)
        step = max(limits.BLOCK_CELLS // len(scores), 1)

        def fill(start: int) -> None:
            block = self._values[start : start + step]
            scores[:, start : start + step] = (tied_scores(block) + 0 * block).T

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(fill, range(0, self.site_count, step)))
        return scores

    @cached_property
    def deviations(self) -> Floats:
        return deviations(self._values[: limits.PILOT_SITES // 2])

    @cached_property
    def relatives(self) -> Ints | None:
        if self.site_count < limits.FEWEST_LOCI:
            return None
        alone = self.grouped(None)
        return find_relatives(alone.whitened, alone.pilot.known)

    @cached_property
    def _residuals(self) -> Floats:
        some = np.nan_to_num(self.scores[:, : limits.PILOT_SITES])
        return without(some, orthonormal(self.nuisance))

    def people(self, labels: SampleGroups, table: pd.DataFrame, may_ask: bool) -> SampleGroups:
        """The people that a column's labels stand for."""
        if (key := (labels.names, may_ask)) not in self._people:
            seen = self._residuals if self.site_count else None
            self._people[key] = told_apart(labels, table.iloc[self.samples], seen, may_ask)
        return self._people[key]

    def are_alike(self, groups: Grouping) -> bool:
        """Whether samples of one group resemble each other; taken to be so if sites are too few."""
        key = groups.codes.tobytes()
        if self.site_count >= limits.FEWEST_LOCI and key not in self._alike:
            # Residuals are correlated by the fit itself, as those of pure noise show.
            basis = orthonormal(self.nuisance)
            own = np.sum(groups.sums(basis) ** 2) - basis.shape[1]
            expected = -own / (len(basis) - basis.shape[1])
            excess = groups.correlation(self._residuals) * groups.partners() - expected
            chance = 4 * excess.std() / np.sqrt(len(excess))
            self._alike[key] = excess.mean() > max(chance, limits.ALIKE)
        return self._alike.get(key, True)

    def grouped(self, groups: Ints | None) -> "GroupedView":
        """Each holds a copy of the sites, so only the latest is kept."""
        key = b"" if groups is None else groups.tobytes()
        if self._latest is None or self._latest[0] != key:
            self._latest = key, GroupedView(self.scores, self.nuisance, groups)
        return self._latest[1]


class GroupedView:
    """The same sites, once it is settled which samples belong together."""

    def __init__(self, scores: Floats, nuisance: Floats, groups: Ints | None) -> None:
        self._scores, self.pilot = scores, Pilot.fit(scores, nuisance, groups)

    @cached_property
    def whitened(self) -> Floats:
        return self.pilot.whitened(self._scores)

    @cached_property
    def patterns(self) -> Patterns:
        observed = 1 - np.isnan(self._scores).mean(axis=0).astype(np.float32)
        return Patterns.find(self.whitened, self.pilot, observed)

    @cached_property
    def residual_sizes(self) -> Floats:
        return residual_sizes(self._scores[:, : limits.PILOT_SITES], self.patterns)


def views_of(
    draw: Draw, designs: Sequence[Design], threads: int
) -> Iterator[tuple[DrawView, list[Design]]]:
    """Each view with the designs that it serves.

    A design is viewed on its own samples and covariates. Where that would take many views, as
    when each phenotype lacks different samples, all but small subsets share one of the cohort.
    """
    by_model = defaultdict(list)
    for design in designs:
        by_model[design.samples.tobytes(), design.covariates.fingerprint].append(design)
    everyone, sharing = np.argsort(draw.columns), []
    for alike in by_model.values():
        samples, plain = alike[0].samples, alike[0].covariates.plain
        if len(by_model) > limits.MOST_VIEWS and len(samples) >= len(everyone) / 4:
            sharing += alike
        else:
            yield DrawView(draw, samples, plain, threads), alike
    if sharing:
        samples = everyone[np.isin(everyone, np.concatenate([one.samples for one in sharing]))]
        yield DrawView(draw, samples, np.ones((len(samples), 1)), threads), sharing
