"""A small machine, compiled once by Numba, that runs any network's program on 16 rows at a time.

Its memory is a table of slots. A slot holds one number of the network's, such as one hidden
unit's value, for each of the 16 rows, so every instruction is one vector instruction of the CPU.
Numba leaves such short loops unvectorised, so the vectors are spelt out in LLVM's terms.
"""

import math
from collections.abc import Callable
from enum import IntEnum, auto
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_jitable, register_model

LANES = 16
_intrinsic: Any = intrinsic  # whose first parameter is Numba's own, unknown to type checkers


class Code(IntEnum):
    """An instruction is (code, result, a, b, c, inputs, outputs). Most take slots as a, b and c."""

    LINEAR = auto()  # `inputs` slots from a; b and c are the addresses of the weight and the bias
    LOAD = auto()  # the number at the address a
    RECTIFY = auto()  # ReLU, on `inputs` slots from a: a layer has many, and each costs a dispatch
    COPY = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    AT_LEAST = auto()  # a, or b if that is larger; NaN stays NaN
    AT_MOST = auto()
    LESS = auto()  # true is 1, and false is 0
    EQUAL = auto()
    WHERE = auto()
    SQRT = auto()
    EXP = auto()
    TANH = auto()
    LOG = auto()
    ERF = auto()


class _LanesType(types.Type):
    """To Numba, the contents of one slot."""


LANES_TYPE = _LanesType("Lanes")
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(table, FLOATS.as_pointer()), [arguments[1]])


@_intrinsic
def _load(typing: Any, slots: Any, slot: Any) -> Any:
    return LANES_TYPE(slots, types.intp), lambda *call: call[1].load(_address(*call), align=4)


@_intrinsic
def _store(typing: Any, slots: Any, slot: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(slots, types.intp, value), build


@_intrinsic
def _read(typing: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.FloatType().as_pointer()))

    return types.float32(types.intp), build


@_intrinsic
def _spread(typing: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(FLOATS(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, INTEGERS(None))

    return LANES_TYPE(types.float32), build


def _on_lanes(count: int, build: Callable[..., Any]) -> Any:
    """A function of `count` slots' contents, from one that writes its LLVM instructions."""
    typed = LANES_TYPE(*[LANES_TYPE] * count), lambda *call: build(call[1], *call[3])
    forms = (lambda _, a: typed), (lambda _, a, b: typed), (lambda _, a, b, c: typed)
    return intrinsic(forms[count - 1])


def _builtin(count: int, name: str) -> Any:
    def build(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [FLOATS] * count)
        function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, values)

    return _on_lanes(count, build)


def _comparison(sign: str) -> Any:
    return _on_lanes(2, lambda it, a, b: it.uitofp(it.fcmp_ordered(sign, a, b), FLOATS))


_add, _subtract = _on_lanes(2, ir.IRBuilder.fadd), _on_lanes(2, ir.IRBuilder.fsub)
_multiply, _divide = _on_lanes(2, ir.IRBuilder.fmul), _on_lanes(2, ir.IRBuilder.fdiv)
_multiply_add, _sqrt, _round = _builtin(3, "fmuladd"), _builtin(1, "sqrt"), _builtin(1, "rint")
_less, _equal = _comparison("<"), _comparison("==")
_at_least = _on_lanes(2, lambda it, a, b: it.select(it.fcmp_ordered("<", a, b), b, a))
_at_most = _on_lanes(2, lambda it, a, b: it.select(it.fcmp_ordered(">", a, b), b, a))
_where = _on_lanes(3, lambda it, a, b, c: it.select(it.fcmp_unordered("!=", a, FLOATS(None)), b, c))
# A whole number, put in the place of a float's exponent.
_as_exponent = _on_lanes(
    1, lambda it, a: it.bitcast(it.shl(it.fptosi(a, INTEGERS), INTEGERS([23] * LANES)), FLOATS)
)


@register_jitable
def _exp(x: Any) -> Any:
    """2^n exp(r), with r so small that its series is short. The C library's takes one at a time."""
    x = _at_most(_at_least(x, _spread(-87.0)), _spread(89.0))  # at 89, n makes infinity
    n = _round(_multiply(x, _spread(1 / math.log(2))))
    r = _multiply_add(n, _spread(-math.log(2)), x)
    series = _spread(1.0)
    for power in range(7, 0, -1):
        series = _multiply_add(_multiply(series, _spread(1 / power)), r, _spread(1.0))
    biased = _where(_equal(n, n), _add(n, _spread(127.0)), _spread(127.0))  # NaN has no integer
    return _multiply(series, _as_exponent(biased))


@register_jitable
def _linear(slots: np.ndarray, instruction: np.ndarray) -> None:
    """Four outputs at once, because one sum alone would wait for each of its own additions."""
    _, result, first, weight, bias, inputs, outputs = instruction
    for i in range(0, outputs, 4):
        j, k, m = min(i + 1, outputs - 1), min(i + 2, outputs - 1), min(i + 3, outputs - 1)
        sum_i, sum_j = _spread(_read(bias + 4 * i)), _spread(_read(bias + 4 * j))
        sum_k, sum_m = _spread(_read(bias + 4 * k)), _spread(_read(bias + 4 * m))
        for column in range(inputs):
            value, top = _load(slots, first + column), weight + 4 * column
            sum_i = _multiply_add(value, _spread(_read(top + 4 * inputs * i)), sum_i)
            sum_j = _multiply_add(value, _spread(_read(top + 4 * inputs * j)), sum_j)
            sum_k = _multiply_add(value, _spread(_read(top + 4 * inputs * k)), sum_k)
            sum_m = _multiply_add(value, _spread(_read(top + 4 * inputs * m)), sum_m)
        _store(slots, result + i, sum_i)
        _store(slots, result + j, sum_j)
        _store(slots, result + k, sum_k)
        _store(slots, result + m, sum_m)


@register_jitable
def _computed(code: int, a: Any, b: Any, c: Any) -> Any:
    match code:
        case Code.AT_LEAST:
            return _at_least(a, b)
        case Code.MULTIPLY:
            return _multiply(a, b)
        case Code.ADD:
            return _add(a, b)
        case Code.SUBTRACT:
            return _subtract(a, b)
        case Code.DIVIDE:
            return _divide(a, b)
        case Code.AT_MOST:
            return _at_most(a, b)
        case Code.LESS:
            return _less(a, b)
        case Code.EQUAL:
            return _equal(a, b)
        case Code.WHERE:
            return _where(a, b, c)
        case Code.SQRT:
            return _sqrt(a)
        case Code.EXP:
            return _exp(a)
        case Code.TANH:
            one = _spread(1.0)
            return _subtract(one, _divide(_spread(2.0), _add(_exp(_add(a, a)), one)))
    return a


@njit(cache=True, error_model="numpy")
def run(
    instructions: np.ndarray, slots: np.ndarray, outputs: np.ndarray, states: np.ndarray
) -> np.ndarray:
    """A row of the `outputs` slots for each row of `states`, which go into the first slots."""
    result = np.empty((len(states), len(outputs)), np.float32)
    for first in range(0, len(states), LANES):
        lanes = min(LANES, len(states) - first)
        for lane in range(lanes):
            for column in range(states.shape[1]):
                slots[column, lane] = states[first + lane, column]
        for at in range(len(instructions)):
            code, slot, a = instructions[at, 0], instructions[at, 1], instructions[at, 2]
            if code == Code.LINEAR:
                _linear(slots, instructions[at])
            elif code == Code.LOAD:
                _store(slots, slot, _spread(_read(a)))
            elif code == Code.RECTIFY:
                for unit in range(instructions[at, 5]):
                    _store(slots, slot + unit, _at_least(_load(slots, a + unit), _spread(0.0)))
            elif code >= Code.LOG:
                for lane in range(lanes):
                    value = slots[a, lane]
                    slots[slot, lane] = math.log(value) if code == Code.LOG else math.erf(value)
            else:
                b, c = _load(slots, instructions[at, 3]), _load(slots, instructions[at, 4])
                _store(slots, slot, _computed(code, _load(slots, a), b, c))
        for lane in range(lanes):
            for column in range(len(outputs)):
                result[first + lane, column] = slots[outputs[column], lane]
    return result
