"""Sixteen integers at a time, for the innermost kernels. LLVM maps them to whatever vectors the processor has.

Interpreted, lanes are a NumPy array of int64, and the functions here define what they do. Compiled, they are 32 bits
wide unless `wide` made them, and wrap round. They take the arithmetic, bitwise and comparison operators, `abs` and
indexing, and an integer beside them stands for sixteen of it. So a kernel that gives the same bits both ways has
overflowed nowhere that matters.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import BaseTuple
from numba.extending import lower_builtin, models, register_model, type_callable

from .fixed import Array

Lanes: TypeAlias = Any
LANES = 16


def lane_numbers() -> Lanes:
    return np.arange(LANES)


def spread(value: int) -> Lanes:
    return np.full(LANES, value, np.int64)


def wide(lanes: Lanes) -> Lanes:
    """64 bits each, as is any result that they enter."""
    return lanes


def narrow(lanes: Lanes) -> Lanes:
    return lanes


def load(array: Array, first: tuple[int, ...]) -> Lanes:
    """From that element on, along the last axis of a contiguous array. They are wide if the elements are."""
    return array[(*first[:-1], first[-1] + lane_numbers())].astype(np.int64)


def store(array: Array, first: tuple[int, ...], lanes: Lanes) -> None:
    array[(*first[:-1], first[-1] + lane_numbers())] = lanes


def gather(array: Array, places: Lanes) -> Lanes:
    """From a contiguous array, as if it were flat."""
    return array.reshape(-1)[places].astype(np.int64)


def least(first: Lanes, second: Lanes) -> Lanes:
    return np.minimum(first, second)


def most(first: Lanes, second: Lanes) -> Lanes:
    return np.maximum(first, second)


def within(lanes: Lanes, low: int, high: int) -> Lanes:
    return np.clip(lanes, low, high)


def where(test: Lanes, if_true: Lanes, if_false: Lanes) -> Lanes:
    return np.where(test, if_true, if_false)


def passing(test: Lanes) -> int:
    """A bit for each lane that is true."""
    return int(((test != 0) << lane_numbers()).sum())


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def quotient(top: Lanes, bottom: Lanes) -> Lanes:
    """`//`, of lanes or of plain integers below 2^53. Floats give that exactly, and several times sooner."""
    return top // bottom


class _LanesType(types.Type):
    def __init__(self, bits: int) -> None:
        super().__init__(f"lanes{bits}")
        self.bits = bits
        self.vector = ir.VectorType(ir.IntType(bits), LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


_NARROW, _WIDE = _LanesType(32), _LanesType(64)
_NUMBERS = ir.Constant(_NARROW.vector, list(range(LANES)))
Emitter = Callable[..., Any]


def _resized(builder: Any, value: Any, target: Any, signed: bool = True) -> Any:
    """An integer or a vector of them, at another width."""
    before, after = (getattr(kind, "element", kind).width for kind in (value.type, target))
    if before == after:
        return value
    if before > after:
        return builder.trunc(value, target)
    return builder.sext(value, target) if signed else builder.zext(value, target)


def _as_lanes(builder: Any, value: Any, kind: Any, target: _LanesType) -> Any:
    if isinstance(kind, _LanesType):
        return _resized(builder, value, target.vector)
    number = _resized(builder, value, target.vector.element, kind.signed)
    empty = ir.Constant(target.vector, None)
    first = builder.insert_element(empty, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_NARROW.vector, None))


def _widest(*kinds: Any) -> _LanesType | None:
    return next((kind for kind in (_WIDE, _NARROW) if kind in kinds), None)


def _declare(function: Callable[..., Any], arguments: int, result: Callable[..., Any]) -> None:
    """`result` gives its type from theirs, or None for a call that is no business of ours."""
    typers = (
        lambda: result(),
        lambda first: result(first),
        lambda first, second: result(first, second),
        lambda first, second, third: result(first, second, third),
    )
    type_callable(function)(lambda context: typers[arguments])


def lane_by_lane(function: Callable[..., Any], arguments: int, emit: Emitter) -> None:
    """`emit` gets the builder, and every argument as lanes of the widest kind among them."""

    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(builder, value, kind, signature.return_type) for value, kind in pairs))

    _declare(function, arguments, _widest)
    lower_builtin(function, _LanesType, *[types.Any] * (arguments - 1))(lower)
    if arguments == 2:
        lower_builtin(function, types.Integer, _LanesType)(lower)


def _whole(function: Callable[..., Any], result: Callable[..., Any], *kinds: Any) -> Callable[[Emitter], Emitter]:
    _declare(function, len(kinds), result)
    return lower_builtin(function, *kinds)


def _is_true(builder: Any, test: Any) -> Any:
    return builder.icmp_signed("!=", test, ir.Constant(test.type, None))


def _least(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


def _most(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed(">", first, second), first, second)


def _negated(builder: Any, lanes: Any) -> Any:
    return builder.sub(ir.Constant(lanes.type, None), lanes)


def _quotient(builder: Any, top: Any, bottom: Any) -> Any:
    many = isinstance(top.type, ir.VectorType)
    floats = ir.VectorType(ir.DoubleType(), LANES) if many else ir.DoubleType()
    name = f"llvm.floor.v{LANES}f64" if many else "llvm.floor.f64"
    floor = cgutils.get_or_insert_function(builder.module, ir.FunctionType(floats, [floats]), name)
    ratio = builder.fdiv(builder.sitofp(top, floats), builder.sitofp(bottom, floats))
    return builder.fptosi(builder.call(floor, [ratio]), top.type)


def _comparison(sign: str) -> Emitter:
    return lambda builder, first, second: builder.sext(builder.icmp_signed(sign, first, second), first.type)


_OPERATORS: dict[str, Emitter] = {
    "add": ir.IRBuilder.add,
    "sub": ir.IRBuilder.sub,
    "mul": ir.IRBuilder.mul,
    "and": ir.IRBuilder.and_,
    "or": ir.IRBuilder.or_,
    "xor": ir.IRBuilder.xor,
    "lshift": ir.IRBuilder.shl,
    "rshift": ir.IRBuilder.ashr,
}
for _name, _emit in _OPERATORS.items():
    lane_by_lane(getattr(operator, f"__{_name}__"), 2, _emit)
    lane_by_lane(getattr(operator, f"__i{_name}__"), 2, _emit)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "ne": "!="}.items():
    lane_by_lane(getattr(operator, _name), 2, _comparison(_sign))
lane_by_lane(operator.neg, 1, _negated)
lane_by_lane(abs, 1, lambda builder, lanes: _most(builder, lanes, _negated(builder, lanes)))
lane_by_lane(least, 2, _least)
lane_by_lane(most, 2, _most)
lane_by_lane(within, 3, lambda builder, lanes, low, high: _most(builder, _least(builder, lanes, high), low))
lane_by_lane(where, 3, lambda builder, test, *sides: builder.select(_is_true(builder, test), *sides))
lane_by_lane(quotient, 2, _quotient)


@_whole(quotient, lambda *kinds: None if _widest(*kinds) else types.int64, types.Integer, types.Integer)
def _lower_plain_quotient(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    pairs = zip(values, signature.args, strict=True)
    return _quotient(builder, *(context.cast(builder, value, kind, types.int64) for value, kind in pairs))


@_whole(lane_numbers, lambda: _NARROW)
def _lower_numbers(*_: Any) -> Any:
    return _NUMBERS


@_whole(spread, lambda _: _NARROW, types.Integer)
@_whole(narrow, lambda _: _NARROW, _LanesType)
@_whole(wide, lambda _: _WIDE, _LanesType)
def _lower_conversion(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    return _as_lanes(builder, values[0], signature.args[0], signature.return_type)


@_whole(operator.getitem, lambda lanes, _: types.int64 if _widest(lanes) else None, _LanesType, types.Integer)
def _lower_lane(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    return _resized(builder, builder.extract_element(*values), ir.IntType(64))


@_whole(passing, lambda _: types.int64, _LanesType)
def _lower_passing(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    return builder.zext(builder.bitcast(_is_true(builder, values[0]), ir.IntType(LANES)), ir.IntType(64))


@_whole(lowest_bit, lambda _: types.int64, types.int64)
def _lower_lowest_bit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    return builder.cttz(values[0], cgutils.false_bit)


def _lanes_of(array: Any, *_: Any) -> _LanesType | None:
    if array.layout != "C":
        return None
    return _WIDE if array.dtype.bitwidth == 64 else _NARROW


def _address(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    """Of the sixteen elements that `load` or `store` means."""
    kind, first_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    pairs = zip(cgutils.unpack_tuple(builder, values[1]), first_kind, strict=True)
    first = [context.cast(builder, index, index_kind, types.intp) for index, index_kind in pairs]
    last = [*first[:-1], builder.add(first[-1], cgutils.intp_t(LANES - 1))]
    cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=context.enable_boundscheck)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, first, boundscheck=context.enable_boundscheck)
    return builder.bitcast(pointer, ir.VectorType(ir.IntType(kind.dtype.bitwidth), LANES).as_pointer())


@_whole(load, _lanes_of, types.Array, BaseTuple)
def _lower_load(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    elements = builder.load(_address(context, builder, signature, values), align=1)
    return _resized(builder, elements, signature.return_type.vector, signature.args[0].dtype.signed)


@_whole(store, lambda *kinds: _lanes_of(*kinds) and types.none, types.Array, BaseTuple, _LanesType)
def _lower_store(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    address = _address(context, builder, signature, values)
    builder.store(_resized(builder, values[2], address.type.pointee), address, align=1)
    return context.get_dummy_value()


@_whole(gather, _lanes_of, types.Array, _LanesType)
def _lower_gather(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    elements = ir.Constant(ir.VectorType(ir.IntType(kind.dtype.bitwidth), LANES), None)
    for lane in map(cgutils.int32_t, range(LANES)):
        place = _resized(builder, builder.extract_element(values[1], lane), cgutils.intp_t)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, place, array.nitems)
        elements = builder.insert_element(elements, builder.load(builder.gep(array.data, [place])), lane)
    return _resized(builder, elements, signature.return_type.vector, kind.dtype.signed)
