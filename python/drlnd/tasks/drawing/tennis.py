"""Tennis: the first court from the side, with each racket's score above its half."""

import numpy as np
from PIL import Image

from drlnd.tasks.drawing import Recording, style
from drlnd.tasks.drawing.sketch import Sketch

SECONDS_PER_STEP = 0.1
MOST_FRAMES = 500
SIZE = (500, 270)
ORIGIN = (250, 186)
PIXELS_PER_METRE = 19.5

FLOOR_HEIGHT = -3.25
NET_HEIGHT = -1.0
WALL = 12.27
BALL_RADIUS = 0.5
TILT = np.radians(55)
TRAIL_STEPS = 5
# Row 0 is the right racket. Each sees the court as if it stood on the left, so its x is mirrored.
MIRRORS = (-1, 1)
COLOURS = (style.ORANGE, style.BLUE)


def draw(recording: Recording, step: int) -> Image.Image:
    # An observation stacks three frames of 8 values, the newest last.
    frames = recording.observations[max(step - TRAIL_STEPS, 0) : step + 1, :2, -8:]
    sketch = Sketch(SIZE, ORIGIN, PIXELS_PER_METRE)
    _draw_court(sketch)
    _draw_ball(sketch, frames[:, 1, 4:6])
    for frame, mirror, colour in zip(frames[-1], MIRRORS, COLOURS, strict=True):
        _draw_racket(sketch, frame[:2], mirror, colour)
    sketch.line([(0, FLOOR_HEIGHT), (0, NET_HEIGHT)], 0.15, style.TEXT)

    image = sketch.finish()
    for score, mirror, colour in zip(recording.scores[step, :2], MIRRORS, COLOURS, strict=True):
        middle = ORIGIN[0] - 48 * mirror
        style.write(image, (middle, 36), f"{score:.2f}", style.LARGE, colour, "middle")
    style.draw_timeline(image, step, len(recording.observations))
    return image


def _draw_court(sketch: Sketch) -> None:
    for side in (-1, 1):
        sketch.box((side * WALL, -5), (side * 14, 10), style.SHADOW)
    sketch.box((-14, -5), (14, FLOOR_HEIGHT), style.FLOOR)
    sketch.box((-WALL, FLOOR_HEIGHT - 0.1), (WALL, FLOOR_HEIGHT), style.QUIET_TEXT)


def _draw_ball(sketch: Sketch, path: np.ndarray) -> None:
    """The ball at the end of its `path`, and a trail that fades behind it."""
    for age in range(len(path) - 1, 0, -1):
        strength = 1 - age / (TRAIL_STEPS + 1)
        colour = style.mix(style.BACKGROUND, style.YELLOW, 0.5 * strength)
        sketch.disc(path[-1 - age], 0.08 + 0.2 * strength, colour)
    sketch.disc(path[-1], BALL_RADIUS, style.YELLOW)


def _draw_racket(sketch: Sketch, position: np.ndarray, mirror: int, colour: style.Colour) -> None:
    """The head is the tilted box that the ball really bounces off; the handle is for show."""
    axes = np.array([[np.cos(TILT), np.sin(TILT)], [-np.sin(TILT), np.cos(TILT)]])

    def place(*points: style.Point) -> np.ndarray:
        """From (out of the face, along the face) to the court."""
        return (position + np.array(points) @ axes) * (mirror, 1)

    face, back, end = 0.05, -1.05, 0.9375
    body = style.mix(colour, style.BACKGROUND, 0.45)
    sketch.line(place((-0.5, 0), (-0.5, 2)), 0.28, style.QUIET_TEXT)
    sketch.polygon(place((face, -end), (face, end), (back, end), (back, -end)), body)
    sketch.polygon(place((face, -end), (face, end), (-0.25, end), (-0.25, -end)), colour)
