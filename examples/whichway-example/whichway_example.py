"""One plugin of each kind."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import NormalDist
from typing import ClassVar

import numpy as np
import pandas as pd

import whichway as ww
from whichway_core import Columns, Floats, Procedure


@dataclass(frozen=True)
class Quadrant(ww.PairStatistic):
    """The size of the correlation between being above a quantile of x and of y."""

    quantile: float = 0.5

    name: ClassVar[str] = "quadrant"
    traits: ClassVar[ww.Trait] = ww.Trait.DEPENDENCE | ww.Trait.RANK_BASED | ww.Trait.CONTINUOUS

    def __post_init__(self) -> None:
        if not 0 < self.quantile < 1:
            raise ww.InputError(f"'quadrant' needs a quantile in (0, 1), not {self.quantile}.")

    def score(self, x: Floats, y: Floats) -> ww.Scores:
        a, b = (v > np.quantile(v, self.quantile, axis=1, keepdims=True) for v in (x, y))
        covariance = (a & b).mean(axis=1) - a.mean(axis=1) * b.mean(axis=1)
        spread = a.std(axis=1) * b.std(axis=1)
        correlation = covariance / np.where(spread > 0, spread, np.nan)
        note = np.where(spread > 0, "", "no value is above the quantile").astype(object)
        return ww.Scores(np.abs(correlation), {"signed": correlation, "note": note})


@dataclass(frozen=True)
class Jackknife:
    """A 95% normal interval from leaving out one random group of samples at a time."""

    groups: int = 50

    name: ClassVar[str] = "jackknife"
    requires: ClassVar[tuple[ww.Trait, ...]] = (ww.Trait.DIRECTION, ww.Trait.ASYMMETRY)

    def bind(self, statistic: ww.Statistic, problem: ww.Problem) -> Procedure:
        y, covariates = problem.y, problem.covariates
        n = len(y.values)
        if not 2 <= self.groups <= n:
            raise ww.InputError(f"'jackknife' needs 2 to {n} groups, not {self.groups}.")
        # The phenotype's work is done here, once, and serves every block of sites.
        group = np.random.default_rng(problem.seed).permutation(n) % self.groups
        subsets = [np.flatnonzero(group != left_out) for left_out in range(self.groups)]
        score = statistic.bind(y, covariates)
        scorers = [
            statistic.bind(replace(y, values=y.values[kept]), covariates.take(kept))
            for kept in subsets
        ]

        def infer(block: ww.Block) -> Columns:
            estimates = [
                scorer(replace(block, values=block.values[:, kept], samples=block.samples[kept]))
                for scorer, kept in zip(scorers, subsets, strict=True)
            ]
            se = np.sqrt((self.groups - 1) * np.var([one.estimate for one in estimates], axis=0))
            whole, margin = score(block), NormalDist().inv_cdf(0.975) * se
            interval = {"se": se, "low": whole.estimate - margin, "high": whole.estimate + margin}
            return whole.columns() | interval

        return infer


@dataclass(frozen=True)
class Sidak:
    """The chance that the smallest of k independent p-values is this small. Ignores weights."""

    name: ClassVar[str] = "sidak"

    def combine(self, groups: ww.GroupedP) -> Floats:
        smallest = np.minimum.reduceat(groups.log_p, groups.starts)
        with np.errstate(divide="ignore"):
            exact = np.log(-np.expm1(groups.sizes * np.log1p(-np.exp(smallest))))
        # Where p is too small for a float, 1 − (1 − p)ᵏ is k·p.
        return np.where(smallest > -700, exact, smallest + np.log(groups.sizes))


@dataclass(frozen=True)
class MeasuredFirst:
    """For a prospective study: what came later cannot have caused what was measured before."""

    years: float = 1.0

    name: ClassVar[str] = "measured_first"
    needs: ClassVar[ww.Needs] = ww.Needs.NOTHING
    # The report repeats these words, with "the site" for {x} and "the phenotype" for {y}.
    about: ClassVar[ww.About] = ww.About(
        description="The study's design puts {x} before {y}, unless {y} had a hidden early stage.",
        methods="As {x} was measured at least {years} years before {y} began, an effect of {y} on "
        "{x} was ruled out.",
        columns={"years_before": "The least time between measuring {x} and the start of {y}."},
        terms={"measured beforehand": "The samples were taken before {y} began."},
    )

    def weigh(self, question: ww.Question) -> ww.Claims:
        rows = len(question.x)
        return ww.Claims(
            reason=np.full(rows, "measured beforehand"),
            rules_out=np.full(rows, "y_to_x"),
            columns={"years_before": np.full(rows, self.years)},
        )


class HitsFlagged(ww.Fact):
    flagged: int
    listed: int

    method = "Significant sites were looked up in a list of {listed:#probe} of doubtful quality."

    @property
    def caution(self) -> str:
        return "The list of doubtful probes has {flagged:#hit}." if self.flagged else ""


@dataclass(frozen=True)
class DoubtfulProbes:
    """Significant sites that a list of doubtful probes holds, with their mean methylation."""

    path: Path | None = None

    name: ClassVar[str] = "doubtful_probes"
    needs: ClassVar[tuple[str, ...]] = ("sites",)
    gives: ClassVar[tuple[str, ...]] = ("doubtful_hits",)
    input_files: ClassVar[tuple[str, ...]] = ("path",)

    def foresee(self, scan: ww.Scan) -> ww.Output:
        self._probes()  # A bad file then stops `whichway check`, and a run before its scan.
        return ww.Output()

    def run(self, scan: ww.Scan) -> ww.Output:
        sites, probes = scan.table("sites"), self._probes()
        hits = sites.loc[sites["q"] <= 0.05, ["site", "phenotype", "q"]].merge(probes, on="site")
        hits["mean"] = scan.methylation(hits["site"]).mean(axis=1).to_numpy()
        fact = HitsFlagged(flagged=hits["site"].nunique(), listed=len(probes))
        return ww.Output({"doubtful_hits": hits}, [fact])

    def _probes(self) -> pd.DataFrame:
        if self.path is None:
            raise ww.InputError("'doubtful_probes' needs a path: a CSV file of `site` and `why`.")
        return pd.read_csv(self.path, usecols=["site", "why"], dtype=str)


@ww.hookimpl
def whichway_statistics() -> list[ww.Statistic]:
    return [Quadrant()]


@ww.hookimpl
def whichway_inferences() -> list[ww.Inference]:
    return [Jackknife()]


@ww.hookimpl
def whichway_combiners() -> list[ww.Combiner]:
    return [Sidak()]


@ww.hookimpl
def whichway_evidence() -> list[ww.Evidence]:
    return [MeasuredFirst()]


@ww.hookimpl
def whichway_stages() -> list[ww.Stage]:
    return [DoubtfulProbes()]
