"""A quick way for the commonest call: one number from two complete columns of numbers.

Aligning and designing cost several times what most statistics do, and such a pair needs neither.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from whichway.design.variables import MISSING_CODES
from whichway.engine.methods import registry_with
from whichway_core import Floats, Statistic
from whichway_core.offers import offers
from whichway_core.options import configure
from whichway_core.registry import Named

DATA_ARGUMENTS = {"covariates", "categorical", "numeric", "plugins", "seed"}
SHORTEST_PLAIN_COLUMN = 20
LEAST_UNEXPLAINED = 1e-9
# A column that starts or ends at one of these may hold a code for a missing value.
SUSPECT_EXTREMES = frozenset(round(code, 4) for code in (*MISSING_CODES, -1))


def plain_estimate(
    x: Any, y: Any, statistic: Named | Statistic, arguments: dict[str, Any]
) -> float:
    """The estimate, or NaN where the pair needs the full route, if only to be refused by it.

    A statistic takes this way by having `estimates(x, y)`: the estimates of `score` alone.
    """
    if isinstance(statistic, Mapping):
        options = dict(statistic)
        statistic, arguments = options.pop("name", None), options | arguments
    has_plain_options = all(isinstance(value, str | int | float) for value in arguments.values())
    if isinstance(statistic, str) and has_plain_options and not arguments.keys() & DATA_ARGUMENTS:
        statistic = _configured(statistic, **arguments)
    elif arguments:
        return math.nan
    if (estimates := offers(statistic).estimates) is None:
        return math.nan
    x, y = (np.array(one) if _is_list_of_numbers(one) else one for one in (x, y))
    if not (_is_plain(x) and _is_plain(y) and len(x) == len(y)):
        return math.nan
    if isinstance(x, pd.Series) and isinstance(y, pd.Series) and not x.index.equals(y.index):
        return math.nan
    both = np.array([x, y], np.float64)
    return float(estimates(both[:1], both[1:])[0]) if _is_ordinary(both) else math.nan


@lru_cache(maxsize=32, typed=True)
def _configured(name: str, /, **options: Any) -> Statistic:
    """Checking options takes longer than most statistics."""
    return configure(registry_with(()).statistics.get(name), options)


def _is_list_of_numbers(column: Any) -> bool:
    return type(column) is list and set(map(type, column)) <= {float, int, np.float64}


def _is_plain(column: Any) -> bool:
    return (
        type(column) in (np.ndarray, pd.Series)
        and isinstance(column.dtype, np.dtype)
        and column.dtype.kind in "fiu"
        and column.ndim == 1
        and len(column) >= SHORTEST_PLAIN_COLUMN
    )


def _is_ordinary(both: Floats) -> bool:
    """Each has over two values and all are finite, and one is not the other in new units."""
    if any(len(set(start)) <= 2 for start in both[:, :SHORTEST_PLAIN_COLUMN].tolist()):
        return False
    extremes = both.min(axis=1).tolist() + both.max(axis=1).tolist()
    if any(round(extreme, 4) in SUSPECT_EXTREMES for extreme in extremes):
        return False
    with np.errstate(all="ignore"):  # A gap or an infinity ends as NaN, which fails the test.
        centred = both - both.sum(axis=1, keepdims=True) / both.shape[1]
        (xx, xy), (_, yy) = (centred @ centred.T).tolist()
    return bool(xy * xy < (1 - LEAST_UNEXPLAINED) * xx * yy)
