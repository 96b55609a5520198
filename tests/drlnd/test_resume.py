import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import weakref
from pathlib import Path

import gymnasium
import pytest
import torch

import drlnd
from ddpg_agent import Agent
from drlnd.policies.holdings import networks_of
from drlnd.policies.tensor_file import read_tensors
from drlnd.training import resuming as training

QUICK = {"hidden_sizes": (16,), "batch_size": 16, "update_every": 50, "buffer_size": 1500}
FIXTURES = Path(__file__).parent / "fixtures"
# Saves many times a second, so that a kill often lands in the middle of one.
RESTLESS = """
import sys, drlnd, drlnd.training.loop as loop
loop.SAVE_SECONDS, loop.SAVE_SHARE, loop.REVIEW_STEPS = 0, 1, 50
from drlnd.command_line import main
sys.exit(main(sys.argv[1:]))
"""


def train(out, preset="reacher1", **changes):
    return drlnd.train_preset(preset, out=out, **QUICK | changes)


def assert_same_run(run, expected):
    assert run.scores == expected.scores
    torch.testing.assert_close(run.metrics, expected.metrics, rtol=0, atol=0, equal_nan=True)
    for name, network in networks_of(expected.agent).items():
        assert all(
            map(
                torch.equal,
                networks_of(run.agent)[name].parameters(),
                network.parameters(),
                strict=True,
            )
        )


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("reacher20", {"schedules_from_score": 0, "reset_parameters": {"goal_size": 8}}),
        ("reacher20-td3", {"view": None, "actor_norm": "batch", "critic_norm": "batch"}),
        ("reacher20-d4pg", {"prioritised": True}),
        ("reacher20", {"env": "sim:Tennis4", "view": None}),
        ("reacher20-sac", {}),
        ("reacher20", {"agent": "maddpg_agent:Agent", "env": "sim:Tennis4", "view": None}),
    ],
)
def test_stopping_and_resuming_equals_an_unbroken_run(preset, changes, tmp_path):
    unbroken = train(tmp_path / "unbroken", preset, steps=2100, **changes)
    train(tmp_path / "broken", preset, steps=777, **changes)
    drlnd.resume(tmp_path / "broken", steps=1001)
    assert_same_run(drlnd.resume(tmp_path / "broken", steps=2100), unbroken)


def start_child(folder):
    """A resumed run in another process, once it has saved."""
    saved = (folder / "state.pt").stat().st_mtime_ns
    command = [sys.executable, "-c", RESTLESS, "resume", str(folder), "--episodes", "1000"]
    child = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    while (folder / "state.pt").stat().st_mtime_ns == saved:
        assert child.poll() is None
        time.sleep(0.01)
    return child


def test_a_killed_run_resumes_exactly_and_a_running_one_is_locked(tmp_path):
    """Set DRLND_KILLS=20 for a longer trial."""
    folder, moments = tmp_path / "killed é", random.Random(0)
    train(folder, episodes=1)
    for _ in range(int(os.environ.get("DRLND_KILLS", 2))):
        with start_child(folder) as child:
            try:
                with pytest.raises(ValueError, match="Another process is training"):
                    drlnd.resume(folder)
                time.sleep(moments.uniform(0, 0.5))
            finally:
                child.kill()
                child.communicate()  # on Windows, a venv's real Python ends after its launcher
        drlnd.load_policy(folder)
    episodes = len(drlnd.load_run(folder).scores) + 2
    assert_same_run(
        drlnd.resume(folder, episodes=episodes), train(tmp_path / "a", episodes=episodes)
    )


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl+C to one process alone")
def test_ctrl_c_saves_and_says_how_to_continue(tmp_path):
    folder = train(tmp_path / "stopped", episodes=1).folder
    with start_child(folder) as child:
        child.send_signal(signal.SIGINT)
        assert "drlnd resume" in child.communicate()[0]
    assert child.returncode == 130
    episodes = len(drlnd.load_run(folder).scores) + 1
    assert_same_run(
        drlnd.resume(folder, episodes=episodes), train(tmp_path / "a", episodes=episodes)
    )


@pytest.mark.parametrize("files_that_fit", [1, 2, 6])
def test_a_full_disk_loses_nothing(files_that_fit, tmp_path, monkeypatch):
    folder, written = train(tmp_path / "full", episodes=1).folder, []

    def fill_up(descriptor):
        written.append(descriptor)
        if len(written) > files_that_fit:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*full"):
        patch.setattr(os, "fsync", fill_up)
        drlnd.resume(folder, episodes=2)
    assert not list(folder.glob("*.partial"))
    assert_same_run(drlnd.resume(folder, episodes=3), train(tmp_path / "a", episodes=3))


def test_a_run_that_died_before_its_first_save_starts_over(tmp_path):
    run = train(tmp_path / "whole", episodes=1)
    (tmp_path / "early").mkdir()
    shutil.copy(run.folder / "config.json", tmp_path / "early")
    assert_same_run(drlnd.resume(tmp_path / "early"), run)


def test_the_saved_copy_of_the_buffer_is_dropped_before_training_goes_on(tmp_path, monkeypatch):
    copies = []

    def read_and_watch(path):
        state = read_tensors(path)
        copies.append(weakref.ref(state["agent"]["memory"]["table"]))
        return state

    train(tmp_path, steps=10)
    monkeypatch.setattr(training, "read_tensors", read_and_watch)
    monkeypatch.setattr(training.Training, "train", lambda *_: [copy() for copy in copies])
    assert drlnd.resume(tmp_path, steps=20) == [None]


def test_a_gymnasium_run_resumes_with_new_episodes(tmp_path):
    first = train(tmp_path, "pendulum-ddpg", steps=450)
    run = drlnd.resume(tmp_path, steps=850)
    assert run.scores[:2] == first.scores
    assert run.steps == [200, 400, 650, 850]


def test_a_version_1_run_folder_and_checkpoint_still_open(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-version-1", tmp_path / "run")
    saved = drlnd.load_run(folder)
    action = drlnd.load_policy(folder / "checkpoint_actor.pth")(torch.linspace(-1, 1, 33))
    as_saved = [-0.098908, 0.048612, -0.037659, 0.112639]
    assert action.tolist() == pytest.approx(as_saved, abs=1e-5)
    run = drlnd.resume(folder, episodes=3)
    assert run.scores[:2] == saved.scores
    assert (len(run.scores), run.agent.steps, run.agent.memory.added) == (3, 3003, 3000)


def test_a_state_that_does_not_fit_its_edited_config_is_refused(tmp_path):
    config = train(tmp_path, episodes=1).folder / "config.json"
    config.write_text(config.read_text().replace('"buffer_size": 1500', '"buffer_size": 3000'))
    with pytest.raises(ValueError, match="buffer_size"):
        drlnd.resume(tmp_path, episodes=2)


def test_a_run_does_not_resume_on_another_number_of_rows(tmp_path):
    train(tmp_path, "pendulum-ddpg", steps=10)
    with pytest.raises(ValueError, match="does not fit"):
        drlnd.resume(tmp_path, env="gym:Pendulum-v1*4", steps=20)


def test_a_customised_gymnasium_task_is_not_resumed_on_the_stock_one(tmp_path):
    env = gymnasium.make("Pendulum-v1", max_episode_steps=10)
    drlnd.train(env, Agent(3, 1, action_bounds=(-2, 2)), episodes=1, out=tmp_path)
    with pytest.raises(ValueError, match="give it as env"):
        drlnd.resume(tmp_path, episodes=2)
    assert drlnd.resume(tmp_path, env=env, episodes=2).steps == [10, 20]


def test_a_new_goal_replaces_the_old_and_a_passed_one_changes_nothing(tmp_path, capsys):
    train(tmp_path, "pendulum-ddpg", steps=10)
    assert len(drlnd.resume(tmp_path, episodes=2).scores) == 2
    config = (tmp_path / "config.json").read_text()
    assert len(drlnd.resume(tmp_path, episodes=1).scores) == 2
    assert "already at its goal" in capsys.readouterr().out
    assert (tmp_path / "config.json").read_text() == config


def test_a_file_held_open_on_windows_does_not_stop_training(tmp_path, monkeypatch):
    folder, replace, refusals = train(tmp_path, episodes=1).folder, Path.replace, [1, 2]

    def replace_unless_open(self, target):
        if target.name == "scores.csv" and refusals and refusals.pop():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    monkeypatch.setattr("drlnd.training.loop.SAVE_SECONDS", 0)
    monkeypatch.setattr("drlnd.training.loop.SAVE_SHARE", 1e9)
    drlnd.resume(folder, episodes=3)
    assert (len(drlnd.load_run(folder).scores), refusals) == (3, [])


def test_a_file_still_held_open_at_the_end_is_named_and_nothing_is_lost(tmp_path, monkeypatch):
    folder, replace = train(tmp_path, episodes=1).folder, Path.replace

    def replace_unless_open(self, target):
        if target.name == "scores.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_unless_open)
        with pytest.raises(PermissionError, match=r"scores\.csv .* close it and resume"):
            drlnd.resume(folder, episodes=2)
    monkeypatch.setattr(
        "drlnd.training.episodes.Episodes.step", lambda *_: pytest.fail("Replayed.")
    )
    drlnd.resume(folder)
    assert len(drlnd.load_run(folder).scores) == 2
