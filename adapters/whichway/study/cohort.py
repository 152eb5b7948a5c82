"""A study's opened files as the cohort of a scan, and the facts of reading them."""

from collections.abc import Iterator

from whichway.data.links import GeneSource
from whichway.facts import reading
from whichway.methylation.scan import Cohort
from whichway.study.config import Study
from whichway.study.inputs import Inputs
from whichway.study.sites import FILE_NAMES
from whichway_core import Fact


def cohort_of(study: Study, inputs: Inputs) -> Cohort:
    annotation, genes = inputs.sites.annotation, None
    if annotation is not None:
        genes = GeneSource(str(study.genes.path), annotation, study.genes.path is not None)
    scale = inputs.record["matrix"]["scale"]
    return Cohort(
        inputs.matrix,
        inputs.whole,
        inputs.samples,
        scale,
        genes,
        has_depths=inputs.has_depths,
        build=inputs.record["genes"].get("build"),
        estimated_sites=inputs.record["matrix"]["estimated_sites"],
    )


def reading_facts(study: Study, inputs: Inputs) -> Iterator[Fact]:
    matrix, samples, sites, genes = (
        inputs.record[key] for key in ("matrix", "samples", "sites", "genes")
    )
    if "detection_p" in matrix:
        yield reading.Undetected(limit=matrix["detection_p"])
    if "min_depth" in matrix:
        yield reading.TooFewReads(limit=matrix["min_depth"])
    if samples["repeated"]:
        yield reading.RepeatsSettled(count=len(samples["repeated"]), policy=samples["repeats"])
    if sites["listed_to_exclude"]:
        yield reading.SitesExcluded(count=sites["listed_to_exclude"])
    yield reading.SexChromosomes(policy=sites["sex_chromosomes"])
    if study.genes.path and "flank" in genes:
        yield reading.LinkedByDistance(flank=genes["flank"])
    if genes.get("regions"):
        yield reading.LinkedByRegion(regions=list(genes["regions"]))
    if genes.get("format") == FILE_NAMES:
        yield reading.LinkedByFile()
    if "candidates" in genes:
        yield reading.CandidatesOnly(count=genes["genes"])
