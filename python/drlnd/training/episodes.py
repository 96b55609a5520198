"""Stepping an environment, and scoring its episodes in the order in which they began."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from numba import njit

from drlnd.learning.experience import Dones, add_to, as_rows, endings_of
from drlnd.stateful import Stateful
from drlnd.tasks.arena import Arena
from unityagents.log import warn_once

LONGEST_EPISODE = 100_000  # steps, in an environment that states no time limit
LOST_REWARD = (
    "Unity's build has sent a reward that is not a number, as it is known to now and then. That is "
    "not your agent's fault. Each such reward counts as 0, and the run goes on."
)


class NotANumberError(ValueError):
    """The environment has sent NaN or an infinity."""


class Episodes(Stateful):
    """Plays on all courts at once. A court is the rows that share one episode.

    A short episode waits for the longer ones that began before it. Otherwise the latest 100
    would be mostly short ones, and in Tennis short means lost.
    """

    saved = ("states", "returns", "playing", "finished", "begun", "taken")

    def __init__(self, arena: Arena, seed: int) -> None:
        self.env, self.task = arena.env, arena.task
        self.courts = 1 if self.task.pooled else arena.rows // self.task.team_size
        self.states = np.array(self.env.reset(seed=seed)[0], np.float32)
        check_finite(self.states, np.zeros(arena.rows))
        self.longest = math.inf if arena.has_time_limit else LONGEST_EPISODE
        self.waited = 0  # steps since an episode was last taken
        self.returns = np.zeros(arena.rows)
        self.playing = list(range(self.courts))  # the number of each court's episode
        self.finished: dict[int, tuple[int, float]] = {}  # by number: court and score
        self.begun, self.taken = self.courts, 0
        self.environment_seconds = 0.0
        self.none_done = Dones.of(np.zeros(arena.rows, np.int8))

    def step(
        self, act: Callable[[np.ndarray], Any], learn: Callable[..., None] | None = None
    ) -> bool:
        """One step of every row. `learn` is called as `agent.step` is. True if all rows ended."""
        states, self.waited = self.states, self.waited + 1
        if self.waited > self.longest:
            raise ValueError(
                f"An episode has not ended in {LONGEST_EPISODE:,} steps. Give the environment a "
                "time limit: gymnasium.wrappers.TimeLimit(env, max_episode_steps)."
            )
        actions = act(states)
        start = perf_counter()
        next_states, rewards, terminated, truncated, info = self.env.step(actions)
        self.environment_seconds += perf_counter() - start
        next_states = as_rows("next_states", next_states, states.shape)
        if not are_finite(next_states, rewards):
            if self.task.loses_rewards and np.isfinite(next_states).all():
                warn_once(LOST_REWARD)
                rewards = np.nan_to_num(rewards, posinf=0, neginf=0)
            check_finite(next_states, rewards)
        self.states = next_states
        add_to(self.returns, rewards)
        dones = self.none_done
        if True in terminated.tobytes() + truncated.tobytes():  # ten times as quick as `any`
            terminated, truncated = terminated.astype(bool), truncated.astype(bool)
            ended, final = terminated | truncated, "final_obs" in info
            if final:
                next_states = next_states.copy()
                next_states[ended] = np.stack(info["final_obs"][ended])
                check_finite(next_states, rewards)
            dones = Dones.of(
                endings_of(ended, truncated & ~terminated if final else truncated, final)
            )
        if learn:
            learn(states, actions, rewards, next_states, dones)
        if dones is self.none_done:
            return False
        self._score(ended)
        return bool(ended.all())

    def take(self) -> tuple[int, float] | None:
        """The court and score of the oldest episode not yet taken, if it has finished."""
        episode = self.finished.pop(self.taken, None)
        if episode:
            self.taken, self.waited = self.taken + 1, 0
        return episode

    def restart(self, states: np.ndarray) -> None:
        """The episodes under way are lost; their courts begin again from `states`."""
        self.states, self.returns[:] = states, 0

    def _score(self, dones: np.ndarray) -> None:
        returns = self.returns.reshape(self.courts, -1)
        for court in np.flatnonzero(dones.reshape(self.courts, -1).any(1)).tolist():
            score = returns[court].mean() if self.task.pooled else returns[court].max()
            self.finished[self.playing[court]] = court, float(score)
            self.playing[court] = self.begun
            self.begun += 1
            returns[court] = 0


def check_finite(observations: np.ndarray, rewards: np.ndarray) -> None:
    for name, values in (("an observation", observations), ("a reward", rewards)):
        for row, *place in np.argwhere(~np.isfinite(values)).tolist():
            where = "".join(f" at index {index}" for index in place)
            raise NotANumberError(
                f"The environment gave agent {row} {name} with {values[row, *place]}{where}, "
                "which nothing can be learnt from."
            )


@njit(cache=True)
def are_finite(observations: np.ndarray, rewards: np.ndarray) -> bool:
    """At every step, where NumPy would take as long as the physics."""
    finite = True
    for value in observations.ravel():
        finite &= abs(value) < np.inf
    for reward in rewards:
        finite &= abs(reward) < np.inf
    return finite
