"""What every simulator offers: Unity's view of its agents, as arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

# NumPy takes these faster than np.float32 and bool, and every step makes several arrays.
FLOAT32, BOOL = np.dtype(np.float32), np.dtype(bool)
MAX_COPIES = 100_000


class Outcome(NamedTuple):
    """What Unity reports after a reset or a step. One row is one agent; the arrays are new.

    As in Unity, a row that is `done` already shows the first observation of its next episode.
    """

    # float32 (agents, observation_size * stack); from a camera, uint8 (agents, height, width, 3)
    observations: np.ndarray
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
    camera: tuple[int, int] | None = None  # its height and width


class Simulator(ABC):
    """`copies` arms, courts or fields of one task, driven by Unity's random stream."""

    # They take equal shares of the rows, in turn, and differ only in their names and choices.
    brains: ClassVar[tuple[Brain, ...]]
    agents_per_copy: ClassVar[int] = 1
    most_copies: ClassVar[int] = MAX_COPIES
    # The names of the arrays that hold everything that changes, the random stream included.
    state_arrays: ClassVar[tuple[str, ...]]
    # Unity never sends this: for each row that was just done, its episode's last observation.
    final_observations: np.ndarray
    jpegs: Sequence[bytes] = ()  # each row's latest picture, as Unity would send it

    def __init__(self, copies: int = 1, seed: int = 0) -> None:
        self.copies, self.brain = copies, self.brains[0]
        self.agents = copies * self.agents_per_copy
        self.action_shape = self.agents, 1 if self.brain.discrete else self.brain.action_size
        camera, size = self.brain.camera, self.brain.observation_size * self.brain.stack
        self.observation_shape = (self.agents, *camera, 3) if camera else (self.agents, size)

    @abstractmethod
    def reset(self, parameters: Mapping[str, float] | None = None) -> Outcome:
        """Start new episodes. A reset parameter given once stays for later resets."""

    @abstractmethod
    def step(self, actions: np.ndarray) -> Outcome:
        """Play C-ordered float32 actions: (agents, action_size), or (agents, 1) if discrete."""

    def checked(self, actions: np.ndarray) -> np.ndarray:
        """The actions in the one layout that is compiled. Numba itself checks no bounds."""
        actions = np.asarray(actions, FLOAT32)
        if actions.shape != self.action_shape:
            name, expected = type(self).__name__, self.action_shape
            raise ValueError(f"{name} takes actions of shape {expected}, not {actions.shape}.")
        return actions if actions.flags.carray else actions.copy()

    def outcome(
        self,
        observations: np.ndarray,
        rewards: np.ndarray,
        done: bool = False,
        global_done: bool = False,
    ) -> Outcome:
        """An outcome in which either nobody is done, or everybody has reached the time limit."""
        flags = np.ones(self.agents, BOOL) if done else np.zeros(self.agents, BOOL)
        # The same as Outcome(...), without a call through the named tuple's Python constructor.
        return tuple.__new__(Outcome, (observations, rewards, flags, flags.copy(), global_done))

    def snapshot(self) -> dict[str, np.ndarray]:
        """A copy of the whole state, from which `restore` continues exactly."""
        return {name: getattr(self, name).copy() for name in self.state_arrays}

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        for name in self.state_arrays:
            getattr(self, name)[...] = snapshot[name]
