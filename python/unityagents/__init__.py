"""A drop-in for the 2018 `unityagents`: one UnityEnvironment over a real build or a simulator."""

from unityagents.brain import AllBrainInfo, BrainInfo, BrainParameters
from unityagents.curriculum import Curriculum
from unityagents.environment import UnityEnvironment
from unityagents.exception import (
    UnityActionException,
    UnityEnvironmentException,
    UnityException,
    UnityTimeOutException,
)

__all__ = [
    "AllBrainInfo",
    "BrainInfo",
    "BrainParameters",
    "Curriculum",
    "UnityActionException",
    "UnityEnvironment",
    "UnityEnvironmentException",
    "UnityException",
    "UnityTimeOutException",
]
