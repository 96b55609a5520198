"""Tennis as a player sees it: where the ball will come down, and how soon.

The build never sends the ball's velocity, but two frames give it, and the rest of the flight is
a parabola. The build already mirrors the court, so each racket stands at x < 0.
"""

import torch
from torch import Tensor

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


def ball_velocity(states: Tensor) -> tuple[Tensor, Tensor]:
    """From the last two frames. An episode's first has none before it, and is taken for a serve."""
    serve = states[:, BEFORE + RACKET_X] == 0  # no racket can stand there
    vx = (states[:, NOW + BALL_X] - states[:, BEFORE + BALL_X]) / STEP
    vy = (states[:, NOW + BALL_Y] - states[:, BEFORE + BALL_Y]) / STEP - GRAVITY * LAG
    vx, vy = (torch.where(serve, 0.0, speed.clamp(-TOP_SPEED, TOP_SPEED)) for speed in (vx, vy))
    return vx, vy


def time_to_fall(height: Tensor, vy: Tensor) -> Tensor:
    """Seconds until the ball is on its way down and `height` lower; 0 if it is already past."""
    speed = (vy * vy + 2 * GRAVITY * height).relu().sqrt()  # that it would arrive with
    beyond_limit = (speed * speed - TOP_SPEED**2).relu() / (2 * GRAVITY)  # fallen at top speed
    return ((vy + speed.clamp(max=TOP_SPEED)) / GRAVITY + beyond_limit / TOP_SPEED).relu()


def features(states: Tensor) -> Tensor:
    x, y = states[:, NOW + RACKET_X], states[:, NOW + RACKET_Y]
    ball_x, ball_y = states[:, NOW + BALL_X], states[:, NOW + BALL_Y]
    vx, vy = ball_velocity(states)
    time = time_to_fall(ball_y - MEETING_Y, vy)
    landing = ball_x + vx * time
    mine = (landing < 0).float()
    gap_x, gap_y = ball_x - x, ball_y - y
    nearness = torch.exp(-(gap_x * gap_x + gap_y * gap_y).sqrt() / STRIDE)
    columns = [
        (x + 7) / 4,
        (y - RESTING_Y) / 2,
        states[:, NOW + RACKET_VY] / 7,
        ball_x / 8,
        (ball_y - 2) / 4,
        vx / TOP_SPEED,
        vy / TOP_SPEED,
        # What follows fades or is zero while the ball is far away, or the partner's to play.
        nearness * gap_x,
        nearness * gap_y,
        mine,
        mine * 2 * torch.tanh((landing - x) / STRIDE),
        mine * 2 * torch.exp(-time / 0.3),
        time - 1,
        landing.clamp(-12, 12) / 8,
    ]
    return torch.stack(columns, dim=1)


VIEW = View(24, 2, features)
