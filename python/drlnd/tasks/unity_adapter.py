"""A `UnityEnvironment` as a Gymnasium `VectorEnv`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from unityagents import UnityEnvironment


class UnityVectorEnv(VectorEnv):
    """One row is one agent. Autoreset is same-step, but Unity never sends a `final_obs`."""

    def __init__(
        self,
        unity: UnityEnvironment,
        train_mode: bool = True,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        """Starts the first episodes, because only a reset tells how many agents there are.

        `fixed` are reset parameters that hold whatever a curriculum says.
        """
        if unity.number_external_brains != 1:
            raise ValueError(
                f"drlnd plays one brain, or Soccer's two, not {unity.number_external_brains}."
            )
        self.unity, self.train_mode, self.fixed = unity, train_mode, dict(fixed or {})
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.brain = unity.brains[unity.external_brain_names[0]]
        self._first: np.ndarray | None = self._new_episodes({})
        self.num_envs, *shape = self._first.shape
        actions = self.brain.vector_action_space_size
        self.single_observation_space = (
            spaces.Box(0, 255, shape, np.uint8)
            if self._first.dtype == np.uint8
            else spaces.Box(-np.inf, np.inf, shape)
        )
        self.single_action_space = (
            spaces.Discrete(actions)
            if self.brain.vector_action_space_type == "discrete"
            else spaces.Box(-1, 1, (actions,))
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """`options` are reset parameters. `seed` is unused: Unity is seeded when it starts."""
        first, self._first = self._first, None
        if first is None or options:
            first = self._new_episodes(options or {})
        return first, {}

    def _new_episodes(self, parameters: dict[str, float]) -> np.ndarray:
        parameters = self.unity.curriculum.get_config() | self.fixed | parameters
        return self.unity.reset_arrays(self.train_mode, parameters).observations

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, done, max_reached, global_done = self.unity.step_arrays(actions)
        # Nearly always nobody is done, and searching bytes is several times quicker than NumPy.
        if not (global_done or True in done.tobytes()):
            return observations, rewards, done, max_reached, {}
        if global_done or np.count_nonzero(done) == self.num_envs:  # as the course's loop does
            observations, _ = self.reset()
        return observations, rewards, done & ~max_reached, max_reached, {}
