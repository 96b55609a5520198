"""Flat shapes with smooth edges, placed in metres."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from drlnd.tasks.drawing.style import BACKGROUND, Colour, Point

ZOOM = 2  # Pillow's edges are jagged, so shapes are drawn larger and then shrunk


class Sketch:
    """A picture of `size` pixels, with (0, 0) at the pixel `origin` and the second axis up."""

    def __init__(self, size: tuple[int, int], origin: Point, pixels_per_metre: float) -> None:
        self._image = Image.new("RGB", (ZOOM * size[0], ZOOM * size[1]), BACKGROUND)
        self._pen = ImageDraw.Draw(self._image)
        self._origin, self._scale = ZOOM * np.array(origin), ZOOM * pixels_per_metre

    def polygon(self, corners: ArrayLike, colour: Colour) -> None:
        self._pen.polygon(self._pixels(corners), colour)

    def polygons(self, shapes: np.ndarray, colour: Colour) -> None:
        """(shapes, corners, 2), placed all at once."""
        for corners in np.reshape(self._pixels(shapes), (len(shapes), -1)).tolist():
            self._pen.polygon(corners, colour)

    def box(self, corner: Point, opposite: Point, colour: Colour) -> None:
        (left, bottom), (right, top) = corner, opposite
        self.polygon([corner, (right, bottom), opposite, (left, top)], colour)

    def line(self, points: ArrayLike, width: float, colour: Colour) -> None:
        self._pen.line(self._pixels(points), colour, round(width * self._scale))

    def disc(self, centre: ArrayLike, radius: float, colour: Colour) -> None:
        self._pen.circle(self._pixels(centre), radius * self._scale, colour)

    def finish(self) -> Image.Image:
        return self._image.reduce(ZOOM)

    def _pixels(self, points: ArrayLike) -> list[float]:
        return (self._origin + np.multiply(points, (self._scale, -self._scale))).ravel().tolist()
