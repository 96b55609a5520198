"""What an agent does with whole networks: seeding them, copying them, and looking inside."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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
    training = [module for module in network.modules() if module.training]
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
    with ExitStack() as hooks:
        for layer in network.modules():
            if isinstance(layer, nn.Linear):
                hooks.enter_context(
                    layer.register_forward_hook(lambda *call: outputs.append(call[2]))
                )
        yield outputs


def trainable(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    """The parameters that it moves. A student may have frozen some."""
    return [it for group in optimizer.param_groups for it in group["params"] if it.requires_grad]


def weights(network: nn.Module) -> list[Tensor]:
    """The parameters, and the running statistics of batch norm."""
    tensors = [*network.parameters(), *network.buffers()]
    return [tensor for tensor in tensors if tensor.is_floating_point()]


def target_of[Local: nn.Module](local: Local) -> Local:
    """A frozen copy, to trail behind. The two share one `translator`, if they have one."""
    translator = getattr(local, "translator", None)
    target = copy.deepcopy(local, {id(translator): translator} if translator else {})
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
