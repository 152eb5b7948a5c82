"""The values that pass between statistics, inference procedures and combiners."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from whichway_core.arrays import Array, Columns, Floats, Ints
from whichway_core.covariates import Covariates

Shared = TypeVar("Shared")

DEFAULT_SEED = 0


class Kind(StrEnum):
    CONTINUOUS = "continuous"
    TWO_LEVEL = "two-level"
    CATEGORICAL = "categorical"
    TIME_TO_EVENT = "time to event"
    INTERACTION = "interaction"


@dataclass(frozen=True, eq=False)
class Phenotype:
    """The y of a test, with no gaps.

    Parameters
    ----------
    values
        One number for each sample. Words are coded 0, 1, … A time to event gives the time at
        which follow-up ended. An interaction gives the product of its two variables, both of
        which must be among the covariates.
    kind
        What the values are.
    events
        For a time to event: true where follow-up ended in the event, false where it was censored.
        Without it, none was censored.
    entry
        For a time to event with delayed entry: the time after which each sample was at risk.
    strata
        For a time to event: codes 0, 1, … of the sets that each have their own baseline hazard.
        They are not among the covariates.
    """

    values: Floats
    kind: Kind = Kind.CONTINUOUS
    events: NDArray[np.bool_] | None = None
    entry: Floats | None = None
    strata: Ints | None = None


@dataclass(frozen=True, eq=False)
class Block:
    """The x of many tests: (sites × samples) values, NaN where missing. Read-only.

    Samples come in an order that does not depend on the order of the input. `keys` holds one
    random number per site, fixed by its id and the seed: whatever is random about a site is
    drawn from its key, so its result does not depend on the other sites.
    """

    values: Floats
    sites: Array
    samples: Array
    keys: NDArray[np.uint64]
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, values: Floats, keys: NDArray[np.uint64] | None = None) -> Self:
        """A block whose sites and samples are known by position alone."""
        sites, samples = (np.arange(length) for length in values.shape)
        return cls(values, sites, samples, sites.astype(np.uint64) if keys is None else keys)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.values[rows], self.sites[rows], self.samples, self.keys[rows])

    def with_values(self, values: Floats) -> Self:
        return type(self)(values, self.sites, self.samples, self.keys)

    def shared(self, name: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Work that several phenotypes need from this block, done once."""
        if name not in self._shared:
            self._shared[name] = compute()
        result: Shared = self._shared[name]
        return result


@dataclass(frozen=True, eq=False)
class Scores:
    """One estimate per site, with named details that inference procedures pass on.

    The detail `note` says why an estimate is NaN.
    """

    estimate: Floats
    details: Columns = field(default_factory=dict)

    def columns(self) -> Columns:
        return {"estimate": self.estimate, **self.details}

    @classmethod
    def from_columns(cls, columns: Columns) -> Self:
        return cls(columns["estimate"], {k: v for k, v in columns.items() if k != "estimate"})


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything about a test but the sites.

    `strata` codes the groups within which samples are exchangeable; they are covariates too,
    unless `y` holds them. `thorough` is for pairs, where every p-value is read and so is worth
    more random draws than a site's in a scan.
    """

    y: Phenotype
    covariates: Covariates
    strata: Ints | None = None
    seed: int = DEFAULT_SEED
    threads: int = 1
    thorough: bool = False


@dataclass(frozen=True, eq=False)
class GroupedP:
    """Natural logs of the p-values of many genes, gene after gene, with none missing.

    Gene g starts at `starts[g]`, as `ufunc.reduceat` expects. `log_mid_p` differs from `log_p`
    only for discrete tests. Weights are positive.
    """

    log_p: Floats
    log_mid_p: Floats
    starts: Ints
    weights: Floats | None = None

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.log_p))

    @property
    def shares(self) -> Floats:
        """Each site's share of its gene's weight."""
        weights = np.ones(len(self.log_p)) if self.weights is None else self.weights
        shares: Floats = weights / np.repeat(np.add.reduceat(weights, self.starts), self.sizes)
        return shares
