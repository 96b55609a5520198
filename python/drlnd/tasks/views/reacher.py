"""Reacher as seen from the goal's frame.

The world is turned about the vertical until the goal lies straight ahead, and mirrored if need
be so that the goal always circles the same way. What the arm learns about one bearing and one
direction then serves for all of them.
"""

import torch
from torch import Tensor

from drlnd.tasks.views import View

# Where things stand in an observation.
UPPER, UPPER_SPIN, UPPER_VELOCITY = slice(0, 3), slice(7, 10), slice(10, 13)
LOWER, LOWER_ROTATION = slice(13, 16), slice(16, 20)
LOWER_SPIN, LOWER_VELOCITY = slice(20, 23), slice(23, 26)
GOAL, GOAL_SPEED = slice(26, 29), slice(32, 33)
HAND_OFFSET = 3.0  # along the lower link


def bearing(states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The sine and cosine of the goal's bearing, and -1 if the world is mirrored: (rows, 1)."""
    x, _, z = states[:, GOAL].split(1, dim=1)
    radius = (x * x + z * z).sqrt()
    known = radius > 0
    mirror = torch.where(states[:, GOAL_SPEED] < 0, -1.0, 1.0)
    return torch.where(known, x / radius, 0.0), torch.where(known, z / radius, 1.0), mirror


def features(states: Tensor) -> Tensor:
    sine, cosine, mirror = bearing(states)
    x, y, z, w = states[:, LOWER_ROTATION].unbind(1)
    axis = torch.stack([2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)], dim=1)
    miss = states[:, LOWER] + HAND_OFFSET * axis - states[:, GOAL]  # from the goal to the hand
    vectors = [
        states[:, UPPER] / 3,
        axis,
        mirror * states[:, UPPER_SPIN] / 2,  # a mirror also reverses a spin's sense
        mirror * states[:, LOWER_SPIN] / 3,
        states[:, UPPER_VELOCITY] / 5,
        states[:, LOWER_VELOCITY] / 8,
        miss / 4,
    ]
    x, up, z = torch.stack(vectors, dim=1).unbind(2)
    sideways, ahead = mirror * (cosine * x - sine * z), sine * x + cosine * z
    columns = [
        torch.stack([sideways, up, ahead], dim=2).flatten(1),
        miss.norm(dim=1, keepdim=True) / 4 - 1,
        mirror * states[:, GOAL_SPEED],
        # The joints' axes are fixed in the world, so the bearing still matters a little.
        0.3 * mirror * sine,
        0.3 * cosine,
    ]
    return torch.cat(columns, dim=1)


def frames(states: Tensor) -> Tensor:
    """Each link's torque has an x and a z part; the network gives it as sideways and ahead."""
    sine, cosine, mirror = bearing(states)
    x, z, zero = [cosine, mirror * sine], [-sine, mirror * cosine], [torch.zeros_like(sine)] * 2
    return torch.cat([*x, *zero, *z, *zero, *zero, *x, *zero, *z], dim=1).unflatten(1, (4, 4))


VIEW = View(33, 4, features, frames)
