"""Where a replay buffer keeps pictures: each once, as bytes, though many states show it."""

import math
from typing import Any

import numpy as np
import torch
from numba import njit

from drlnd.learning.experience import CONTINUES, UNSEEN, Step
from drlnd.stateful import Stateful
from drlnd.tasks.pixels import Pixels

LARGEST_NUMBER = 2**24  # that float32 holds exactly


def packed_size(pixels: Pixels) -> int:
    """Of a state, with a number in place of each picture."""
    return pixels.frames * (1 + pixels.action_size)


class FrameStore(Stateful):
    """Swaps the pictures in a state for their numbers, and back.

    A transition adds one picture to a ring, whose place is its number. Those that an episode
    starts with are kept apart, under negative numbers, for as long as its first transition is.
    """

    saved = ("added", "numbers", "expected")

    def __init__(self, pixels: Pixels, capacity: int, num_agents: int) -> None:
        self.pixels = pixels
        # The oldest transitions look a few steps further back.
        self.length = capacity + (pixels.frames + 2) * num_agents
        if self.length * pixels.frames > LARGEST_NUMBER:
            raise ValueError(f"buffer_size={capacity:,} is too large for {pixels.frames} frames.")
        self.ring = np.zeros((self.length, math.prod(pixels.picture)), np.uint8)
        self.openings: dict[int, np.ndarray] = {}  # by the place of the picture that follows
        self.added = 0
        # For each agent, the next step's state if its episode carries on, and its numbers.
        self.expected = np.full((num_agents, pixels.picture_values), np.nan, np.float32)
        self.numbers = np.zeros((num_agents, pixels.frames), np.float32)

    def packed(self, step: Step) -> Step:
        pixels, numbers = self.pixels, self.numbers.copy()
        (pictures, past), (next_pictures, next_past) = map(
            pixels.split, (step.states, step.next_states)
        )
        begins = (step.states[:, : pixels.picture_values] != self.expected).any(1)
        for row in np.flatnonzero(step.endings != UNSEEN):
            place, self.added = self.added % self.length, self.added + 1
            self.ring[place] = next_pictures[row, -1]
            self.openings.pop(place, None)
            if begins[row]:
                self.openings[place] = pictures[row].astype(np.uint8)
                numbers[row] = -1 - place * pixels.frames - np.arange(pixels.frames)
            self.numbers[row] = *numbers[row, 1:], place
        self.expected[:] = step.next_states[:, : pixels.picture_values]
        self.expected[step.endings != CONTINUES] = np.nan
        return step._replace(
            states=np.hstack([numbers, past.reshape(len(past), -1)]),
            next_states=np.hstack([self.numbers, next_past.reshape(len(past), -1)]),
        )

    def unpacked(self, packed: np.ndarray) -> np.ndarray:
        frames = self.pixels.frames
        states = np.empty((len(packed), self.pixels.state_size), np.float32)
        numbers, (pictures, _) = packed[:, :frames].astype(np.int64), self.pixels.split(states)
        _fill(states, self.ring, numbers)
        for row, frame in np.argwhere(numbers < 0):
            place, which = divmod(-1 - int(numbers[row, frame]), frames)
            pictures[row, frame] = self.openings[place][which]
        states[:, self.pixels.picture_values :] = packed[:, frames:]
        return states

    def state_dict(self) -> dict[str, Any]:
        openings = {place: torch.from_numpy(it) for place, it in self.openings.items()}
        ring = torch.from_numpy(self.ring[: self.added])
        return super().state_dict() | {"ring": ring, "openings": openings}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.ring[: self.added] = state["ring"].numpy()
        self.openings = {place: it.numpy() for place, it in state["openings"].items()}


@njit(cache=True)
def _fill(states: np.ndarray, ring: np.ndarray, numbers: np.ndarray) -> None:
    size = ring.shape[1]
    for row, frame in np.ndindex(numbers.shape):
        picture, values = ring[max(int(numbers[row, frame]), 0)], states[row, frame * size :]
        for index in range(size):
            values[index] = picture[index]
