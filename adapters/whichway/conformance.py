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


class Broken(Exception):
    """A promise that a check found to be false."""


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
            getattr(Trial(chosen), name)()
        except Broken as error:
            failures.append(f"- {name}: {error}")
        except Exception as error:
            failures.append(f"- {name}: it raised {type(error).__name__}: {error}")
    if failures:
        summary = f"The statistic {chosen.name!r} failed {len(failures)} of {len(selected)} checks:"
        raise PluginError("\n".join([summary, *failures]))
    return selected


def _require(condition: bool | np.bool_, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


def _require_same(one: Floats, other: Floats, otherwise: str) -> None:
    # Loose enough for a statistic that works in single precision.
    tolerance = 1e-5 * np.abs(one[np.isfinite(one)]).max(initial=0)
    _require(np.allclose(one, other, rtol=0, atol=tolerance, equal_nan=True), otherwise)


def _share_above(one: Floats, other: Floats) -> float:
    """How often a value of `one` exceeds a value of `other`; a tie counts half."""
    return float(np.mean(np.sign(one[:, None] - other)) + 1) / 2


class Trial:
    """A statistic on simulated data. Each public method is a check."""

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

    def traits_agree(self) -> None:
        traits = self.statistic.traits
        roles = traits & (Trait.DEPENDENCE | ANTISYMMETRIC)
        _require(len(roles) == 1, "give it exactly one of DEPENDENCE, DIRECTION and ASYMMETRY.")
        _require(
            Trait.CONTINUOUS | Trait.CATEGORICAL not in traits,
            "it cannot be both CONTINUOUS and CATEGORICAL.",
        )
        _require(
            Trait.RANK_BASED in traits or Trait.SELF_ADJUSTING not in traits,
            "SELF_ADJUSTING needs RANK_BASED too.",
        )

    def finite_results(self) -> None:
        x, y = self._related()
        gappy = np.where(self.rng.random(x.shape) < 0.1, np.nan, x)
        cases = {
            "ordinary data": self._estimates(x, y),
            "tied values": self._estimates(x.round(1), y.round(1)),
            "missing values": self._estimates(gappy, y),
            "covariates": self._estimates(x, y, self.rng.normal(size=(SAMPLES, 2))),
        }
        for case, estimates in cases.items():
            _require(estimates.ndim == 1, "it must give one number per row.")
            _require(np.isfinite(estimates).all(), f"it gave NaN or infinity with {case}.")

    def two_levels(self) -> None:
        if Trait.CONTINUOUS not in self.statistic.traits:
            x, y = self._related()
            estimates = self._estimates(x, 1.0 * (y > np.median(y)), kind=Kind.TWO_LEVEL)
            _require(np.isfinite(estimates).all(), "it is not finite for a 0/1 y. Add CONTINUOUS.")

    def same_in_any_batch(self) -> None:
        x, y = self._related()
        block = Block.of(x)
        apart = [self._estimates(block.take(np.array([row])), y) for row in range(len(x))]
        _require_same(
            self._estimates(block, y),
            np.concatenate(apart),
            "a row scored alone gave another value. Keep rows apart, and seed anything random.",
        )

    def leaves_input_alone(self) -> None:
        inputs = [*self._related(), self.rng.normal(size=(SAMPLES, 1))]
        x, y, covariates = given = [values.copy() for values in inputs]
        for design in (Covariates.none(SAMPLES), Covariates(covariates)):
            self.statistic.bind(Phenotype(y), design)(Block.of(x))
        _require(all(map(np.array_equal, inputs, given)), "it changed its input. Work on a copy.")

    def pickles(self) -> None:
        x, y = self._related()
        copy = pickle.loads(cloudpickle.dumps(self.statistic))
        _require_same(
            self._estimates(x, y), Trial(copy)._estimates(x, y), "a pickled copy gave other values."
        )

    def larger_when_dependent(self) -> None:
        y, noise = self.rng.normal(size=SAMPLES), self.rng.normal(size=(3 * FEW_ROWS, SAMPLES))
        shapes = {
            "rising line": 2 * y + noise,
            "falling line": noise - 2 * y,
            "U-shape": 2 * y**2 + noise,
            "changing spread": np.exp(y) * noise,
        }
        unrelated = self._estimates(self.rng.normal(size=noise.shape), y)
        above = {
            shape: _share_above(self._estimates(x / x.std(), y), unrelated)
            for shape, x in shapes.items()
        }
        for shape, share in above.items():
            _require(share > 0.05, f"it is smaller for a {shape} than for noise. Is it signed?")
        _require(
            max(above.values()) > 0.95, "it is no larger for related variables than for noise."
        )

    def antisymmetric(self) -> None:
        x, y = np.broadcast_arrays(*self._related())
        _require_same(
            self._pair_by_pair(x, y),
            -self._pair_by_pair(y, x),
            "swapping x and y must change its sign and nothing else.",
        )

    def positive_means_x_to_y(self) -> None:
        def leanings() -> Iterator[float]:
            shape = (4 * FEW_ROWS, SAMPLES)
            for x, noise in (
                self.rng.exponential(size=(2, *shape)),
                self.rng.laplace(size=(2, *shape)),
            ):
                yield np.sign(self._pair_by_pair(x, 0.8 * x + noise)).mean()
            # A statistic made for other models need only stay out of the way on those two.
            x, noise = self.rng.uniform(-1, 1, (2, *shape))
            for y in (x + noise, x**3 + noise / 10):
                yield np.sign(self._pair_by_pair(x, y)).mean()

        skewed, heavy, *others = leanings()
        _require(
            max(skewed, heavy) > 0.7 or (min(skewed, heavy) > -0.7 and max(others) > 0.7),
            "it is not positive where x causes y. Reverse its sign, or call it an ASYMMETRY.",
        )

    def sees_only_ranks(self) -> None:
        x, y = self._related()
        tested = offers(self.statistic).tested_by or self.statistic
        _require_same(
            Trial(tested)._estimates(x, y),
            Trial(tested)._estimates(np.log(x), y**2),
            "a transformation that keeps the ranks changed it. Remove RANK_BASED.",
        )

    def one_null_for_all_sites(self) -> None:
        covariate = self.rng.normal(size=SAMPLES)
        y, noise = (
            covariate + self.rng.normal(size=SAMPLES),
            self.rng.normal(size=(MANY_ROWS, SAMPLES)),
        )
        null = self._estimates(self.rng.normal(size=noise.shape), y, covariate[:, None])
        cases = {
            "a covariate effect": noise + covariate,
            "ties": noise.round(),
            "missing values": np.where(self.rng.random(noise.shape) < 0.3, np.nan, noise),
        }
        for case, x in cases.items():
            share = _share_above(self._estimates(x, y, covariate[:, None]), null)
            _require(abs(share - 0.5) < 0.2, f"its null shifts with {case}. Remove SELF_ADJUSTING.")

    def allows_for_groups(self) -> None:
        groups = np.arange(SAMPLES) // 10
        shared, own = self.rng.normal(size=(2, MANY_ROWS + 1, SAMPLES))
        y, *x = shared[:, groups] + own / 2
        found = self._columns(np.array(x), y, groups=groups)
        if "log_p" in found:
            holds = np.mean(found["log_p"] < np.log(0.05)) < 0.15
        else:
            holds = (
                _share_above(found["estimate"], self._estimates(own[1:], y, groups=groups)) < 0.65
            )
        _require(
            holds, "unrelated variables look related where both follow groups. Remove GROUPED."
        )

    def ignores_level_order(self) -> None:
        levels = self.rng.integers(3, size=SAMPLES)
        x = levels / 2 + self.rng.normal(size=(FEW_ROWS, SAMPLES))
        one, other = (
            self._estimates(x, codes[levels], kind=Kind.CATEGORICAL)
            for codes in np.array([[0.0, 1, 2], [1, 2, 0]])
        )
        _require(np.isfinite(one).all(), "it is not finite for three levels. Remove CATEGORICAL.")
        _require_same(one, other, "renaming the levels changed it. Remove CATEGORICAL.")

    def formula_is_calibrated(self) -> None:
        x, noise = self.rng.exponential(size=(2, MANY_ROWS, SAMPLES))
        unrelated = self._columns(x, self.rng.normal(size=SAMPLES))
        if "log_p" in unrelated:
            size = np.mean(unrelated["log_p"] < np.log(0.05))
            _require(size < 0.15, f"{size:.0%} of its p-values for noise are below 0.05.")
            return
        _require("se" in unrelated, "its details need `log_p` or `se`.")
        found = [self._columns(a[None], 0.6 * a + b) for a, b in zip(x, noise, strict=True)]
        ratio = np.mean([one["se"] for one in found]) / np.std([one["estimate"] for one in found])
        _require(0.6 < ratio < 2, f"its `se` is {ratio:.2g} times the spread of its estimates.")

    def cross_fits(self) -> None:
        cross_fit: Any = offers(self.statistic).cross_fit
        _require(callable(cross_fit), "it needs a method cross_fit(x, y, half).")
        x, y = self._related()
        terms = cross_fit(x, y[None], self.rng.permutation(SAMPLES) < SAMPLES // 2)["terms"]
        _require(
            np.shape(terms) == x.shape and np.isfinite(terms).all(),
            "the `terms` of cross_fit must be finite, one for each sample of each row.",
        )
