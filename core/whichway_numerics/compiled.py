"""How every numba kernel is compiled. Importing this imports numba, so the core itself does not."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from whichway_numerics.arrays import Array
from whichway_numerics.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_LINE = 64
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    # A call could reach either of two copies of a function, which may add in different orders.
    "forceinline": True,
}
# What a full disk or a damaged cache file raises. No kernel does.
_CACHE_ERRORS = (OSError, EOFError, pickle.UnpicklingError)


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk wherever that is possible.

    Sums may be reordered so that they vectorise; NaN and infinity keep their meaning. Indices are
    not checked. Python and other kernels can both call the result.
    """
    kernel: Any = None

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        nonlocal kernel
        kernel = kernel or _cached(function)
        try:
            return kernel(*arguments, **keywords)
        except _CACHE_ERRORS:
            with suppress(OSError):
                _cached(function).recompile()  # This empties its cache, for the next run to fill.
            kernel = numba.njit(**_OPTIONS)(function)
            return kernel(*arguments, **keywords)

    overload(call, jit_options=_OPTIONS, strict=False)(lambda *_, **__: function)
    return cast(Function, call)


def _cached(function: Any) -> Any:
    # numba names a cache file after the function, and by itself would not notice a change to
    # anything that the function uses from another file.
    settings = _OPTIONS, numba.config.BOUNDSCHECK
    function.__qualname__ = f"{function.__name__}_{fingerprint(function, settings)}"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install nor the home folder can be written.
        return numba.njit(**_OPTIONS)(function)


def read_only(array: Array) -> Array:
    """A C-contiguous view or copy. A kernel is compiled anew for each layout, and if writable."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _prefetch(_: Any, array: Any, start: Any, count: Any) -> Any:
    """Have some elements of a C-contiguous array fetched. Asking for too many does no harm.

    Spread over other work, fetching takes no time. The processor does it by itself only for rows
    that are read one at a time, from start to end.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        first, many = arguments[1:]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        step = many.type(8 * CACHE_LINE // array.dtype.bitwidth)
        with cgutils.for_range_slice(builder, many.type(0), many, step) as (offset, _):
            address = builder.gep(data, [builder.add(first, offset)])
            hints = map(cgutils.int32_t, (0, 3, 1))  # To be read, to be kept, and data.
            builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *hints])

    return numba.types.void(array, numba.types.intp, numba.types.intp), generate


def _borrowed(_: Any, value: Any) -> Any:
    """A kernel's argument, an array or a tuple of them, whose views need no counting.

    Counting a view takes a lock. The caller keeps an argument alive, but nobody would keep an
    array that the kernel itself has made.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def uncounted(kind: Any, held: Any) -> Any:
            if isinstance(kind, numba.types.Array):
                array = cgutils.create_struct_proxy(kind)(context, builder, held)
                array.meminfo = array.meminfo.type(None)
                return array._getvalue()
            for at, member in enumerate(kind if isinstance(kind, numba.types.BaseTuple) else ()):
                own = uncounted(member, builder.extract_value(held, at))
                held = builder.insert_value(held, own, at)
            return held

        return uncounted(value, arguments[0])

    return value(value), generate


prefetch, borrowed = intrinsic(_prefetch), intrinsic(_borrowed)


@compiled
def prefetch_row(array: Array, row: int) -> None:
    prefetch(array, row * array.shape[1], array.shape[1])
