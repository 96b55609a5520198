"""A banana as it is drawn: a bent tube along its own z axis, much slimmer than its box."""

import numpy as np

ORIGIN_DROP = 0.145046  # below the centre of the box
# Along the tube: z, y and the radius.
STATIONS = np.array(
    [
        (-1.08, -0.98, -0.77, -0.52, -0.05, 0.485, 0.80, 1.04, 1.16),
        (0.29, 0.20, 0.065, -0.085, -0.185, -0.085, 0.065, 0.20, 0.29),
        (0, 0.135, 0.205, 0.235, 0.26, 0.235, 0.195, 0.135, 0),
    ]
)
RING = 12  # points
REACH = 1.25  # no point is further from the origin


def _tube() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    z, y, radii = STATIONS
    centres = np.stack([0 * z, y, z], axis=1)
    ahead = centres[2:] - centres[:-2]
    ups = np.cross(ahead / np.linalg.norm(ahead, axis=1, keepdims=True), (1, 0, 0))
    angles = np.linspace(0, 2 * np.pi, RING, endpoint=False)[:, None]
    around = np.cos(angles) * ups[:, None] + np.sin(angles) * (1, 0, 0)
    rings = centres[1:-1, None] + radii[1:-1, None, None] * around
    points = np.vstack([centres[0], *rings, centres[-1]])

    # An end is a ring of one point, twelve times over; half of its triangles then have no area.
    inner = np.arange(1, len(points) - 1).reshape(-1, RING)
    here = np.vstack([np.zeros(RING, int), inner, np.full(RING, len(points) - 1)])
    beside = np.roll(here, -1, axis=1)
    halves = [(here[:-1], here[1:], beside[1:]), (here[:-1], beside[1:], beside[:-1])]
    triangles = np.vstack([np.stack(half, axis=-1).reshape(-1, 3) for half in halves])
    triangles = triangles[[len(set(corners)) == 3 for corners in triangles]]

    a, b, c = points[triangles.T]
    normals = np.zeros_like(points)
    np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])  # as long as each is large
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return points, normals, triangles, np.isin(triangles, (0, len(points) - 1)).any(1)


POINTS, NORMALS, TRIANGLES, IS_TIP = _tube()
