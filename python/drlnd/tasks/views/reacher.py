"""Reacher as seen from the goal's frame.

The world is turned about the vertical until the goal lies straight ahead, and mirrored if need
be so that the goal always circles the same way. What the arm learns about one bearing and one
direction then serves for all of them.
"""

import math

import numpy as np
from numba import njit

from drlnd.tasks.views import View

Vector = tuple[float, float, float]

# Where things stand in an observation.
UPPER, UPPER_SPIN, UPPER_VELOCITY = 0, 7, 10
LOWER, LOWER_ROTATION, LOWER_SPIN, LOWER_VELOCITY = 13, 16, 20, 23
GOAL, GOAL_SPEED = 26, 32
HAND_OFFSET = 3.0  # along the lower link
FEATURES = 25


@njit(cache=True, inline="always")
def _frame(state: np.ndarray) -> Vector:
    """The sine and cosine of the goal's bearing, and -1 if the world is mirrored."""
    x, z = state[GOAL], state[GOAL + 2]
    radius = math.sqrt(x * x + z * z)
    mirror = -1.0 if state[GOAL_SPEED] < 0 else 1.0
    return (x / radius, z / radius, mirror) if radius > 0 else (0.0, 1.0, mirror)


@njit(cache=True, inline="always")
def _turned(vector: Vector, frame: Vector, scale: float) -> Vector:
    """A position or velocity as (sideways, up, ahead)."""
    (x, y, z), (sine, cosine, mirror) = vector, frame
    return scale * mirror * (cosine * x - sine * z), scale * y, scale * (sine * x + cosine * z)


@njit(cache=True, inline="always")
def _turned_spin(vector: Vector, frame: Vector, scale: float) -> Vector:
    """The same for a spin or a torque, whose sense a mirror also reverses."""
    return _turned(vector, frame, scale * frame[2])


@njit(cache=True, inline="always")
def _at(state: np.ndarray, start: int) -> Vector:
    return float(state[start]), float(state[start + 1]), float(state[start + 2])


@njit(cache=True)
def features(states: np.ndarray) -> np.ndarray:
    result = np.empty((len(states), FEATURES), np.float32)
    for row, state in enumerate(states):
        frame = sine, cosine, mirror = _frame(state)
        (x, y, z), w = _at(state, LOWER_ROTATION), state[LOWER_ROTATION + 3]
        axis = 2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)
        miss = (  # from the goal to the hand
            state[LOWER] + HAND_OFFSET * axis[0] - state[GOAL],
            state[LOWER + 1] + HAND_OFFSET * axis[1] - state[GOAL + 1],
            state[LOWER + 2] + HAND_OFFSET * axis[2] - state[GOAL + 2],
        )
        distance = math.sqrt(miss[0] ** 2 + miss[1] ** 2 + miss[2] ** 2)
        values = (
            *_turned(_at(state, UPPER), frame, 1 / 3),
            *_turned(axis, frame, 1.0),
            *_turned_spin(_at(state, UPPER_SPIN), frame, 1 / 2),
            *_turned_spin(_at(state, LOWER_SPIN), frame, 1 / 3),
            *_turned(_at(state, UPPER_VELOCITY), frame, 1 / 5),
            *_turned(_at(state, LOWER_VELOCITY), frame, 1 / 8),
            *_turned(miss, frame, 1 / 4),
            distance / 4 - 1,
            mirror * state[GOAL_SPEED],
            # The joints' axes are fixed in the world, so the bearing still matters a little.
            0.3 * mirror * sine,
            0.3 * cosine,
        )
        for column, value in enumerate(values):
            result[row, column] = value
    return result


@njit(cache=True)
def frames(states: np.ndarray) -> np.ndarray:
    """Each link's torque has an x and a z part; the network gives it as sideways and ahead."""
    result = np.zeros((len(states), 4, 4), np.float32)
    for row, state in enumerate(states):
        frame = _frame(state)
        for part, axis in enumerate(((1.0, 0.0, 0.0), (0.0, 0.0, 1.0))):
            sideways, _, ahead = _turned_spin(axis, frame, 1.0)
            for link in (0, 2):
                result[row, link + part, link] = sideways
                result[row, link + part, link + 1] = ahead
    return result


VIEW = View("reacher", 33, 4, FEATURES, features, frames)
