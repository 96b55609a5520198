"""A simulator as a native `VecEnv`, with our view and our scoring rule."""

import time
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

import unitysim
from drlnd.tasks.task import TASKS
from peers.views import numpy_view


class SimulatorEnv(VecEnv):
    """No Python runs for each row, except at the end of an episode."""

    render_mode = None

    def __init__(self, name: str, seed: int, view: str | None, reward_scale: float = 1) -> None:
        self.simulator = unitysim.make(name, seed)
        self.view, self.reward_scale = numpy_view(view) if view else None, reward_scale
        brain, rows = self.simulator.brain, self.simulator.agents
        size = self.features(np.ones((1, brain.observation_size * brain.stack), "f")).shape[1]
        choices = brain.action_size
        actions = spaces.Discrete(choices) if brain.discrete else spaces.Box(-1, 1, (choices,))
        super().__init__(rows, spaces.Box(-np.inf, np.inf, (size,)), actions)
        self.no_news: list[dict[str, Any]] = [{} for _ in range(rows)]
        self.steps, self.seconds = 0, 0.0  # in the simulator

        self.task = TASKS[type(self.simulator).__name__]
        self.courts = 1 if self.task.pooled else rows // self.task.team_size
        self.returns = np.zeros(rows)
        self.playing = list(range(self.courts))  # the number of each court's episode
        self.episodes: list[tuple[int, float] | None] = [None] * self.courts  # court and score
        self.best_return = -np.inf  # the mean of the rows that ended together

    def features(self, states: np.ndarray) -> np.ndarray:
        return self.view.features(states) if self.view else states

    def reset(self) -> np.ndarray:
        self.states = self.simulator.reset().observations
        return self.features(self.states)

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions.reshape(self.num_envs, -1)
        if self.view and self.view.frames:  # the simulator clips what comes of this
            self.actions = (self.view.frames(self.states) @ self.actions[..., None])[..., 0]

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        start = time.perf_counter()
        self.states, rewards, dones, timeouts, must_reset = self.simulator.step(self.actions)
        self.seconds += time.perf_counter() - start
        self.steps += 1
        self.returns += rewards
        news = self.no_news
        if ended := np.count_nonzero(dones):
            news = self.end_episodes(dones, timeouts)
            if must_reset or ended == self.num_envs:  # as the course's loop does, and ours
                self.reset()
        return self.features(self.states), rewards * self.reward_scale, dones, news

    def end_episodes(self, dones: np.ndarray, timeouts: np.ndarray) -> list[dict[str, Any]]:
        """The peers get each episode's last observation, which ours must do without."""
        self.best_return = max(self.best_return, self.returns[dones].mean())
        news, last = self.no_news.copy(), self.features(self.simulator.final_observations).copy()
        size = self.num_envs // self.courts
        for row in np.flatnonzero(dones).tolist():
            news[row] = {"terminal_observation": last[row], "TimeLimit.truncated": timeouts[row]}
            court, place = divmod(row, size)
            if place == 0:
                team = self.returns[row : row + size]
                score = team.mean() if self.task.pooled else team.max()
                self.episodes[self.playing[court]] = court, float(score)
                self.playing[court] = len(self.episodes)
                self.episodes.append(None)
        self.returns[dones] = 0
        return news

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def close(self) -> None:
        """A simulator holds nothing open."""

    def set_attr(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError("The rows are not environments of their own.")

    env_method = env_is_wrapped = set_attr
