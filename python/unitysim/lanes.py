"""Sixteen copies of a task in each number, so that physics written for one runs on all at once.

In compiled code a `Real` that comes from a table is really sixteen, side by side in the CPU's
vector registers; each place is a *lane*. Arithmetic works lane by lane. An `if` cannot, so a
comparison gives a `Flag`, 1 or 0 in each lane, and `where` chooses by it.

A *layout* is a named tuple whose fields are tables, such as `bodies: Annotated[list[Body], 9]`.
`allocate` makes memory for one, and `tables` lets compiled code read and write it.
"""

import operator
from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated, Any, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
Flag = Any
intrinsic: Callable[..., Any] = extending.intrinsic  # whose callers leave out the first argument

VECTOR = ir.VectorType(ir.FloatType(), LANES)
POINTER, VECTOR_BYTES = VECTOR.as_pointer(), 4 * LANES
ZEROS = ir.Constant(VECTOR, [0.0] * LANES)


@cache
def dtype_of(kind: Any) -> Any:
    """NumPy's dtype for a layout, or a part of one. The last axis of every field is the lane."""
    if get_origin(kind) is Annotated:
        table, length = get_args(kind)
        return np.dtype((dtype_of(*get_args(table)), length))
    if parts := get_args(kind):
        return np.dtype((np.float32, (len(parts), LANES)))
    if hasattr(kind, "_fields"):
        return np.dtype([(name, dtype_of(part)) for name, part in kind.__annotations__.items()])
    return np.dtype((np.float32, LANES))


def allocate(layout: type, blocks: int) -> np.ndarray:
    """Zeros, with a row for each block of lanes. No number straddles two lines of the cache."""
    size = blocks * dtype_of(layout).itemsize // 4
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data % VECTOR_BYTES // 4
    return spare[start : start + size].reshape(blocks, -1)


def fields(layout: type, memory: np.ndarray) -> np.ndarray:
    """That memory by name, for Python: `fields(...)["bodies"]["position"]`."""
    return memory.view(dtype_of(layout))[:, 0]


# The rest teaches Numba the two types.


class _Lanes(types.Type):
    pass


class _Table(types.Type):
    def __init__(self, kind: Any) -> None:
        self.record, self.width = _type_of(kind), dtype_of(kind).itemsize // VECTOR_BYTES
        super().__init__(f"Table({self.record})")


LANES_TYPE = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))
register_model(_Table)(lambda manager, kind: models.PrimitiveModel(manager, kind, POINTER))


def _type_of(kind: Any) -> types.Type:
    if parts := get_args(kind):
        return types.UniTuple(LANES_TYPE, len(parts))
    if hasattr(kind, "_fields"):
        return types.BaseTuple.from_types(list(map(_type_of, kind.__annotations__.values())), kind)
    return LANES_TYPE


def _is_tuple(kind: types.Type) -> bool:
    return isinstance(kind, types.BaseTuple)


def _widened(kind: Any) -> types.Type:
    if _is_tuple(kind):
        named = getattr(kind, "instance_class", None)
        return types.BaseTuple.from_types(list(map(_widened, kind)), named)
    return LANES_TYPE


def _flatten(context: Any, builder: Any, kind: Any, value: Any) -> Iterator[Any]:
    """The numbers in a value, in order. A plain number is the same in every lane."""
    if _is_tuple(kind):
        for index, part in enumerate(kind):
            yield from _flatten(context, builder, part, builder.extract_value(value, index))
    elif kind == LANES_TYPE:
        yield value
    else:
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(ZEROS, number, ir.IntType(32)(0))
        yield builder.shuffle_vector(first, ZEROS, ir.VectorType(ir.IntType(32), LANES)(None))


def _assemble(context: Any, builder: Any, kind: Any, numbers: Iterator[Any]) -> Any:
    if not _is_tuple(kind):
        return next(numbers)
    parts = [_assemble(context, builder, part, numbers) for part in kind]
    return context.make_tuple(builder, kind, parts)


def _places(builder: Any, table: _Table, start: Any, index: Any) -> list[Any]:
    record = builder.gep(start, [builder.mul(index, index.type(table.width))])
    return [builder.gep(record, [cgutils.intp_t(place)]) for place in range(table.width)]


@intrinsic
def tables(_: Any, layout: Any, memory: Any, block: Any) -> Any:
    """The layout's tables in that row of `memory`."""
    named = layout.instance_class
    kinds = [get_args(get_args(table)[0])[0] for table in named.__annotations__.values()]
    result, dtype = types.BaseTuple.from_types(list(map(_Table, kinds)), named), dtype_of(named)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(memory)(context, builder, values[1]).data
        row = builder.mul(values[2], values[2].type(dtype.itemsize))
        offsets = [builder.add(row, row.type(dtype.fields[name][1])) for name in named._fields]
        starts = [cgutils.pointer_add(builder, data, it, POINTER) for it in offsets]
        return context.make_tuple(builder, result, starts)

    return result(layout, memory, types.intp), build


@type_callable(operator.getitem)
def _type_reading(_: Any) -> Callable:
    return lambda table, index: table.record if isinstance(table, _Table) else None


@lower_builtin(operator.getitem, _Table, types.Integer)
def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    places = _places(builder, signature.args[0], *values)
    numbers = (builder.load(place, align=4, typ=VECTOR) for place in places)
    return _assemble(context, builder, signature.return_type, numbers)


@type_callable(operator.setitem)
def _type_writing(_: Any) -> Callable:
    return lambda table, index, value: (
        types.none if isinstance(table, _Table) and _widened(value) == table.record else None
    )


@lower_builtin(operator.setitem, _Table, types.Integer, types.Any)
def _write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    numbers = _flatten(context, builder, signature.args[2], values[2])
    for place, number in zip(
        _places(builder, signature.args[0], *values[:2]), numbers, strict=True
    ):
        builder.store(number, place, align=4)
    return context.get_dummy_value()


def _is_set(builder: Any, flag: Any) -> Any:
    return builder.fcmp_ordered("!=", flag, ZEROS)


@intrinsic
def where(_: Any, flag: Any, chosen: Any, otherwise: Any) -> Any:
    """In each lane one of two numbers, vectors or records."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags, *both = (
            _flatten(context, builder, *it) for it in zip(signature.args, values, strict=True)
        )
        mask = _is_set(builder, next(flags))
        numbers = (builder.select(mask, *pair) for pair in zip(*both, strict=True))
        return _assemble(context, builder, signature.return_type, numbers)

    return _widened(chosen)(flag, chosen, otherwise), build


@intrinsic
def anywhere(_: Any, flag: Any) -> Any:
    """Whether it is set in some lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(_is_set(builder, values[0]), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(LANES_TYPE), build


def _define(function: Callable, inputs: int, build: Callable) -> None:
    def result(*kinds: types.Type) -> types.Type | None:
        return LANES_TYPE if LANES_TYPE in kinds else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(signature.args, values, strict=True)
        return build(builder, *(next(_flatten(context, builder, *it)) for it in given))

    if inputs == 1:
        type_callable(function)(lambda _: lambda a: result(a))
        lower_builtin(function, _Lanes)(lower)
    else:
        type_callable(function)(lambda _: lambda a, b: result(a, b))
        lower_builtin(function, _Lanes, types.Any)(lower)
        lower_builtin(function, types.Number, _Lanes)(lower)


def _comparing(sign: str) -> Callable:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(sign, a, b), VECTOR)


def _choosing(sign: str) -> Callable:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _square_root(builder: Any, a: Any) -> Any:
    kind, name = ir.FunctionType(VECTOR, [VECTOR]), f"llvm.sqrt.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a])


_define(operator.add, 2, ir.IRBuilder.fadd)
_define(operator.sub, 2, ir.IRBuilder.fsub)
_define(operator.mul, 2, ir.IRBuilder.fmul)
_define(operator.truediv, 2, ir.IRBuilder.fdiv)
_define(operator.neg, 1, ir.IRBuilder.fneg)
_define(operator.lt, 2, _comparing("<"))
_define(operator.gt, 2, _comparing(">"))
_define(operator.and_, 2, _choosing("<"))
_define(operator.or_, 2, _choosing(">"))
_define(operator.invert, 1, lambda builder, a: _comparing("==")(builder, a, ZEROS))
_define(min, 2, _choosing("<"))
_define(max, 2, _choosing(">"))
_define(abs, 1, lambda builder, a: _choosing(">")(builder, a, builder.fneg(a)))
_define(np.sqrt, 1, _square_root)
