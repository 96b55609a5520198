import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch

import drlnd
from ddpg_agent import Agent, Config

TWO = {"seeds": [0], "episodes": 1, "workers": 1, "progress": False}


def test_resuming_without_the_state_changes_nothing(train, contents):
    folder = train(episodes=1).folder
    (folder / "state.pt").unlink()
    before = contents(folder)
    with pytest.raises(ValueError, match=r"has no state\.pt.*--start-from"):
        drlnd.resume(folder, episodes=2)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["checkpoint_actor.pth", "best_critic.pth"])
def test_resuming_does_not_overwrite_a_replaced_checkpoint(name, train, contents):
    folder = train(episodes=1).folder
    shutil.copy(train(episodes=1, seed=1).folder / name, folder)
    before = contents(folder)
    with pytest.raises(ValueError, match=f"{name} is not what this run saved"):
        drlnd.resume(folder, episodes=2)
    assert contents(folder) == before
    (folder / name).unlink()
    assert len(drlnd.resume(folder, episodes=2).scores) == 2


def test_a_run_does_not_resume_under_another_activation(contents):
    agent = Agent(33, 4, config=Config(view="reacher"))
    for network in agent.actor_local, agent.actor_target:
        for parent in list(network.modules()):
            for name, layer in parent.named_children():
                if isinstance(layer, torch.nn.ReLU):
                    setattr(parent, name, torch.nn.Tanh())
    folder = drlnd.train("sim:Reacher1", agent, steps=10).folder
    before = contents(folder)
    with pytest.raises(ValueError, match="it has tanh where this one has relu"):
        drlnd.resume(folder, steps=20)
    assert contents(folder) == before


def test_edited_code_resumes_only_when_asked_and_the_run_says_so(root, tmp_path):
    def command(*words):
        line = [sys.executable, "-m", "drlnd", *words]
        return subprocess.run(line, capture_output=True, text=True)

    source = (root / "ddpg_agent.py").read_text(encoding="utf-8")
    copy = tmp_path / "ddpg_agent.py"
    copy.write_text(source, encoding="utf-8")
    command("train", "reacher1", "--steps", "5", "--out", "run")
    assert (tmp_path / "run/code/ddpg_agent.py").read_text(encoding="utf-8") == source

    copy.write_text(f"# My notes\n{source}", encoding="utf-8-sig", newline="\r\n")  # no edit
    assert command("resume", "run", "--steps", "10").returncode == 0
    copy.write_text(source.replace("errors.square()", "errors.abs()"), encoding="utf-8")
    assert "has changed since run was trained, in ddpg_agent.py" in command("resume", "run").stderr
    result = command("resume", "run", "--steps", "15", "--accept-edits")
    assert "its code was changed at episode 1" in result.stdout


def press_stop(times):
    for _ in range(times):
        signal.raise_signal(signal.SIGINT)


def stoppable(train, **options):
    try:
        return train(**options)
    except KeyboardInterrupt:
        pytest.fail("The run was not returned.")


def test_a_double_click_is_one_click(train, monkeypatch):
    step = Agent.now

    def now(agent, schedule):
        if agent.steps == 2500:
            press_stop(2)
        return step(agent, schedule)

    with monkeypatch.context() as patch:
        patch.setattr(Agent, "now", now)
        run = stoppable(train)
    assert run.interrupted and drlnd.load_run(run.folder).scores == run.scores != []
    assert drlnd.resume(run.folder, episodes=4).scores == train(episodes=4).scores


def test_a_save_finishes_however_often_stop_is_pressed(train, monkeypatch):
    def slow_disk(descriptor):
        if os.path.exists("run/scores.csv"):  # noqa: PTH110
            press_stop(3)
            time.sleep(0.25)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", slow_disk)
        stoppable(train, episodes=1, out="run")
    assert len(drlnd.load_run("run").scores) == 1
    assert len(torch.load("run/state.pt")["history"]["scores"]) == 1


def test_a_later_click_breaks_a_step_that_hangs_and_the_run_is_still_saved(train, monkeypatch):
    def hang(training):
        press_stop(1)
        time.sleep(1.1)
        press_stop(1)
        pytest.fail("It hung.")

    run = stoppable(train, callbacks=[hang])
    assert run.interrupted and len(drlnd.load_run(run.folder).scores) == 1
    assert drlnd.resume(run.folder, episodes=2).scores[:1] == run.scores


def test_a_study_never_takes_anothers_place(contents):
    first = drlnd.study("banana", {"gamma": [0.9, 0.95]}, **TWO)
    before = contents(first.folder)
    with pytest.raises(ValueError, match="holds another study"):
        drlnd.study("banana", {"tau": [0.1]}, out=first.folder, **TWO)
    second = drlnd.study("banana", {"tau": [0.1]}, **TWO)
    assert (first.folder.name, second.folder.name) == ("banana-study", "banana-study-2")
    part = drlnd.study("banana", {"gamma": [0.95]}, **TWO)
    assert part.folder == first.folder and [row.label for row in part.rows] == ["gamma=0.95"]
    assert contents(first.folder) == before
