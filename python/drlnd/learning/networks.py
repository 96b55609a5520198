"""What an agent does with whole networks: seeding them, copying them, and looking inside."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from operator import is_
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Networks built inside start from the seed, and torch's own generator is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Inside, dropout is off, and batch norm uses its running statistics without moving them."""
    training = [module for module in (network, *_contents(network).modules) if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


@contextmanager
def linear_outputs(network: nn.Module) -> Iterator[list[Tensor]]:
    """Inside, a list gathers the output of each linear layer that runs."""
    outputs: list[Tensor] = []
    hooks = [
        layer.register_forward_hook(lambda *call: outputs.append(call[2]))
        for layer in (network, *_contents(network).modules)
        if isinstance(layer, nn.Linear)
    ]
    try:
        yield outputs
    finally:
        for hook in hooks:
            hook.remove()


def trainable(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    """The parameters that it moves. A student may have frozen some."""
    return [it for group in optimizer.param_groups for it in group["params"] if it.requires_grad]


def weights(network: nn.Module) -> list[Tensor]:
    """The parameters, and the running statistics of batch norm."""
    return _contents(network).weights.copy()


def target_of[Local: nn.Module](local: Local) -> Local:
    """A frozen copy, to trail behind. The two share one `translator`, if they have one."""
    shared = local.get_submodule("translator").modules() if hasattr(local, "translator") else ()
    target = copy.deepcopy(local, {id(module): module for module in shared})
    # Weights loaded into the local network must not be trained towards an untrained target.
    local.register_load_state_dict_post_hook(_CatchUp(target))
    return target.requires_grad_(False).eval()


class _CatchUp:
    def __init__(self, target: nn.Module) -> None:
        self.target = target

    @torch.no_grad()
    def __call__(self, local: nn.Module, keys: object) -> None:
        for trailing, leading in zip(weights(self.target), weights(local), strict=True):
            trailing.copy_(leading)


class _Contents:
    """What is inside a network. To list it anew at each use would take a sixth of an update."""

    def __init__(self, network: nn.Module) -> None:
        _, *self.modules = network.modules()  # without the network, which would never be freed
        tensors = chain(network.parameters(), network.buffers())
        self.weights = [tensor for tensor in tensors if tensor.is_floating_point()]
        # A module keeps its parts in dictionaries. Its other ones, for hooks, are ordered.
        attributes = (it for module in network.modules() for it in vars(module).values())
        self.tables = [it for it in attributes if type(it) is dict or (isinstance(it, dict) and it)]
        self.parts = self.parts_now()

    def parts_now(self) -> list[object]:
        return [*chain.from_iterable(map(dict.values, self.tables))]

    def hold(self) -> bool:
        parts = self.parts_now()
        return len(parts) == len(self.parts) and all(map(is_, parts, self.parts, strict=True))


_known: WeakKeyDictionary[nn.Module, _Contents] = WeakKeyDictionary()


def _contents(network: nn.Module) -> _Contents:
    if not ((contents := _known.get(network)) and contents.hold()):
        contents = _known[network] = _Contents(network)
    return contents
