"""The genotypes' part in the stage: ancestry, and the variants near the hits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from whichway.data.memory import release_memory
from whichway.io.genotypes import Genotypes, Panel, Stretches
from whichway.methylation.directions import ancestry
from whichway.methylation.directions.hits import Hits
from whichway.methylation.directions.variants import Lack, Search, VariantChoice
from whichway.methylation.scan import Scan
from whichway_core import Array, Floats, Ints, Problem


@dataclass(frozen=True, eq=False)
class Nearby:
    """`people` is `Genotypes.people`. `build` is the sites'; `other_build` any that differs."""

    panel: Panel
    window: int
    people: Ints
    ancestry: ancestry.Ancestry
    build: str | None
    other_build: str | None

    def choices(
        self, samples: Ints, problem: Problem, values: Floats, chromosomes: Array, positions: Ints
    ) -> Iterator[tuple[int, VariantChoice]]:
        """Each row of (sites × `samples`) values with its variant, in an order of their own."""
        if self.other_build:
            return ((row, VariantChoice(lack=Lack.BUILD)) for row in range(len(values)))
        search = Search(self.panel, self.window, samples, problem)
        return search.choices(values, chromosomes, positions)


@contextmanager
def open_nearby(
    scan: Scan, genotypes: Genotypes | None, hits: Sequence[Hits]
) -> Iterator[Nearby | None]:
    """List the variants near any term's hits. Gives None without genotypes, or without hits."""
    options = scan.plan.settings.genotypes
    if not (options and genotypes and any(len(one.rows) for one in hits)):
        yield None
        return
    theirs, ours = (
        {options.build} if options.build else genotypes.builds,
        scan.cohort.build,
    )
    other_build = min(theirs - {ours}, default=None) if ours else None
    chromosomes = np.concatenate([one.chromosomes for one in hits])
    positions = np.concatenate([one.positions for one in hits])
    placed = (chromosomes != "") & (other_build is None)
    windows = Stretches.around(chromosomes[placed], positions[placed], options.window)
    with Panel.open(genotypes, windows, ancestry.VARIANTS) as panel:
        people = genotypes.people
        found = ancestry.estimate_ancestry(panel, people)
        release_memory()
        yield Nearby(panel, options.window, people, found, ours, other_build)
