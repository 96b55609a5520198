"""Tennis: the first court from the side, with each racket's score above its half."""

import numpy as np
from PIL import Image

from drlnd.tasks.drawing import Recording, style
from drlnd.tasks.drawing.sketch import Sketch
from unitysim import tennis
from unitysim.tennis import BALL_RADIUS, COS, FLOOR_Y, MIRROR, SIN, WALL_X

SECONDS_PER_STEP = 0.1
MOST_FRAMES = 500
SIZE = (500, 270)
ORIGIN = (250, 186)
PIXELS_PER_METRE = 19.5

TRAIL_STEPS = 5
COLOURS = (style.ORANGE, style.BLUE)  # of the right racket, which is row 0, and of the left


def draw(recording: Recording, step: int) -> Image.Image:
    # An observation stacks three frames of 8 values, the newest last.
    frames = recording.observations[max(step - TRAIL_STEPS, 0) : step + 1, :2, -8:]
    sketch = Sketch(SIZE, ORIGIN, PIXELS_PER_METRE)
    _draw_court(sketch)
    _draw_ball(sketch, frames[:, 1, 4:6])
    for frame, mirror, colour in zip(frames[-1], MIRROR, COLOURS, strict=True):
        _draw_racket(sketch, frame[:2], mirror, colour)
    sketch.line([(0, FLOOR_Y), (0, tennis.GATE_BOTTOM)], 0.15, style.TEXT)

    image = sketch.finish()
    for score, mirror, colour in zip(recording.scores[step, :2], MIRROR, COLOURS, strict=True):
        middle = ORIGIN[0] - round(48 * mirror)
        style.write(image, (middle, 36), f"{score:.2f}", style.LARGE, colour, "middle")
    style.draw_timeline(image, step, len(recording.observations))
    return image


def _draw_court(sketch: Sketch) -> None:
    for side in (-1, 1):
        sketch.box((side * WALL_X, -5), (side * 14, 10), style.SHADOW)
    sketch.box((-14, -5), (14, FLOOR_Y), style.FLOOR)
    sketch.box((-WALL_X, FLOOR_Y - 0.1), (WALL_X, FLOOR_Y), style.QUIET_TEXT)


def _draw_ball(sketch: Sketch, path: np.ndarray) -> None:
    """The ball at the end of its `path`, and a trail that fades behind it."""
    for age in range(len(path) - 1, 0, -1):
        strength = 1 - age / (TRAIL_STEPS + 1)
        colour = style.mix(style.BACKGROUND, style.YELLOW, 0.5 * strength)
        sketch.disc(path[-1 - age], 0.08 + 0.2 * strength, colour)
    sketch.disc(path[-1], BALL_RADIUS, style.YELLOW)


def _draw_racket(sketch: Sketch, position: np.ndarray, mirror: float, colour: style.Colour) -> None:
    """The head is the tilted box that the ball really bounces off; the handle is for show."""
    axes = np.array([[COS, SIN], [-SIN, COS]])

    def place(*points: style.Point) -> np.ndarray:
        """From (out of the face, along the face) to the court."""
        return (position + np.array(points) @ axes) * (mirror, 1)

    middle, end = -tennis.RACKET_OFFSET, tennis.RACKET_HALF_LENGTH
    face, back = middle + tennis.RACKET_HALF_DEPTH, middle - tennis.RACKET_HALF_DEPTH
    body = style.mix(colour, style.BACKGROUND, 0.45)
    sketch.line(place((middle, 0), (middle, 2)), 0.28, style.QUIET_TEXT)
    sketch.polygon(place((face, -end), (face, end), (back, end), (back, -end)), body)
    sketch.polygon(place((face, -end), (face, end), (-0.25, end), (-0.25, -end)), colour)
