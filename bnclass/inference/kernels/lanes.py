"""A vector of doubles as a numba type: one for each row of a block, or for each of some settings.

Spelling the vector out keeps sums in registers, which numba's automatic vectoriser does not do.
LLVM splits it into whatever registers the processor has. Indices are not checked and do not wrap.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from bnclass.arrays import Floats

LANES = 16
_CACHE_LINE = 64

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)([0] * LANES))


@intrinsic
def load(typer: Any, array: Any, index: Any) -> Any:
    """Return array[index : index + LANES]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _lanes(array, types.int64), emit


@intrinsic
def store(typer: Any, array: Any, index: Any, value: Any) -> Any:
    """Set array[index : index + LANES] to `value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return types.void(array, types.int64, _lanes), emit


@intrinsic
def gather(typer: Any, array: Any, index: Any, shifts: Any) -> Any:
    """Return array[index + shifts], with one shift for each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _address(context, builder, array, *arguments[:2])
        result = _VECTOR(ir.Undefined)
        for lane in map(_INDEX, range(LANES)):
            shift = builder.load(_address(context, builder, shifts, arguments[2], lane))
            result = builder.insert_element(result, builder.load(builder.gep(start, [shift])), lane)
        return result

    return _lanes(array, types.int64, shifts), emit


@intrinsic
def gather_four(typer: Any, array: Any, index: Any, shifts: Any) -> Any:
    """Return what `gather` does at index, index + 1, and so on, from one load for each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def shuffled(one: Any, other: Any, places: Iterable[int]) -> Any:
            mask = list(places)
            return builder.shuffle_vector(one, other, ir.VectorType(_INDEX, len(mask))(mask))

        start = _address(context, builder, array, *arguments[:2])
        four = ir.VectorType(ir.DoubleType(), 4).as_pointer()
        rows = []
        for lane in map(_INDEX, range(LANES)):
            shift = builder.load(_address(context, builder, shifts, arguments[2], lane))
            rows.append(builder.load(builder.bitcast(builder.gep(start, [shift]), four), align=8))
        parts: list[list[Any]] = [[], [], [], []]  # (entry, four lanes)
        for a, b, c, d in zip(*[iter(rows)] * 4, strict=True):  # Transpose a block of 4 by 4.
            for odd in (0, 1):
                alternate = (odd, 4 + odd, 2 + odd, 6 + odd)
                pairs = shuffled(a, b, alternate), shuffled(c, d, alternate)
                parts[odd].append(shuffled(*pairs, (0, 1, 4, 5)))
                parts[odd + 2].append(shuffled(*pairs, (2, 3, 6, 7)))
        while len(parts[0]) > 1:
            whole = range(2 * parts[0][0].type.count)
            parts = [[shuffled(x[i], x[i + 1], whole) for i in range(0, len(x), 2)] for x in parts]
        return context.make_tuple(builder, signature.return_type, [each for (each,) in parts])

    return types.UniTuple(_lanes, 4)(array, types.int64, shifts), emit


@intrinsic
def splat(typer: Any, value: Any) -> Any:
    """Return a vector with the same value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _splat(builder, arguments[0])

    return _lanes(types.float64), emit


@intrinsic
def add(typer: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["contract"])  # May fuse with a multiplication.

    return _lanes(_lanes, _lanes), emit


@intrinsic
def multiply(typer: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments, flags=["contract"])

    return _lanes(_lanes, _lanes), emit


@intrinsic
def subtract(typer: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fsub(*arguments, flags=["contract"])

    return _lanes(_lanes, _lanes), emit


@intrinsic
def divide(typer: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fdiv(*arguments)

    return _lanes(_lanes, _lanes), emit


@intrinsic
def zero_below(typer: Any, value: Any, test: Any, limit: Any) -> Any:
    """Return `value`, with 0 in the lanes where `test` is less than `limit`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_below = builder.fcmp_ordered("<", *arguments[1:])
        return builder.select(is_below, _VECTOR([0.0] * LANES), arguments[0])

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def power_of_two(typer: Any, value: Any) -> Any:
    """Return the floats whose biased exponents are the last bits of `value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wholes = ir.VectorType(ir.IntType(64), LANES)
        shifted = builder.shl(builder.bitcast(arguments[0], wholes), wholes([52] * LANES))
        return builder.bitcast(shifted, _VECTOR)

    return _lanes(_lanes), emit


@intrinsic
def sum_lanes(typer: Any, value: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, width = arguments[0], LANES
        while width > 1:
            width //= 2
            mask = ir.VectorType(_INDEX, width)
            low = builder.shuffle_vector(vector, vector, mask(list(range(width))))
            high = builder.shuffle_vector(vector, vector, mask(list(range(width, 2 * width))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, _INDEX(0))

    return types.float64(_lanes), emit


@intrinsic
def add_codes(typer: Any, shifts: Any, codes: Any, index: Any, stride: Any) -> Any:
    """Add stride * codes.flat[index : index + LANES] to shifts, widening 16 bits to 32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        narrow, wide = ir.VectorType(ir.IntType(16), LANES), ir.VectorType(_INDEX, LANES)
        source = _address(context, builder, codes, *arguments[1:3])
        states = builder.sext(
            builder.load(builder.bitcast(source, narrow.as_pointer()), align=2), wide
        )
        first = _address(context, builder, shifts, arguments[0], _INDEX(0))
        target = builder.bitcast(first, wide.as_pointer())
        steps = builder.mul(states, _splat(builder, arguments[3]))
        builder.store(builder.add(builder.load(target, align=4), steps), target, align=4)

    if (shifts.dtype, codes.dtype, codes.layout) != (types.int32, types.int16, "C"):
        return None
    return types.void(shifts, codes, types.int64, types.int32), emit


def aligned(length: int) -> Floats:
    """Return an uninitialised array that starts on a cache line."""
    spare = np.empty(length + _CACHE_LINE // 8)
    start = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[start : start + length]
