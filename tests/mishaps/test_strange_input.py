import importlib
import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

import drlnd
from ddpg_agent import Agent
from drlnd.command_line import main
from unityagents.launcher import write_launcher

SEEN = np.zeros(3, np.float32)
TELLTALE = """
from pathlib import Path
import ddpg_agent
from drlnd.tasks.views.reacher import VIEW
Path("imported").touch()
class Agent(ddpg_agent.Agent):
    pass
"""


class Scripted(gymnasium.Env):
    """Gives `fault` at its fifth step, and never ends."""

    observation_space, action_space = Box(-9, 9, (3,)), Box(-1, 1, (1,))

    def __init__(self, fault=None):
        self.fault, self.steps = fault, 0

    def reset(self, *, seed=None, options=None):
        return SEEN, {}

    def step(self, action):
        self.steps += 1
        return self.fault if self.fault and self.steps == 5 else (SEEN, 0.0, False, False, {})


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((np.float32([0, np.nan, 0]), 0, False, False, {}), "an observation with nan at index 1"),
        ((np.float32([np.inf, 0, 0]), 0, False, True, {}), "an observation with inf at index 0"),
        ((SEEN, np.nan, False, False, {}), "environment gave agent 0 a reward with nan"),
        ((SEEN, 0, False, {}), r"step must return \(observation, reward, terminated, truncated"),
        ((SEEN[:2], 0, False, False, {}), r"shape \(2,\), but its observation_space has shape"),
        ((SEEN, [1, 2], False, False, {}), "reward must be a single value"),
    ],
)
def test_an_environments_fault_is_named_as_its_own(fault, message):
    with pytest.raises(ValueError, match=message):
        drlnd.train(Scripted(fault), Agent(3, 1), steps=300)


@pytest.mark.parametrize(
    ("reset", "message"),
    [(lambda self: SEEN, "take the keywords seed"), (lambda self, **_: SEEN, "must return")],
)
def test_a_reset_from_before_gymnasium_is_told_what_to_change(reset, message):
    with pytest.raises(ValueError, match=f"breaks Gymnasium's contract: its reset.*{message}"):
        drlnd.evaluate(type("Old", (Scripted,), {"reset": reset})(), Agent(3, 1))


def test_an_episode_that_never_ends_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("drlnd.training.episodes.LONGEST_EPISODE", 50)
    for play in drlnd.evaluate, drlnd.train:
        with pytest.raises(ValueError, match=r"has not ended in 50 steps.*TimeLimit"):
            play(Scripted(), Agent(3, 1))
    assert drlnd.train(Scripted(), Agent(3, 1), steps=60).agent.steps == 60
    assert drlnd.evaluate(gymnasium.wrappers.TimeLimit(Scripted(), 60), Agent(3, 1), 1).mean == 0


def test_a_config_from_before_a_reload_serves(root, tmp_path, monkeypatch):
    (tmp_path / "reloaded_agent.py").write_bytes((root / "ddpg_agent.py").read_bytes())
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("reloaded_agent")
    config = module.Config(gamma=0.5)
    assert importlib.reload(module).Agent(33, 4, config=config).config.gamma == 0.5
    with pytest.raises(TypeError, match="config must be"):
        Agent(33, 4, config=config)


def test_a_gymnasium_task_is_watched_as_it_draws_itself():
    class Drawn(Scripted):
        metadata, render_mode = {"render_modes": ["rgb_array"], "render_fps": 10}, "rgb_array"

        def render(self):
            return np.full((8, 8, 3), 20 * self.steps, np.uint8)

    animation = drlnd.watch(gymnasium.wrappers.TimeLimit(Drawn(), 4), Agent(3, 1))
    assert [frame.convert("L").getpixel((0, 0)) for frame in animation.frames] == [0, 20, 40, 60]
    with pytest.raises(ValueError, match="needs render_mode"):
        drlnd.watch(Scripted(), Agent(3, 1))


@pytest.fixture
def telltale(tmp_path, monkeypatch):
    """A module that leaves a file when it is imported. Returns what forgets that it was."""
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    (tmp_path / "telltale.py").write_text(TELLTALE)

    def forget():
        sys.modules.pop("telltale", None)
        Path("imported").unlink(missing_ok=True)

    yield forget
    forget()


@pytest.mark.parametrize("setting", ["agent", "view", "env"])
def test_a_strangers_run_imports_and_launches_nothing_until_it_is_trusted(
    setting, train, telltale, tmp_path, capsys
):
    path = train(steps=5, out="run").folder / "config.json"
    config = json.loads(path.read_bytes())
    named = {"agent": "telltale:Agent", "view": "telltale:VIEW"}.get(setting)
    named = named or str(write_launcher("Reacher1", tmp_path))
    (config["settings"] if setting == "view" else config)[setting] = named
    path.write_text(json.dumps(config))
    again = "train --config run/config.json"
    for line in "resume run --steps 9", again, f"{again} --help":
        assert main(line.split()) == 1
        assert "which you have not used on this machine" in capsys.readouterr().err
    assert not Path("imported").exists()
    assert main([*again.split(), "--trust"]) == 0
    telltale()
    assert main(again.split()) == 0


def test_ones_own_run_resumes_without_a_question(train, telltale):
    folder = train(agent="telltale:Agent", view="telltale:VIEW", steps=5).folder
    telltale()
    assert drlnd.resume(folder, steps=9).agent.steps == 9


def test_a_checkpoint_does_not_choose_what_is_imported(train, telltale, monkeypatch, tmp_path):
    run = train(view="telltale:VIEW", steps=5)
    telltale()
    monkeypatch.setattr("drlnd.trust.user_state_path", lambda name: tmp_path / "someone else")
    assert drlnd.evaluate(None, run.folder, 1).view == "telltale:VIEW"
    with pytest.raises(ValueError, match="import its module first"):
        drlnd.saved_config(type(run.agent.config), run.folder)
    assert not Path("imported").exists()
