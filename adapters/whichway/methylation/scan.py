"""The scan, from a matrix and its designs to site, gene and direction results."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from whichway.data.matrix import Matrix, Rows
from whichway.data.memory import keep_block_memory
from whichway.design.designs import Design
from whichway.engine.plan import Plan
from whichway.engine.stages import Stages
from whichway.methylation import points
from whichway.methylation.association import Association
from whichway.methylation.directions import Direction, DirectionJob, Selection, strongest
from whichway.methylation.genes import Links, call_counts, gene_columns
from whichway.results.grid import Grid
from whichway.results.result import Result, as_dataset
from whichway.results.significance import p_columns
from whichway.results.tables import link_frame
from whichway_core import Array, Columns, InputError, Ints

SITE_COLUMNS = (
    "n",
    "statistic",
    "p",
    "log10_p",
    "q",
    "effect",
    "se",
    "p_linear",
    "pattern",
    "note",
)
WORTH_AN_ESTIMATE = 20


@dataclass(frozen=True, eq=False)
class Tested:
    """(phenotypes × sites) `results`. Part i of the matrix starts at site `edges[i]`."""

    sites: Array
    edges: Ints
    results: Columns
    dropped: dict[str, int]


@dataclass(frozen=True, eq=False)
class Scan:
    matrix: Matrix
    designs: Sequence[Design]
    plan: Plan
    stages: Stages
    scale: str | None

    @property
    def samples(self) -> Array:
        return np.array(self.matrix.samples, object)

    def test_sites(self) -> Tested:
        self.plan.check(self.designs)
        keep_block_memory()
        task = Association(self.plan, self.designs, self.samples, self.stages.runner.threads)
        if self.stages.progress:
            self._estimate_time(task)
        parts, count = self.matrix.parts(), self.matrix.part_count
        grid, edges = Grid(len(self.designs), 0), [0]
        ids: list[Array] = []
        dropped: Counter[str] = Counter()
        for batch in self.stages.run("sites", task, parts, count):
            if not ids:
                grid.reserve(int(1.01 * len(batch.sites) * count))
            ids.append(batch.sites)
            edges.append(edges[-1] + len(batch.sites))
            dropped.update(batch.dropped)
            for phenotype, columns in enumerate(batch.columns):
                grid.put(phenotype, np.arange(*edges[-2:]), columns)
        if not edges[-1]:
            why = "".join(f" Left out as {reason}: {n:,}." for reason, n in dropped.items())
            raise InputError(f"{self.matrix.name}: there is no site to test.{why}")
        results = grid.first(edges[-1])
        results["n"] = results["n"].astype(np.int32)
        results |= p_columns(
            results["log_p"], self.plan.settings.adjust, self.stages.runner.threads
        )
        return Tested(np.concatenate(ids), np.array(edges), results, dict(+dropped))

    def link(self, sites: Array, annotate: Callable[[pd.Index], pd.DataFrame] | None) -> Links:
        index = pd.Index(sites, dtype=object)
        _refuse_repeats(index, self.matrix.name)
        return Links.of(annotate(index) if annotate else None, index)

    def finish(self, tested: Tested, links: Links) -> Result:
        """Genes, directions and the points for plots."""
        sites, results = tested.sites, tested.results
        genes = gene_columns(links, sites, results, self.plan.combiner, self.plan.settings.adjust)
        called, directions, plotted = self._revisit(tested)
        if self.plan.call:
            genes |= call_counts(links, len(self.designs), called, directions["call"])
        phenotypes = [design.phenotype for design in self.designs]
        shown = {"statistic": results["estimate"], **results}
        if "pattern" not in shown:
            shown["pattern"] = np.full(results["n"].shape, "", object)
        names = [
            *SITE_COLUMNS,
            *(n for n in results if n not in ("estimate", "log_p", "log_mid_p")),
        ]
        called_positions = {name: column[called] for name, column in links.positions.items()}
        return Result(
            as_dataset(
                "site", links.index, phenotypes, {n: shown[n] for n in names}, links.positions
            ),
            as_dataset("gene", links.names, phenotypes, genes),
            as_dataset("site", sites[called], phenotypes, directions, called_positions),
            link_frame(links.sites, links.genes, links.index, pd.Index(links.names, dtype=object)),
            plotted,
            {
                "seed": int(self.plan.settings.seed),
                "settings": self.plan.record(),
                "phenotypes": {design.phenotype: design.record for design in self.designs},
                "scale": self.scale,
                "dropped": tested.dropped,
            },
        )

    def _revisit(self, tested: Tested) -> tuple[Ints, Columns, pd.DataFrame]:
        """One more reading, of the sites that need a direction or a plot."""
        sites, results = tested.sites, tested.results
        selection = Selection.of(self.plan, sites, results)
        called = np.flatnonzero(selection.called.any(axis=0))
        top = [
            strongest(results, phenotype, sites, np.flatnonzero(~np.isnan(log_p)), points.TOP_SITES)
            for phenotype, log_p in enumerate(results["log_p"])
        ]
        plotted = np.unique(np.concatenate(top))
        values: dict[int, Array] = {}
        places: deque[tuple[int, Ints]] = deque()

        def jobs() -> Iterator[DirectionJob]:
            wanted = np.union1d(called, plotted)
            for positions, rows in self.stages.fetch(self.matrix, tested.edges, wanted):
                kept = np.isin(positions, plotted)
                values.update(zip(positions[kept], rows.values[kept], strict=True))
                for phenotype, some, slow in selection.split(positions, len(self.matrix.samples)):
                    places.append((phenotype, np.searchsorted(called, positions[some])))
                    yield DirectionJob(phenotype, Rows(rows.sites[some], rows.values[some]), slow)

        by_part = np.split(called, np.searchsorted(called, tested.edges[1:-1]))
        total = sum(len(list(selection.split(part, len(self.matrix.samples)))) for part in by_part)
        task = Direction(self.plan, self.designs, self.samples, self.scale == "percent")
        grid = Grid(len(self.designs), len(called))
        words = np.empty(0, object)
        grid.put(0, called[:0], {"call": words, "reason": words, "log10_p": np.empty(0)})
        for batch in self.stages.run("directions", task, jobs(), total):
            phenotype, rows = places.popleft()
            evidence = {"log10_p": results["log10_p"][phenotype, called[rows]]}
            grid.put(phenotype, rows, batch.columns[0] | evidence)
        frames = [
            points.points_of(sites[position], values[position], design)
            for design, positions in zip(self.designs, top, strict=True)
            for position in positions
        ]
        return called, grid.columns, pd.concat([points.no_points(), *frames], ignore_index=True)

    def _estimate_time(self, task: Association) -> None:
        assert self.stages.progress
        for part in self.matrix.parts():
            rows = part.read()
            # Plugins written in plain Python hold the GIL, so more threads would not help them.
            workers = self.stages.runner.slots() if self.stages.runner.client else 1
            seconds = (
                task.seconds_per_site(rows) * len(rows.sites) * self.matrix.part_count / workers
            )
            if seconds > WORTH_AN_ESTIMATE:
                self.stages.progress.say(
                    f"{self.plan.association.label} will take about "
                    f"{timedelta(seconds=round(seconds))} (h:mm:ss). If you stop, the same command "
                    "resumes."
                )
            return


def _refuse_repeats(sites: pd.Index, matrix: str) -> None:
    if not sites.is_unique:
        repeated = sites[sites.duplicated()]
        first, second = np.flatnonzero(sites == repeated[0])[:2] + 1
        raise InputError(
            f"{matrix}: the site {repeated[0]!r} is a duplicate, as site {first:,} and site "
            f"{second:,} ({len(repeated):,} repeats in all). Keep one row for each site."
        )
