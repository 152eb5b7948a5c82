"""Several float32 values as one numba value, which LLVM maps to any processor's vectors.

numba vectorises loops, but cannot keep a small table of sums in registers. These can, and the
order of every sum is fixed, so a row's result never depends on its place in a batch.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, register_model

from whichway_core import Floats

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Kernels keep eight sums at a time. At sixteen lanes those fit only in AVX-512's registers.
LANES = 16 if "+avx512f" in _FEATURES else 8
_CACHE_LINE = 64


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"Lanes{count}")


def _vector(count: int) -> Any:
    return ir.VectorType(ir.FloatType(), count)


register_model(_Lanes)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind.count))
)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, count)(None))


def _loader(count: int, repeated: int = 0) -> Any:
    """Reads `count` values or, if `repeated`, reads that many and fills `count` lanes with them."""

    def load(_: Any, array: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = ir.IntType(32 * repeated) if repeated else _vector(count)
            read = builder.load(_address(context, builder, signature, arguments, kind), align=4)
            if not repeated:
                return read
            return builder.bitcast(_spread(builder, read, count // repeated), _vector(count))

        return _Lanes(count)(array, types.intp), generate

    return intrinsic(load)


def _repeater(count: int) -> Any:
    def repeat(_: Any, scalar: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _spread(builder, arguments[0], count)

        return _Lanes(count)(types.float32), generate

    return intrinsic(repeat)


def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _vector(value.count))
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, value), generate


def _operator(name: str) -> Any:
    def operate(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, name)(*arguments)

        return left(left, left), generate

    return intrinsic(operate)


def _builtin(name: str, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    count = signature.return_type.count
    kind = ir.FunctionType(_vector(count), [_vector(count)] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{count}f32")
    return builder.call(function, arguments)


def _multiply_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    return total(total, total, total), partial(_builtin, "fmuladd")


def _larger(_: Any, left: Any, right: Any) -> Any:
    return left(left, left), partial(_builtin, "maxnum")


def _root(_: Any, value: Any) -> Any:
    return value(value), partial(_builtin, "sqrt")


def _add_lanes(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        index, lanes, count = ir.IntType(32), arguments[0], value.count
        while count := count // 2:
            halves = (ir.VectorType(index, count)([*range(at, at + count)]) for at in (0, count))
            lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, half) for half in halves))
        return builder.extract_element(lanes, index(0))

    return types.float32(value), generate


# Offsets count float32 elements from the start of a C-contiguous array, and are not checked.
load, repeat, repeat_pair = _loader(LANES), _repeater(LANES), _loader(LANES, repeated=2)
load_eight, repeat_eight, repeat_pair_eight = _loader(8), _repeater(8), _loader(8, repeated=2)
add_lanes = intrinsic(_add_lanes)
store = intrinsic(_store)
add, subtract, multiply = _operator("fadd"), _operator("fsub"), _operator("fmul")
divide, larger, root = _operator("fdiv"), intrinsic(_larger), intrinsic(_root)
multiply_add = intrinsic(_multiply_add)


def padded(matrix: Floats, multiple: int = LANES) -> Floats:
    """A float32 copy on a cache line, with its last axis filled with zeros to a multiple."""
    shape = (*matrix.shape[:-1], -(-matrix.shape[-1] // multiple) * multiple)
    size = int(np.prod(shape))
    memory = np.zeros(size + _CACHE_LINE // 4, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    copy = memory[start : start + size].reshape(shape)
    copy[..., : matrix.shape[-1]] = matrix
    return copy


def in_panels(matrix: Floats, lanes: int = LANES) -> Floats:
    """(panels × rows × lanes): a vector's worth of columns at a time, each read in one sweep."""
    return padded(padded(matrix, lanes).reshape(len(matrix), -1, lanes).swapaxes(0, 1), lanes)
