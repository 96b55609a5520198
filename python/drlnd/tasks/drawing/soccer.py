"""Soccer: the first field from above. The team that is watched is red, and attacks to the left.

A real build tells nobody where anything is, so without snapshots the field stays empty.
"""

import numpy as np
from PIL import Image

from drlnd.tasks.drawing import Recording, style
from drlnd.tasks.drawing.banana import turn
from drlnd.tasks.drawing.sketch import Sketch
from unitysim.soccer import physics, pitch, records

SECONDS_PER_STEP = 0.1
MOST_FRAMES = 300
SIZE, ORIGIN, PIXELS_PER_METRE = (520, 310), (251, 182), 14.5

RED, TRAIL_STEPS = (255, 96, 96), 4
BOX_COLOURS = frozendict(
    {pitch.WALL: style.QUIET_TEXT, pitch.RED_GOAL: RED, pitch.BLUE_GOAL: style.BLUE}
)
NOSE = np.array([(0, 0.85), (0.45, 0.1), (-0.45, 0.1)])


def draw(recording: Recording, step: int) -> Image.Image:
    sketch = Sketch(SIZE, ORIGIN, PIXELS_PER_METRE)
    _draw_field(sketch)
    lately = recording.snapshots[max(step - TRAIL_STEPS, 0) : step + 1]
    if fields := [records(it["bodies"])[0] for it in lately]:
        path = [bodies["position"][physics.BALL, ::2] for bodies in fields]
        sketch.line([path[0], *path], 0.3, style.LINES)
        for player, body in enumerate(fields[-1][: physics.PLAYERS]):
            position = body["position"][::2]
            sketch.disc(position, physics.PLAYER_RADIUS, style.BLUE if player % 2 else RED)
            sketch.polygon(position + turn(NOSE, body["heading"]), style.BACKGROUND)
        sketch.disc(path[-1], physics.BALL_RADIUS, style.TEXT)

    image, total = sketch.finish(), recording.scores[step, 0]
    for left, goals, colour in ((230, total < 0, style.BLUE), (290, total > 0, RED)):
        style.write(image, (left, 38), f"{goals:d}", style.LARGE, colour, "middle")
    if not fields:
        words = "Unity's own window shows the match"
        style.write(image, (260, 180), words, style.SMALL, style.TEXT, "middle")
    style.draw_timeline(image, step, len(recording.observations))
    return image


def _draw_field(sketch: Sketch) -> None:
    _, left, right, _, _, near, far = pitch.UPRIGHT[0]
    sketch.box((left, near), (right, far), style.FLOOR)
    for radius, colour in ((2.6, style.LINES), (2.45, style.FLOOR)):
        sketch.disc((pitch.CENTRE_X, pitch.CENTRE_Z), radius, colour)
    sketch.line([(pitch.CENTRE_X, near), (pitch.CENTRE_X, far)], 0.15, style.LINES)
    for kind, left, right, bottom, _, near, far in pitch.UPRIGHT:
        if kind in BOX_COLOURS and bottom < 0:  # a crossbar would hide its goal
            sketch.box((left, near), (right, far), BOX_COLOURS[kind])
