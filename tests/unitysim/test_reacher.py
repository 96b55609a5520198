"""Reacher's rules. Run this file as a script to record the regression trace again."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from unitysim.reacher import Reacher

TRACE = Path(__file__).parent / "traces" / "reacher.npz"
GOAL, SPEED = slice(26, 29), 32


def random_actions(steps, arms):
    return np.random.default_rng(0).standard_normal((steps, arms, 4), np.float32)


def started(arms, seed=0, **parameters):
    simulator = Reacher(arms, seed)
    simulator.reset(parameters)
    return simulator


def run(simulator, actions):
    """Observations, rewards, done, max_reached and global_done, each stacked over the steps."""
    return [np.array(values) for values in zip(*map(simulator.step, actions), strict=True)]


def test_physics_follows_the_regression_trace():
    trace = np.load(TRACE)
    observations, rewards, *_ = run(started(4, goal_size=10), trace["actions"])
    assert_allclose(observations, trace["observations"], atol=2e-3)
    assert_allclose(rewards, trace["rewards"], atol=1e-6)
    # The trace is worth keeping only if it reaches the goal and the cap on spin.
    assert rewards.any()
    assert np.linalg.norm(observations[..., 20:23], axis=-1).max() > 6.5


def test_reset_hangs_the_arms_and_draws_unitys_goals():
    outcome = Reacher(4, seed=0).reset()
    hanging = [1, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    angles = np.radians([46, 232, 81, 154])
    speeds = [-0.16816485, -0.53301406, -0.2997533, -0.00366843]
    for row, angle, speed in zip(outcome.observations, angles, speeds, strict=True):
        goal = [8 * np.sin(angle), -1, 8 * np.cos(angle)]
        expected = [0, -4, 0, *hanging, 0, -10, 0, *hanging, *goal, 0, 1, 0, speed]
        assert_allclose(row, expected, atol=2e-6)
    assert outcome.observations.dtype == outcome.rewards.dtype == np.float32
    assert not np.any([outcome.rewards, outcome.done, outcome.max_reached])


def test_an_arm_left_alone_hangs_still():
    observations, rewards, *_ = run(started(1), np.zeros((200, 1, 4)))
    assert_allclose(observations[-1, 0, [0, 1, 2]], [0, -4, 0], atol=1e-3)
    assert_allclose(observations[-1, 0, [13, 14, 15]], [0, -10, 0], atol=1e-3)
    assert not rewards.any()


def test_step_1001_is_done_and_already_shows_the_next_episode():
    simulator = started(3, goal_size=100)  # so large that every tick is rewarded
    observations, rewards, done, max_reached, global_done = run(simulator, random_actions(2002, 3))
    assert np.flatnonzero(done.any(axis=1)).tolist() == [1000, 2001]
    assert done[1000].all()
    assert_equal(max_reached, done)
    assert not global_done.any()
    assert (rewards == np.float32(0.04)).all()

    resetting = started(3)
    assert_equal(observations[1000], resetting.reset().observations)
    assert_equal(observations[2001], resetting.reset().observations)
    assert_equal(simulator.reset().observations, resetting.reset().observations)


def test_final_observations_are_what_the_last_step_led_to():
    simulator, actions = started(3), random_actions(1001, 3)
    run(simulator, actions[:-1])
    unlimited = Reacher(3)
    unlimited.restore(simulator.snapshot() | {"steps": np.zeros(1, int)})
    assert simulator.step(actions[-1]).done.all()
    assert_equal(simulator.final_observations, unlimited.step(actions[-1]).observations)


def test_reset_restarts_the_clock():
    simulator = started(1)
    run(simulator, np.zeros((400, 1, 4)))
    simulator.reset()
    assert np.flatnonzero(run(simulator, np.zeros((1001, 1, 4)))[2]).tolist() == [1000]


@pytest.mark.parametrize(("margin", "reward"), [(0.01, 0.04), (-0.01, 0)])
def test_goal_size_is_the_goals_diameter(margin, reward):
    # The hanging hand is 12 below the goal's plane and 8 inside its orbit, and has radius 1.
    simulator = started(1, goal_size=2 * (np.hypot(12, 8) - 1 + margin))
    assert simulator.step(np.zeros((1, 4))).rewards[0] == np.float32(reward)


@pytest.mark.parametrize("goal_speed", [0, 1, -3, 40])
def test_goal_speed_scales_the_degrees_per_tick(goal_speed):
    row = started(1, goal_speed=goal_speed).step(np.zeros((1, 4))).observations[0]
    speed = -0.16816485 * goal_speed
    angle = np.radians(46 + 4 * speed)
    assert row[SPEED] == pytest.approx(speed)
    assert_allclose(row[GOAL], [8 * np.sin(angle), -1, 8 * np.cos(angle)], atol=1e-5)


def test_a_parameter_given_once_stays():
    simulator = started(2, goal_speed=0)
    simulator.reset({"goal_size": 100})
    simulator.reset()
    observations, rewards, *_ = run(simulator, np.zeros((1002, 2, 4)))
    assert not observations[..., SPEED].any()
    assert rewards.all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("goal_size", -1),
        ("goal_size", np.inf),
        ("goal_size", "5"),
        ("goal_speed", np.nan),
        ("goal_speed", 1e39),
        ("goal_speed", None),
        ("gravity", 1),
    ],
)
def test_a_bad_parameter_is_refused_by_name_and_changes_nothing(name, value):
    simulator = started(2)
    simulator.step(np.ones((2, 4)))
    before = simulator.snapshot()
    with pytest.raises(ValueError, match=name):
        simulator.reset({"goal_size": 7, "goal_speed": 2} | {name: value})
    assert_equal(simulator.snapshot(), before)


@pytest.mark.parametrize(
    ("actions", "complaint"),
    [
        *((np.zeros(shape), "shape") for shape in [(1, 4), (3, 4), (2, 3), (8,), (2, 4, 1)]),
        ([[1, 1, 1, 1], [1, 1, 1, np.nan]], "NaN"),
    ],
)
def test_bad_actions_are_refused_and_change_nothing(actions, complaint):
    simulator = started(2)
    before = simulator.snapshot()
    with pytest.raises(ValueError, match=complaint):
        simulator.step(actions)
    assert_equal(simulator.snapshot(), before)


def test_actions_are_clipped():
    wild = started(1).step([[np.inf, -3, 0.5, 1.01]])
    assert_equal(wild, started(1).step([[1, -1, 0.5, 1]]))


@pytest.mark.parametrize("arms", [1, 7, 8, 9, 20])
def test_an_arm_does_not_depend_on_how_many_there_are(arms):
    actions = random_actions(200, 33)
    many = run(started(33), actions)[0]
    assert_equal(run(started(arms), actions[:, :arms])[0], many[:, :arms])


def test_an_arm_does_not_depend_on_its_place():
    bodies = run(started(20), random_actions(200, 1).repeat(20, axis=1))[0][..., :26]
    assert_equal(bodies, bodies[:, :1].repeat(20, axis=1))


def test_restore_continues_exactly_across_the_end_of_an_episode():
    simulator, actions = started(9, seed=3, goal_size=9, goal_speed=2), random_actions(1100, 9)
    run(simulator, actions[:900])
    snapshot = simulator.snapshot()
    expected = run(simulator, actions[900:])
    other = Reacher(9, seed=4)
    other.restore(snapshot)
    assert_equal(run(other, actions[900:]), expected)
    assert_equal(other.snapshot(), simulator.snapshot())


def test_full_torque_never_tears_the_arm_apart():
    actions = np.sign(random_actions(50, 64)).repeat(20, axis=0)
    observations = run(started(64), actions)[0]
    upper, lower = observations[..., 0:3], observations[..., 13:16]
    assert_allclose(np.linalg.norm(upper - [0, 0.02, 0], axis=-1), 4.02, atol=0.25)
    assert np.linalg.norm(lower - upper, axis=-1).max() < 6.25
    assert_allclose(np.linalg.norm(observations[..., 16:20], axis=-1), 1, atol=1e-6)


if __name__ == "__main__":
    held_actions = random_actions(5, 4).repeat(8, axis=0)
    seen, earned, *_ = run(started(4, goal_size=10), held_actions)
    np.savez_compressed(TRACE, actions=held_actions, observations=seen, rewards=earned)
