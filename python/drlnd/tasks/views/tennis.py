"""Tennis as a player sees it: where the ball will come down, and how soon.

The build never sends the ball's velocity, but two frames give it, and the rest of the flight is
a parabola. The build already mirrors the court, so each racket stands at x < 0.
"""

import math

import numpy as np
from numba import njit

from drlnd.tasks.views import View

# Where things stand in an observation: two of its three frames, and the entries of a frame.
BEFORE, NOW = 8, 16
RACKET_X, RACKET_Y, RACKET_VY, BALL_X, BALL_Y = 0, 1, 3, 4, 5

STEP = 0.1  # seconds from frame to frame
GRAVITY = 9.81
LAG = 0.04  # a step's mean velocity is that of two ticks before its end
TOP_SPEED = 9.2  # the build's limit of 9, and the one tick of gravity that follows it
STRIDE = 3.0  # the furthest that a racket runs in a step
RESTING_Y = -1.85  # of a racket
MEETING_Y = -1.2  # of a ball as it meets a resting racket
FEATURES = 14


@njit(cache=True)
def ball_velocity(state: np.ndarray) -> tuple[float, float]:
    """From the last two frames. An episode's first has none before it, and is taken for a serve."""
    if state[BEFORE + RACKET_X] == 0:  # no racket can stand there
        return 0.0, 0.0
    vx = (state[NOW + BALL_X] - state[BEFORE + BALL_X]) / STEP
    vy = (state[NOW + BALL_Y] - state[BEFORE + BALL_Y]) / STEP - GRAVITY * LAG
    return _within(vx, TOP_SPEED), _within(vy, TOP_SPEED)


@njit(cache=True)
def time_to_fall(height: float, vy: float) -> float:
    """Seconds until the ball is on its way down and `height` lower; 0 if it is already past."""
    speed = math.sqrt(max(vy * vy + 2 * GRAVITY * height, 0.0))  # that it would arrive with
    beyond_limit = max(speed * speed - TOP_SPEED**2, 0.0) / (2 * GRAVITY)  # fallen at top speed
    return max((vy + min(speed, TOP_SPEED)) / GRAVITY + beyond_limit / TOP_SPEED, 0.0)


@njit(cache=True)
def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@njit(cache=True)
def features(states: np.ndarray) -> np.ndarray:
    result = np.empty((len(states), FEATURES), np.float32)
    for row, state in enumerate(states):
        x, y = float(state[NOW + RACKET_X]), float(state[NOW + RACKET_Y])
        ball_x, ball_y = float(state[NOW + BALL_X]), float(state[NOW + BALL_Y])
        vx, vy = ball_velocity(state)
        time = time_to_fall(ball_y - MEETING_Y, vy)
        landing = ball_x + vx * time
        mine = 1.0 if landing < 0 else 0.0
        nearness = math.exp(-math.hypot(ball_x - x, ball_y - y) / STRIDE)
        values = (
            (x + 7) / 4,
            (y - RESTING_Y) / 2,
            state[NOW + RACKET_VY] / 7,
            ball_x / 8,
            (ball_y - 2) / 4,
            vx / TOP_SPEED,
            vy / TOP_SPEED,
            # What follows fades or is zero while the ball is far away, or the partner's to play.
            nearness * (ball_x - x),
            nearness * (ball_y - y),
            mine,
            mine * 2 * math.tanh((landing - x) / STRIDE),
            mine * 2 * math.exp(-time / 0.3),
            time - 1,
            _within(landing, 12.0) / 8,
        )
        for column, value in enumerate(values):
            result[row, column] = value
    return result


VIEW = View("tennis", 24, 2, FEATURES, features)
