"""Reacher: one arm in perspective, and a bar for each arm's score if there are several."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from drlnd.tasks.drawing import Recording, style
from drlnd.tasks.drawing.solids import Camera, Scene

SECONDS_PER_STEP = 0.08
MOST_FRAMES = 250
SIZE = (440, 430)
CAMERA = Camera(origin=(220, 122), pixels_per_metre=14.5, distance=70, pitch=0.3)

FLOOR_HEIGHT = -15.0
HAND_RADIUS = 1.0
LINK_RADIUS = 0.5
BEST_SCORE = 40.04
MOST_BARS = 20

STEEL = (226, 232, 242)
IDLE_GOAL = (130, 160, 210)


def draw(recording: Recording, step: int) -> Image.Image:
    observations, scores = recording.observations[step], recording.scores[step]
    points = joints_and_goals(observations)
    goal_radius = recording.parameters.get("goal_size", 5.0) / 2
    inside = np.linalg.norm(points[:, 2] - points[:, 3], axis=1) < HAND_RADIUS + goal_radius
    # The arm shown is the one whose goal has the median speed, whether it does well or not.
    arm = int(np.argsort(np.abs(recording.observations[0, :, 32]))[(len(scores) - 1) // 2])

    image = _backdrop().copy()
    goal_radius = max(goal_radius, 0.1)
    _draw_shadows(image, points[arm], goal_radius, inside[arm])
    _draw_arm(image, points[arm], goal_radius, inside[arm])
    style.draw_score(image, f"{scores[arm]:.1f}")
    if len(scores) > 1:
        _draw_bars(image, scores, inside, arm)
    style.draw_timeline(image, step, len(recording.observations))
    return image


def joints_and_goals(observations: np.ndarray) -> np.ndarray:
    """(arms, 33) observations as (arms, 4, 3) points: shoulder, elbow, hand and goal."""
    # Each link is 6 m long and reports its middle.
    elbow = observations[:, 0:3] + 3 * _long_axis(observations[:, 3:7])
    hand = observations[:, 13:16] + 3 * _long_axis(observations[:, 16:20])
    return np.stack([np.zeros_like(hand), elbow, hand, observations[:, 26:29]], axis=1)


def _long_axis(quaternions: np.ndarray) -> np.ndarray:
    """Where each rotation takes (0, 1, 0)."""
    x, y, z, w = quaternions.T
    return np.stack([2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)], axis=1)


def _draw_arm(image: Image.Image, points: np.ndarray, goal_radius: float, lit: bool) -> None:
    shoulder, elbow, hand, goal = CAMERA.project(points)
    parts = [
        (shoulder, elbow, LINK_RADIUS, STEEL),
        (elbow, hand, LINK_RADIUS, STEEL),
        (shoulder, shoulder, 0.85, style.BLUE),
        (elbow, elbow, 0.72, style.BLUE),
        (hand, hand, HAND_RADIUS, style.ORANGE),
    ]
    scene = Scene(image)
    # Far to near, so that smooth edges blend with what lies behind them.
    for part in sorted(parts, key=lambda part: part[0][2] + part[1][2], reverse=True):
        scene.capsule(*part)
    scene.glass_ball(goal, goal_radius, style.GREEN if lit else IDLE_GOAL, 0.25 if lit else 0.1)


def _draw_shadows(image: Image.Image, points: np.ndarray, goal_radius: float, lit: bool) -> None:
    pen = ImageDraw.Draw(image)
    glow = style.mix(style.FLOOR, style.GREEN if lit else style.SHADOW, 0.2 if lit else 0.5)
    pen.polygon(_circle(points[3], min(goal_radius, 8), FLOOR_HEIGHT), glow)
    on_floor = points[:3] * (1, 0, 1) + (0, FLOOR_HEIGHT, 0)
    pen.line(CAMERA.project(on_floor)[:, :2].ravel().tolist(), style.SHADOW, 6, joint="curve")
    for point, radius in zip(on_floor, (0.85, 0.72, HAND_RADIUS), strict=True):
        pen.polygon(_circle(point, radius, FLOOR_HEIGHT), style.SHADOW)


def _draw_bars(image: Image.Image, scores: np.ndarray, inside: np.ndarray, shown: int) -> None:
    """Each arm's score as a bar, with a lamp that is lit while its hand is in the goal."""
    right, bottom, height = SIZE[0] - 16, 50, 18
    heading = f"{len(scores):,} arms, mean {scores.mean():.1f}"
    style.write(image, (right, 24), heading, style.SMALL, style.QUIET_TEXT, "right")
    count = min(len(scores), MOST_BARS)
    for arm in range(count):
        left = right - 6 * (count - arm) + 2
        top = bottom - round(height * min(scores[arm] / BEST_SCORE, 1))
        image.paste(style.FLOOR, (left, bottom - height, left + 4, bottom))
        image.paste(style.ORANGE if arm == shown else IDLE_GOAL, (left, top, left + 4, bottom))
        lamp = style.GREEN if inside[arm] else style.FLOOR
        image.paste(lamp, (left, bottom + 2, left + 4, bottom + 6))


def _circle(centre: np.ndarray, radius: float, height: float, zoom: int = 1) -> list[float]:
    """The outline, in pixels, of a level circle at `height`, above or below `centre`."""
    points = radius * _UNIT_CIRCLE + (centre[0], height, centre[2])
    return (zoom * CAMERA.project(points)[:, :2]).ravel().tolist()


_ANGLES = np.radians(np.arange(0, 361, 5))
_UNIT_CIRCLE = np.stack([np.sin(_ANGLES), 0 * _ANGLES, np.cos(_ANGLES)], axis=1)


@cache
def _backdrop() -> Image.Image:
    """The floor, the rod that the arm hangs from and the goal's track."""
    zoom, origin = 3, np.zeros(3)  # drawn large and shrunk, for smooth lines
    image = Image.new("RGB", (zoom * SIZE[0], zoom * SIZE[1]), style.BACKGROUND)
    pen = ImageDraw.Draw(image)
    pen.polygon(_circle(origin, 12.5, FLOOR_HEIGHT - 0.4, zoom), style.LINES)
    pen.polygon(_circle(origin, 12.5, FLOOR_HEIGHT, zoom), style.FLOOR)
    pen.line(_circle(origin, 8, FLOOR_HEIGHT, zoom), style.LINES, zoom)
    x, y = zoom * np.array(CAMERA.origin)
    pen.line((x, 0, x, y), style.LINES, 4 * zoom)
    for x, y in np.reshape(_circle(origin, 8, -1, zoom), (-1, 2))[::2].tolist():
        pen.circle((x, y), 1.3 * zoom, style.LINES)
    return image.reduce(zoom)
