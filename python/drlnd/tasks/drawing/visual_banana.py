"""Banana from pixels: what the agent's camera shows, beside its field from above."""

from PIL import Image

from drlnd.tasks.drawing import Recording, style
from drlnd.tasks.drawing.banana import ARROW, ORIGIN, PIXELS_PER_METRE, SIZE, draw_field, turn
from drlnd.tasks.drawing.sketch import Sketch
from unitysim import banana
from unitysim.visual_banana.camera import FIELD_OF_VIEW

SECONDS_PER_STEP = 0.1
MOST_FRAMES = 300
ZOOM, MARGIN, CONE_LENGTH = 4, 16, 22


def draw(recording: Recording, step: int) -> Image.Image:
    seen = Image.fromarray(recording.pictures[step])
    seen = seen.resize((ZOOM * seen.width, ZOOM * seen.height), Image.Resampling.NEAREST)
    left = SIZE[0] if recording.snapshots else MARGIN  # a real build tells nobody where things are
    sketch = Sketch((left + seen.width + MARGIN, SIZE[1]), ORIGIN, PIXELS_PER_METRE)
    if recording.snapshots:
        field = banana.layout(recording.snapshots[step])
        draw_field(sketch, field)
        position = field.x, field.z
        for edge in (-FIELD_OF_VIEW / 2, FIELD_OF_VIEW / 2):
            end = position + turn((0, CONE_LENGTH), field.heading + edge)
            sketch.line([position, end], 0.3, style.TEXT)
        sketch.polygon(position + turn(ARROW, field.heading), style.ORANGE)

    image, top = sketch.finish(), ORIGIN[1] - seen.height // 2
    image.paste(seen, (left, top))
    style.write(image, (left, top - 8), "what it sees", style.SMALL, style.QUIET_TEXT)
    style.draw_score(image, f"{recording.scores[step, 0]:.0f}")
    style.draw_timeline(image, step, len(recording.observations))
    return image
