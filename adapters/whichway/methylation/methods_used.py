"""The facts about each term's test of the sites."""

from collections import Counter
from collections.abc import Iterator, Sequence

from whichway.engine import defaults
from whichway.engine.plan import SiteTest
from whichway.facts import association as facts
from whichway.facts.plugins import CitesPlugin, PluginUsed
from whichway.methylation.scan import Scan
from whichway.methylation.slope_guard import SETTLED, SLACK
from whichway_core import Fact, Kind, Trait
from whichway_core.offers import offers


def methods_used(scan: Scan, tests: Sequence[SiteTest]) -> Iterator[Fact]:
    names = [test.method.statistic.name for test in tests]
    commonest = tests[names.index(Counter(names).most_common(1)[0][0])]
    yield facts.TestChosen(plugins=commonest.method.record())
    steps = [step for test in tests for step in _steps(scan, test)]
    order: list[type] = [facts.StatisticUsed, facts.InferenceUsed, facts.EffectsFitted]
    order.append(facts.EffectsGuarded)
    yield from (step.plugin for step in steps)
    yield from sorted(steps, key=lambda step: order.index(type(step)))
    for test in tests:
        yield from _choices(scan, test)
    curved = [
        test.design.covariates
        for test in tests
        if Trait.ANALYTIC not in test.method.statistic.traits and test.design.covariates.curved.size
    ]
    if terms := max((covariates.smooth_terms for covariates in curved), default=0):
        yield facts.CovariatesSmoothed(terms=terms)


def _steps(scan: Scan, test: SiteTest) -> Iterator[CitesPlugin]:
    term, method = test.design.phenotype, test.method
    about_for = offers(method.inference).about_for
    problem = test.design.problem(scan.plan.settings.seed)
    about = about_for(method.statistic, problem) if about_for else None
    yield facts.StatisticUsed(term=term, plugin=PluginUsed.of("statistic", method.statistic))
    yield facts.InferenceUsed(term=term, plugin=PluginUsed.of("inference", method.inference, about))
    if method.statistic != test.effects:
        yield facts.EffectsFitted(term=term, plugin=PluginUsed.of("statistic", test.effects))
    if test.guard:
        guard = PluginUsed.of("statistic", test.guard)
        yield facts.EffectsGuarded(term=term, plugin=guard, slack=SLACK, settled=SETTLED)


def _choices(scan: Scan, test: SiteTest) -> Iterator[Fact]:
    design, statistic = test.design, test.method.statistic.name
    term, column = design.phenotype, design.record["phenotype"]
    yield facts.TestChosen(
        term=term, plugins=test.method.record(), sees_means_only=test.sees_means_only
    )
    is_for_size = statistic == defaults.SMALL_STUDY_STATISTIC["name"] and not design.term.statistic
    if is_for_size and design.y.kind is not Kind.INTERACTION:
        yield facts.LinesOnly(term=term, statistic=statistic)
    if design.has_own_slopes:
        is_own = statistic == defaults.VISITS_STATISTIC
        fact = facts.OwnSlopes if is_own else facts.OneSlopeForAll
        yield fact(term=term, statistic=defaults.VISITS_STATISTIC)
    if design.y.kind is Kind.CATEGORICAL and column not in design.term.reference:
        yield facts.NoSingleEffect(term=term, column=column)
    if scan.cohort.has_depths and test.allows_for_depth(scan.cohort.scale):
        yield (facts.DepthInMeans if test.sees_means_only else facts.DepthInRanks)(term=term)
