"""One step of experience, as agents take it in, and a batch of it, as they learn from it."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit

# How a row's transition ends.
CONTINUES = 0
TERMINATED = 1  # a true ending: nothing more is to come
TRUNCATED = 2  # a time limit; `next_states` is the episode's last observation
UNSEEN = 3  # a time limit whose last observation was never sent, as in Unity: of no use


class Step(NamedTuple):
    """One transition for each agent, raw, as C-ordered arrays."""

    states: np.ndarray  # float32 (agents, state_size)
    actions: np.ndarray  # float32 (agents, action_size), or (agents, 1) if discrete
    rewards: np.ndarray  # float32 (agents,)
    next_states: np.ndarray  # float32 (agents, state_size)
    endings: np.ndarray  # int8 (agents,): one of the four above

    def by_team(self, size: int) -> Step:
        """A row for each team: its players' values side by side, and the sum of their rewards."""
        states, actions, rewards, next_states, endings = (
            values.reshape(len(values) // size, -1) for values in self
        )
        return Step(states, actions, rewards.sum(1), next_states, endings.max(1))


class Dones(np.ndarray):
    """Booleans, as in the course, that also tell how each row ended. `drlnd.train` gives these."""

    endings: np.ndarray | None = None  # None in anything that is computed from them

    @classmethod
    def of(cls, endings: np.ndarray) -> Dones:
        dones = (endings != CONTINUES).view(cls)
        dones.endings, dones.flags.writeable = endings, False
        return dones


class Batch(NamedTuple):
    """Raw transitions of up to n steps each, as tensors."""

    states: torch.Tensor  # (batch, state_size)
    actions: torch.Tensor  # (batch, action_size), or (batch, 1) if discrete
    rewards: torch.Tensor  # (batch,): the discounted sum over the transition's k steps
    next_states: torch.Tensor  # (batch, state_size), k steps later
    discounts: torch.Tensor  # (batch,): gamma^k, or 0 after a true ending
    weights: torch.Tensor | None = None  # (batch,): importance weights, if drawn by priority

    def mean(self, losses: torch.Tensor) -> torch.Tensor:
        """The mean of losses whose last axis is the batch, each under its importance weight."""
        return (losses if self.weights is None else self.weights * losses).mean()


def as_rows(name: str, values: Any, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """`values` as an array of that shape. Only axes of length 1 may differ."""
    array: np.ndarray = np.ascontiguousarray(values, dtype)
    if array.shape == shape:
        return array
    if array.squeeze().shape != _squeezed(shape):
        raise ValueError(
            f"{name} has shape {array.shape}, but an agent built with num_agents={shape[0]} "
            f"needs {shape}: give all agents' rows in one call, and set num_agents to match."
        )
    return array.reshape(shape)


def check_rows(shape: tuple[int, ...], num_agents: int) -> None:
    """Exploring takes a row for every agent; or, if there is one agent, its row alone."""
    if (rows := shape[0] if len(shape) > 1 else 1) != num_agents:
        raise ValueError(
            f"act() was given {rows} rows to explore with, but the agent was built with "
            f"num_agents={num_agents}: give all agents' rows in one call, and set it to match."
        )


@cache
def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def endings_of(dones: np.ndarray, time_limits: np.ndarray, final: bool) -> np.ndarray:
    """How each row's transition ends. `final`: the episodes' last observations were sent."""
    endings = dones.astype(np.int8)  # CONTINUES or TERMINATED
    endings[time_limits] = TRUNCATED if final else UNSEEN
    return endings


@njit(cache=True)
def add_to(totals: np.ndarray, rewards: np.ndarray) -> None:
    """`totals += rewards`, which NumPy is slow at when their precisions differ."""
    for row in range(len(totals)):
        totals[row] += rewards[row]


@njit(cache=True)
def clipped(actions: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """NumPy's own takes five times as long over so few numbers. NaN stays NaN."""
    result = actions.copy()
    for row in result.reshape(-1, len(low)):
        for part, value in enumerate(row):
            row[part] = (
                low[part] if value < low[part] else high[part] if value > high[part] else value
            )
    return result
