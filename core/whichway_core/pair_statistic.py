"""Statistics of two plain variables, with covariates and missing values handled for them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import cloudpickle
import numpy as np

from whichway_core.arrays import Columns, Floats, Ints, gather_columns
from whichway_core.binding import checked_bind
from whichway_core.covariates import Covariates
from whichway_core.data import Block, Kind, Phenotype, Scores
from whichway_core.errors import PluginError
from whichway_core.protocols import Scorer
from whichway_core.traits import Trait
from whichway_numerics.residuals import Regression


class PairStatistic(ABC):
    """Subclasses set `name` and `traits`, and write `score`."""

    name: ClassVar[str]
    traits: ClassVar[Trait]

    @abstractmethod
    def score(self, x: Floats, y: Floats) -> Scores:
        """Score complete, adjusted rows: x is (rows × n), and y is (1 × n) or (rows × n)."""

    def adjust(self, values: Floats, regression: Regression) -> Floats:
        """Take the covariates out; called only where there are some."""
        # Spreads that follow the same covariate would pass for dependence.
        if Trait.DEPENDENCE in self.traits:
            return regression.scaled_residuals(values)
        return regression.residuals(values)

    @checked_bind
    def bind(self, y: Phenotype, covariates: Covariates) -> Scorer:
        return partial(self._score_block, y, covariates)

    def complete_pairs(
        self, y: Phenotype, covariates: Covariates, block: Block
    ) -> list[tuple[Ints, Floats, Floats]]:
        """The block as batches of (rows, x, y) that `score` takes: one per count of samples."""
        observed = ~np.isnan(block.values)
        counts = np.full(len(block), len(y.values)) if observed.all() else observed.sum(axis=1)
        batches: list[tuple[Ints, Floats, Floats]] = []
        for count in np.unique(counts):
            rows = np.flatnonzero(counts == count)
            seen = None if count == len(y.values) else observed[rows]
            xs: Floats = block.values if len(rows) == len(block) else block.values[rows]
            xs = xs.astype(np.float64, copy=False)
            ys: Floats = y.values[None, :]
            if covariates or covariates.noise is not None:
                regression = covariates.regression(None if seen is None else 1.0 * seen)
                xs = self.adjust(xs, regression)
                if y.kind is Kind.CONTINUOUS:  # Levels stay levels.
                    ys = self.adjust(ys, regression)
            if seen is not None:
                xs, ys = (
                    np.broadcast_to(v, seen.shape)[seen].reshape(len(rows), count) for v in (xs, ys)
                )
            batches.append((rows, xs, ys))
        return batches

    def _score_block(self, y: Phenotype, covariates: Covariates, block: Block) -> Scores:
        pieces: list[tuple[Ints, Columns]] = [
            (rows, self.score(xs, ys).columns())
            for rows, xs, ys in self.complete_pairs(y, covariates, block)
        ]
        return Scores.from_columns(gather_columns(pieces, len(block)))


class FunctionStatistic(PairStatistic):
    """A function of two 1-D arrays, wrapped into the batched form. It stays callable."""

    def __init__(self, function: Callable[[Floats, Floats], float], traits: Trait) -> None:
        vars(self).update(
            __wrapped__=function, __doc__=function.__doc__, name=function.__name__, traits=traits
        )

    def __call__(self, x: Floats, y: Floats) -> float:
        return float(vars(self)["__wrapped__"](x, y))

    def __repr__(self) -> str:
        return f"<statistic {self.name}>"

    def score(self, x: Floats, y: Floats) -> Scores:
        # Copies, since a function that sorts or centres in place must not change the data.
        pairs = zip(x, np.broadcast_to(y, x.shape), strict=True)
        return Scores(np.array([self(one.copy(), other.copy()) for one, other in pairs]))

    def __reduce__(self) -> tuple[Any, ...]:
        # The function's name now leads to this wrapper, so it can only be pickled by value.
        return _unpickle, (cloudpickle.dumps(vars(self)["__wrapped__"]), self.traits)


def _unpickle(function: bytes, traits: Trait) -> FunctionStatistic:
    return FunctionStatistic(cloudpickle.loads(function), traits)


def statistic(traits: Trait) -> Callable[[Callable[[Floats, Floats], float]], FunctionStatistic]:
    """Turn `function(x, y) -> float` into a statistic named after it.

    Parameters
    ----------
    traits
        What the function measures, such as `Trait.DEPENDENCE`, and what it can be given.

    Returns
    -------
    A decorator. The function that it wraps can still be called, and serves as a plugin too.
    """
    if not isinstance(traits, Trait):
        raise PluginError("@statistic needs traits, as in @ww.statistic(ww.Trait.DEPENDENCE).")
    return partial(FunctionStatistic, traits=traits)
