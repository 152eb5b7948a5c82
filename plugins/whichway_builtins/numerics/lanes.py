"""Several floats as one numba value, which LLVM maps to any processor's vectors.

numba vectorises loops, but cannot keep a small table of sums in registers. These can, and the
order of every sum is fixed, so a row's result never depends on its place in a batch.
"""

import os
from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from whichway_numerics.compiled import compiled

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
# Kernels keep up to twelve sums at a time. At sixteen lanes those fit only in AVX-512's registers.
# Either width runs on any processor, so tests can ask for the other.
LANES = int(os.environ.get("WHICHWAY_LANES", 16 if "+avx512f" in _FEATURES else 8))
# Adding this to a float32 below it rounds it to an integer, which its lowest bits then hold.
ROUNDER = 2**23


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, bits: int = 32) -> None:
        self.count, self.bits = count, bits
        super().__init__(name=f"Lanes{count}x{bits}")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.FloatType() if self.bits == 32 else ir.DoubleType(), self.count)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
_OWN, _EIGHT, _DOUBLES = _Lanes(LANES), _Lanes(8), _Lanes(4, 64)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, kind: Any) -> Any:
    """A pointer to a vector, or a wide integer, that starts at this element of an array."""
    fields = context.make_array(array_type)(context, builder, array)
    if config.BOUNDSCHECK:
        count = kind.count if isinstance(kind, ir.VectorType) else kind.width // 32
        for index in (at, builder.add(at, at.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [at]), kind.as_pointer())


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, count)(None))


def _loader(lanes: _Lanes, repeated: int = 0) -> Any:
    """Reads a value for each lane or, if `repeated`, fills the lanes with that many."""

    def load(_: Any, array: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = ir.IntType(32 * repeated) if repeated else lanes.vector
            read = builder.load(
                _address(context, builder, array, arguments[0], arguments[1], kind), align=4
            )
            if not repeated:
                return read
            return builder.bitcast(_spread(builder, read, lanes.count // repeated), lanes.vector)

        return lanes(array, types.intp), generate

    return intrinsic(load)


def _repeater(lanes: _Lanes) -> Any:
    def repeat(_: Any, scalar: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _spread(builder, arguments[0], lanes.count)

        return lanes(types.float32 if lanes.bits == 32 else types.float64), generate

    return intrinsic(repeat)


def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0], arguments[1], value.vector)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, value), generate


def _operator(name: str) -> Any:
    def operate(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            # Without flags of its own, numba would let LLVM rearrange the arithmetic.
            return getattr(builder, name)(*arguments, flags=["nsz"])

        return left(left, left), generate

    return intrinsic(operate)


def _builtin(name: str, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes = signature.return_type
    kind = ir.FunctionType(lanes.vector, [lanes.vector] * len(arguments))
    name = f"llvm.{name}.v{lanes.count}f{lanes.bits}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _multiply_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    return total(total, total, total), partial(_builtin, "fmuladd")


def _if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` where `left` is above `right`. A NaN on either side gives `otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return left(left, left, left, left), generate


def _chooser(comparison: str) -> Any:
    """Takes the left value where the comparison holds. So a NaN on either side gives the right."""

    def choose(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *arguments), *arguments)

        return left(left, left), generate

    return intrinsic(choose)


def _root(_: Any, value: Any) -> Any:
    return value(value), partial(_builtin, "sqrt")


def _shuffled(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _swap_pairs(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, arguments[0], arguments[0], [i ^ 1 for i in range(value.count)])

    return value(value), generate


def _subtract_add(_: Any, left: Any, right: Any) -> Any:
    """The difference in the first lane of each pair, and the sum in the second."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = [i + i % 2 * left.count for i in range(left.count)]
        return _shuffled(builder, builder.fsub(*arguments), builder.fadd(*arguments), lanes)

    return left(left, left), generate


def _shift_in(_: Any, value: Any, bits: Any, number: Any) -> Any:
    """Moves each lane's bits up, and puts a number into the room that this makes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integers = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(32), value.count))
        shift, low = (_spread(builder, one, value.count) for one in arguments[1:])
        return builder.bitcast(builder.or_(builder.shl(integers, shift), low), value.vector)

    return value(value, types.uint32, types.uint32), generate


def _transpose(
    _: Any, source: Any, start: Any, step: Any, target: Any, at: Any, stride: Any
) -> Any:
    """Copies a square of `LANES` rows, turned over. Each array has an offset and a row distance."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def addresses(first: int) -> list[Any]:
            array, offset, distance = arguments[first : first + 3]
            steps = (builder.mul(distance, distance.type(row)) for row in range(LANES))
            address = partial(_address, context, builder, signature.args[first], array)
            return [address(builder.add(offset, step), _OWN.vector) for step in steps]

        held, lanes = [builder.load(address, align=4) for address in addresses(0)], range(LANES)
        for bit in (1 << power for power in range(LANES.bit_length() - 1)):
            # Swap this bit of a value's row with that of its column.
            low = [i - bit + LANES if i & bit else i for i in lanes]
            high = [i + LANES if i & bit else i + bit for i in lanes]
            held = [
                _shuffled(builder, held[i & ~bit], held[i | bit], high if i & bit else low)
                for i in lanes
            ]
        for value, address in zip(held, addresses(3), strict=True):
            builder.store(value, address, align=4)

    return types.void(source, types.int64, types.int64, target, types.int64, types.int64), generate


def _add_lanes(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, count = arguments[0], value.count
        while count := count // 2:
            halves = ([*range(at, at + count)] for at in (0, count))
            lanes = builder.fadd(*(_shuffled(builder, lanes, lanes, half) for half in halves))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return types.float32(value), generate


# Offsets count elements from the start of a C-contiguous array. Only doubles are not float32.
load, repeat, repeat_pair = _loader(_OWN), _repeater(_OWN), _loader(_OWN, repeated=2)
load_eight, repeat_eight = _loader(_EIGHT), _repeater(_EIGHT)
repeat_pair_eight = _loader(_EIGHT, repeated=2)
load_doubles, repeat_double = _loader(_DOUBLES), _repeater(_DOUBLES)
add_lanes = intrinsic(_add_lanes)
store = intrinsic(_store)
add, subtract, multiply = _operator("fadd"), _operator("fsub"), _operator("fmul")
divide, root = _operator("fdiv"), intrinsic(_root)
smaller, larger, if_above = _chooser("<"), _chooser(">"), intrinsic(_if_above)
swap_pairs, transpose = intrinsic(_swap_pairs), intrinsic(_transpose)
shift_in, subtract_add = intrinsic(_shift_in), intrinsic(_subtract_add)
multiply_add = intrinsic(_multiply_add)


@compiled
def add_both(sums: tuple[Any, Any], factor: Any, terms: tuple[Any, Any]) -> tuple[Any, Any]:
    """`multiply_add` for two vectors with one factor."""
    return multiply_add(factor, terms[0], sums[0]), multiply_add(factor, terms[1], sums[1])
