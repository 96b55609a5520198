import numpy as np
import pytest
import torch

import drlnd
import unitysim
from drlnd.tasks.views import tennis
from drlnd.tasks.views.tennis import MEETING_Y
from unitysim.tennis import BALL, LEFT, RIGHT, VX, VY, X, Y

MINE, MISS, TIME, LANDING = 9, 10, 12, 13


def features(observations):
    return tennis.features(torch.tensor(observations)).numpy()


def ball_velocity(observation):
    return tuple(speed.item() for speed in tennis.ball_velocity(torch.tensor(observation[None])))


def time_to_fall(height, vy):
    return tennis.time_to_fall(*torch.tensor([height, vy], dtype=torch.float32)).item()


def flight(x, y, vx, vy):
    """The observations and the ball's true state at each step of a flight that no racket meets."""
    court = unitysim.make("Tennis")
    court.reset()
    court.bodies[0, BALL] = x, y, vx, vy
    back_away = np.array([[-1, 0], [-1, 0]], np.float32)
    court.step(back_away)
    steps = []
    while court.bodies[0, BALL, Y] > MEETING_Y:
        steps.append((court.step(back_away).observations, court.bodies[0, BALL].copy()))
    return steps


FLIGHTS = [(-8, -1, 9, 9), (6, 2, -7, 3), (-4, 6, 0, 0), (2, 9, -3, 2)]


@pytest.mark.parametrize("start", FLIGHTS)
def test_the_balls_velocity_follows_from_two_frames(start):
    for observations, ball in flight(*start):
        # Exact, but for the step in which the ball reaches its top speed.
        tolerance = 0.4 if ball[VY] < -9 else 1e-3
        assert ball_velocity(observations[LEFT]) == pytest.approx(ball[VX:], abs=tolerance)
        assert ball_velocity(observations[RIGHT])[0] == pytest.approx(-ball[VX], abs=1e-3)


@pytest.mark.parametrize("start", FLIGHTS)
def test_it_foresees_where_and_when_the_ball_comes_down(start):
    steps = flight(*start)
    ball = steps[-1][1]
    overshoot = (ball[Y] - MEETING_Y) / ball[VY]
    landing = ball[X] - overshoot * ball[VX]
    receiver = LEFT if landing < 0 else RIGHT
    for left_to_go, (observations, _) in enumerate(reversed(steps[:-1]), 1):
        seen = features(observations)
        assert seen[LEFT, TIME] + 1 == pytest.approx(0.1 * left_to_go - overshoot, abs=0.03)
        assert 8 * seen[LEFT, LANDING] == pytest.approx(landing, abs=0.25)
        assert seen[:, MINE].tolist() == [receiver == RIGHT, receiver == LEFT]
        assert seen[receiver, MISS] > 0 == seen[1 - receiver, MISS]  # both have backed away


def test_time_to_fall_by_hand():
    assert time_to_fall(0, 4.905) == pytest.approx(1)  # up and down again
    assert time_to_fall(9.81 / 8, 0) == pytest.approx(0.5)
    assert time_to_fall(18.4, -9.2) == pytest.approx(2)  # at top speed all the way
    assert time_to_fall(-1, -5) == 0


def test_the_zeroed_frames_of_a_new_episode_are_not_taken_for_a_flying_ball():
    for observation in unitysim.make("Tennis").reset().observations:
        assert ball_velocity(observation) == (0, 0)


def test_features_stay_of_a_size_near_one_in_wild_play():
    courts, random = unitysim.make("Tennis50"), np.random.default_rng(0)
    courts.reset()
    steps = [courts.step(random.normal(size=(100, 2))).observations for _ in range(100)]
    seen = features(np.concatenate(steps))
    assert np.abs(seen).max() < 4
    assert (seen.std(0) > 0.1).all()


def test_the_shipped_rackets_keep_the_ball_up():
    assert drlnd.evaluate("sim:Tennis16", drlnd.shipped("tennis"), 32, seed=1).mean > 2.5
