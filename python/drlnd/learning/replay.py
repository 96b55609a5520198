"""The replay buffer, shared by all arms, with n-step returns."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numba import njit

from drlnd.learning.experience import CONTINUES, TERMINATED, UNSEEN, Batch, Step
from drlnd.learning.frames import FrameStore, packed_size
from drlnd.learning.memory import check_fits_memory
from drlnd.stateful import Stateful
from drlnd.tasks.pixels import Pixels

# What a slot's link holds when it is not the slot of the same arm's next transition.
OPEN = -1  # nothing follows, or not yet
FINAL = -2  # the episode truly ended here


class Sample(NamedTuple):
    """Raw transitions of up to n steps each."""

    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray  # r_0 + gamma r_1 + ... + gamma^(k-1) r_(k-1)
    next_states: np.ndarray
    discounts: np.ndarray  # gamma^k, or 0 after a true ending
    slots: np.ndarray
    weights: np.ndarray | None = None  # importance weights, if drawn by priority

    def to(self, device: torch.device) -> Batch:
        arrays = self[:5] if self.weights is None else (*self[:5], self.weights)
        return Batch(*(torch.as_tensor(array, device=device) for array in arrays))


class ReplayBuffer(Stateful):
    """A ring of single transitions, each linked to the same arm's next one.

    A window is gathered when it is drawn, by following links. So it cannot cross arms, episodes
    or the write position, and a window cut to k steps is simply discounted by gamma^k.
    """

    saved: ClassVar[tuple[str, ...]] = ("added", "latest")

    def __init__(
        self,
        capacity: int,
        state_size: int,
        action_size: int,
        *,
        num_agents: int,
        n_step: int,
        gamma: float,
        random: np.random.Generator,
        pixels: Pixels | None = None,
    ) -> None:
        state_size = packed_size(pixels) if pixels else state_size
        width = 2 * state_size + action_size + 1  # state, action, reward, next state
        needed = capacity * (4 * width + 8 + (math.prod(pixels.picture) if pixels else 0))
        check_fits_memory(f"buffer_size={capacity:,}", needed)
        if capacity < 2 * num_agents:
            raise ValueError(f"buffer_size={capacity} is too small for {num_agents} agents.")
        self.capacity, self.state_size = capacity, state_size
        self.n_step, self.gamma, self.random = n_step, gamma, random
        self.table = np.zeros((capacity, width), np.float32)
        self.links = np.zeros(capacity, np.int64)
        self.latest = np.full(num_agents, OPEN)  # each arm's newest slot in its current episode
        self.added = 0
        self.frames = FrameStore(pixels, capacity, num_agents) if pixels else None

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, step: Step) -> None:
        step = self.frames.packed(step) if self.frames else step
        self.added = _write(self.table, self.links, self.latest, self.added, *step)

    def close_windows(self) -> None:
        """What is added next belongs to new episodes."""
        self.latest[:] = OPEN

    def sample(self, batch_size: int, beta: float = 1.0) -> Sample:
        """Every transition is as likely, so `beta` has no bias to undo."""
        return self.gather(self.random.integers(len(self), size=batch_size))

    def reprioritise(self, slots: np.ndarray, errors: Any) -> None:
        """Uniform replay takes no notice of errors."""

    def gather(self, slots: np.ndarray) -> Sample:
        windows = _gather(self.table, self.links, slots, self.state_size, self.n_step, self.gamma)
        sample = Sample(*windows, slots=slots)
        if not self.frames:
            return sample
        states, next_states = map(self.frames.unpacked, (sample.states, sample.next_states))
        return sample._replace(states=states, next_states=next_states)

    def saved_names(self) -> tuple[str, ...]:
        return (*self.saved, "frames") if self.frames else self.saved

    def state_dict(self) -> dict[str, Any]:
        filled = {name: getattr(self, name)[: len(self)] for name in ("table", "links")}
        return super().state_dict() | {name: torch.from_numpy(filled[name]) for name in filled}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.table[: len(self)] = state["table"].numpy()
        self.links[: len(self)] = state["links"].numpy()


@njit(cache=True, inline="always")
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for index in range(len(source)):  # several times as fast as Numba's slice assignment
        destination[index] = source[index]


@njit(cache=True)
def _write(
    table: np.ndarray,
    links: np.ndarray,
    latest: np.ndarray,
    added: int,
    states: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    next_states: np.ndarray,
    endings: np.ndarray,
) -> int:
    size = states.shape[1]
    for arm, ending in enumerate(endings):
        slot = added % len(table)
        if ending != UNSEEN:
            _copy(states[arm], table[slot])
            _copy(actions[arm], table[slot, size:])
            table[slot, -size - 1] = rewards[arm]
            _copy(next_states[arm], table[slot, -size:])
            links[slot] = FINAL if ending == TERMINATED else OPEN
            if latest[arm] != OPEN:
                links[latest[arm]] = slot
            added += 1
        latest[arm] = slot if ending == CONTINUES else OPEN
    return added


@njit(cache=True)
def _gather(
    table: np.ndarray, links: np.ndarray, slots: np.ndarray, size: int, n_step: int, gamma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    count = len(slots)
    states, next_states = np.empty((count, size), np.float32), np.empty((count, size), np.float32)
    actions = np.empty((count, table.shape[1] - 2 * size - 1), np.float32)
    rewards, discounts = np.empty(count, np.float32), np.empty(count, np.float32)
    for row, first in enumerate(slots):
        last, total, discount = first, table[first, -size - 1], gamma
        for _ in range(n_step - 1):
            if links[last] < 0:
                break
            last = links[last]
            total += discount * table[last, -size - 1]
            discount *= gamma
        _copy(table[first, :size], states[row])
        _copy(table[first, size : -size - 1], actions[row])
        _copy(table[last, -size:], next_states[row])
        rewards[row], discounts[row] = total, 0.0 if links[last] == FINAL else discount
    return states, actions, rewards, next_states, discounts
