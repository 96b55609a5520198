"""Crawler: the first one in perspective, followed by the camera as the ground's lines pass by.

All of it is worked out from observations, so a real build is drawn too.
"""

import numpy as np
from PIL import Image, ImageDraw

from drlnd.tasks.drawing import Recording, style
from drlnd.tasks.drawing.solids import Camera, Scene
from unitysim.crawler import bodies
from unitysim.crawler.contacts import GROUND_Y
from unitysim.crawler.observations import PART_VALUES, TORSO_SCALE, TORSO_VALUES

SECONDS_PER_STEP = 0.067
MOST_FRAMES = 250
SIZE = (480, 300)
CAMERA = Camera(origin=(240, 215), pixels_per_metre=52, distance=16, pitch=0.33)
LINES_APART, LINES = 5, 5  # on each side
# In the torso's axes, by the start pose.
HIPS = np.array([(1, 0, -1), (-1, 0, -1), (-1, 0, 1), (1, 0, 1)]) * 0.42 / 2**0.5 - (0, 0.15, 0)
STEEL = (226, 232, 242)


def draw(recording: Recording, step: int) -> Image.Image:
    observation = recording.observations[step, 0]
    travelled = SECONDS_PER_STEP * recording.observations[: step + 1, 0, 11:14].sum(0)
    torso, legs = skeleton(observation)
    image = Image.new("RGB", SIZE, style.BACKGROUND)
    _draw_ground(image, travelled, legs)

    centre = CAMERA.project(torso)
    feet_down = observation[TORSO_VALUES + PART_VALUES :: 2 * PART_VALUES]
    parts = [(centre, centre, 1.4 * bodies.BALL.radius, style.ORANGE)]
    for (hip, knee, foot), is_down in zip(CAMERA.project(legs), feet_down, strict=True):
        parts += [
            (hip, knee, 0.14, STEEL),
            (knee, foot, 0.11, STEEL),
            (knee, knee, 0.17, style.BLUE),
        ]
        parts.append((foot, foot, bodies.LOWER.radius, style.GREEN if is_down else style.BLUE))
    scene = Scene(image)
    for part in sorted(parts, key=lambda part: part[0][2] + part[1][2], reverse=True):
        scene.capsule(*part)

    style.draw_score(image, f"{recording.scores[step, 0]:.0f}")
    style.write(
        image, (SIZE[0] - 16, 24), f"{travelled[0]:z.0f} m", style.SMALL, style.QUIET_TEXT, "right"
    )
    style.draw_timeline(image, step, len(recording.observations))
    return image


def skeleton(observation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The torso, and (4, 3, 3) hips, knees and feet, from the point of the ground under it."""
    torso = np.array([0, observation[3] - GROUND_Y, 0])
    forward, up = observation[4:7], observation[7:10]
    positions = TORSO_SCALE * observation[TORSO_VALUES:].reshape(4, 2, PART_VALUES)[..., 7:10]
    upper, lower = bodies.UPPER, bodies.LOWER
    knees = HIPS + (positions[:, 0] - HIPS) * (upper.joint + 0.3) / upper.joint
    shin = (lower.joint + lower.half_length) / (lower.joint - lower.origin)
    legs = np.stack([HIPS, knees, knees + shin * (positions[:, 1] - knees)], axis=1)
    return torso, torso + legs @ np.array([np.cross(up, forward), up, forward])


def _draw_ground(image: Image.Image, travelled: np.ndarray, legs: np.ndarray) -> None:
    def pixels(points: object) -> list[float]:
        return CAMERA.project(np.array(points, float))[:, :2].ravel().tolist()

    pen, far, near = ImageDraw.Draw(image), 7, -7
    pen.polygon(pixels([(-30, 0, far), (30, 0, far), (30, 0, near), (-30, 0, near)]), style.FLOOR)
    for x in LINES_APART * np.arange(-LINES, LINES) + -travelled[0] % LINES_APART:
        pen.line(pixels([(x, 0, near), (x, 0, far)]), style.LINES, 2)
    for leg in legs * (1, 0, 1):
        pen.line(pixels([(0, 0, 0), *leg]), style.SHADOW, 7, joint="curve")
