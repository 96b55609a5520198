"""Soccer as a Gymnasium `VectorEnv`, in which one team plays and the other is part of the task."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from unityagents import AllBrainInfo, UnityEnvironment

BRAINS = ["GoalieBrain", "StrikerBrain"]
CHOICES = 4, 6  # of each


class Match(VectorEnv):
    """One row is one field's team: its goalie's observations, then its striker's.

    An action is 6 * the goalie's choice + the striker's, and the reward is the sum of theirs. The
    team is red on the first field, blue on the next, and changes colour after each episode.
    """

    kept = "teams", "colours", "draws"

    def __init__(self, unity: UnityEnvironment, train_mode: bool = True) -> None:
        self.unity, self.train_mode = unity, train_mode
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        # From the other team's rows to its actions. None plays at random.
        self.opponent: Callable[[np.ndarray], Any] | None = None
        self.teams = self._new_episodes()  # (fields, red and blue, observations)
        self.num_envs, _, state_size = self.teams.shape
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (state_size,))
        self.single_action_space = spaces.Discrete(CHOICES[0] * CHOICES[1])
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.fields = np.arange(self.num_envs)
        self.colours = self.fields % 2
        self.draws = np.zeros(2, np.int64)  # the seed of random play, and the steps since
        self._is_fresh = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """`seed` is for random play. Unity is seeded when it starts."""
        if not self._is_fresh:
            self.teams[:] = self._new_episodes()
        if seed is not None:
            self.draws[:] = seed, 0
        self._is_fresh = False
        return self.teams[self.fields, self.colours], {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        ours, theirs = (self.fields, self.colours), (self.fields, 1 - self.colours)
        both = np.empty((self.num_envs, 2))
        both[ours], both[theirs] = np.ravel(actions), self._oppose(self.teams[theirs])
        infos = self.unity.step(dict(zip(BRAINS, divmod(both.ravel(), CHOICES[1]), strict=True)))
        self.teams[:] = _by_team(infos)
        goalies, strikers = (infos[name] for name in BRAINS)
        rewards = np.add(goalies.rewards, strikers.rewards, dtype=np.float32).reshape(-1, 2)[ours]
        done, timed_out = np.array(goalies.local_done[::2]), np.array(goalies.max_reached[::2])
        self.colours ^= done
        return self.teams[self.fields, self.colours], rewards, done & ~timed_out, timed_out, {}

    def _new_episodes(self) -> np.ndarray:
        # A simulator has no window to slow down for, and would warn of that.
        return _by_team(self.unity.reset(self.train_mode or self.unity.simulator is not None))

    def _oppose(self, states: np.ndarray) -> Any:
        if self.opponent:
            return self.opponent(states)
        self.draws[1] += 1
        return np.random.default_rng(self.draws).integers(CHOICES[0] * CHOICES[1], size=len(states))


def _by_team(infos: AllBrainInfo) -> np.ndarray:
    rows = np.hstack([infos[name].vector_observations for name in BRAINS], dtype=np.float32)
    return rows.reshape(len(rows) // 2, 2, -1)
