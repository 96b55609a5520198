"""A graph as instructions for the interpreter, which read the torch weights' own memory.

The graph is run once, for one row, on slots' numbers in place of values. An operation that only
rearranges values is then done for good, by torch itself, and each other one leaves instructions.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from drlnd.policies import interpreter
from drlnd.policies.graph import Graph, in_torch
from drlnd.policies.interpreter import LANES, Code
from drlnd.policies.operations import COPYING, REARRANGING, plain_name

MAX_SLOTS = 200_000


class Program:
    """Raises if the graph has an operation that the interpreter lacks."""

    def __init__(self, graph: Graph, state_size: int) -> None:
        assembler = Assembler()
        result = graph.run(assembler.allot((1, state_size)), call=assembler.call)
        self.state_size, self.shape = state_size, tuple(result.shape[1:])
        self._memory = assembler.memory  # must live as long as the addresses that point into it
        self._outputs = np.array(result.numbers.flatten().tolist())
        self._instructions = np.concatenate(assembler.instructions)
        self._slots = torch.zeros(assembler.used, LANES).numpy()  # torch aligns its memory
        for value, slot in assembler.constants.items():
            self._slots[slot] = value

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """`states` are float32 (rows, state_size)."""
        result = interpreter.run(self._instructions, self._slots, self._outputs, states)
        return result if len(self.shape) == 1 else result.reshape(len(states), *self.shape)


def _operator(code: Code, swapped: bool = False) -> Callable[[Slots, Any], Slots]:
    return lambda a, b: a.assembler.emit(code, *((b, a) if swapped else (a, b)))


class Slots:
    """Stands for a tensor, by the slot of each of its values. Arithmetic writes instructions."""

    def __init__(self, assembler: Assembler, numbers: Tensor) -> None:
        self.assembler, self.numbers = assembler, numbers
        self.shape, self.device = numbers.shape, numbers.device

    __add__ = __radd__ = _operator(Code.ADD)
    __mul__ = __rmul__ = _operator(Code.MULTIPLY)
    __sub__, __rsub__ = _operator(Code.SUBTRACT), _operator(Code.SUBTRACT, swapped=True)
    __truediv__, __rtruediv__ = _operator(Code.DIVIDE), _operator(Code.DIVIDE, swapped=True)
    __lt__, __gt__ = _operator(Code.LESS), _operator(Code.LESS, swapped=True)
    equals = _operator(Code.EQUAL)

    def apply(self, code: Code, *others: Any) -> Slots:
        return self.assembler.emit(code, self, *others)

    def where(self, chosen: Any, otherwise: Any) -> Slots:
        return self.apply(Code.WHERE, chosen, otherwise)

    def clamp(self, low: Any = None, high: Any = None) -> Slots:
        raised = self if low is None else self.apply(Code.AT_LEAST, low)
        return raised if high is None else raised.apply(Code.AT_MOST, high)

    def rearranged(self, change: Callable[[Tensor], Tensor]) -> Slots:
        return Slots(self.assembler, change(self.numbers))

    def sum(self, dims: list[int], keepdim: bool = False) -> Slots:
        (dim,) = dims
        total = reduce(
            Slots.__add__, (Slots(self.assembler, it) for it in self.numbers.split(1, dim))
        )
        return total if keepdim else total.rearranged(lambda it: it.squeeze(dim))

    def mean(self, dims: list[int], keepdim: bool = False) -> Slots:
        return self.sum(dims, keepdim) / self.shape[dims[0]]


def _matmul(a: Slots, b: Slots) -> Slots:
    columns = b.rearranged(lambda it: it.mT.unsqueeze(-3))
    return (a.rearranged(lambda it: it.unsqueeze(-2)) * columns).sum([-1])


def _normalised(centred: Slots, variance: Slots, weight: Any, bias: Any, epsilon: float) -> Slots:
    result = centred * (1 / (variance + epsilon).apply(Code.SQRT))
    result = result if weight is None else result * weight
    return result if bias is None else result + bias


def _batch_norm(
    x: Slots, weight: Any, bias: Any, mean: Slots, variance: Slots, *rest: Any
) -> Slots:
    _, _, epsilon, _ = rest
    return _normalised(x - mean, variance, weight, bias, epsilon)


def _layer_norm(
    x: Slots, shape: list[int], weight: Any = None, bias: Any = None, epsilon: float = 1e-5, *_: Any
) -> Slots:
    centred = x - x.mean([-1], True)
    return _normalised(centred, (centred * centred).mean([-1], True), weight, bias, epsilon)


def _elu(x: Slots, alpha: float = 1.0) -> Slots:
    return (x > 0).where(x, alpha * (x.apply(Code.EXP) - 1))


def _sigmoid(x: Slots) -> Slots:
    return 1 / (1 + (0 - x).apply(Code.EXP))


def _softplus(x: Slots, beta: float = 1.0, threshold: float = 20.0) -> Slots:
    return (beta * x > threshold).where(x, (1 + (beta * x).apply(Code.EXP)).apply(Code.LOG) / beta)


def _softmax(x: Slots, dim: int) -> Slots:
    largest = reduce(Slots.clamp, (Slots(x.assembler, it) for it in x.numbers.split(1, dim)))
    exponentials = (x - largest).apply(Code.EXP)
    return exponentials / exponentials.sum([dim], True)


def _to(x: Slots, dtype: Any = torch.float32, *_: Any, **placement: Any) -> Slots:
    return {torch.float32: x}[dtype]


# By ATen's names and signatures. One that is called with other options raises, and goes to torch.
FORMULAS: frozendict[str, Callable[..., Slots]] = frozendict(
    add=lambda a, b: a + b,
    sub=lambda a, b: a - b,
    rsub=lambda a, b: b - a,
    mul=lambda a, b: a * b,
    div=lambda a, b: a / b,
    neg=lambda x: 0 - x,
    reciprocal=lambda x: 1 / x,
    abs=lambda x: x.clamp(0 - x),
    square=lambda x: x * x,
    pow=lambda x, power: reduce(Slots.__mul__, [x] * power),
    sqrt=lambda x: x.apply(Code.SQRT),
    rsqrt=lambda x: 1 / x.apply(Code.SQRT),
    exp=lambda x: x.apply(Code.EXP),
    log=lambda x: x.apply(Code.LOG),
    lt=lambda a, b: a < b,
    gt=lambda a, b: a > b,
    le=lambda a, b: (a < b) + a.equals(b),
    ge=lambda a, b: (a > b) + a.equals(b),
    eq=Slots.equals,
    ne=lambda a, b: 1 - a.equals(b),
    where=Slots.where,
    clamp=Slots.clamp,
    clip=Slots.clamp,
    clamp_min=Slots.clamp,
    maximum=Slots.clamp,
    minimum=lambda a, b: a.clamp(high=b),
    sum=Slots.sum,
    mean=Slots.mean,
    linalg_vector_norm=lambda x, order, *dims: {2: x * x}[order].sum(*dims).apply(Code.SQRT),
    matmul=_matmul,
    bmm=_matmul,
    zeros_like=lambda x, **placement: x < x,
    to=_to,
    dropout=lambda x, share, training: {False: x}[training],
    batch_norm=_batch_norm,
    layer_norm=_layer_norm,
    relu=lambda x: x.assembler.rectify(x),
    relu6=lambda x: x.clamp(0, 6),
    hardtanh=lambda x, low=-1, high=1: x.clamp(low, high),
    leaky_relu=lambda x, slope=0.01: (x > 0).where(x, slope * x),
    prelu=lambda x, slopes: (x > 0).where(x, slopes * x),
    elu=_elu,
    selu=lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    gelu=lambda x: 0.5 * x * (1 + (x / math.sqrt(2)).apply(Code.ERF)),
    sigmoid=_sigmoid,
    silu=lambda x: x * _sigmoid(x),
    softplus=_softplus,
    mish=lambda x: x * _softplus(x).apply(Code.TANH),
    tanh=lambda x: x.apply(Code.TANH),
    softmax=_softmax,
)


class Assembler:
    def __init__(self) -> None:
        self.used = 0  # slots
        self.instructions = [np.zeros((0, 7), np.int64)]
        self.constants: dict[float, int] = {}  # each one's slot
        self.memory: list[np.ndarray] = []

    def call(self, operation: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        name, first = plain_name(operation), arguments[0]
        if name in COPYING.split():
            copies = name == "clone" and isinstance(first, Slots)
            return first.rearranged(torch.clone) if copies else first
        if name == "linear":
            return self._linear(*arguments)
        if name in REARRANGING.split():
            arguments = _each(self._loaded(arguments), Slots, lambda it: it.numbers)
            result = in_torch(operation, arguments, keywords)
            return _each(result, Tensor, lambda it: Slots(self, it))
        result = FORMULAS[name](*self._loaded(arguments), **keywords)
        if operation.startswith(f"{name}_"):  # in place, so whatever shares those values follows
            first.numbers.copy_(result.numbers)
            return first
        return result

    def allot(self, shape: tuple[int, ...]) -> Slots:
        first, self.used = self.used, self.used + math.prod(shape)
        if self.used > MAX_SLOTS:
            raise ValueError("So large a network gains nothing from the interpreter.")
        return Slots(self, torch.arange(first, self.used).reshape(shape))

    def emit(self, code: Code, *operands: Slots | float) -> Slots:
        """An instruction for each value, with the operands broadcast as torch would."""
        numbers = [
            it.numbers.numpy() if isinstance(it, Slots) else self._constant(it) for it in operands
        ]
        return self._write(code, np.broadcast_arrays(*numbers))

    def rectify(self, x: Slots) -> Slots:
        if (x.numbers.flatten().diff() != 1).any():  # they do not stand side by side
            return x.clamp(0)
        result = self.allot(x.shape)
        slots = int(result.numbers.min()), int(x.numbers.min())
        self.instructions.append(np.array([[Code.RECTIFY, *slots, 0, 0, x.numbers.numel(), 0]]))
        return result

    def _write(self, code: Code, operands: Any) -> Slots:
        result = self.allot(operands[0].shape)
        block = np.zeros((operands[0].size, 7), np.int64)
        block[:, 0] = code
        for column, values in enumerate([result.numbers.numpy(), *operands], 1):
            block[:, column] = np.ravel(values)
        self.instructions.append(block)
        return result

    def _constant(self, value: float) -> int:
        if value not in self.constants:
            self.constants[float(value)] = int(self.allot(()).numbers)
        return self.constants[value]

    def _address(self, tensor: Tensor) -> int:
        if tensor.dtype != torch.float32 or not tensor.is_contiguous():
            raise TypeError("The interpreter reads float32 numbers that lie in order.")
        self.memory.append(tensor.detach().numpy())
        return tensor.data_ptr()

    def _loaded(self, arguments: Any) -> Any:
        """With weights as slots. Whole numbers stay as they are, because they are indices."""

        def load(tensor: Tensor) -> Any:
            if not tensor.is_floating_point():
                return tensor
            addresses = self._address(tensor) + 4 * np.arange(tensor.numel())
            return self._write(Code.LOAD, [addresses.reshape(tensor.shape)])

        return _each(arguments, Tensor, load)

    def _linear(self, x: Slots, weight: Tensor, bias: Tensor | None = None) -> Slots:
        outputs, inputs = weight.shape
        bias = torch.zeros(outputs) if bias is None else bias
        if x.numbers.numel() != inputs or x.shape[-1] != inputs or bias.shape != (outputs,):
            raise ValueError("The interpreter's linear layer takes one row.")
        if (x.numbers.diff() != 1).any():  # its inputs must stand side by side
            x = x.apply(Code.COPY)
        result = self.allot((*x.shape[:-1], outputs))
        slots = int(result.numbers.min()), int(x.numbers.min())
        addresses = self._address(weight), self._address(bias)
        self.instructions.append(np.array([[Code.LINEAR, *slots, *addresses, inputs, outputs]]))
        return result


def _each(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, list | tuple):
        return [_each(item, kind, change) for item in value]
    return change(value) if isinstance(value, kind) else value
