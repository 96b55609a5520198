"""What a network's `forward` computes, as plain data: a list of tensor operations.

A node is `[operation, arguments, keywords]`. Besides plain values, an argument may be one of

    {"value": 3}             the inputs are values 0, 1, ...; each node's result is the next
    {"tensor": "fc1.weight"} a weight or a constant
    {"rows": 2}              that many times the batch's length
    {"torch": "float32"}     a dtype, layout or memory format
    {"device": True}         where the inputs are
"""

import operator
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from drlnd.policies.operations import find_operation, plain_name

MAX_NODES = 20_000
TORCH_KINDS = torch.dtype, torch.layout, torch.memory_format


def in_torch(operation: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    return find_operation(operation)(*arguments, **keywords)


@dataclass(frozen=True)
class Graph:
    nodes: list[Any]
    output: int  # the value that `forward` returns
    tensors: Mapping[str, Tensor]  # the network's own, not copies

    def __post_init__(self) -> None:
        if len(self.nodes) > MAX_NODES:
            raise ValueError(f"it takes more than {MAX_NODES:,} operations")
        for operation, _, _ in self.nodes:
            find_operation(operation)

    def run(self, *inputs: Any, call: Callable[..., Any] = in_torch) -> Any:
        """What `forward` gives in evaluation mode. `call` carries out each operation."""
        values = list(inputs)

        def resolved(argument: Any) -> Any:
            if type(argument) is list:
                return [resolved(item) for item in argument]
            if type(argument) is not dict:
                return argument
            ((kind, which),) = argument.items()
            match kind:
                case "value":
                    return values[which]
                case "tensor":
                    return self.tensors[which]
                case "rows":
                    return operator.index(which) * inputs[0].shape[0]
                case "device":
                    return inputs[0].device
                case "torch" if isinstance(vars(torch).get(which), TORCH_KINDS):
                    return vars(torch)[which]
            raise ValueError(f"its graph holds {argument!r:.60}, which means nothing")

        for operation, arguments, keywords in self.nodes:
            named = {name: resolved(value) for name, value in keywords.items()}
            values.append(call(operation, resolved(arguments), named))
        return values[self.output]

    def operations(self) -> Counter[str]:
        return Counter(plain_name(operation) for operation, _, _ in self.nodes)

    def to(self, device: torch.device) -> Graph:
        return replace(self, tensors={name: it.to(device) for name, it in self.tensors.items()})

    def to_data(self, weights: Collection[str]) -> dict[str, Any]:
        """For a checkpoint that already holds the tensors named in `weights`."""
        others = [name for name in self.tensors if name not in weights]
        constants = {name: self.tensors[name].detach().to("cpu", copy=True) for name in others}
        return {"nodes": self.nodes, "output": self.output, "constants": constants}

    @classmethod
    def from_data(cls, data: Mapping[str, Any], state_dict: Mapping[str, Any]) -> Graph:
        weights = {name: value for name, value in state_dict.items() if torch.is_tensor(value)}
        return cls(data["nodes"], data["output"], weights | data["constants"])
