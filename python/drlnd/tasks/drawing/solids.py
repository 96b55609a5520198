"""Just enough 3-D for a robot arm: lit capsules and glass balls, seen in perspective."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from drlnd.tasks.drawing.style import BACKGROUND, Colour, mix

LIGHT = (-0.45, -0.6, 0.66)  # towards the lamp: right, down and out of the picture
SHADES = 10  # a few flat bands compress far better than a smooth gradient


@dataclass(frozen=True)
class Camera:
    """Looks at the origin from `distance` along -z, raised by `pitch` radians."""

    origin: tuple[float, float]  # the pixel at which the origin appears
    pixels_per_metre: float  # at the origin
    distance: float
    pitch: float

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points as (..., 4): pixel x, pixel y, depth, and pixels per metre there."""
        x, y, z = np.moveaxis(points, -1, 0)
        sine, cosine = np.sin(self.pitch), np.cos(self.pitch)
        up, depth = y * cosine + z * sine, self.distance + z * cosine - y * sine
        scale = self.pixels_per_metre * self.distance / depth
        return np.stack([self.origin[0] + scale * x, self.origin[1] - scale * up, depth, scale], -1)


class _Surface(NamedTuple):
    """The near side of a solid, for each pixel of the part of the picture that it covers."""

    region: tuple[slice, slice]
    cover: np.ndarray  # 0 to 1, for smooth edges
    depth: np.ndarray
    facing: np.ndarray  # 1 where it faces the camera, 0 at its outline
    light: np.ndarray  # 1 where it faces the lamp


class Scene:
    """Draws solids onto `image`. Their ends are points that `Camera.project` returned."""

    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self._depth = np.full((image.height, image.width), np.inf, np.float32)

    def capsule(self, start: np.ndarray, end: np.ndarray, radius: float, colour: Colour) -> None:
        """An opaque rod with round ends, or a ball if they coincide."""
        surface = self._surface(start, end, radius)
        shade = (surface.light.clip(0, 0.999) ** 1.5 * SHADES).astype(np.uint8)
        seen = self._paint(surface, _shades(colour).take(shade, axis=0), 1.0)
        np.copyto(self._depth[surface.region], surface.depth, where=seen > 0.5)

    def glass_ball(self, centre: np.ndarray, radius: float, colour: Colour, haze: float) -> None:
        """A ball that tints what is in or behind it, by `haze` in the middle. Draw it last."""
        surface = self._surface(centre, centre, radius)
        rim = np.round((1 - surface.facing) ** 1.5 * SHADES) / SHADES
        glint = ((surface.light - 0.975) * 60).clip(0, 0.8)
        colours = np.array(colour) + glint[..., None] * (255 - np.array(colour))
        self._paint(surface, colours, np.maximum(haze + (1 - haze) * rim, glint))

    def _surface(self, start: np.ndarray, end: np.ndarray, radius: float) -> _Surface:
        (x0, y0, depth0, scale0), (x1, y1, depth1, scale1) = start.tolist(), end.tolist()
        margin = radius * max(scale0, scale1) + 1
        columns = _span(min(x0, x1) - margin, max(x0, x1) + margin, self.image.width)
        rows = _span(min(y0, y1) - margin, max(y0, y1) + margin, self.image.height)
        x = np.arange(columns.start, columns.stop, dtype=np.float32) - x0
        y = np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] - y0

        # Each pixel shows the ball, of those that make up the capsule, whose centre is nearest.
        dx, dy = x1 - x0, y1 - y0
        along = ((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-6)).clip(0, 1)
        size = radius * (scale0 + along * (scale1 - scale0))
        right, down = (x - along * dx) / size, (y - along * dy) / size
        offset_squared = right * right + down * down
        facing = np.sqrt((1 - offset_squared).clip(0, 1))
        return _Surface(
            region=(rows, columns),
            cover=((1 - np.sqrt(offset_squared)) * size + 0.5).clip(0, 1),
            depth=depth0 + along * (depth1 - depth0) - radius * facing,
            facing=facing,
            light=LIGHT[0] * right + LIGHT[1] * down + LIGHT[2] * facing,
        )

    def _paint(
        self, surface: _Surface, colours: np.ndarray, opacity: float | np.ndarray
    ) -> np.ndarray:
        """Paints the pixels that nothing nearer hides, and returns how fully it did."""
        rows, columns = surface.region
        seen = surface.cover * opacity * (surface.depth < self._depth[surface.region])
        mask = Image.fromarray((255 * seen).astype(np.uint8))
        self.image.paste(
            Image.fromarray(colours.astype(np.uint8)), (columns.start, rows.start), mask
        )
        return seen


def _span(low: float, high: float, size: int) -> slice:
    """The pixels from `low` to `high` that lie in the picture, and at least one."""
    start = min(max(int(low), 0), size - 1)
    return slice(start, min(max(int(high) + 1, start + 1), size))


@cache
def _shades(colour: Colour) -> np.ndarray:
    """From the side in shadow to the highlight."""
    dimmed = [mix(colour, BACKGROUND, share) for share in np.linspace(0.55, 0, SHADES - 1)]
    return np.array([*dimmed, mix(colour, (255, 255, 255), 0.3)], np.uint8)
