"""Small named checks that a statistic keeps the promises of its traits."""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any

import cloudpickle
import numpy as np

from whichway.engine.blocks import checked_columns
from whichway_core import (
    Block,
    Columns,
    Covariates,
    Floats,
    Ints,
    Kind,
    Phenotype,
    PluginError,
    Registry,
    Statistic,
    Trait,
)
from whichway_core.offers import offers
from whichway_core.options import configure
from whichway_core.registry import Named

SAMPLES = 300
FEW_ROWS = 6
MANY_ROWS = 100
ANTISYMMETRIC = Trait.DIRECTION | Trait.ASYMMETRY

ONLY_FOR = {
    "larger_when_dependent": Trait.DEPENDENCE,
    "antisymmetric": ANTISYMMETRIC,
    "positive_means_x_to_y": Trait.DIRECTION,
    "sees_only_ranks": Trait.RANK_BASED,
    "one_null_for_all_sites": Trait.SELF_ADJUSTING,
    "allows_for_groups": Trait.GROUPED,
    "ignores_level_order": Trait.CATEGORICAL,
    "formula_is_calibrated": Trait.ANALYTIC,
    "cross_fits": Trait.CROSS_FITTED,
}
"""The checks that need one of these traits. The others are for every statistic."""


def check_statistic(
    statistic: Named | Statistic, *, plugins: Sequence[object] = (), **options: Any
) -> list[str]:
    """Run every check that the statistic's traits select, on simulated data.

    Parameters
    ----------
    statistic
        A name, a dict of `name` and options, or a plugin object.
    plugins
        Python files, modules or plugin objects whose names this call may use.
    **options
        The statistic's own.

    Returns
    -------
    The names of the checks. If any fail, one `PluginError` lists them all.
    """
    chosen = configure(Registry(plugins).statistics.get(statistic), options)
    if not isinstance(chosen.traits, Trait):
        raise PluginError(f"The traits of {chosen.name!r} must be ww.Trait flags joined by |.")
    checks = [name for name in vars(Trial) if not name.startswith("_")]
    selected = [name for name in checks if name not in ONLY_FOR or ONLY_FOR[name] & chosen.traits]
    failures = []
    for name in selected:
        try:
            complaint = next(getattr(Trial(chosen), name)(), None)
        except Exception as error:
            complaint = f"it raised {type(error).__name__}: {error}"
        failures += [f"- {name}: {complaint}"] if complaint else []
    if failures:
        summary = f"The statistic {chosen.name!r} failed {len(failures)} of {len(selected)} checks:"
        raise PluginError("\n".join([summary, *failures]))
    return selected


def _differ(one: Floats, other: Floats) -> bool:
    # Loose enough for a statistic that works in single precision.
    tolerance = 1e-5 * np.abs(one[np.isfinite(one)]).max(initial=0)
    return not np.allclose(one, other, rtol=0, atol=tolerance, equal_nan=True)


def _share_above(one: Floats, other: Floats) -> float:
    """How often a value of `one` exceeds a value of `other`; a tie counts half."""
    return float(np.mean(np.sign(one[:, None] - other)) + 1) / 2


class Trial:
    """A statistic on simulated data. Each public method is a check, which yields what is wrong."""

    def __init__(self, statistic: Statistic) -> None:
        self.statistic, self.rng = statistic, np.random.default_rng(0)

    def _columns(
        self,
        x: Floats | Block,
        y: Floats,
        covariates: Floats | None = None,
        kind: Kind = Kind.CONTINUOUS,
        groups: Ints | None = None,
    ) -> Columns:
        block = x if isinstance(x, Block) else Block.of(x.copy())
        given = np.empty((len(y), 0)) if covariates is None else covariates
        score = self.statistic.bind(Phenotype(y.copy(), kind), Covariates(given, groups=groups))
        return checked_columns(score(block).columns(), len(block))

    def _estimates(self, *data: Any, **design: Any) -> Floats:
        return self._columns(*data, **design)["estimate"]

    def _pair_by_pair(self, xs: Floats, ys: Floats) -> Floats:
        return np.concatenate([self._estimates(x[None], y) for x, y in zip(xs, ys, strict=True)])

    def _related(self) -> tuple[Floats, Floats]:
        y = self.rng.gamma(3, size=SAMPLES)
        return 0.6 * y + self.rng.gamma(2, size=(FEW_ROWS, SAMPLES)), y

    def traits_agree(self) -> Iterator[str]:
        traits = self.statistic.traits
        if len(traits & (Trait.DEPENDENCE | ANTISYMMETRIC)) != 1:
            yield "give it exactly one of DEPENDENCE, DIRECTION and ASYMMETRY."
        if Trait.CONTINUOUS | Trait.CATEGORICAL in traits:
            yield "it cannot be both CONTINUOUS and CATEGORICAL."
        if Trait.SELF_ADJUSTING in traits and Trait.RANK_BASED not in traits:
            yield "SELF_ADJUSTING needs RANK_BASED too."

    def finite_results(self) -> Iterator[str]:
        x, y = self._related()
        gappy = np.where(self.rng.random(x.shape) < 0.1, np.nan, x)
        cases = {
            "ordinary data": self._estimates(x, y),
            "tied values": self._estimates(x.round(1), y.round(1)),
            "missing values": self._estimates(gappy, y),
            "covariates": self._estimates(x, y, self.rng.normal(size=(SAMPLES, 2))),
        }
        for case, estimates in cases.items():
            if estimates.ndim != 1:
                yield "it must give one number per row."
            if not np.isfinite(estimates).all():
                yield f"it gave NaN or infinity with {case}."

    def two_levels(self) -> Iterator[str]:
        x, y = self._related()
        if Trait.CONTINUOUS not in self.statistic.traits:
            estimates = self._estimates(x, 1.0 * (y > np.median(y)), kind=Kind.TWO_LEVEL)
            if not np.isfinite(estimates).all():
                yield "it is not finite for a 0/1 y. Add CONTINUOUS."

    def same_in_any_batch(self) -> Iterator[str]:
        x, y = self._related()
        block = Block.of(x)
        apart = [self._estimates(block.take(np.array([row])), y) for row in range(len(x))]
        if _differ(self._estimates(block, y), np.concatenate(apart)):
            yield "a row scored alone gave another value. Keep rows apart; seed anything random."

    def leaves_input_alone(self) -> Iterator[str]:
        inputs = [*self._related(), self.rng.normal(size=(SAMPLES, 1))]
        x, y, covariates = given = [values.copy() for values in inputs]
        for design in (Covariates.none(SAMPLES), Covariates(covariates)):
            self.statistic.bind(Phenotype(y), design)(Block.of(x))
        if not all(map(np.array_equal, inputs, given)):
            yield "it changed its input. Work on a copy."

    def pickles(self) -> Iterator[str]:
        data, copy = self._related(), Trial(pickle.loads(cloudpickle.dumps(self.statistic)))
        if _differ(self._estimates(*data), copy._estimates(*data)):
            yield "a pickled copy gave other values."

    def larger_when_dependent(self) -> Iterator[str]:
        y, noise = self.rng.normal(size=SAMPLES), self.rng.normal(size=(3 * FEW_ROWS, SAMPLES))
        shapes = {
            "rising line": 2 * y + noise,
            "falling line": noise - 2 * y,
            "U-shape": 2 * y**2 + noise,
            "changing spread": np.exp(y) * noise,
        }
        unrelated, shares = self._estimates(self.rng.normal(size=noise.shape), y), []
        for shape, x in shapes.items():
            shares.append(_share_above(self._estimates(x / x.std(), y), unrelated))
            if not shares[-1] > 0.05:
                yield f"it is smaller for a {shape} than for noise. Is it signed?"
        if max(shares) <= 0.95:
            yield "it is no larger for related variables than for noise."

    def antisymmetric(self) -> Iterator[str]:
        x, y = np.broadcast_arrays(*self._related())
        if _differ(self._pair_by_pair(x, y), -self._pair_by_pair(y, x)):
            yield "swapping x and y must change its sign and nothing else."

    def positive_means_x_to_y(self) -> Iterator[str]:
        size = (2, 4 * FEW_ROWS, SAMPLES)
        drawn = self.rng.exponential(size=size), self.rng.laplace(size=size)
        x, noise = self.rng.uniform(-1, 1, size)
        pairs = [*((a, 0.8 * a + b) for a, b in drawn), (x, x + noise), (x, x**3 + noise / 10)]
        skewed, heavy, *others = (np.sign(self._pair_by_pair(*pair)).mean() for pair in pairs)
        # A statistic made for other models need only avoid being wrong on the first two.
        if not (max(skewed, heavy) > 0.7 or (min(skewed, heavy) > -0.7 and max(others) > 0.7)):
            yield "it is not positive where x causes y. Reverse its sign, or call it an ASYMMETRY."

    def sees_only_ranks(self) -> Iterator[str]:
        (x, y), tested = self._related(), Trial(offers(self.statistic).tested_by or self.statistic)
        if _differ(tested._estimates(x, y), tested._estimates(np.log(x), y**2)):
            yield "a transformation that keeps the ranks changed it. Remove RANK_BASED."

    def one_null_for_all_sites(self) -> Iterator[str]:
        covariate = self.rng.normal(size=SAMPLES)
        y = covariate + self.rng.normal(size=SAMPLES)
        noise, unrelated = self.rng.normal(size=(2, MANY_ROWS, SAMPLES))
        null = self._estimates(unrelated, y, covariate[:, None])
        cases = {
            "a covariate effect": noise + covariate,
            "ties": noise.round(),
            "missing values": np.where(self.rng.random(noise.shape) < 0.3, np.nan, noise),
        }
        for case, x in cases.items():
            if not 0.3 < _share_above(self._estimates(x, y, covariate[:, None]), null) < 0.7:
                yield f"its null shifts with {case}. Remove SELF_ADJUSTING."

    def allows_for_groups(self) -> Iterator[str]:
        groups = np.arange(SAMPLES) // 10
        shared, own = self.rng.normal(size=(2, MANY_ROWS + 1, SAMPLES))
        y, *x = shared[:, groups] + own / 2
        found = self._columns(np.array(x), y, groups=groups)
        if "log_p" in found:
            holds = np.mean(found["log_p"] < np.log(0.05)) < 0.15
        else:
            null = self._estimates(own[1:], y, groups=groups)
            holds = _share_above(found["estimate"], null) < 0.65
        if not holds:
            yield "unrelated variables look related where both follow groups. Remove GROUPED."

    def ignores_level_order(self) -> Iterator[str]:
        levels = self.rng.integers(3, size=SAMPLES)
        x = levels / 2 + self.rng.normal(size=(FEW_ROWS, SAMPLES))
        estimates = self._estimates(x, 1.0 * levels, kind=Kind.CATEGORICAL)
        if not np.isfinite(estimates).all():
            yield "it is not finite for three levels. Remove CATEGORICAL."
        if _differ(estimates, self._estimates(x, (levels + 1.0) % 3, kind=Kind.CATEGORICAL)):
            yield "renaming the levels changed it. Remove CATEGORICAL."

    def formula_is_calibrated(self) -> Iterator[str]:
        x, noise = self.rng.exponential(size=(2, MANY_ROWS, SAMPLES))
        unrelated = self._columns(x, self.rng.normal(size=SAMPLES))
        if "log_p" in unrelated:
            if (size := np.mean(unrelated["log_p"] < np.log(0.05))) >= 0.15:
                yield f"{size:.0%} of its p-values for noise are below 0.05."
        elif "se" not in unrelated:
            yield "its details need `log_p` or `se`."
        else:
            fits = [self._columns(a[None], 0.6 * a + b) for a, b in zip(x, noise, strict=True)]
            ratio = np.mean([one["se"] for one in fits]) / np.std([one["estimate"] for one in fits])
            if not 0.6 < ratio < 2:
                yield f"its `se` is {ratio:.2g} times the spread of its estimates."

    def cross_fits(self) -> Iterator[str]:
        if not callable(cross_fit := offers(self.statistic).cross_fit):
            yield "it needs a method cross_fit(x, y, half)."
            return
        x, y = self._related()
        terms = cross_fit(x, y[None], self.rng.permutation(SAMPLES) < SAMPLES // 2)["terms"]
        if np.shape(terms) != x.shape or not np.isfinite(terms).all():
            yield "the `terms` of cross_fit must be finite, one for each sample of each row."
