"""Crawler's rules, and a recording of itself. Run this file to record that again."""

from pathlib import Path

import numpy as np
import pytest

from unitysim.crawler import Crawler

TRACE = Path(__file__).parent / "traces" / "crawler.npz"
ECHOES = 17 + 14 * np.arange(8)[:, None] + np.arange(10, 14)


def play(actions):
    """Observations, rewards, done and max_reached, each (steps, agents, ...)."""
    crawler = Crawler(actions.shape[1])
    crawler.reset()
    return [np.array(column) for column in zip(*map(crawler.step, actions), strict=True)][:4]


def random_actions(steps, agents):
    return np.random.default_rng(0).uniform(-1, 1, (steps, agents, 20)).astype("f")


def test_physics_follows_the_regression_trace():
    observations, rewards, done, _ = play(random_actions(40, 12))
    trace = np.load(TRACE)
    assert trace["observations"][..., 31].any(), "a foot must have landed"
    np.testing.assert_allclose(observations[3::4], trace["observations"], rtol=0, atol=1e-3)
    np.testing.assert_allclose(rewards, trace["rewards"], rtol=0, atol=1e-4)
    np.testing.assert_array_equal(done, trace["done"])


def test_a_crawler_moves_alike_among_any_others():
    actions = random_actions(150, 40)
    actions[:, 33] = actions[:, 9]  # the same order of hips, in another block and lane
    among_many, among_few = play(actions)[0], play(actions[:, :10])[0]
    np.testing.assert_array_equal(among_many[:, :10], among_few)
    np.testing.assert_array_equal(among_many[:, 33], among_few[:, 9])


def test_the_observation_echoes_each_action_in_its_place():
    actions = np.tile(np.linspace(-1.9, 1.9, 20, dtype="f"), (1, 12, 1))
    shares = (actions[0, 0] + 1) / 2
    expected = []
    for leg in range(4):
        expected.append([*shares[2 * leg : 2 * leg + 2].clip(0, 1), 0, shares[12 + leg]])
        expected.append([shares[8 + leg].clip(0, 1), 0, 0, shares[16 + leg]])
    for observation in play(actions)[0][0]:
        np.testing.assert_allclose(observation[ECHOES], expected, atol=1e-6)


def test_the_first_step_pays_for_facing_the_target_and_falls_freely():
    actions = np.tile([1.0, 0] * 4 + [-1] * 4 + [0] * 8, (1, 12, 1))  # it holds its start pose
    observations, rewards, *_ = play(actions)
    speed = -9.81 * 0.01333  # gained in each tick
    assert observations[0, :, 12] == pytest.approx(5 * speed, abs=1e-4)
    assert rewards[0] == pytest.approx(5 * 0.01 + 0.03 * 10 * speed * 1.75 / 1375, abs=1e-5)


def test_each_crawler_falls_and_times_out_on_its_own_clock():
    actions = np.zeros((1100, 2, 20), "f")
    actions[:30, 1, 12:] = -1  # with no strength, it sinks to the ground
    observations, rewards, done, timed_out = play(actions)
    falls = np.flatnonzero(done[:, 1] & ~timed_out[:, 1])
    assert len(falls) and rewards[falls, 1] == pytest.approx(-1, abs=0.1)
    assert np.flatnonzero(done[:, 0]).tolist() == np.flatnonzero(timed_out[:, 0]).tolist() == [1000]
    assert np.flatnonzero(timed_out[:, 1]).tolist() == [falls[-1] + 1001]
    assert (observations[done][:, 3] == 2.25).all()


@pytest.mark.parametrize("size", [1, 30, 1e6, 3.4e38])
def test_no_finite_action_gives_a_number_that_is_not(size):
    actions = size * np.sign(random_actions(150, 32)).repeat(3, axis=0)
    actions[:, 16:] = np.where(np.arange(20) < 12, actions[:, 16:], size)  # at full strength
    observations, rewards, *_ = play(actions)
    assert np.isfinite(observations).all()
    assert np.abs(rewards).max() < 10


if __name__ == "__main__":
    observations, rewards, done, _ = play(random_actions(40, 12))
    np.savez_compressed(TRACE, observations=observations[3::4], rewards=rewards, done=done)
