"""A saved network as a table, from its checkpoint alone."""

import torch

from drlnd.policies import version_1
from drlnd.policies.layers import Layer, layers_of, learnt_tensors
from drlnd.policies.records import StateDict, find_record

NAMES = frozendict(
    relu="ReLU",
    leaky_relu="leaky ReLU",
    add="sum",
    sub="difference",
    mul="product",
    div="quotient",
    cat="concatenation",
    bmm="matrix product",
    matmul="matrix product",
    clamp="clipping",
)
ROWS = 2


def architecture(state: StateDict) -> list[list[str]]:
    """The first row is the heading."""
    record = find_record(state) or {}
    if record.get("version") == 1 and record["role"] == "actor":
        return architecture(version_1.playable(state))
    rows = ROWS * record.get("settings", {}).get("team_size", 1)
    if layers := layers_of(state, [torch.ones(rows, size) for size in record.get("inputs", ())]):
        return [["Layer", "Size", "Weights"], *map(_row, layers)]
    tensors = learnt_tensors(state).items()
    shapes = [[name, " by ".join(map(str, it.shape)), f"{it.numel():,}"] for name, it in tensors]
    return [["Tensor", "Shape", "Weights"], *shapes]


def _row(layer: Layer) -> list[str]:
    kind = NAMES.get(layer.operation, layer.operation.replace("_", " "))
    size = str(layer.output[0].numel() if layer.output.ndim > 1 else layer.output.numel())
    if first := next(iter(layer.weights), None):
        kind += f" ({first.removesuffix('.weight')})"
        if layer.operation == "linear":
            size = f"{layer.weights[first].shape[-1]} to {size}"
    elif layer.operation in ("dropout", "leaky_relu") and layer.options:
        kind += f" ({', '.join(f'{option:g}' for option in layer.options)})"
    count = sum(weight.numel() for weight in layer.weights.values())
    return [kind, size, f"{count:,}" if count else ""]
