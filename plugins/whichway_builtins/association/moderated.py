"""The linear model's test, with each site's variance drawn towards that of all sites."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import digamma, polygamma

from whichway_builtins.association.linear import LINEAR_TRAITS
from whichway_builtins.association.linear_model import decoys, guards
from whichway_builtins.association.linear_model.model import Estimates, Model
from whichway_builtins.association.linear_model.sandwich import Sandwich
from whichway_builtins.association.notes import NOTES, Fault
from whichway_core import (
    About,
    Block,
    Columns,
    Covariates,
    Floats,
    InputError,
    Ints,
    Kind,
    Phenotype,
    Scorer,
    Scores,
    Trait,
)
from whichway_core.binding import checked_bind
from whichway_numerics.tails import log_p_of_f

# Stands for infinity, which a record in JSON cannot hold.
UNLIMITED = 1e12
# As a share of the median: the log of a variance of zero would wreck the prior.
SMALLEST_VARIANCE = 1e-5
# The p-value below which a value does not fit the other samples.
MISFIT_P = 0.05
# A sample that holds `REMOTE` of the phenotype's variance is too far out for the others to show
# whether its value is wild. It can then lower a p-value only by the share of wild values.
REMOTE, WILD_SHARE = 0.75, 0.01

ABOUT = About(
    description="The size of a t statistic whose variance borrows from all the other sites, "
    "which gives small studies power. It sees straight lines and differences between means "
    "only.",
    methods="an empirical-Bayes moderated t-test",
    references=(
        "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential "
        "expression in microarray experiments. Statistical Applications in Genetics and "
        "Molecular Biology 3, Article 3.",
    ),
    columns={"se_moderated": "The standard error of `effect`, from the moderated variance."},
)
GUARDS = (
    ", with smooth terms for continuous covariates if the phenotype bent with them, repeated "
    "without any outlying value that could alone have made a site significant, with variances "
    "raised if the samples with most leverage were the noisiest, and with small p-values raised by "
    "any excess of them that shuffled phenotypes showed (any interaction also had to pass a "
    "sandwich t-test)"
)


class _Test(NamedTuple):
    fault: Ints
    variance: Floats
    freedom: Floats
    f: Floats
    log_p: Floats


@dataclass(frozen=True)
class Moderated:
    """Smyth's (2004) empirical-Bayes t-test (F-test for unordered levels), as limma computes it.

    A scan estimates the prior from all sites, through `survey` and `tuned`. Without a prior this
    is the ordinary test. The estimate is the size of t; details are `se_moderated` and `log_p`.

    Parameters
    ----------
    prior_variance, prior_freedom
        The typical residual variance, and how many degrees of freedom that knowledge is worth.
    pooled_freedom
        The degrees of freedom of all sites together, which no test can exceed.
    guarded
        Depart from limma where it would make false discoveries. If the phenotype bends with a
        covariate, the covariates get smooth terms. If a significant site has a wild value in a
        sample with an extreme phenotype, it is also tested without it, and the larger p counts.
        An interaction, whose cells may differ in spread, must pass a sandwich t-test too.
        The detail `log_p_trend` is then the ordinary test, with the same guards.
    excess, ordinary_excess
        How many times too often the moderated and the ordinary test reach p = 0.01, 0.001, … in
        this matrix, by which their p-values are raised. A guarded scan measures them.
    design_effect
        How many times the usual variance an effect has, where the samples that weigh most in it,
        such as a few cases, are noisier at most sites. A guarded scan measures it too.
    """

    prior_variance: float = 0.0
    prior_freedom: float = 0.0
    pooled_freedom: float = UNLIMITED
    guarded: bool = False
    excess: tuple[float, ...] = ()
    ordinary_excess: tuple[float, ...] = ()
    design_effect: float = 1.0

    name: ClassVar[str] = "moderated"
    traits: ClassVar[Trait] = LINEAR_TRAITS | Trait.CATEGORICAL

    @property
    def about(self) -> About:
        return replace(ABOUT, methods=ABOUT.methods + GUARDS) if self.guarded else ABOUT

    def __post_init__(self) -> None:
        if not (self.prior_freedom == 0 or min(self.prior_variance, self.prior_freedom) > 0):
            raise InputError("The prior of 'moderated' needs a positive variance and freedom.")

    def survey(self, y: Phenotype, covariates: Covariates) -> Callable[[Block], Columns]:
        """A function that gives each site's `variance` and `freedom`, for `tuned`.

        If guarded, it adds the site's best test against a decoy, which is a shuffled phenotype.
        Sites that nothing is left of get NaN: the many constant sites of sequencing data say
        nothing about the variance of the others.
        """
        model = self._model(y, covariates, fewest_freedoms=1)
        shuffled = decoys.Decoys(model) if self.guarded else None

        def measure(block: Block) -> Columns:
            found = model.estimate(block)
            counted = np.isin(found.fault, (0, Fault.PHENOTYPE_CONSTANT, Fault.PERFECT))
            variance = np.where(counted & model.shares_a_variance(found), found.variance, np.nan)
            columns = {"variance": variance, "freedom": found.freedom}
            if shuffled:
                ratios = np.where(counted, guards.design_effects(model, block), np.nan)
                columns |= {"design_effect": ratios} | shuffled.best(block, found)
            return columns

        return measure

    def tuned(self, columns: Columns) -> Self:
        """A copy with the prior from all sites and, if guarded, the excess that decoys show."""
        tuned = self._with_prior(columns)
        if not self.guarded:
            return tuned
        if len(ratios := columns["design_effect"][np.isfinite(columns["design_effect"])]) > 1:
            at_least = ratios.mean() - decoys.CLEAR * ratios.std(ddof=1) / np.sqrt(len(ratios))
            tuned = replace(tuned, design_effect=max(round(float(at_least), 2), 1.0))
        prior = tuned.prior_freedom, tuned.prior_variance, tuned.pooled_freedom
        moderated = ordinary = decoys.measured_excess(columns)
        # Decoys ignore groups, so their variances would not be those that the prior describes.
        if not columns["grouped"].any():
            moderated = decoys.measured_excess(columns, *prior)
        return replace(tuned, excess=moderated, ordinary_excess=ordinary)

    def _with_prior(self, columns: Columns) -> Self:
        """From the moments of the sites' log variances."""
        counted = np.isfinite(columns["variance"])
        variance, freedom = (columns[k][counted].astype(float) for k in ("variance", "freedom"))
        if len(variance) < 2 or not variance.any():
            return self
        typical = np.median(variance) or variance.mean()
        variance = np.maximum(variance, SMALLEST_VARIANCE * typical)
        unbiased = np.log(variance) - _bias_of_log(freedom)
        excess = unbiased.var(ddof=1) - _mean_trigamma(freedom / 2)
        prior_freedom, prior_variance = UNLIMITED, variance.mean()
        if excess > 0:
            prior_freedom = 2 * _inverse_trigamma(excess)
            prior_variance = np.exp(unbiased.mean() + _bias_of_log(np.array(prior_freedom)))
        return replace(
            self,
            prior_variance=float(prior_variance),
            prior_freedom=prior_freedom,
            pooled_freedom=float(freedom.sum()),
        )

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        model = self._model(y, covariates, fewest_freedoms=0 if self.prior_freedom else 1)
        # No test by flips of sign, of which a small study has too few. Decoys guard against skew.
        needs_sandwich = self.guarded and y.kind is Kind.INTERACTION
        sandwich = Sandwich(y, covariates, flips=False) if needs_sandwich else None

        @np.errstate(invalid="ignore", divide="ignore")
        def score(block: Block) -> Scores:
            found = model.estimate(block)
            prior_freedom = self.prior_freedom * model.shares_a_variance(found)
            test = self._test(found, prior_freedom)
            se = np.sqrt(test.variance * self.design_effect) * found.unit_se
            log_p = decoys.with_excess(self._log_p(model, block, test, prior_freedom), self.excess)
            details = {"se_moderated": se, "log_p": log_p, "note": NOTES[test.fault]}
            if self.guarded:
                none = np.zeros(len(block))
                ordinary = self._log_p(model, block, self._test(found, none), none)
                details["log_p_trend"] = decoys.with_excess(ordinary, self.ordinary_excess)
            if sandwich:
                other = sandwich.score(block).details
                for name in ("log_p", "log_p_trend"):
                    details[name] = guards.with_sandwich(details[name], other["log_p"])
                details["note"] = np.where(test.fault, details["note"], other["note"])
            return Scores(np.sqrt(test.f), details)

        return score

    def _log_p(self, model: Model, block: Block, test: _Test, prior_freedom: Floats) -> Floats:
        """If guarded, the larger p where an outlying value could have decided the test."""
        log_p, rows = test.log_p, np.flatnonzero(test.log_p < np.log(guards.DECISIVE))
        if not (self.guarded and len(rows)):
            return log_p
        samples, share, able = guards.deciding_samples(model, block.take(rows), prior_freedom[rows])
        if len(rows := rows[able]):
            smaller = guards.without_samples(block.take(rows), samples[able])
            others = self._test(model.estimate(smaller), prior_freedom[rows])
            misfit = (test.variance * test.freedom)[rows] / others.variance - others.freedom
            fits = log_p_of_f(np.abs(misfit), np.ones_like(rows), others.freedom)
            credit = np.where(share[able] > REMOTE, np.log(WILD_SHARE), -np.inf)
            credit = np.where(fits > np.log(MISFIT_P), credit, 0.0)
            # NaN is a site, or a phenotype, that varies in that sample alone.
            log_p[rows] = np.maximum(log_p[rows], np.nan_to_num(others.log_p) + credit)
        return log_p

    def _test(self, found: Estimates, prior_freedom: Floats) -> _Test:
        # The prior supplies the variance that a perfect fit lacks.
        fault = np.where((found.fault == Fault.PERFECT) & (prior_freedom > 0), 0, found.fault)
        freedom = found.freedom + prior_freedom
        squares = np.where(found.freedom, found.freedom * found.variance, 0)
        squares += prior_freedom * self.prior_variance
        variance = np.where(fault, np.nan, squares / freedom)
        f = found.explained / found.rank / variance / self.design_effect
        # The noisy samples make most of the variance too, so it rests on that many fewer.
        effective = np.minimum(freedom, self.pooled_freedom) / self.design_effect
        log_p = log_p_of_f(f, found.rank, effective)
        return _Test(fault, variance, freedom, f, log_p)

    def _model(self, y: Phenotype, covariates: Covariates, fewest_freedoms: int) -> Model:
        chosen = guards.with_needed_curves(y, covariates) if self.guarded else covariates
        return Model(y, chosen, fewest_freedoms)


def _bias_of_log(freedom: Floats) -> Floats:
    """The mean of the log of a χ² over its degrees of freedom."""
    bias: Floats = digamma(freedom / 2) - np.log(freedom / 2)
    return bias


def _mean_trigamma(values: Floats) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(np.average(polygamma(1, distinct), weights=counts))


def _inverse_trigamma(value: float) -> float:
    """By Newton's method on the reciprocal, which is convex and almost straight."""
    root = 0.5 + 1 / value
    for _ in range(50):
        trigamma = polygamma(1, root)
        root += trigamma * (1 - trigamma / value) / polygamma(2, root)
    return float(root)
