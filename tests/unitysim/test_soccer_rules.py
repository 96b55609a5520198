"""Soccer's rules, on fields that are laid out by hand."""

import numpy as np
import pytest

from unitysim.soccer import Soccer, rays, records
from unitysim.soccer.physics import BALL, BLUE_STRIKER, RED_GOALIE, RED_STRIKER

NOTHING = 9  # as an action
PLAYER_Y, BALL_Y = -0.5171, -0.6371
AWAY = (13, 3), (-12, 3), (9, 4), (-8, 4), (0, 4)


def field(**places):
    """Everything at rest on the floor, and out of the way unless it is given an (x, z)."""
    soccer = Soccer()
    soccer.reset()
    bodies, names = (
        records(soccer.bodies)[0],
        "goalie blue_goalie striker blue_striker ball".split(),
    )
    for body, name, away in zip(bodies, names, AWAY, strict=True):
        x, z = places.get(name, away)
        body["position"] = x, BALL_Y if name == "ball" else PLAYER_Y, z
    return soccer, bodies


def step(soccer, goalie=NOTHING, striker=NOTHING):
    return soccer.step([[goalie], [NOTHING], [striker], [NOTHING]])


def speed(body):
    return np.linalg.norm(body["velocity"])


def ray(outcome, row, bearing):
    return outcome.observations[row, -112:].reshape(14, 8)[rays.BEARINGS.index(bearing)].tolist()


def test_a_striker_gathers_speed():
    soccer, bodies = field(striker=(7, 0))
    speeds = [(step(soccer, striker=0), speed(bodies[RED_STRIKER]))[1] for _ in range(5)]
    assert speeds == pytest.approx([7.8469, 13.6058, 17.8323, 20.9341, 23.2105], abs=1e-3)
    assert bodies[RED_STRIKER]["position"][0] == pytest.approx(7 - 7.4719, abs=1e-3)


def test_a_kick():
    soccer, bodies = field(striker=(7, 0), ball=(2, 0))
    for _ in range(4):
        step(soccer, striker=0)
    assert (speed(bodies[BALL]), speed(bodies[RED_STRIKER])) == pytest.approx(
        (25.63, 19.86), abs=0.01
    )


def test_turning_and_stepping_aside():
    soccer, bodies = field(goalie=(13, 0), striker=(5, 0))
    step(soccer, goalie=2, striker=4)  # red faces -x, so its right is +z
    assert bodies[RED_GOALIE]["velocity"][2] > 7 and -6 < bodies[RED_STRIKER]["velocity"][2] < -5
    step(soccer, goalie=2, striker=2)
    assert bodies["heading"][:4].tolist() == [-90, 90, -80, 90]


def test_each_fence_stops_only_its_own_kind():
    soccer, bodies = field(goalie=(12, 0), striker=(7, -3))
    places = [(step(soccer, 0, 1), bodies["position"][:, 0].copy())[1] for _ in range(30)]
    assert np.min(places, axis=0)[RED_GOALIE] > 9.625
    assert 9.625 < np.max(places, axis=0)[RED_STRIKER] < 11.095


def test_what_rays_see():
    soccer, _ = field(striker=(5, 0), blue_striker=(-5, 0), ball=(5, 3), goalie=(13, 0))
    outcome = step(soccer)
    assert ray(outcome, RED_STRIKER, 0) == pytest.approx([0, 0, 0, 0, 0, 1, 0, 8.5 / 20])
    assert ray(outcome, BLUE_STRIKER, 0) == pytest.approx([0, 0, 0, 0, 1, 0, 0, 8.5 / 20])
    to_ball = 3 - np.sqrt(1.38**2 - 0.12**2)
    assert ray(outcome, RED_STRIKER, 90) == pytest.approx([1, 0, 0, 0, 0, 0, 0, to_ball / 20])
    assert ray(outcome, RED_STRIKER, -90)[:7] == [0, 0, 0, 1, 0, 0, 0]
    assert ray(outcome, RED_GOALIE, 0) == [0] * 8  # a fence


@pytest.mark.parametrize(
    ("x", "rewards"),
    [(-13.45, [0.1, -1, 1, -0.1]), (14.6, [-1, 0.1, -0.1, 1])],
    ids=["red", "blue"],
)
def test_a_goal_pays_all_four_once_and_starts_the_next_match(x, rewards):
    soccer, _ = field(ball=(x, 0))
    outcome = step(soccer)
    assert outcome.rewards == pytest.approx(np.add(rewards, np.array([1, 1, -1, -1]) / 600))
    assert outcome.done.all() and not outcome.max_reached.any()
    assert not outcome.observations[:, :224].any() and soccer.final_observations[:, :224].any()


def test_a_time_out_and_the_tick_inside_a_reset():
    soccer, _ = field()
    outcomes = [step(soccer) for _ in range(601)]
    assert [it.max_reached.all() for it in outcomes] == [False] * 600 + [True]
    signs = np.array([1, 1, -1, -1])
    assert sum(it.rewards for it in outcomes) == pytest.approx(1.0016667 * signs, abs=1e-4)
    assert soccer.reset().rewards == pytest.approx(signs / 3000)


def test_nothing_leaves_the_field():
    soccer, random = Soccer(30), np.random.default_rng(0)
    soccer.reset()
    for _ in range(100):
        actions = random.choice([0, 0, 0, 1, 2, 3], (120, 1))
        for _ in range(5):
            soccer.step(actions)
        assert (np.abs(records(soccer.bodies)["position"]) < (17, 2.5, 8.1)).all()
