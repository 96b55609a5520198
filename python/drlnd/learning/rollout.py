"""The memory of an on-policy agent: the last few steps of every arm, used once and forgotten."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from drlnd.learning.experience import CONTINUES, TRUNCATED, Step, check_rows
from drlnd.learning.memory import check_fits_memory
from drlnd.stateful import Stateful

MAX_TRANSITIONS = 2**20


class Rollout(Stateful):
    """Arrays of (steps, agents, ...), filled one step at a time straight across episodes."""

    saved = ("states", "samples", "rewards", "next_states", "endings", "returns", "filled")

    def __init__(self, steps: int, num_agents: int, state_size: int, sample_size: int) -> None:
        if steps * num_agents > MAX_TRANSITIONS:
            raise ValueError(
                f"rollout_steps={steps:,} with {num_agents:,} agents is more than the "
                f"{MAX_TRANSITIONS:,} transitions that a rollout can hold."
            )
        check_fits_memory(f"rollout_steps={steps:,}", 3 * 4 * steps * num_agents * state_size)
        self.states = np.zeros((steps, num_agents, state_size), np.float32)
        self.next_states = np.zeros_like(self.states)
        self.samples = np.zeros((steps, num_agents, sample_size), np.float32)
        self.rewards = np.zeros((steps, num_agents), np.float32)
        self.endings = np.zeros((steps, num_agents), np.int8)
        self.returns = np.zeros(num_agents, np.float32)  # running, as of the last rollout's end
        self.filled = 0
        self._played: tuple[bytes, bytes] | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    def begin_step(self, states: Any, samples: np.ndarray, actions: np.ndarray) -> None:
        """Keep what the policy drew. Its `actions` are clipped, so they no longer tell."""
        states = np.asarray(states, np.float32)
        check_rows(states.shape, len(self.returns))
        self.states[self.filled], self.samples[self.filled] = states, samples
        self._played = states.tobytes(), np.asarray(actions, np.float32).tobytes()

    def finish_step(self, step: Step) -> None:
        if self._played != (step.states.tobytes(), step.actions.tobytes()):
            raise ValueError(
                "PPO learns only from its own exploring actions: give step() the states and the "
                "actions of the last act(states), unchanged and for all agents in one call."
            )
        self._played, now = None, self.filled
        self.rewards[now], self.next_states[now] = step.rewards, step.next_states
        self.endings[now] = step.endings
        self.filled += 1

    def cut(self) -> None:
        """The episodes under way are given up, which to the learner is a time limit."""
        if self.filled:
            latest = self.endings[self.filled - 1]
            latest[latest == CONTINUES] = TRUNCATED
        else:
            self.returns[:] = 0


class Lesson(NamedTuple):
    """What is learnt from a rollout, or from a part of it. The first axis is the transition."""

    states: Tensor
    samples: Tensor  # what the actor drew, unclipped
    log_probabilities: Tensor  # of those, under the policy that drew them
    advantages: Tensor
    returns: Tensor  # the critic's targets

    def minibatches(
        self, size: int, random: np.random.Generator, team_size: int
    ) -> Iterator[Lesson]:
        """One epoch, shuffled, in equal parts as near to `size` as can be. Teams stay together."""
        teams = random.permutation(len(self.states) // team_size)
        parts = min(len(teams), max(1, round(len(self.states) / size)))
        for part in np.array_split(teams, parts):
            yield self.pick(part, team_size)

    def pick(self, teams: np.ndarray, team_size: int) -> Lesson:
        rows = (teams[:, None] * team_size + np.arange(team_size)).ravel()
        index = torch.as_tensor(rows, device=self.states.device)
        return Lesson(*(column.index_select(0, index) for column in self))
