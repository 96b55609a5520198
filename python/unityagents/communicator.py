"""What `UnityEnvironment` needs from the other side, be it a real build or a simulator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from unityagents.brain import BrainInfo, BrainParameters
from unitysim import Outcome


@dataclass(frozen=True)
class Academy:
    """What a scene says about itself in the handshake."""

    name: str
    brains: dict[str, BrainParameters]
    external_brain_names: list[str]  # the brains that Python controls
    reset_parameters: dict[str, float]
    log_path: str = ""


class Communicator(ABC):
    """Carries checked commands to a scene, and holds its latest report. Keys are brain names."""

    academy: Academy
    description: str
    file_name: str | None  # what opens the same scene again
    agents: dict[str, int]  # how many wait for an action; a key for each brain in the report
    global_done: bool | None = None  # None until the first reset
    closed = False

    @abstractmethod
    def reset(self, train_mode: bool, parameters: dict[str, float]) -> None: ...

    @abstractmethod
    def step(
        self,
        actions: dict[str, np.ndarray],
        memories: dict[str, np.ndarray],
        texts: dict[str, list[str]],
    ) -> None:
        """Every external brain has actions; memories and texts are there only if given."""

    @abstractmethod
    def outcome(self, brain_name: str) -> Outcome:
        """The part of the latest report that learning needs."""

    @abstractmethod
    def brain_info(self, brain_name: str) -> BrainInfo:
        """All of the latest report."""

    def catch_up(self) -> None:  # noqa: B027
        """Collect the report that an interrupted call left behind, if there is one."""

    def close(self) -> None:
        """Release whatever the scene holds. May be called again."""
        self.closed = True
