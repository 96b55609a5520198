"""Reacher: two-jointed arms that earn reward while the hand is inside a circling goal."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from unitysim.random_stream import seeded
from unitysim.reacher import physics
from unitysim.simulator import FLOAT32, Brain, Outcome, Simulator

EPISODE_STEPS = 1001  # Unity notices its limit of 4,000 ticks at the next decision
# The ends are far past any use, and keep the goal's angle and reach finite in float32.
PARAMETER_RANGES = {"goal_size": (0, 1_000_000), "goal_speed": (-1_000_000, 1_000_000)}


class Reacher(Simulator):
    """`copies` arms that never touch each other. They all begin and end an episode together."""

    brains = (Brain("ReacherBrain", 33, 4, reset_parameters={"goal_size": 5.0, "goal_speed": 1.0}),)
    state_arrays = ("blocks", "stream", "parameters", "steps", "final_observations")

    def __init__(self, copies: int = 1, seed: int = 0) -> None:
        super().__init__(copies, seed)
        block_count = (copies + physics.LANES - 1) // physics.LANES
        self.blocks = np.zeros((block_count, physics.FIELDS * physics.LANES), np.float32)
        self.stream = seeded(seed)
        self.parameters = np.array(list(self.brain.reset_parameters.values()), np.float32)
        self.steps = np.zeros(1, np.int64)
        self.final_observations = np.zeros(self.observation_shape, np.float32)
        physics.hang(self.blocks)

    def reset(self, parameters: Mapping[str, float] | None = None) -> Outcome:
        chosen = dict(zip(self.brain.reset_parameters, self.parameters, strict=True))
        for name, value in (parameters or {}).items():
            check_parameter(name, value)
            chosen[name] = value
        self.parameters[:] = list(chosen.values())
        return self.outcome(self._begin_episode(), np.zeros(self.agents, FLOAT32))

    def step(self, actions: np.ndarray) -> Outcome:
        actions = self.checked(actions)
        observations = np.empty(self.observation_shape, FLOAT32)
        rewards = np.empty(self.agents, FLOAT32)
        physics.step(self.blocks, self.parameters, actions, observations, rewards)
        self.steps[0] = steps = self.steps.item() + 1
        if steps < EPISODE_STEPS:
            return self.outcome(observations, rewards)
        self.final_observations = observations
        return self.outcome(self._begin_episode(), rewards, done=True)

    def _begin_episode(self) -> np.ndarray:
        _, goal_speed = self.parameters
        self.steps[0] = 0
        physics.hang(self.blocks)
        physics.draw_goals(self.blocks, self.agents, self.stream, goal_speed)
        observations = np.empty_like(self.final_observations)
        physics.observe(self.blocks, observations)
        return observations


def check_parameter(name: str, value: float) -> None:
    if name not in PARAMETER_RANGES:
        known = " and ".join(PARAMETER_RANGES)
        raise ValueError(f"Reacher has no reset parameter {name!r}, only {known}.")
    low, high = PARAMETER_RANGES[name]
    if not (isinstance(value, Real) and low <= value <= high):
        raise ValueError(f"{name} must be a number from {low:,} to {high:,}, not {value!r}.")
