"""Do all that a run does before its scan, writing nothing, and say what was understood."""

from collections import defaultdict
from collections.abc import Iterator

from whichway.data.phrases import counted, few, listed
from whichway.data.selection import apply_rules
from whichway.design.designs import Design
from whichway.design.effect_words import comparison
from whichway.engine.execution import open_runner
from whichway.engine.passes import Passes
from whichway.engine.plan import Plan
from whichway.facts.journal import worded
from whichway.genetics.summaries import preview
from whichway.methylation.directions.sources import open_sources
from whichway.methylation.pipeline import foresee, tables_of
from whichway.methylation.scan import Scan
from whichway.present.wording import SCALES
from whichway.study.config import Study
from whichway.study.folder import Folder
from whichway.study.inputs import Inputs, open_inputs
from whichway.study.provenance import files_read
from whichway_core import Kind
from whichway_core.errors import examples

MOST_DESCRIBED = 12
POLICIES = {"keep": "kept", "drop": "dropped", "drop_y": "X kept, Y dropped"}
SETTLED = {"first": "the first of each kept", "drop": "dropped", "average": "averaged"}


def check_study(study: Study) -> dict[str, list[str]]:
    """Lines of text under headings."""
    plan = Plan.resolve(study)
    folder = Folder(study.output.path, tables_of(plan))
    folder.require_free()
    folder.refuse_other_study(study.file)
    inputs = open_inputs(study)
    folder.refuse_to_replace(files_read(study, plan, inputs))
    with open_runner(study.scheduler, study.threads) as runner:
        scan = foresee(Scan(inputs, plan, Passes(runner)))
    designs = scan.designs
    studies = open_sources(scan).studies
    of_terms: dict[str, list[str]] = defaultdict(list)
    of_study: dict[str, list[str]] = defaultdict(list)
    for fact in scan.facts:
        for template in filter(None, [fact.note, fact.caution]):
            lines = of_terms[fact.term] if fact.term else of_study[fact.paragraph.capitalize()]
            lines.append(worded(template, fact))
    others = [design.phenotype for design in designs[MOST_DESCRIBED:]]
    return {
        f"Methylation: {inputs.matrix.name}": list(_matrix(inputs)),
        f"Samples: {inputs.record['samples']['path']}": list(_samples(study, inputs)),
        **{
            f"Phenotype {design.phenotype}": [*_design(design, plan), *of_terms[design.phenotype]]
            for design in designs[:MOST_DESCRIBED]
        },
        **({"Other phenotypes": [few(others)]} if others else {}),
        f"Genes: {study.genes.path or 'no gene file'}": list(_genes(inputs)),
        **of_study,
        **({"Summary statistics": list(preview(studies))} if studies else {}),
        "Analysis": list(_analysis(study, plan)),
    }


def _matrix(inputs: Inputs) -> Iterator[str]:
    record, first = inputs.record["matrix"], inputs.sites.first
    size = f"{first.size} × {record['samples']:,} samples"
    yield f"{record['format']}, {record['orientation']}: {size}"
    yield f"Scale: {SCALES.get(record['scale'], record['scale'])}"
    common = ("format", "orientation", "scale", "samples", "estimated_sites", "columns_left_out")
    for name, value in record.items():
        if name not in common and value is not None:
            shown = examples(value, 6) if isinstance(value, list | dict) else value
            yield f"{name.replace('_', ' ').capitalize()}: {shown}"
    by_reason: dict[str, list[str]] = {}
    for column, reason in record["columns_left_out"].items():
        by_reason.setdefault(reason, []).append(column)
    for reason, columns in by_reason.items():
        yield f"Columns left out ({reason}): {examples(columns, 6)}"
    yield f"Sites on X and Y: {POLICIES[inputs.record['sites']['sex_chromosomes']]}"
    if inputs.sites.rules:
        dropped = apply_rules(inputs.sites.rules, first.sites)[1]
        counts = {rule.reason: dropped.get(rule.reason, 0) for rule in inputs.sites.rules}
        yield f"Left out of {first.extent} ({listed(counts)})"


def _samples(study: Study, inputs: Inputs) -> Iterator[str]:
    record, columns = inputs.record["samples"], list(inputs.samples.columns)
    yield (
        f"{counted(record['n'], 'sample')} matched by {record['id']!r}, of "
        f"{record['in_matrix']:,} in the matrix and {record['in_table']:,} in the table"
    )
    for key, other in (("only_in_matrix", "table"), ("only_in_table", "matrix")):
        if ids := record[key]:
            yield f"Dropped {len(ids):,} not in the {other}: {examples(ids, 5)}"
    if record["without_id"]:
        yield f"Dropped {counted(record['without_id'], 'row')} without an id"
    if respelt := record["respelt"]:
        ours, theirs = next(iter(respelt.items()))
        yield f"Matched {len(respelt):,} across spellings, such as {ours!r} and {theirs!r}"
    if repeated := record["repeated"]:
        ids = examples(ids[0] for ids in repeated)
        yield f"{len(repeated):,} repeated ({SETTLED[record['repeats']]}): {ids}"
    named = study.columns_among(columns)
    if unnamed := [name for name in columns if name not in named]:
        yield f"Columns that the study does not name: {few(unnamed, MOST_DESCRIBED)}"


def _design(design: Design, plan: Plan) -> Iterator[str]:
    record, values, method = design.record, design.y.values, plan.test_for(design).method
    sizes = record["level_sizes"]
    spread = (
        few([f"{level!r}: {size:,}" for level, size in sizes.items()])
        if sizes
        else f"{values.min():g} to {values.max():g}"
    )
    yield f"{record['kind']} ({spread}), in {counted(record['n'], 'sample')}"
    if record["subset"]:
        yield f"Only samples with {' and '.join(record['subset'])}"
    lacks_reference = record["levels"] and design.term.phenotype not in design.term.reference
    if record["contrast"]:
        can_turn = lacks_reference and design.y.kind is Kind.TWO_LEVEL
        yield f"Effect: {comparison(record)}" + ("; a `reference` can turn it" if can_turn else "")
    elif lacks_reference and design.y.kind is Kind.CATEGORICAL:
        yield "One test of all levels, without an effect; a `reference` adds each level's effect"
    strata = f" within {record['strata']}" if record["strata"] else ""
    yield f"Test: {method.statistic.name} with {method.inference.name}{strata}"
    if record["dropped_samples"]:
        yield f"Samples dropped ({listed(record['dropped_samples'])})"
    covariates = record["covariates"]
    if not covariates:
        yield "No covariates"
    if numeric := [name for name, levels in covariates.items() if levels == "numeric"]:
        yield f"Numeric covariates: {', '.join(numeric)}"
    for name, levels in covariates.items():
        if isinstance(levels, list):
            yield f"Covariate {name}: {len(levels)} levels, {examples(levels, 6)}"
        elif name not in numeric:
            yield f"Covariate {name}: {levels}"
    for name, why in record["dropped_covariates"].items():
        yield f"Covariate {name} dropped ({why})"


def _genes(inputs: Inputs) -> Iterator[str]:
    record, first = inputs.record["genes"], inputs.sites.first
    if record.get("genes") and inputs.sites.annotation:
        yield f"{record['format']} with {counted(record['genes'], 'gene')}"
        links = inputs.sites.annotation(first.sites).dropna(subset="gene")
        count = links["site"].nunique()
        yield f"{count:,} of {first.extent} ({count / len(first.sites):.0%}) have a gene"
    else:
        yield "Sites are tested one by one, and there will be no gene results"
    if columns := record.get("columns"):
        yield "Columns: " + ", ".join(f"{role} from {name!r}" for role, name in columns.items())
    if "flank" in record:
        yield f"Flank: {record['flank']:,} bases"
    if record.get("regions"):
        yield f"Regions: {', '.join(record['regions'])}"
    if record["positions"]:
        build = f" ({record['build']})" if record.get("build") else ""
        yield f"Positions from {record['positions']}{build}"
    yield from record["notes"]


def _analysis(study: Study, plan: Plan) -> Iterator[str]:
    association = study.association
    yield f"Seed: {study.seed}"
    if study.genes.path:
        yield f"Genes combined by {plan.combiner.name}"
    yield f"Significant at q ≤ {association.alpha:g} ({association.adjust})"
    yield f"Direction: {study.direction.sites.replace('none', 'no')} sites"
    yield from (f"Further stage: {stage.name}" for stage in plan.stages)
    yield from (f"A plugin reads {path}" for path in plan.input_files)
    yield f"Results go to {study.output.path}"
