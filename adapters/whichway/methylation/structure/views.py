"""What the drawn sites say of one set of samples, worked out once for all terms that share it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pandas as pd

from whichway.data.draws import Draw
from whichway.design.designs import Design
from whichway.design.groups import Origin, SampleGroups, renumbered
from whichway.design.reused_labels import told_apart
from whichway.engine.execution import Runner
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

    def __init__(self, draw: Draw, samples: Ints, nuisance: Floats, runner: Runner) -> None:
        self.samples, self.nuisance, self._runner = samples, nuisance, runner
        self._values = draw.of(samples)
        self.site_count, self._table_size = len(self._values), len(draw.columns)
        self._people: dict[object, SampleGroups] = {}
        self._alike: dict[bytes, bool] = {}
        self._latest: dict[bytes, Future[tuple[Patterns, Floats]]] = {}

    def places(self, design: Design) -> Ints:
        """Where the design's samples are among these."""
        order = np.argsort(self.samples)
        places: Ints = order[np.searchsorted(self.samples, design.samples, sorter=order)]
        return places

    @cached_property
    def missing_shares(self) -> Floats:
        return np.asarray(np.isnan(self._values).sum(axis=0) / max(self.site_count, 1))

    @cached_property
    def scores(self) -> Floats:
        """(samples × sites) normal scores, which no skewness sways, with NaN in the gaps."""
        from whichway_numerics.tied_scores import tied_scores

        scores = np.empty(self._values.shape[::-1], np.float32)
        step = max(limits.BLOCK_CELLS // len(scores), 1)

        def fill(start: int) -> None:
            block = self._values[start : start + step]
            scores[:, start : start + step] = (tied_scores(block) + 0 * block).T

        with ThreadPoolExecutor(self._runner.threads) as pool:
            list(pool.map(fill, range(0, self.site_count, step)))
        return scores

    @cached_property
    def deviations(self) -> Floats:
        return deviations(self._values[: limits.PILOT_SITES // 2])

    @cached_property
    def relatives(self) -> SampleGroups | None:
        """Over the whole sample table, in which any other sample stands alone."""
        if self.site_count < limits.FEWEST_LOCI:
            return None
        pilot, whitened = self._ungrouped
        if (found := find_relatives(whitened, pilot.known, self._runner.threads)) is None:
            return None
        del self._ungrouped  # It is as large as the draw.
        codes = len(found) + np.arange(self._table_size)
        codes[self.samples] = found
        return SampleGroups(renumbered(codes), Origin.MATRIX, ("the matrix",))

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

    def patterns(self, groups: Grouping | None) -> Future[tuple[Patterns, Floats]]:
        """Those beside these groups, and their `residual_sizes`. Only the latest are kept."""

        def find() -> tuple[Patterns, Floats]:
            pilot, whitened = self._whitened(groups) if groups else self._ungrouped
            observed = 1 - np.isnan(scores).mean(axis=0, dtype=np.float32)
            found = Patterns.find(whitened, pilot, observed)
            return found, residual_sizes(scores[:, : limits.PILOT_SITES], found)

        key, scores = groups.codes.tobytes() if groups else b"", self.scores
        if key not in self._latest:
            self._latest = {key: self._runner.here(find)}
        return self._latest[key]

    def expect(self, groups: Grouping) -> None:
        """Have a spare thread find the patterns, in case `relatives` leave these groups."""
        if self._runner.threads > 1 and not self._runner.client:
            self.patterns(groups)

    @cached_property
    def _ungrouped(self) -> tuple[Pilot, Floats]:
        return self._whitened(None)

    def _whitened(self, groups: Grouping | None) -> tuple[Pilot, Floats]:
        pilot = Pilot.fit(self.scores, self.nuisance, groups)
        return pilot, pilot.whitened(self.scores)


def views_of(
    draw: Draw, designs: Sequence[Design], runner: Runner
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
            yield DrawView(draw, samples, plain, runner), alike
    if sharing:
        samples = everyone[np.isin(everyone, np.concatenate([one.samples for one in sharing]))]
        yield DrawView(draw, samples, np.ones((len(samples), 1)), runner), sharing
