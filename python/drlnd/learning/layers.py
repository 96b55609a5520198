"""The layers that a policy may be made of: how each is stored, rebuilt, and run in NumPy.

Acting is one tiny forward pass per step, and torch spends far longer on each call than on the
arithmetic. The NumPy twins read the torch weights' own memory, so they never fall behind.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import nn

Function = Callable[[np.ndarray], np.ndarray]
ZERO = np.zeros((), np.float32)


def _linear(layer: nn.Module, floor: float = -np.inf) -> Function:
    """With a floor of 0, this is also the ReLU that follows."""
    weight, bias = _arrays(layer)
    transposed = weight.T

    def forward(values: np.ndarray) -> np.ndarray:
        result = values.dot(transposed)
        _add_bias(result, bias, floor)
        return result

    return forward


@njit(cache=True)
def _add_bias(rows: np.ndarray, bias: np.ndarray, floor: float) -> None:
    least = np.float32(floor)
    for row in range(len(rows)):  # NumPy takes five times as long over so few numbers
        for column in range(len(bias)):
            value = rows[row, column] + bias[column]
            rows[row, column] = least if value < least else value


def _batch_norm(epsilon: float, *arrays: np.ndarray) -> np.ndarray:
    weight, bias, mean, variance, values = arrays
    return (values - mean) * (weight / np.sqrt(variance + epsilon)) + bias


def _layer_norm(epsilon: float, *arrays: np.ndarray) -> np.ndarray:
    weight, bias, values = arrays
    centred = values - values.mean(1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(1, keepdims=True) + epsilon) * weight + bias


def _in_torch(layer: nn.Module, device: torch.device, values: np.ndarray) -> np.ndarray:
    was_training = layer.training
    with torch.no_grad():
        result = layer.eval()(torch.tensor(values, device=device))
    layer.train(was_training)
    return result.cpu().numpy()


def _arrays(layer: nn.Module) -> list[np.ndarray]:
    names = ("weight", "bias", "running_mean", "running_var")
    return [getattr(layer, name).detach().numpy() for name in names if hasattr(layer, name)]


class Kind(NamedTuple):
    """A layer's constructor arguments, which are also its attributes, and its NumPy twin."""

    arguments: tuple[str, ...] = ()
    twin: Callable[[Any], Function] | None = None  # without one, the layer acts through torch


KINDS: dict[type[nn.Module], Kind] = {
    nn.Linear: Kind(("in_features", "out_features"), _linear),
    nn.BatchNorm1d: Kind(
        ("num_features", "eps"), lambda it: partial(_batch_norm, it.eps, *_arrays(it))
    ),
    nn.LayerNorm: Kind(
        ("normalized_shape", "eps"), lambda it: partial(_layer_norm, it.eps, *_arrays(it))
    ),
    nn.ReLU: Kind((), lambda it: partial(np.maximum, ZERO)),
    nn.Tanh: Kind((), lambda it: np.tanh),
    nn.LeakyReLU: Kind(("negative_slope",)),
    nn.ELU: Kind(("alpha",)),
    nn.GELU: Kind(("approximate",)),
    nn.Dropout: Kind(("p",)),
    nn.SELU: Kind(),
    nn.SiLU: Kind(),
    nn.Mish: Kind(),
}


def _played_type(layer: nn.Module) -> type[nn.Module]:
    """A layer that differs from a known one only while it trains names that one as `plays_as`."""
    return getattr(type(layer), "plays_as", type(layer))


def describe(layers: nn.Sequential) -> list[list[Any]]:
    """The layers as plain data: each one's class name, then its arguments."""
    rows = []
    for layer in layers:
        name, kind = _played_type(layer).__name__, KINDS.get(_played_type(layer))
        if kind is None:
            known = ", ".join(layer_type.__name__ for layer_type in KINDS)
            raise ValueError(f"A checkpoint cannot describe a {name} layer; it knows {known}.")
        rows.append([name, *(getattr(layer, argument) for argument in kind.arguments)])
        with torch.device("meta"):
            played, own = rebuild(rows[-1:])[0].state_dict().keys(), layer.state_dict().keys()
        if not (played <= own if hasattr(layer, "plays_as") else played == own):
            raise ValueError(f"A checkpoint cannot describe the options of {layer}.")
    return rows


def rebuild(description: list[list[Any]]) -> nn.Sequential:
    """Untrained layers from `describe`'s data. Only the classes in KINDS can come of it."""
    types = {layer_type.__name__: layer_type for layer_type in KINDS}
    return nn.Sequential(*(types[name](*arguments) for name, *arguments in description))


def in_numpy(layers: nn.Sequential) -> list[Function]:
    """Functions that, applied in turn, give what `layers` give in evaluation mode."""
    device = next(layers.parameters()).device
    if device.type != "cpu":
        return [partial(_in_torch, layers, device)]
    functions: list[Function] = []
    for before, layer in pairwise([nn.Identity(), *layers]):
        twin = KINDS[_played_type(layer)].twin
        if own_twin := getattr(type(layer), "twin", None):
            arrays = [parameter.detach().numpy() for parameter in layer.parameters()]
            functions.append(partial(own_twin, layer, *arrays))
        elif type(before) is nn.Linear and type(layer) is nn.ReLU:
            functions[-1] = _linear(before, floor=0.0)
        else:
            functions.append(twin(layer) if twin else partial(_in_torch, layer, device))
    return functions
