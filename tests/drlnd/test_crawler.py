import numpy as np
import pytest
import torch

import drlnd
from drlnd.tasks.drawing.crawler import skeleton
from ppo_agent import Agent, Config
from unityagents import UnityEnvironment
from unitysim.crawler import Crawler, bodies

QUICK = {"hidden_sizes": (8,), "rollout_steps": 50, "epochs": 1, "initial_deviation": 2}


def spoilt(part, step):
    """A Crawler whose agent 5 is sent a NaN in that part of the outcome, once."""
    env, steps = UnityEnvironment("sim:Crawler"), iter(range(10**6))
    play = env.simulator.step

    def step_once(actions):
        outcome = play(actions)
        if next(steps) == step:
            getattr(outcome, part)[5] = np.nan
        return outcome

    env.simulator.step = step_once
    return env, Agent(129, 20, num_agents=12, config=Config(**QUICK))


def test_a_run_resumes_exactly(tmp_path):
    quick = QUICK | {"env": "sim:Crawler20", "progress": False}
    whole = drlnd.train_preset("crawler", steps=500, out=tmp_path / "whole", **quick)
    part = drlnd.train_preset("crawler", steps=230, out=tmp_path / "part", **quick)
    assert drlnd.resume(part.folder, steps=500, progress=False).scores == whole.scores != []


def test_a_reward_that_is_not_a_number_is_named_and_the_run_goes_on(tmp_path, caplog):
    run = drlnd.train(*spoilt("rewards", 20), steps=400, out=tmp_path, progress=False)
    assert run.agent.steps == 400 and len(run.scores) > 5 and np.isfinite(run.scores).all()
    assert "Unity's build has sent a reward that is not a number" in caplog.text


def test_such_an_observation_stops_the_run_with_all_its_work_saved(tmp_path):
    with pytest.raises(ValueError, match=r"agent 5 an observation with nan.*can be resumed"):
        drlnd.train(*spoilt("observations", 120), steps=400, out=tmp_path, progress=False)
    steps = []

    class Noting(drlnd.Callback):
        def on_start(self, training):
            steps.append(training.agent.steps)

    assert drlnd.resume(tmp_path, callbacks=[Noting()], progress=False).agent.steps == 400
    assert steps == [120]


def test_the_drawn_legs_are_where_the_start_pose_has_them():
    torso, legs = skeleton(Crawler().reset().observations[0])
    outwards = bodies.start_pose()[0][1::2] * (1, 0, 1) / 0.9
    expected = outwards[:, None] * np.array([0.42, 1.2, 2.5866])[:, None] + (0, 1.6, 0)
    np.testing.assert_allclose(torso, (0, 1.75, 0))
    np.testing.assert_allclose(legs, expected, atol=1e-4)


def test_someone_elses_checkpoint_plays(shared, tmp_path):
    arrays = np.load(shared / "crawler/policies/legalaspro_sac.npz")
    layers = {"fc1": 0, "fc2": 1, "mean": 2, "log_std": "_std"}
    state = {
        f"{name}.{part}": torch.tensor(arrays[f"{part[0]}{index}"])
        for name, index in layers.items()
        for part in ("weight", "bias")
    }
    torch.save(state, tmp_path / "crawler.pth")
    assert drlnd.evaluate(None, tmp_path / "crawler.pth", 12).mean > 1500
