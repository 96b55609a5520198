"""Banana by closeness: a near thing matters much, and a far one little.

The raw observation gives what a ray hit and how far away as separate numbers, whose product a
network would have to learn. Left and right are alike, so each lesson also holds in a mirror.
"""

import numpy as np
import torch
from torch import Tensor

from drlnd.tasks.views import Mirror, View

RAYS = 7  # at +70, 0, -70, +45, -45, +20 and -20 degrees
YELLOW, WALL, BLUE, NOTHING, DISTANCE = PARTS = range(5)  # of each ray
SIDEWAYS, FORWARD = 35, 36  # the velocity
# Each of a ray's features is size * exp(-fading * distance) if the ray met that thing, or else 0.
CLOSENESSES = (
    (YELLOW, 3.0, 5.0),
    (WALL, 0.75, 6.0),
    (BLUE, 1.25, 9.0),  # only a near one is in the way
    (YELLOW, 0.5, 1.0),  # even a far one is worth turning to
)


def features(states: Tensor) -> Tensor:
    rays = states[:, :SIDEWAYS].unflatten(1, (RAYS, len(PARTS))).unbind(2)
    closenesses = [
        torch.where(rays[thing] != 0, size * torch.exp(-fading * rays[DISTANCE]), 0.0)
        for thing, size, fading in CLOSENESSES
    ]
    velocity = states[:, SIDEWAYS:]
    return torch.cat([torch.stack(closenesses, dim=2).flatten(1), 0.1 * velocity], dim=1)


OPPOSITE_RAYS = (2, 1, 0, 4, 3, 6, 5)
MIRROR = Mirror(
    order=np.array(
        [*(5 * ray + part for ray in OPPOSITE_RAYS for part in PARTS), SIDEWAYS, FORWARD]
    ),
    signs=np.where(np.arange(37) == SIDEWAYS, -1, 1).astype(np.float32),
    actions=np.array([0, 1, 3, 2]),  # the two turns change places
)

VIEW = View(37, 4, features, mirror=MIRROR)
