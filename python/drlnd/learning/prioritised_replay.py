"""Prioritised experience replay (Schaul et al., 2016), proportional variant."""

from typing import Any

import numpy as np
import torch
from numba import njit

from drlnd.learning.experience import Step
from drlnd.learning.replay import ReplayBuffer, Sample

LEAST_ERROR = 1e-3  # the paper's epsilon: no transition becomes impossible to draw


class PrioritisedReplay(ReplayBuffer):
    """Draws a transition in proportion to (|error| + epsilon)^alpha."""

    saved = (*ReplayBuffer.saved, "tree", "highest")

    def __init__(self, *sizes: int, alpha: float, **settings: Any) -> None:
        super().__init__(*sizes, **settings)
        self.alpha = alpha
        # A sum tree: node i holds the sum of nodes 2i and 2i + 1; slot s is node capacity + s.
        self.tree = np.zeros(2 * self.capacity)
        self.highest = 1.0

    def add(self, step: Step) -> None:
        first = self.added
        super().add(step)
        slots = np.arange(first, self.added) % self.capacity
        _assign(self.tree, slots, np.full(len(slots), self.highest))

    def sample(self, batch_size: int, beta: float = 1.0) -> Sample:
        """One draw from each of `batch_size` equal parts of the total priority."""
        shares = (np.arange(batch_size) + self.random.random(batch_size)) / batch_size
        slots = _find(self.tree, shares)
        # (N P)^-beta over its maximum in the batch: N and the total cancel.
        weights = self.tree[self.capacity + slots] ** -beta
        return self.gather(slots)._replace(weights=(weights / weights.max()).astype(np.float32))

    def reprioritise(self, slots: np.ndarray, errors: Any) -> None:
        """`errors` are before any importance weight: (batch,), or (critics, batch)."""
        sizes = torch.as_tensor(errors).detach().cpu().double().abs()
        priorities = (sizes.numpy().reshape(-1, len(slots)).mean(0) + LEAST_ERROR) ** self.alpha
        self.highest = max(self.highest, float(priorities.max()))
        _assign(self.tree, slots, priorities)


@njit(cache=True)
def _assign(tree: np.ndarray, slots: np.ndarray, priorities: np.ndarray) -> None:
    for index, slot in enumerate(slots):
        node = len(tree) // 2 + slot
        tree[node] = priorities[index]
        while node > 1:  # summed afresh, so that neither duplicates nor rounding can drift
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@njit(cache=True)
def _find(tree: np.ndarray, shares: np.ndarray) -> np.ndarray:
    capacity, slots = len(tree) // 2, np.empty(len(shares), np.int64)
    for index, share in enumerate(shares):
        node, mass = 1, share * tree[1]
        while node < capacity:
            node *= 2
            if mass >= tree[node] and tree[node + 1] > 0:  # never step into an empty branch
                mass -= tree[node]
                node += 1
        slots[index] = node - capacity
    return slots
