"""Banana by closeness: a near thing matters much, and a far one little.

The raw observation gives what a ray hit and how far away as separate numbers, whose product a
network would have to learn. Left and right are alike, so each lesson also holds in a mirror.
"""

import math

import numpy as np
from numba import njit

from drlnd.tasks.views import Mirror, View

RAYS = 7  # at +70, 0, -70, +45, -45, +20 and -20 degrees
YELLOW, WALL, BLUE, NOTHING, DISTANCE = PARTS = range(5)  # of each ray
SIDEWAYS, FORWARD = 35, 36
# Each of a ray's features is size * exp(-fading * distance) if the ray met that thing, or else 0.
CLOSENESSES = (
    (YELLOW, 3.0, 5.0),
    (WALL, 0.75, 6.0),
    (BLUE, 1.25, 9.0),  # only a near one is in the way
    (YELLOW, 0.5, 1.0),  # even a far one is worth turning to
)
FEATURES = 4 * RAYS + 2


@njit(cache=True)
def features(states: np.ndarray) -> np.ndarray:
    result = np.empty((len(states), FEATURES), np.float32)
    for row, state in enumerate(states):
        for ray in range(RAYS):
            seen = state[5 * ray :]
            for part, (thing, size, fading) in enumerate(CLOSENESSES):
                closeness = size * math.exp(-fading * seen[DISTANCE]) if seen[thing] else 0.0
                result[row, 4 * ray + part] = closeness
        result[row, -2], result[row, -1] = 0.1 * state[SIDEWAYS], 0.1 * state[FORWARD]
    return result


OPPOSITE_RAYS = (2, 1, 0, 4, 3, 6, 5)
MIRROR = Mirror(
    order=np.array([*(5 * ray + part for ray in OPPOSITE_RAYS for part in PARTS), 35, 36]),
    signs=np.where(np.arange(37) == SIDEWAYS, -1, 1).astype(np.float32),
    actions=np.array([0, 1, 3, 2]),  # the two turns change places
)

VIEW = View("banana", 37, 4, FEATURES, features, mirror=MIRROR)
