"""Recording a network's `forward` as a graph, and making sure that the two agree."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode

from drlnd.learning.networks import evaluating, seeded
from drlnd.policies.graph import TORCH_KINDS, Graph
from drlnd.policies.probes import agree, probes

# A trace holds the batch's length as a plain number. It is told from the network's own sizes by
# being a multiple of this prime, or of the next if a layer happens to be that wide.
TRACED_ROWS = 251, 257
CHECKED_ROWS = 1, 2, 20, 600
# Whatever Python does with the result of one of these, the trace does not see.
ESCAPES = {"__array__", "__bool__", "__float__", "__index__", "__int__", "item", "numpy", "tolist"}


class UntraceableError(ValueError):
    """No graph can stand for this `forward`. The message says why."""


def trace(network: nn.Module, sizes: Sequence[int], team_size: int = 1) -> Graph:
    """`sizes` are the widths of `forward`'s inputs, whose rows come in teams of `team_size`."""
    with undisturbed(network):
        for rows in TRACED_ROWS:
            try:
                graph = _record(network, probes(sizes, rows * team_size, network))
            except Exception as error:  # it is the student's code that runs
                raise UntraceableError(str(error).partition("\n")[0].rstrip(".")) from None
            checks = (probes(sizes, count * team_size, network) for count in CHECKED_ROWS)
            if all(stands_for(graph, network, inputs) for inputs in checks):
                return graph
    raise UntraceableError("it does not do the same for every batch")


def stands_for(graph: Graph, network: nn.Module, inputs: list[Tensor]) -> bool:
    try:
        expected = network(*(values.clone() for values in inputs))
        return agree(graph.run(*inputs), expected)
    except Exception:
        return False


@contextmanager
def undisturbed(network: nn.Module) -> Iterator[None]:
    """Inside, `forward` can be tried without moving its buffers or torch's random numbers."""
    buffers = [(buffer, buffer.clone()) for buffer in network.buffers()]
    with evaluating(network), seeded(0), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        try:
            yield
        finally:
            for buffer, before in buffers:
                buffer.data.copy_(before)  # through `data`, so that autograd sees no change


@contextmanager
def _without_stacks() -> Iterator[None]:
    """torch notes the whole call stack at each traced operation, which takes half of the time."""
    before, sys.tracebacklimit = getattr(sys, "tracebacklimit", None), 0
    try:
        yield
    finally:
        if before is None:
            del sys.tracebacklimit
        else:
            sys.tracebacklimit = before


class _NoEscapes(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable, types: Any, arguments: tuple = (), keywords: dict | None = None
    ) -> Any:
        if getattr(function, "__name__", None) in ESCAPES:
            raise UntraceableError("it takes numbers out of a tensor, as for an `if` or for NumPy")
        return function(*arguments, **keywords or {})


def _record(network: nn.Module, inputs: list[Tensor]) -> Graph:
    def forward(*values: Tensor) -> Tensor:
        with _NoEscapes():
            result = network(*values)
        if not isinstance(result, Tensor):
            raise UntraceableError(f"it returns a {type(result).__name__}, not one tensor")
        return result

    # Before dispatch, a layer is still one operation, and the same on every device.
    with _without_stacks():
        traced = make_fx(forward, pre_dispatch=True)(*inputs)
    names = {id(it): name for name, it in (*network.named_parameters(), *network.named_buffers())}
    references: dict[fx.Node, dict[str, Any]] = {}
    tensors: dict[str, Tensor] = {}
    nodes: list[Any] = []
    rows = len(inputs[0])

    def plain(argument: Any) -> Any:
        match argument:
            case fx.Node():
                return references[argument]
            case list() | tuple():
                return [plain(item) for item in argument]
            case torch.device():
                return {"device": True}
            case int() if argument > 0 and argument % rows == 0:
                return {"rows": argument // rows}
            case None | int() | float() | str():
                return argument
            case _ if isinstance(argument, TORCH_KINDS):
                return {"torch": str(argument).removeprefix("torch.")}
        raise UntraceableError(f"it passes on a {type(argument).__name__}")

    for index, node in enumerate(traced.graph.nodes):
        if node.op == "placeholder":
            references[node] = {"value": index}
        elif node.op == "get_attr":
            tensor = getattr(traced, node.target)
            name = names.setdefault(id(tensor), f"constant {len(tensors)}")
            references[node], tensors[name] = {"tensor": name}, tensor
        elif node.op == "call_function" and "grad_enabled" not in node.target.__name__:
            references[node] = {"value": len(inputs) + len(nodes)}
            keywords = {name: plain(value) for name, value in node.kwargs.items()}
            nodes.append([node.target.__name__, plain(node.args), keywords])
    return Graph(nodes, plain(traced.graph.output_node().args[0])["value"], tensors)
