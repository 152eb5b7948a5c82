"""Checks on what a statistic is bound to and then given, since kernels check no index."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from whichway_core.covariates import Covariates
from whichway_core.data import Block, Phenotype
from whichway_core.errors import InputError
from whichway_core.offers import offers
from whichway_core.protocols import Scorer

Bind = TypeVar("Bind", bound=Callable[..., Any])


def checked_bind(bind: Bind) -> Bind:
    """Make a statistic's `bind`, and the scorer that it returns, refuse arrays that do not fit."""

    @wraps(bind)
    def checking(statistic: Any, y: Phenotype, covariates: Covariates) -> Scorer:
        n = len(y.values)
        for whole in (y, covariates):
            for name, part in vars(whole).items():
                if name in whole.__dataclass_fields__ and np.shape(part)[:1] not in ((), (n,)):
                    raise InputError(
                        f"{type(whole).__name__}.{name} has {len(part)} samples, but the "
                        f"phenotype has {n}."
                    )
        scorer = bind(statistic, y, covariates)
        checked = _for_width(scorer, n)
        if estimate := offers(scorer).estimate:
            checked.estimate = _for_width(estimate, n)
        return cast(Scorer, checked)

    return cast(Bind, checking)


def _for_width(function: Callable[[Block], Any], n: int) -> Any:
    def checked(block: Block) -> Any:
        shape = block.values.shape
        if shape[1:] != (n,):
            raise InputError(f"The block has shape {shape}, but the phenotype has {n} samples.")
        if block.keys.shape != shape[:1] or block.keys.dtype != np.uint64:
            raise InputError(f"The block needs one uint64 key for each of its {shape[0]} rows.")
        if block.values.dtype not in (np.float32, np.float64):
            block = block.with_values(block.values.astype(np.float64))
        return function(block)

    return checked
