"""The one way from a cohort to a result, for `ww.scan` and `whichway run` alike."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.data.arrow import to_arrow
from whichway.data.links import Links, link_sites
from whichway.data.matrix import READ_DEPTH
from whichway.data.memory import release_memory
from whichway.data.site_ids import DuplicateCheck
from whichway.design.coding import build_designs
from whichway.design.designs import Design
from whichway.design.read_depth import allowing_for_depth
from whichway.engine.execution import finished
from whichway.engine.plan import Plan
from whichway.methylation import account
from whichway.methylation.batch_effects import explain_inflation
from whichway.methylation.directions import call_directions, chosen_rows, open_sources
from whichway.methylation.genes import gene_columns
from whichway.methylation.points import TOP_SITES, top_points
from whichway.methylation.regions import find_regions
from whichway.methylation.scan import Cohort, Scan, Tested
from whichway.methylation.sites import test_sites, tune_statistics
from whichway.methylation.structure import allow_for_structure
from whichway.results.ranking import strongest
from whichway.results.record import Record
from whichway.results.result import Result
from whichway.results.site_table import site_table
from whichway.results.term_table import TermTable
from whichway_core import Array, Columns


def plan_designs(plan: Plan, cohort: Cohort) -> list[Design]:
    """Every term as numbers. This reads no methylation, so mistakes show at once."""
    samples = cohort.samples
    designs = build_designs(samples, plan.settings.terms([str(name) for name in samples.columns]))
    plan.check(designs)
    open_sources(plan, cohort, designs)
    if READ_DEPTH not in samples.columns or cohort.has_depths:
        return designs
    depths = pd.to_numeric(samples[READ_DEPTH], errors="coerce").to_numpy(float)
    return [
        design
        if plan.test_for(design).sees_means_only
        else allowing_for_depth(design, READ_DEPTH, depths)
        for design in designs
    ]


def run_pipeline(scan: Scan) -> Result:
    plan, cohort = scan.plan, scan.cohort
    designs = plan_designs(plan, cohort)
    account.of_designs(scan, designs)
    designs = allow_for_structure(scan, designs)
    tests = tune_statistics(scan, [plan.test_for(design) for design in designs])
    account.of_tests(scan, tests)

    early_links = _link_meanwhile(scan)
    parts = test_sites(scan, tests)
    release_memory()
    links = early_links.result() if early_links else _link(cohort, parts.ids)
    release_memory()
    contrasts = {design.phenotype: design.record["contrast"] for design in designs}

    def combine() -> dict[str, Columns]:
        return {term: gene_columns(plan, parts.table, term, links) for term in contrasts}

    # Side by side, the steps need their memory at once, which a very large result cannot spare.
    combined = finished(combine()) if parts.on_disk else scan.passes.runner.here(combine)
    sites = site_table(parts.table, contrasts, links, plan.settings.association.adjust)
    tested = Tested(scan, tests, sites, links, parts.edges)
    account.of_significance(scan, tested)

    top = {term: strongest(sites, term, TOP_SITES) for term in contrasts}
    chosen = {term: chosen_rows(scan, tested, term) for term in contrasts}
    tested.expect(np.unique(np.concatenate([*top.values(), *chosen.values()])))
    genes = combined.result()
    regions = find_regions(scan, tested)
    directions = call_directions(scan, tested, chosen)
    tables = {
        "sites": sites,
        "genes": TermTable.best_first(
            (term, genes.pop(term) | directions[term].genes) for term in contrasts
        ),
        "directions": TermTable.best_first((term, one.sites) for term, one in directions.items()),
    }
    if regions is not None:
        tables["regions"] = regions
    record = Record(
        seed=int(plan.settings.seed),
        settings=plan.record() | _commonest_method(designs),
        phenotypes={design.phenotype: design.record for design in designs},
        scale=cohort.scale,
        dropped=parts.dropped,
        methods=scan.journal.methods,
        plugins=scan.journal.plugins,
        inflation_explained=explain_inflation(scan, tested),
    )
    return Result(tables, links, top_points(tested, top), record, site_ids=cohort.site_ids)


def _link_meanwhile(scan: Scan) -> Future[Links] | None:
    """Where the ids are known from the start, genes are linked while sites are tested."""
    if (ids := scan.cohort.site_ids) is None:
        return None
    return scan.passes.runner.here(lambda: _link(scan.cohort, lambda: [ids]))


def _link(cohort: Cohort, ids: Callable[[], Iterable[Array | pa.Array]]) -> Links:
    duplicates = DuplicateCheck()
    for piece in ids():
        duplicates.add(piece)
    duplicates.refuse(cohort.matrix.name, ids)
    del duplicates
    if not cohort.genes:
        return Links.none()
    return link_sites(cohort.genes, map(to_arrow, ids()), cohort.matrix.name)


def _commonest_method(designs: Sequence[Design]) -> dict[str, Any]:
    """The study's statistic and inference, where the designs may have chosen them."""
    names = [design.record["statistic"]["name"] for design in designs]
    record = designs[names.index(Counter(names).most_common(1)[0][0])].record
    return {"statistic": record["statistic"], "inference": record["inference"]}
