"""Guards Banana's physics with a recording of itself. Run this file to record it again."""

from pathlib import Path

import numpy as np

from unitysim.banana import BACKWARD, FORWARD, TURN_LEFT, TURN_RIGHT, Banana

TRACE = Path(__file__).parent / "traces" / "banana.npz"
FIELDS, STEPS = 3, 300


def test_physics_follows_the_regression_trace():
    trace, banana = dict(np.load(TRACE)), Banana(FIELDS)
    banana.reset()
    observations, rewards, *_ = zip(*map(banana.step, trace["actions"]), strict=True)
    np.testing.assert_allclose(observations, trace["observations"], rtol=0, atol=1e-5)
    np.testing.assert_array_equal(rewards, trace["rewards"])
    # The trace is worth keeping only if it holds both colours, and a touch of a wall.
    assert (trace["rewards"] > 0).sum() >= 5 and (trace["rewards"] < 0).sum() >= 5
    rays = trace["observations"][..., :35].reshape(-1, 5)
    assert rays[rays[:, 1] == 1, 4].min() < 0.005


def record():
    """Run at any banana straight ahead, and otherwise wander."""
    banana, generator, log = Banana(FIELDS), np.random.default_rng(0), []
    observations = banana.reset().observations
    for _ in range(STEPS):
        choices, chances = [FORWARD, BACKWARD, TURN_LEFT, TURN_RIGHT], [0.5, 0.1, 0.1, 0.3]
        actions = generator.choice(choices, (FIELDS, 1), p=chances)
        actions[observations[:, [5, 7]].any(axis=1)] = FORWARD
        observations, rewards, *_ = banana.step(actions)
        log.append((actions, observations, rewards))
    actions, observations, rewards = zip(*log, strict=True)
    np.savez_compressed(TRACE, actions=actions, observations=observations, rewards=rewards)


if __name__ == "__main__":
    record()
