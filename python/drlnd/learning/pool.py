"""Self-play's opponents: an actor's earlier selves."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

from drlnd.learning import networks
from drlnd.stateful import Stateful


class Pool(Stateful):
    """The weights of the last `size` selves. `network()` is the one that was last drawn.

    Against its present self alone, a policy goes in circles, and forgets how to beat the old ones.
    """

    saved = ("selves", "added", "drawn")

    def __init__(self, actor: nn.Module, size: int) -> None:
        frozen = copy.deepcopy(actor).requires_grad_(False).eval()
        self.network = lambda: frozen  # out of sight, or it would be saved as the agent's
        self.selves = torch.zeros(size, len(_flattened(actor)))
        self.added = self.drawn = 0
        self.add(actor)

    def add(self, actor: nn.Module) -> None:
        self.selves[self.added % len(self.selves)] = _flattened(actor)
        self.added += 1
        self._take(self.drawn)

    def draw(self, random: np.random.Generator) -> None:
        self._take(int(random.integers(min(self.added, len(self.selves)))))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._take(self.drawn)

    def _take(self, index: int) -> None:
        self.drawn, weights = index, networks.weights(self.network())
        parts = self.selves[index].split([weight.numel() for weight in weights])
        for weight, part in zip(weights, parts, strict=True):
            weight.copy_(part.view_as(weight))


def _flattened(actor: nn.Module) -> torch.Tensor:
    return nn.utils.parameters_to_vector(networks.weights(actor)).detach()
