"""Banana: the first field from above, and the agent's seven rays, coloured by what they hit.

A real build tells nobody where anything is, so without snapshots there are the rays alone.
"""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from drlnd.tasks.drawing import Recording, style
from drlnd.tasks.drawing.sketch import Sketch
from unitysim import banana

SECONDS_PER_STEP = 0.1
MOST_FRAMES = 300
SIZE = (420, 470)
ORIGIN = (210, 259)
PIXELS_PER_METRE = 3.9

RAY_COLOURS = frozendict(
    {
        banana.YELLOW: ("yellow", style.YELLOW),
        banana.BLUE: ("blue", style.BLUE),
        banana.WALL: ("wall", style.TEXT),
        banana.NOTHING: ("nothing", (98, 112, 142)),
    }
)
# In metres, right and forward. Both are larger than life, or they would be specks.
CRESCENT = np.array([(-0.7, 2), (0.5, 1.1), (0.8, 0), (0.5, -1.1), (-0.7, -2), (-0.3, 0)])
ARROW = np.array([(0, 2.6), (1.9, -1.9), (0, -0.9), (-1.9, -1.9)])


def draw(recording: Recording, step: int) -> Image.Image:
    sketch = Sketch(SIZE, ORIGIN, PIXELS_PER_METRE)
    observation = recording.observations[step, 0]
    if recording.snapshots:
        field = banana.layout(recording.snapshots[step])
        draw_field(sketch, field)
        _draw_agent(sketch, (field.x, field.z), field.heading, observation)
    else:
        position = (0, -banana.RAY_RANGE / 2)
        arc = [turn((0, banana.RAY_RANGE), bearing) for bearing in range(-80, 81, 4)]
        sketch.polygon(position + np.vstack([(0, 0), *arc]), style.FLOOR)
        _draw_agent(sketch, position, 0, observation)

    image = sketch.finish()
    style.draw_score(image, f"{recording.scores[step, 0]:.0f}")
    for index, (name, colour) in enumerate(RAY_COLOURS.values()):
        left = 164 + 62 * index
        image.paste(colour, (left, 32, left + 52, 34))
        style.write(image, (left, 50), name, style.SMALL, style.QUIET_TEXT)
    style.draw_timeline(image, step, len(recording.observations))
    return image


def draw_field(sketch: Sketch, field: banana.Layout) -> None:
    for reach, colour in ((0.6, style.QUIET_TEXT), (0, style.FLOOR)):
        edge = banana.WALL_DISTANCE + reach
        sketch.box((-edge, -edge), (edge, edge), colour)
    centres = np.stack([field.banana_x, field.banana_z], axis=1)
    crescents = centres[:, None] + turn(CRESCENT, field.banana_yaw)
    for name, colour in (("yellow", style.YELLOW), ("blue", style.BLUE)):
        sketch.polygons(crescents[field.banana_colour == name], colour)


def _draw_agent(
    sketch: Sketch, position: style.Point, heading: float, observation: np.ndarray
) -> None:
    rays = observation[:-2].reshape(-1, banana.RAY_ENTRIES)
    for ray, bearing in zip(rays, banana.RAY_BEARINGS, strict=True):
        hit = int(ray[: banana.DISTANCE].argmax())
        _, colour = RAY_COLOURS[hit]
        length = banana.RAY_RANGE * (1 if hit == banana.NOTHING else ray[banana.DISTANCE])
        end = position + turn((0, length), heading + bearing)
        sketch.line([position, end], 0.35, colour)
        if hit != banana.NOTHING:
            sketch.disc(end, 0.8, colour)
    sketch.polygon(position + turn(ARROW, heading), style.ORANGE)


def turn(points: ArrayLike, degrees: float | np.ndarray) -> np.ndarray:
    """From (right, forward) of something that faces `degrees` clockwise of +z, to (x, z)."""
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    return np.asarray(points) @ np.array([[cosine, sine], [-sine, cosine]]).T
