"""Small named checks that a statistic keeps the promises of its traits."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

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

Check: TypeAlias = Callable[[Statistic, np.random.Generator], None]
CHECKS: list[tuple[Check, Trait | None]] = []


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
    selected = [check for check, traits in CHECKS if traits is None or traits & chosen.traits]
    failures = []
    for check in selected:
        try:
            check(chosen, np.random.default_rng(0))
        except Broken as error:
            failures.append(f"- {check.__name__}: {error}")
        except Exception as error:
            failures.append(f"- {check.__name__}: it raised {type(error).__name__}: {error}")
    if failures:
        summary = f"The statistic {chosen.name!r} failed {len(failures)} of {len(selected)} checks:"
        raise PluginError("\n".join([summary, *failures]))
    return [check.__name__ for check in selected]


def _for(traits: Trait | None = None) -> Callable[[Check], Check]:
    """Register a check for statistics with any of these traits, or else for all."""

    def register(check: Check) -> Check:
        CHECKS.append((check, traits))
        return check

    return register


def _require(condition: bool | np.bool_, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


def _require_same(one: Floats, other: Floats, otherwise: str) -> None:
    # Loose enough for a statistic that works in single precision.
    tolerance = 1e-5 * np.abs(one[np.isfinite(one)]).max(initial=0)
    _require(np.allclose(one, other, rtol=0, atol=tolerance, equal_nan=True), otherwise)


def _columns(
    statistic: Statistic,
    x: Floats | Block,
    y: Floats,
    covariates: Floats | None = None,
    kind: Kind = Kind.CONTINUOUS,
    groups: Ints | None = None,
) -> Columns:
    block = x if isinstance(x, Block) else Block.of(x.copy())
    design = Covariates(np.empty((len(y), 0)) if covariates is None else covariates, groups=groups)
    scores = statistic.bind(Phenotype(y.copy(), kind), design)(block)
    return checked_columns(scores.columns(), len(block))


def _estimates(statistic: Statistic, *data: Any, **design: Any) -> Floats:
    return _columns(statistic, *data, **design)["estimate"]


def _pair_by_pair(statistic: Statistic, xs: Floats, ys: Floats) -> Floats:
    return np.concatenate([_estimates(statistic, x[None], y) for x, y in zip(xs, ys, strict=True)])


def _related(rng: np.random.Generator) -> tuple[Floats, Floats]:
    y = rng.gamma(3, size=SAMPLES)
    return 0.6 * y + rng.gamma(2, size=(FEW_ROWS, SAMPLES)), y


def _share_above(one: Floats, other: Floats) -> float:
    """How often a value of `one` exceeds a value of `other`; a tie counts half."""
    return float(np.mean(np.sign(one[:, None] - other)) + 1) / 2


@_for()
def traits_agree(statistic: Statistic, rng: np.random.Generator) -> None:
    traits = statistic.traits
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


@_for()
def finite_results(statistic: Statistic, rng: np.random.Generator) -> None:
    x, y = _related(rng)
    gappy = np.where(rng.random(x.shape) < 0.1, np.nan, x)
    cases = {
        "ordinary data": _estimates(statistic, x, y),
        "tied values": _estimates(statistic, x.round(1), y.round(1)),
        "missing values": _estimates(statistic, gappy, y),
        "covariates": _estimates(statistic, x, y, rng.normal(size=(SAMPLES, 2))),
    }
    for case, estimates in cases.items():
        _require(estimates.ndim == 1, "it must give one number per row.")
        _require(np.isfinite(estimates).all(), f"it gave NaN or infinity with {case}.")


@_for()
def two_levels(statistic: Statistic, rng: np.random.Generator) -> None:
    if Trait.CONTINUOUS not in statistic.traits:
        x, y = _related(rng)
        estimates = _estimates(statistic, x, 1.0 * (y > np.median(y)), kind=Kind.TWO_LEVEL)
        _require(np.isfinite(estimates).all(), "it is not finite for a 0/1 y. Add CONTINUOUS.")


@_for()
def same_in_any_batch(statistic: Statistic, rng: np.random.Generator) -> None:
    x, y = _related(rng)
    block = Block.of(x)
    apart = [_estimates(statistic, block.take(np.array([row])), y) for row in range(len(x))]
    _require_same(
        _estimates(statistic, block, y),
        np.concatenate(apart),
        "a row scored alone gave another value. Keep rows apart, and seed anything random.",
    )


@_for()
def leaves_input_alone(statistic: Statistic, rng: np.random.Generator) -> None:
    inputs = [*_related(rng), rng.normal(size=(SAMPLES, 1))]
    x, y, covariates = given = [values.copy() for values in inputs]
    for design in (Covariates.none(SAMPLES), Covariates(covariates)):
        statistic.bind(Phenotype(y), design)(Block.of(x))
    _require(all(map(np.array_equal, inputs, given)), "it changed its input. Work on a copy.")


@_for()
def pickles(statistic: Statistic, rng: np.random.Generator) -> None:
    x, y = _related(rng)
    copy = pickle.loads(cloudpickle.dumps(statistic))
    _require_same(
        _estimates(statistic, x, y), _estimates(copy, x, y), "a pickled copy gave other values."
    )


@_for(Trait.DEPENDENCE)
def larger_when_dependent(statistic: Statistic, rng: np.random.Generator) -> None:
    y, noise = rng.normal(size=SAMPLES), rng.normal(size=(3 * FEW_ROWS, SAMPLES))
    shapes = {
        "rising line": 2 * y + noise,
        "falling line": noise - 2 * y,
        "U-shape": 2 * y**2 + noise,
        "changing spread": np.exp(y) * noise,
    }
    unrelated = _estimates(statistic, rng.normal(size=noise.shape), y)
    above = {
        shape: _share_above(_estimates(statistic, x / x.std(), y), unrelated)
        for shape, x in shapes.items()
    }
    for shape, share in above.items():
        _require(share > 0.05, f"it is smaller for a {shape} than for noise. Is it signed?")
    _require(max(above.values()) > 0.95, "it is no larger for related variables than for noise.")


@_for(ANTISYMMETRIC)
def antisymmetric(statistic: Statistic, rng: np.random.Generator) -> None:
    x, y = np.broadcast_arrays(*_related(rng))
    _require_same(
        _pair_by_pair(statistic, x, y),
        -_pair_by_pair(statistic, y, x),
        "swapping x and y must change its sign and nothing else.",
    )


@_for(Trait.DIRECTION)
def positive_means_x_to_y(statistic: Statistic, rng: np.random.Generator) -> None:
    def leanings() -> Iterator[float]:
        shape = (4 * FEW_ROWS, SAMPLES)
        for x, noise in (rng.exponential(size=(2, *shape)), rng.laplace(size=(2, *shape))):
            yield np.sign(_pair_by_pair(statistic, x, 0.8 * x + noise)).mean()
        # A statistic made for other models need only stay out of the way on those two.
        x, noise = rng.uniform(-1, 1, (2, *shape))
        for y in (x + noise, x**3 + noise / 10):
            yield np.sign(_pair_by_pair(statistic, x, y)).mean()

    skewed, heavy, *others = leanings()
    _require(
        max(skewed, heavy) > 0.7 or (min(skewed, heavy) > -0.7 and max(others) > 0.7),
        "it is not positive where x causes y. Reverse its sign, or call it an ASYMMETRY.",
    )


@_for(Trait.RANK_BASED)
def sees_only_ranks(statistic: Statistic, rng: np.random.Generator) -> None:
    x, y = _related(rng)
    tested = offers(statistic).tested_by or statistic
    _require_same(
        _estimates(tested, x, y),
        _estimates(tested, np.log(x), y**2),
        "a transformation that keeps the ranks changed it. Remove RANK_BASED.",
    )


@_for(Trait.SELF_ADJUSTING)
def one_null_for_all_sites(statistic: Statistic, rng: np.random.Generator) -> None:
    covariate = rng.normal(size=SAMPLES)
    y, noise = covariate + rng.normal(size=SAMPLES), rng.normal(size=(MANY_ROWS, SAMPLES))
    null = _estimates(statistic, rng.normal(size=noise.shape), y, covariate[:, None])
    cases = {
        "a covariate effect": noise + covariate,
        "ties": noise.round(),
        "missing values": np.where(rng.random(noise.shape) < 0.3, np.nan, noise),
    }
    for case, x in cases.items():
        share = _share_above(_estimates(statistic, x, y, covariate[:, None]), null)
        _require(abs(share - 0.5) < 0.2, f"its null shifts with {case}. Remove SELF_ADJUSTING.")


@_for(Trait.GROUPED)
def allows_for_groups(statistic: Statistic, rng: np.random.Generator) -> None:
    groups = np.arange(SAMPLES) // 10
    shared, own = rng.normal(size=(2, MANY_ROWS + 1, SAMPLES))
    y, *x = shared[:, groups] + own / 2
    found = _columns(statistic, np.array(x), y, groups=groups)
    if "log_p" in found:
        holds = np.mean(found["log_p"] < np.log(0.05)) < 0.15
    else:
        holds = (
            _share_above(found["estimate"], _estimates(statistic, own[1:], y, groups=groups)) < 0.65
        )
    _require(holds, "unrelated variables look related where both follow groups. Remove GROUPED.")


@_for(Trait.CATEGORICAL)
def ignores_level_order(statistic: Statistic, rng: np.random.Generator) -> None:
    levels = rng.integers(3, size=SAMPLES)
    x = levels / 2 + rng.normal(size=(FEW_ROWS, SAMPLES))
    one, other = (
        _estimates(statistic, x, codes[levels], kind=Kind.CATEGORICAL)
        for codes in np.array([[0.0, 1, 2], [1, 2, 0]])
    )
    _require(np.isfinite(one).all(), "it is not finite for three levels. Remove CATEGORICAL.")
    _require_same(one, other, "renaming the levels changed it. Remove CATEGORICAL.")


@_for(Trait.ANALYTIC)
def formula_is_calibrated(statistic: Statistic, rng: np.random.Generator) -> None:
    x, noise = rng.exponential(size=(2, MANY_ROWS, SAMPLES))
    unrelated = _columns(statistic, x, rng.normal(size=SAMPLES))
    if "log_p" in unrelated:
        size = np.mean(unrelated["log_p"] < np.log(0.05))
        _require(size < 0.15, f"{size:.0%} of its p-values for noise are below 0.05.")
        return
    _require("se" in unrelated, "its details need `log_p` or `se`.")
    found = [_columns(statistic, a[None], 0.6 * a + b) for a, b in zip(x, noise, strict=True)]
    ratio = np.mean([one["se"] for one in found]) / np.std([one["estimate"] for one in found])
    _require(0.6 < ratio < 2, f"its `se` is {ratio:.2g} times the spread of its estimates.")


@_for(Trait.CROSS_FITTED)
def cross_fits(statistic: Statistic, rng: np.random.Generator) -> None:
    cross_fit: Any = offers(statistic).cross_fit
    _require(callable(cross_fit), "it needs a method cross_fit(x, y, half).")
    x, y = _related(rng)
    terms = cross_fit(x, y[None], rng.permutation(SAMPLES) < SAMPLES // 2)["terms"]
    _require(
        np.shape(terms) == x.shape and np.isfinite(terms).all(),
        "the `terms` of cross_fit must be finite, one for each sample of each row.",
    )
