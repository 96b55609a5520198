"""What a brain is, and what its agents report, in the original package's shapes and types."""

from collections.abc import Mapping
from typing import Any

import numpy as np

SPACE_TYPES = ("discrete", "continuous")


class BrainInfo:
    """One brain's agents after a reset or a step. Row i of every field is the same agent."""

    # The original lets each of these default to None, but an environment always fills them in.
    def __init__(
        self,
        visual_observation: list[np.ndarray],
        vector_observation: np.ndarray,
        text_observations: list[str],
        memory: Any = None,
        reward: Any = None,
        agents: Any = None,
        local_done: Any = None,
        vector_action: Any = None,
        text_action: Any = None,
        max_reached: Any = None,
    ) -> None:
        self.visual_observations = visual_observation
        self.vector_observations = vector_observation
        self.text_observations = text_observations
        self.memories: np.ndarray = memory
        self.rewards: list[float] = reward
        self.local_done: list[bool] = local_done
        self.max_reached: list[bool] = max_reached
        self.agents: list[int] = agents
        self.previous_vector_actions: np.ndarray = vector_action
        self.previous_text_actions: list[str] = text_action


AllBrainInfo = dict[str, BrainInfo]


class BrainParameters:
    """The sizes and kinds of one brain's observations and actions."""

    def __init__(self, brain_name: str, brain_param: Mapping[str, Any]) -> None:
        self.brain_name = brain_name
        # Of one frame: an observation holds `num_stacked_vector_observations` of them.
        self.vector_observation_space_size: int = brain_param["vectorObservationSize"]
        self.num_stacked_vector_observations: int = brain_param["numStackedVectorObservations"]
        self.camera_resolutions: list[dict[str, int]] = brain_param["cameraResolutions"]
        self.number_visual_observations = len(self.camera_resolutions)
        self.vector_action_space_size: int = brain_param["vectorActionSize"]
        self.vector_action_descriptions: list[str] = brain_param["vectorActionDescriptions"]
        self.vector_action_space_type: str = SPACE_TYPES[brain_param["vectorActionSpaceType"]]
        self.vector_observation_space_type: str = SPACE_TYPES[
            brain_param["vectorObservationSpaceType"]
        ]

    def __str__(self) -> str:
        return f"""Unity brain name: {self.brain_name}
        Number of Visual Observations (per agent): {self.number_visual_observations}
        Vector Observation space type: {self.vector_observation_space_type}
        Vector Observation space size (per agent): {self.vector_observation_space_size}
        Number of stacked Vector Observation: {self.num_stacked_vector_observations}
        Vector Action space type: {self.vector_action_space_type}
        Vector Action space size (per agent): {self.vector_action_space_size}
        Vector Action descriptions: {", ".join(self.vector_action_descriptions)}"""
