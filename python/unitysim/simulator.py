"""What every simulator offers: Unity's view of one brain, as arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np


class Outcome(NamedTuple):
    """What Unity reports after a reset or a step. One row is one agent; the arrays are new.

    As in Unity, a row that is `done` already shows the first observation of its next episode.
    """

    observations: np.ndarray  # float32 (agents, observation_size * stack)
    rewards: np.ndarray  # float32 (agents,)
    done: np.ndarray  # bool (agents,)
    max_reached: np.ndarray  # bool (agents,): the episode ran into its time limit
    global_done: bool  # the client must reset before it steps again


@dataclass(frozen=True)
class Brain:
    """What a build says about its agents in the handshake."""

    name: str
    observation_size: int  # of one frame
    action_size: int  # dimensions, or choices if discrete
    discrete: bool = False
    stack: int = 1
    reset_parameters: Mapping[str, float] = field(default_factory=dict)


class Simulator(ABC):
    """`copies` arms, courts or fields of one task, driven by Unity's random stream."""

    brain: ClassVar[Brain]
    agents_per_copy: ClassVar[int] = 1
    # The names of the arrays that hold everything that changes, the random stream included.
    state_arrays: ClassVar[tuple[str, ...]]
    # Unity never sends this: for each row that was just done, its episode's last observation.
    final_observations: np.ndarray

    def __init__(self, copies: int = 1, seed: int = 0) -> None:
        self.copies = copies
        self.agents = copies * self.agents_per_copy

    @abstractmethod
    def reset(self, parameters: Mapping[str, float] | None = None) -> Outcome:
        """Start new episodes. A reset parameter given once stays for later resets."""

    @abstractmethod
    def step(self, actions: np.ndarray) -> Outcome:
        """Play C-ordered float32 actions: (agents, action_size), or (agents, 1) if discrete."""

    def checked(self, actions: np.ndarray) -> np.ndarray:
        """A copy in the one layout that is compiled. Numba itself checks no bounds."""
        actions = np.array(actions, np.float32, order="C")
        expected = self.agents, 1 if self.brain.discrete else self.brain.action_size
        if actions.shape != expected:
            name = type(self).__name__
            raise ValueError(f"{name} takes actions of shape {expected}, not {actions.shape}.")
        return actions

    def snapshot(self) -> dict[str, np.ndarray]:
        """A copy of the whole state, from which `restore` continues exactly."""
        return {name: getattr(self, name).copy() for name in self.state_arrays}

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        for name in self.state_arrays:
            getattr(self, name)[...] = snapshot[name]
