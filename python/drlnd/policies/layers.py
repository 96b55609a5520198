"""A saved network's layers, in the order in which they run, and what each puts out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from drlnd.policies.graph import Graph, in_torch
from drlnd.policies.operations import COPYING, REARRANGING, plain_name
from drlnd.policies.records import StateDict, find_record, tensors_of

NOT_LAYERS = {*REARRANGING.split(), *COPYING.split(), "to"} - {"cat", "concat", "concatenate"}
NOT_LEARNT = "translator", "returns"  # these modules hold running statistics


class Layer(NamedTuple):
    operation: str  # such as "linear" or "relu"
    weights: dict[str, Tensor]
    options: list[float]  # such as a dropout's share
    output: Tensor


def learnt_tensors(state: StateDict) -> dict[str, Tensor]:
    return {
        name: tensor
        for name, tensor in tensors_of(state).items()
        if tensor.is_floating_point()
        and set(name.split(".")).isdisjoint(NOT_LEARNT)
        and "running_" not in name
    }


@torch.no_grad()
def layers_of(state: StateDict, inputs: Sequence[Tensor]) -> list[Layer]:
    """The operations that depend on weights, and so not the view's. None if it has no graph."""
    if "graph" not in (record := find_record(state) or {}):
        return []
    names = {id(tensor): name for name, tensor in learnt_tensors(state).items()}
    dependent: dict[int, Any] = dict(names)  # the values are only kept alive, so that ids hold
    layers: list[Layer] = []

    def call(operation: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        result = in_torch(operation, arguments, keywords)
        given = [it for each in arguments for it in (each if type(each) is list else [each])]
        if any(id(it) in dependent for it in [*given, *arguments]):
            dependent[id(result)] = result
            if torch.is_tensor(result) and (name := plain_name(operation)) not in NOT_LAYERS:
                weights = {names[id(it)]: it for it in given if id(it) in names}
                options = [it for it in arguments if type(it) is float]
                layers.append(Layer(name, weights, options, result.clone()))
        return result

    Graph.from_data(record["graph"], state).run(*(it.clone() for it in inputs), call=call)
    return layers
