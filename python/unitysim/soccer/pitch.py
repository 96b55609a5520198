"""The boxes that a field is built of, in metres. Y is up, and red defends the goal at +x."""

import numpy as np

from unitysim.algebra import Vector, inline

CENTRE_X, CENTRE_Z = 0.610023, 0.427505
# What a box is. The first three stop a ray, but tell it nothing.
FLOOR, GOALIE_FENCE, STRIKER_FENCE, WALL, RAMP, RED_GOAL, BLUE_GOAL = range(7)
BOUNCY = GOALIE_FENCE, STRIKER_FENCE, WALL

# The ends of each in x, y and z.
UPRIGHT = (
    (FLOOR, -14.39, 15.61, -2.5171, -1.5171, -7.0725, 7.9275),
    (FLOOR, -14.39, 15.61, 2.4464, 3.4464, -7.0725, 7.9275),  # the roof
    (GOALIE_FENCE, -8.405, -8.375, -3.3929, 2.5001, -6.84, 8.16),
    (GOALIE_FENCE, 9.595, 9.625, -3.3929, 2.5001, -6.84, 8.16),
    (STRIKER_FENCE, -9.905, -9.875, -3.3929, 2.5001, -6.84, 8.16),
    (STRIKER_FENCE, 11.095, 11.125, -3.3929, 2.5001, -6.84, 8.16),
    (WALL, -14.39, 15.61, -3.5171, 2.4829, -8.0025, -7.2525),
    (WALL, -14.39, 15.61, -3.5171, 2.4829, 8.0175, 8.7675),
    # Each goal is followed by two end walls, its back, its crossbar and its posts.
    (RED_GOAL, 15.4477, 17.0148, -1.8198, 2.487, -4.2345, 5.0895),
    (WALL, 15.611, 16.1374, -3.3929, 2.5001, 5.52, 8.67),
    (WALL, 15.8391, 16.3655, -3.3929, 2.5001, -7.9515, -4.8015),
    (WALL, 16.95, 17.45, -1.7355, 1.9328, -5.1142, 5.8285),
    (WALL, 15.0975, 16.9738, 1.863, 2.5177, -4.9398, 5.7318),
    (WALL, 15.0942, 16.9706, -1.6723, 1.9396, -5.0802, -4.0733),
    (WALL, 15.0942, 16.9706, -1.6723, 1.9396, 4.8591, 5.866),
    (BLUE_GOAL, -15.808, -14.2971, -1.8198, 2.487, -4.2345, 5.0895),
    (WALL, -14.9349, -14.4349, -3.4464, 2.5536, -7.941, -4.791),
    (WALL, -14.7946, -14.2946, -3.4464, 2.5536, 5.541, 8.691),
    (WALL, -16.2432, -15.7432, -1.7355, 1.9649, -4.9734, 5.9692),
    (WALL, -15.767, -13.8906, 1.8628, 2.5186, -4.8768, 5.7948),
    (WALL, -15.7638, -13.8875, -1.6717, 1.9718, 4.9284, 5.9353),
    (WALL, -15.7638, -13.8875, -1.6717, 1.9718, -5.0109, -4.004),
)
# They return the ball from the corners and the sides: a centre, half extents, and two axes.
_CORNER, _SIDE = (0.25, 2.5, 2), (0.25, 1.5, 15.205)
RAMPS = (
    ((-14.14, -0.5, 6.24563), _CORNER, (0.409576, 0.866025, -0.286788), (-0.709407, 0.5, 0.496732)),
    ((-14.14, -0.5, -5.7), _CORNER, (0.409576, 0.866025, 0.286788), (-0.709407, 0.5, -0.496732)),
    ((14.55, -0.5, 6.24563), _CORNER, (-0.409576, 0.866025, -0.286788), (0.709407, 0.5, 0.496732)),
    ((14.55, -0.5, -5.7), _CORNER, (-0.409576, 0.866025, 0.286788), (0.709407, 0.5, -0.496732)),
    ((0.41, -1.13, 7.98), _SIDE, (0, 0.866025, -0.5), (0, 0.5, 0.866025)),
    ((0.41, -1.38, -6.79), _SIDE, (0, 0.866025, 0.5), (0, 0.5, -0.866025)),
)

_ends = np.array(UPRIGHT)[:, 1:].reshape(-1, 3, 2)
_ramps = np.array(RAMPS)
KINDS = np.array([box[0] for box in UPRIGHT] + [RAMP] * len(RAMPS))
CENTRES = np.vstack([_ends.mean(2), _ramps[:, 0]])
HALVES = np.vstack([np.ptp(_ends, axis=2) / 2, _ramps[:, 1]])
AXES = np.array([*[np.eye(3)] * len(UPRIGHT), *([a, b, np.cross(a, b)] for *_, a, b in _ramps)])
REACHES = np.einsum("bi,bij->bj", HALVES, np.abs(AXES))  # from the centre, along x, y and z


@inline
def vector(rows: np.ndarray, row: int) -> Vector:
    return rows[row, 0], rows[row, 1], rows[row, 2]


@inline
def distance_from(box: int, point: Vector) -> tuple[float, Vector]:
    """To the nearest point of a box, and the direction away from it. Negative inside."""
    x, y, z = point[0] - CENTRES[box, 0], point[1] - CENTRES[box, 1], point[2] - CENTRES[box, 2]
    out_x = out_y = out_z = 0.0
    shallowest, face = -np.inf, (0.0, 1.0, 0.0)
    for axis in range(3):
        a, b, c = AXES[box, axis, 0], AXES[box, axis, 1], AXES[box, axis, 2]
        along = a * x + b * y + c * z
        excess, sign = abs(along) - HALVES[box, axis], 1.0 if along > 0 else -1.0
        if excess > shallowest:
            shallowest, face = excess, (sign * a, sign * b, sign * c)
        beyond = sign * max(excess, 0.0)
        out_x, out_y, out_z = out_x + beyond * a, out_y + beyond * b, out_z + beyond * c
    if shallowest <= 0:
        return shallowest, face
    distance = np.sqrt(out_x * out_x + out_y * out_y + out_z * out_z)
    return distance, (out_x / distance, out_y / distance, out_z / distance)
