"""How every numba kernel is compiled. Importing this imports numba, so the core itself does not."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from whichway_numerics.arrays import Array
from whichway_numerics.numba_shortcuts import PartCompiler, QuickCache

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_LINE = 64
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # A call could reach either of two copies of a function, which may add in different orders.
    "forceinline": True,
}


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk wherever that is possible.

    Sums may be reordered so that they vectorise; NaN and infinity keep their meaning. The kernel
    can make no array, and so needs no reference counts: it compiles and runs sooner.
    """
    return cast(Function, _cached(numba.njit(_nrt=False, **_OPTIONS)(function)))


def compiled_allocating(function: Function) -> Function:
    """`compiled`, for a kernel that makes arrays."""
    return cast(Function, _cached(numba.njit(_nrt=True, **_OPTIONS)(function)))


def compiled_part(function: Function) -> Function:
    """`compiled`, for a function that only kernels call. Calling it from Python would crash."""
    options = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": PartCompiler}
    return cast(Function, numba.njit(_nrt=False, **options)(function))


def _cached(kernel: Any) -> Any:
    with suppress(RuntimeError):  # Neither the install nor the home folder can be written.
        kernel._cache = QuickCache(kernel.py_func)
    return kernel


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


prefetch = intrinsic(_prefetch)


@compiled_part
def prefetch_row(array: Array, row: int) -> None:
    prefetch(array, row * array.shape[1], array.shape[1])
