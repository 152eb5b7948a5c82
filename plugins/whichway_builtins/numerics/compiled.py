"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk wherever that is possible.

    Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the install nor the home folder can be written.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def compiled_part(function: Function) -> Function:
    """For a function that only kernels call, never Python, and that makes no array.

    It then needs neither a wrapper nor reference counts, and so compiles and runs sooner.
    """
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))
