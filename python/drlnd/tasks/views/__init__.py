"""Views: task knowledge, as pure functions of what the real build also sends.

A view is ordinary torch code, and part of the networks that use it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from torch import Tensor

from drlnd.naming import find_named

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
    """What the layers see in place of raw observations, and how their outputs become actions."""

    state_size: int
    action_size: int
    # (rows, state_size) -> (rows, features), each of a size near 1
    features: Callable[[Tensor], Tensor]
    # (rows, state_size) -> orthogonal (rows, action_size, action_size): action = frame @ output
    frames: Callable[[Tensor], Tensor] | None = None
    mirror: Mirror | None = None  # replay shows half of each batch in it


def find_view(name: str) -> View:
    """One of ours by its name, or anyone's as module:NAME."""
    if name in NAMES:
        return import_module(f"{__name__}.{name}").VIEW
    if ":" not in name:
        raise ValueError(f"the views are {', '.join(NAMES)}, None, and your own as module:NAME")
    if not isinstance(view := find_named(name), View):
        raise ValueError(f"{name} is not a drlnd.View")
    return view
