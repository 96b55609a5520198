"""Views: task knowledge, as pure functions of what the real build also sends."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

NAMES = ("reacher", "tennis", "banana")  # each is a module here that defines VIEW


@dataclass(frozen=True)
class Mirror:
    """A symmetry of a task with discrete actions: a mirrored transition is just as true."""

    order: np.ndarray  # a mirrored observation is observation[order] * signs
    signs: np.ndarray
    actions: np.ndarray  # each action's mirror image

    def reflect(self, states: np.ndarray, actions: np.ndarray, next_states: np.ndarray) -> None:
        """Mirror transitions in place."""
        for observations in (states, next_states):
            observations[:] = observations.take(self.order, axis=1) * self.signs
        actions[:] = self.actions[actions.astype(int)]


@dataclass(frozen=True)
class View:
    """What the networks see in place of raw observations, and how their outputs become actions."""

    name: str
    state_size: int
    action_size: int
    feature_size: int
    # float32 (rows, state_size) -> (rows, feature_size), each of a size near 1
    features: Callable[[np.ndarray], np.ndarray]
    # (rows, state_size) -> orthogonal (rows, action_size, action_size): action = frame @ output
    frames: Callable[[np.ndarray], np.ndarray] | None = None
    mirror: Mirror | None = None  # replay shows half of each batch in it


def find_view(name: str) -> View:
    if name not in NAMES:
        raise ValueError(f"the views are {', '.join(NAMES)} and None")
    return import_module(f"{__name__}.{name}").VIEW
