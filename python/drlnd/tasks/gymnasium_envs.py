"""The simulators as Gymnasium environments, single and vector."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

import unitysim
from drlnd.tasks.task import TASKS
from unitysim import Brain, Outcome

Info = dict[str, Any]


def register() -> None:
    """Make drlnd/Reacher-v0 and the rest known to Gymnasium. Soccer is for PettingZoo."""
    for task in TASKS.values():
        if (name := f"drlnd/{task.name}-v0") not in gymnasium.registry and not task.is_match:
            gymnasium.register(
                name,
                entry_point=f"{__name__}:SimulatorEnv",
                vector_entry_point=f"{__name__}:SimulatorVectorEnv",
                # A team is scored by its best player, which is not a sum of rewards.
                reward_threshold=task.target if task.team_size == 1 else None,
                kwargs={"task": task.name},
            )


class SimulatorEnv(gymnasium.Env):
    """One copy of a task. Both rackets of a court act as one agent, and share the reward."""

    def __init__(self, task: str, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.driver = Driver(task, copies=1)
        simulator = self.driver.simulator
        self.observation_space, self.action_space = spaces(simulator.brain, simulator.agents)
        self._shape = self.observation_space.shape or ()

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        return self.driver.reset(seed, options, self.np_random).reshape(self._shape), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        outcome = self.driver.step(action, self.action_space)
        done, truncated = bool(outcome.done[0]), bool(outcome.max_reached[0])
        rows = self.driver.simulator.final_observations if done else outcome.observations
        reward, info = float(outcome.rewards.sum()), {"agent_rewards": outcome.rewards}
        return rows.reshape(self._shape).copy(), reward, done and not truncated, truncated, info


class SimulatorVectorEnv(VectorEnv):
    """`num_envs` agents in one simulator. Rows 2k and 2k + 1 of Tennis share a court."""

    def __init__(self, task: str, num_envs: int, render_mode: str | None = None) -> None:
        group = unitysim.make(f"{task}1").agents_per_copy
        if num_envs < 1 or num_envs % group:
            raise ValueError(
                f"For {task}, num_envs counts agents and must be a positive multiple of {group},"
                f" not {num_envs}."
            )
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": []}
        self.num_envs, self.render_mode = num_envs, render_mode
        self.driver = Driver(task, copies=num_envs // group)
        brain = self.driver.simulator.brain
        self.single_observation_space, self.single_action_space = spaces(brain, agents=1)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        return self.driver.reset(seed, options, self.np_random), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        observations, rewards, done, truncated, global_done = self.driver.step(
            actions, self.action_space
        )
        info: Info = {}
        if True not in done.tobytes():  # nearly always, and quicker to ask of bytes than of NumPy
            return observations, rewards, done, truncated, info
        simulator = self.driver.simulator
        for row in done.nonzero()[0].tolist():
            final = {"final_obs": simulator.final_observations[row].copy(), "final_info": {}}
            info = self._add_info(info, final, row)
        # A lone court must be reset between episodes, or Unity's global limit cuts one short.
        if global_done or (simulator.copies == 1 and done[0]):
            observations = simulator.reset().observations
        return observations, rewards, done & ~truncated, truncated, info


class Driver:
    """What both forms share: seeding, reset parameters and the checks on their input."""

    def __init__(self, task: str, copies: int) -> None:
        self.task = task
        self.simulator = unitysim.make(f"{task}{copies}")
        self.parameters = dict(self.simulator.brain.reset_parameters)
        self.started = False

    def reset(
        self, seed: int | None, options: Info | None, generator: np.random.Generator
    ) -> np.ndarray:
        parameters = self.parameters | (options or {})
        if unknown := [name for name in parameters if name not in self.parameters]:
            known = " and ".join(self.parameters) or "none"
            raise ValueError(f"{self.task} has no reset option {unknown[0]!r}; it takes {known}.")
        if seed is None and not self.started:
            seed = int(generator.integers(2**32))
        simulator = self.simulator
        if seed is not None:  # like a build, a simulator is seeded only as it starts
            simulator = unitysim.make(f"{self.task}{simulator.copies}", seed)
        observations = simulator.reset(parameters).observations
        self.simulator, self.parameters, self.started = simulator, parameters, True
        return observations

    def step(self, actions: Any, space: Space) -> Outcome:
        if not self.started:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        actions, brain = np.asarray(actions, np.float32), self.simulator.brain
        if actions.shape != space.shape:
            raise ValueError(
                f"{self.task} takes actions of shape {space.shape}, not {actions.shape}."
            )
        if np.count_nonzero(np.isnan(actions)):
            raise ValueError(f"An action is NaN, so {self.task} took no step.")
        if brain.discrete and not set(actions.ravel().tolist()) <= set(range(brain.action_size)):
            raise ValueError(
                f"{self.task}'s actions are the integers 0 to {brain.action_size - 1}."
            )
        return self.simulator.step(actions.reshape(self.simulator.action_shape))


def spaces(brain: Brain, agents: int) -> tuple[Space, Space]:
    """The observation and action spaces of that many agents, side by side."""
    largest = np.finfo(np.float32).max  # Unity states no bounds, and Gymnasium warns of infinity
    observations: Space = Box(-largest, largest, (agents * brain.observation_size * brain.stack,))
    if brain.camera:
        observations = Box(0, 255, (*brain.camera, 3), np.uint8)
    if brain.discrete:
        return observations, Discrete(brain.action_size)
    return observations, Box(-1, 1, (agents * brain.action_size,))
