"""Guards Tennis's physics with a recording of itself. Run this file to record it again."""

from pathlib import Path

import numpy as np

from unitysim.tennis import Tennis

TRACE = Path(__file__).parent / "traces" / "tennis.npz"
COURTS, STEPS = 8, 200


def run(choose):
    tennis, log = Tennis(COURTS), []
    observations = tennis.reset().observations
    for step in range(STEPS):
        actions = choose(step, observations[:, 16:])
        observations, rewards, done, *_ = tennis.step(actions)
        log.append((actions, observations[:, 16:22], rewards, done))
    names = "actions", "frames", "rewards", "done"
    return dict(zip(names, map(np.array, zip(*log, strict=True)), strict=True))


def test_physics_follows_the_regression_trace():
    trace = dict(np.load(TRACE))
    for name, values in run(lambda step, _: trace["actions"][step]).items():
        np.testing.assert_allclose(values, trace[name], rtol=0, atol=1e-4, err_msg=name)
    # The trace is worth keeping only if it holds both returns and lost points.
    assert (trace["rewards"] > 0).sum() >= 20
    assert (trace["rewards"] < 0).sum() >= 10


def chase_the_ball(step, frames):
    """Stand just behind the ball, and jump at it when it comes low; clumsier on each court."""
    fumble = np.random.default_rng(step).normal(scale=np.linspace(0, 0.5, len(frames)))
    run_towards = (frames[:, 4] - 0.4 - frames[:, 0]) / 3 + fumble
    return np.column_stack([run_towards, frames[:, 5] < 1]).astype(np.float16)


if __name__ == "__main__":
    np.savez_compressed(TRACE, **run(chase_the_ball))
