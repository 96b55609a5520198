import numpy as np
import pytest
import torch

import drlnd
from drlnd.learning.networks import trainable


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("reacher20-ppo", {"view": None, "epochs": 0.3, "rollout_steps": 48}),
        ("reacher20-a2c", {"rollout_steps": 70, "schedules_from_score": 0}),
        ("tennis-mappo", {"env": "sim:Tennis2", "epochs": 1}),
    ],
)
def test_resuming_in_the_middle_of_a_rollout_equals_an_unbroken_run(preset, changes, tmp_path):
    def train(name, steps):
        out = tmp_path / name
        return drlnd.train_preset(preset, out=out, steps=steps, hidden_sizes=(8,), **changes)

    unbroken, broken = train("unbroken", 1200), train("broken", 333)
    assert broken.agent.rollout.filled
    drlnd.resume(broken.folder, steps=1001)
    resumed = drlnd.resume(broken.folder, steps=1200)
    assert resumed.scores == unbroken.scores
    torch.testing.assert_close(resumed.metrics, unbroken.metrics, rtol=0, atol=0, equal_nan=True)
    ours, theirs = (trainable(run.agent.optimizer) for run in (resumed, unbroken))
    assert all(map(torch.equal, ours, theirs, strict=True))


def test_the_arms_learn_within_four_episodes_in_small_steps(tmp_path):
    run = drlnd.train_preset("reacher20-ppo", out=tmp_path, episodes=8)
    assert run.scores[0] < 20 < run.scores[3]
    # The first three episodes lie at 0.02 itself, on either side as the machine rounds.
    divergences = run.metrics["approximate_kl"]
    assert np.median(divergences) < 0.02 and max(divergences) < 0.03


def test_discrete_actions_are_learnt(tmp_path):
    run = drlnd.train_preset("cartpole-ppo", out=tmp_path, steps=1500)
    assert drlnd.evaluate("gym:CartPole-v1*5", run.folder, 5).mean > 100  # at random, 22


def test_the_shipped_arms_are_partly_and_fully_trained():
    partly, fully = (
        drlnd.evaluate(None, drlnd.shipped(name), 1).mean
        for name in ("reacher20-ppo-partial", "reacher20-ppo")
    )
    assert 5 < partly < 30 < 38 < fully


def test_a_shipped_agent_trains_on_from_where_it_was(tmp_path):
    start = str(drlnd.shipped("reacher20-ppo"))
    run = drlnd.train_preset("reacher20-ppo", out=tmp_path, episodes=1, start_from=start)
    assert run.scores[0] > 35
