"""A study's opened files as the cohort of a scan, and what the methods say of reading them."""

from whichway.data.links import GeneSource
from whichway.data.phrases import counted, joined
from whichway.methylation.scan import Cohort
from whichway.results.journal import Journal
from whichway.study.config import Study
from whichway.study.inputs import Inputs

SEX_CHROMOSOMES = {
    "keep": "Any sites on the sex chromosomes were kept.",
    "drop": "Sites on the X and Y chromosomes were left out.",
    "drop_y": "Sites on the Y chromosome were left out.",
}
REPEATS = {
    "average": "had their methylation averaged",
    "first": "kept only their first sample",
    "drop": "were left out",
}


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
    )


def record_reading(study: Study, inputs: Inputs, journal: Journal) -> None:
    matrix, samples, sites, genes = (
        inputs.record[key] for key in ("matrix", "samples", "sites", "genes")
    )
    said = []
    if "detection_p" in matrix:
        said.append(
            f"Values with a detection p-value above {matrix['detection_p']:g} were set missing."
        )
    if "min_depth" in matrix:
        said.append(
            f"Values from fewer than {counted(matrix['min_depth'], 'read')} were set missing."
        )
    if samples["repeated"] and samples["repeats"] in REPEATS:
        said.append(
            f"Repeated people ({len(samples['repeated']):,}) {REPEATS[samples['repeats']]}."
        )
    if sites["listed_to_exclude"]:
        said.append(f"A list of {counted(sites['listed_to_exclude'], 'site')} was excluded.")
    said.append(SEX_CHROMOSOMES[sites["sex_chromosomes"]])
    if study.genes.path and "flank" in genes:
        said.append(f"A site was linked to each gene within {genes['flank']:,} bases of it.")
    if genes.get("regions"):
        said.append(
            f"A site counted for a gene only in these parts of it: {joined(genes['regions'])}."
        )
    if "candidates" in genes:
        said.append(f"Only the sites of {counted(genes['genes'], 'candidate gene')} were tested.")
    for sentence in said:
        journal.did("data", sentence)
