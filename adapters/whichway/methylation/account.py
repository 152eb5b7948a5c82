"""The pipeline's own part of the methods: the models, the tests and the corrections."""

from collections import defaultdict
from collections.abc import Sequence

from whichway.data.phrases import few, joined, listed
from whichway.design.designs import Design
from whichway.design.record import DesignRecord
from whichway.design.terms import name_of
from whichway.engine import defaults
from whichway.engine.plan import SiteTest
from whichway.methylation.scan import Scan, Tested
from whichway_core import Kind, Trait
from whichway_core.offers import offers

MOST_LEVELS_LISTED = 8
ADJUSTMENTS = {
    "fdr_bh": (
        "for the false discovery rate by the Benjamini–Hochberg procedure",
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
        "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, "
        "289–300.",
    ),
    "fdr_by": (
        "for the false discovery rate by the Benjamini–Yekutieli procedure",
        "Benjamini Y, Yekutieli D (2001). The control of the false discovery rate in multiple "
        "testing under dependency. Annals of Statistics 29, 1165–1188.",
    ),
    "bonferroni": ("for the family-wise error rate by Bonferroni's correction",),
    "holm": (
        "for the family-wise error rate by Holm's procedure",
        "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics 6, 65–70.",
    ),
}
DEPTH_IN_RANKS = (
    "To allow for read depth, each count was first replaced by its randomised quantile under the "
    "site's own beta-binomial distribution; effects are on the scale of the proportions."
)
DEPTH_IN_MEANS = (
    "To allow for read depth, the test's proportions were first given equal variances under the "
    "site's own beta-binomial distribution; effects come from the proportions as they are."
)


def of_designs(scan: Scan, designs: Sequence[Design]) -> None:
    """One sentence for the terms that share their samples' rule and their covariates."""
    by_model = defaultdict(list)
    for design in designs:
        record = design.record
        adjusted = [
            _covariate(name, levels, record["strata"])
            for name, levels in record["covariates"].items()
            if not name.startswith(f"{record['phenotype']}[")  # A contrast's other levels.
        ]
        by_model[tuple(record["subset"]), tuple(adjusted)].append(_tested(design))
    for (subset, covariates), names in by_model.items():
        among = f"Among the samples with {joined(subset)}, each" if subset else "Each"
        given = f"adjusted for {joined(covariates)}" if covariates else "without covariates"
        scan.journal.did("model", f"{among} site was tested against {few(names)}, {given}.")


def _tested(design: Design) -> str:
    record, name = design.record, design.phenotype
    what = {
        Kind.INTERACTION: f"the interaction {record['phenotype']}, beside its main effects",
        Kind.TIME_TO_EVENT: f"the time to the event {record['phenotype']}",
    }.get(design.y.kind, record["phenotype"])
    facts = [] if name == name_of(design.term.phenotype) else [f"“{name}”"]
    facts.append(f"n = {record['n']:,}")
    if "[" in name:
        facts.append(record["contrast"])
    elif record["level_sizes"]:
        sizes = record["level_sizes"]
        facts.append(listed(sizes) if len(sizes) <= MOST_LEVELS_LISTED else f"{len(sizes)} levels")
    return f"{what} ({'; '.join(facts)})"


def _covariate(name: str, levels: str | list[str], strata: str | None) -> str:
    if levels == "numeric":
        return name
    count = levels if isinstance(levels, str) else f"{len(levels)} levels"
    return f"{name} ({count}{', as strata' if name == strata else ''})"


def of_tests(scan: Scan, tests: Sequence[SiteTest]) -> None:
    """Record each term's method, and say how it was tested."""
    journal = scan.journal
    said: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for test in tests:
        design, method = test.design, test.method
        design.record["statistic"], design.record["inference"] = method.record().values()
        design.record["sees_means_only"] = test.sees_means_only
        _note_the_choice(design.record, test)
        about_for = offers(method.inference).about_for
        problem = design.problem(scan.plan.settings.seed)
        statistic = journal.used("statistic", method.statistic)
        inference = journal.used(
            "inference",
            method.inference,
            about_for(method.statistic, problem) if about_for else None,
        )
        steps = {"dependence was measured by": statistic, "p-values came from": inference}
        if method.statistic != test.effects:
            effects = journal.used("statistic", test.effects)
            steps["effects and their own p-values came from"] = effects
        for step, about in steps.items():
            said[step][about.methods, *about.references].append(design.phenotype)
    for step, ways in said.items():  # A sentence each, so that it gets its own references.
        for (way, *references), names in ways.items():
            which = few([f"“{name}”" for name in names])
            start = step.capitalize() if len(names) == len(tests) else f"For {which}, {step}"
            journal.did("association", f"{start} {way}.", references)
    for test in tests:
        if scan.cohort.has_depths and test.allows_for_depth(scan.cohort.scale):
            journal.did("association", DEPTH_IN_MEANS if test.sees_means_only else DEPTH_IN_RANKS)
    curved = [
        test.design.covariates
        for test in tests
        if Trait.ANALYTIC not in test.method.statistic.traits and test.design.covariates.curved.size
    ]
    if terms := max((covariates.smooth_terms for covariates in curved), default=0):
        journal.did(
            "association",
            f"In the permutation test, each continuous covariate had up to {terms} smooth terms "
            f"({'its square' if terms == 1 else 'its square and a natural cubic spline'}).",
        )


def _note_the_choice(record: DesignRecord, test: SiteTest) -> None:
    name, term = test.method.statistic.name, test.design.term
    if name == defaults.SMALL_STUDY_STATISTIC["name"] and not term.statistic:
        record["notes"].append(
            f"Tested by {name!r}, which finds straight-line effects only: with so few samples, a "
            "test of any shape would miss much more."
        )
    if test.design.y.kind is Kind.CATEGORICAL and record["phenotype"] not in term.reference:
        record["notes"].append(
            f"With three or more levels there is no single effect. For one for each level, give "
            f'reference = {{ {record["phenotype"]} = "…" }}.'
        )


def of_significance(scan: Scan, tested: Tested) -> None:
    journal, association, links = scan.journal, scan.plan.settings.association, tested.links
    if len(links):
        combiner = journal.used("combiner", scan.plan.combiner)
        weights = "" if links.weights is None else ", with weights"
        text = f"The p-values of each gene's sites were combined by {combiner.methods}{weights}."
        journal.did("association", text, combiner.references)
    phrase, *references = ADJUSTMENTS[association.adjust]
    apart = ", sites and genes separately," if len(links) else ""
    text = (
        f"Within each phenotype, p-values were adjusted{apart} {phrase}, and "
        f"q ≤ {association.alpha:g} was taken as significant."
    )
    if len(tested.tests) > 1:
        text += f" The sites' p-values were also adjusted over all {len(tested.tests):,} analyses."
    journal.did("association", text, references)
