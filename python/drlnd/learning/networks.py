"""Building networks, and the two ways their weights move: by gradient, and towards a twin."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Generic, Literal, TypeVar

import torch
from torch import Tensor, nn

from drlnd.learning.policy import Network

Norm = Literal["batch", "layer"]
AnyNetwork = TypeVar("AnyNetwork", bound=Network)


class DivergedError(ArithmeticError):
    """Learning has produced something that is not a number."""


def hidden_layers(
    sizes: Sequence[int], norm: Norm | None = None, activation: type[nn.Module] = nn.ReLU
) -> list[nn.Module]:
    """Activated linear layers through `sizes`. Only the first is normalised."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), activation()]
    if layers and norm == "layer":
        layers.insert(1, nn.LayerNorm(sizes[1]))  # before the activation
    if layers and norm == "batch":
        layers.insert(2, nn.BatchNorm1d(sizes[1]))  # after it
    return layers


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Networks built inside start from the seed, and torch's own generator is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def running_statistics(network: nn.Module) -> Iterator[None]:
    """Inside, batch norm uses its running statistics, and does not move them."""
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d)]
    for norm in norms:
        norm.eval()
    try:
        yield
    finally:
        for norm in norms:
            norm.train()


class Optimizer(torch.optim.Adam):
    """Adam, with the whole of a gradient step in one call."""

    def __init__(
        self, network: nn.Module, *, weight_decay: float = 0.0, epsilon: float = 1e-8
    ) -> None:
        super().__init__(network.parameters(), eps=epsilon, weight_decay=weight_decay, fused=True)

    def minimise(self, loss: Tensor, learning_rate: float, max_norm: float | None = None) -> float:
        """Step this network, and no other, down the loss. Returns the loss."""
        value = loss.item()
        if not math.isfinite(value):
            raise DivergedError(f"A loss became {value}")
        (group,) = self.param_groups
        group["lr"] = learning_rate
        for parameter in group["params"]:
            parameter.grad = None
        loss.backward(inputs=group["params"])
        if max_norm is not None:
            nn.utils.clip_grad_norm_(group["params"], max_norm, foreach=True)
        self.step()
        return value


class Target(Generic[AnyNetwork]):
    """Keeps `network`, a frozen copy that trails the one being trained."""

    def __init__(self, local: AnyNetwork) -> None:
        shared = {id(local.translator): local.translator}
        self.network = copy.deepcopy(local, shared).requires_grad_(False).eval()
        self._trailing, self._leading = _floats(self.network), _floats(local)
        # Weights loaded into the local network must not be trained towards an untrained target.
        local.register_load_state_dict_post_hook(self._catch_up)

    def follow(self, tau: float) -> None:
        """target <- target + tau (local - target), running statistics included."""
        with torch.no_grad():
            torch._foreach_lerp_(self._trailing, self._leading, tau)

    def _catch_up(self, *hook_arguments: object) -> None:
        self.follow(1.0)


def _floats(network: nn.Module) -> list[Tensor]:
    tensors = [*network.parameters(), *network.buffers()]
    return [tensor for tensor in tensors if tensor.is_floating_point()]
