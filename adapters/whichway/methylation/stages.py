"""The built-in stages, in the order in which they run."""

from collections.abc import Callable
from dataclasses import dataclass

from whichway.methylation.batch_effects import explain_inflation
from whichway.methylation.designs import design_terms
from whichway.methylation.directions import call_directions, foresee_directions
from whichway.methylation.genes import combine_genes
from whichway.methylation.paper.cohort import describe_cohort
from whichway.methylation.paper.hits import list_hits
from whichway.methylation.points import top_points
from whichway.methylation.regions import find_regions
from whichway.methylation.samples import examine_samples, foresee_samples
from whichway.methylation.scan import Scan
from whichway.methylation.sets import foresee_sets, test_sets
from whichway.methylation.sites import foresee_sites, scan_sites
from whichway.methylation.structure import allow_for_structure, foresee_structure
from whichway.methylation.visits import find_own_slopes
from whichway.methylation.without_factors import compare_without_factors
from whichway_core import Output


@dataclass(frozen=True, eq=False)
class BuiltInStage:
    name: str
    run: Callable[[Scan], Output]
    needs: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    foresee: Callable[[Scan], Output] | None = None


BUILT_IN = (
    BuiltInStage("samples", examine_samples, foresee=foresee_samples),
    BuiltInStage("designs", design_terms, foresee=design_terms),
    BuiltInStage(
        "structure", allow_for_structure, (), ("factors", "private/samples"), foresee_structure
    ),
    BuiltInStage("visits", find_own_slopes),
    BuiltInStage("sites", scan_sites, gives=("sites",), foresee=foresee_sites),
    BuiltInStage("genes", combine_genes, ("sites",), ("genes",)),
    BuiltInStage("regions", find_regions, ("sites",), ("regions",)),
    BuiltInStage(
        "directions", call_directions, ("genes",), ("directions", "genes"), foresee_directions
    ),
    BuiltInStage("hits", list_hits, ("directions",), ("hits",)),
    BuiltInStage("cohort", describe_cohort, gives=("cohort",)),
    BuiltInStage("sets", test_sets, ("hits",), ("sets", "hits"), foresee_sets),
    BuiltInStage("without_factors", compare_without_factors, ("sites",), ("without_factors",)),
    BuiltInStage("inflation", explain_inflation, ("sites",)),
    BuiltInStage("points", top_points, ("directions",), ("points",)),
)
