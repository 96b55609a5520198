"""Building networks, and the target copies that trail them."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Generic, Literal, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from drlnd.learning.policy import Network

Norm = Literal["batch", "layer"]
AnyNetwork = TypeVar("AnyNetwork", bound=Network)
_batch_norms: WeakKeyDictionary[nn.Module, list[nn.BatchNorm1d]] = WeakKeyDictionary()


def hidden_layers(
    sizes: Sequence[int],
    norm: Norm | None = None,
    activation: type[nn.Module] = nn.ReLU,
    linear: Callable[[int, int], nn.Module] = nn.Linear,
) -> list[nn.Module]:
    """Activated linear layers through `sizes`. Only the first is normalised."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [linear(inputs, outputs), activation()]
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
    norms = _batch_norms.get(network)
    if norms is None:  # walking a network takes as long as running it
        found = (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d))
        norms = _batch_norms[network] = list(found)
    for norm in norms:
        norm.eval()
    try:
        yield
    finally:
        for norm in norms:
            norm.train()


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
