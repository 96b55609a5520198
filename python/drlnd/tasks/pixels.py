"""Pictures as observations: shrunk, stacked with the last few, and flattened into one row."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numba import njit

from drlnd.settings import Frames, PictureSize, Settings

FRAMES, PICTURE_SIZE = 3, 28  # unless a run asks for others


class Sight(Settings):
    """How an agent is shown pictures."""

    frames: Frames = None
    picture_size: PictureSize = None


class Pixels(NamedTuple):
    """What a row of states holds: `frames` pictures, oldest first, then the action before each.

    A picture is (channels, height, width) values from 0 to 255. A choice is one-hot.
    """

    camera: tuple[int, int, int]  # the height, width and channels before shrinking
    frames: int
    picture_size: int  # the longest side is shrunk, by a whole factor, to at most this
    action_size: int

    @property
    def factor(self) -> int:
        return min(math.ceil(max(self.camera[:2]) / self.picture_size), *self.camera[:2])

    @property
    def picture(self) -> tuple[int, int, int]:
        height, width, channels = self.camera
        return channels, height // self.factor, width // self.factor

    @property
    def picture_values(self) -> int:
        """Of all frames together. The actions follow them."""
        return self.frames * math.prod(self.picture)

    @property
    def state_size(self) -> int:
        return self.picture_values + self.frames * self.action_size

    def split(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of rows of states, as pictures and actions, each (rows, frames, values)."""
        pictures, actions = states[:, : self.picture_values], states[:, self.picture_values :]
        shape = len(states), self.frames, -1
        return pictures.reshape(shape), actions.reshape(shape)


def recorded(pixels: Pixels | None) -> dict[str, Any]:
    """For a checkpoint's settings, as plain data."""
    return {"pixels": pixels._asdict() | {"camera": list(pixels.camera)}} if pixels else {}


def sight_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    """From those settings, what an arena must be opened with."""
    return {name: settings["pixels"][name] for name in Sight.model_fields if "pixels" in settings}


def is_picture(space: spaces.Space) -> bool:
    """Bytes, as (height, width) or with up to four channels after those."""
    shape = space.shape or ()
    is_flat_or_coloured = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and is_flat_or_coloured


class FrameStack(VectorWrapper):
    """One picture shows no motion. An episode starts with its first repeated, and no actions."""

    kept = ("states",)

    def __init__(
        self, env: VectorEnv, action_size: int, frames: int | None, picture_size: int | None
    ) -> None:
        super().__init__(env)
        height, width, *channels = env.single_observation_space.shape or ()
        camera = height, width, math.prod(channels)
        self.pixels = Pixels(camera, frames or FRAMES, picture_size or PICTURE_SIZE, action_size)
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (self.pixels.state_size,))
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.states = np.zeros((env.num_envs, self.pixels.state_size), np.float32)
        self.pictures = np.zeros((env.num_envs, *camera), np.uint8)  # the latest, unshrunk

    def reset(self, **options: Any) -> tuple[np.ndarray, dict[str, Any]]:
        observations, info = self.env.reset(**options)
        self.pictures = observations.reshape(self.pictures.shape)
        self._begin(slice(None))
        return self.states.copy(), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        self.pictures = observations.reshape(self.pictures.shape)
        pictures, past = self.pixels.split(self.states)
        pictures[:, :-1], past[:, :-1] = pictures[:, 1:], past[:, 1:]
        pictures[:, -1] = shrunk(self.pictures, self.pixels.factor)
        if isinstance(self.single_action_space, spaces.Discrete):
            actions = np.reshape(actions, (-1, 1)) == np.arange(self.pixels.action_size)
        past[:, -1] = actions
        for row in np.flatnonzero(terminated | truncated):
            if "final_obs" in info:
                last = info["final_obs"][row].reshape(1, *self.pixels.camera)
                pictures[row, -1] = shrunk(last, self.pixels.factor)
                info["final_obs"][row] = self.states[row].copy()
            self._begin(slice(row, row + 1))
        return self.states.copy(), rewards, terminated, truncated, info

    def _begin(self, rows: slice) -> None:
        pictures, past = self.pixels.split(self.states[rows])
        pictures[:], past[:] = shrunk(self.pictures[rows], self.pixels.factor)[:, None], 0


@njit(cache=True)
def shrunk(pictures: np.ndarray, factor: int) -> np.ndarray:
    """Each square's mean, rounded so that it is still a byte. Channels first, and flattened."""
    rows, height, width, channels = pictures.shape
    result = np.empty((rows, channels, height // factor, width // factor), np.uint8)
    for row, channel, y, x in np.ndindex(result.shape):
        total = factor * factor // 2
        for down in range(y * factor, (y + 1) * factor):
            for across in range(x * factor, (x + 1) * factor):
                total += pictures[row, down, across, channel]
        result[row, channel, y, x] = total // (factor * factor)
    return result.reshape(rows, -1)
