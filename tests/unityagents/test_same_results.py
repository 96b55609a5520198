"""The original client, our client over the wire and the simulator in process all agree."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import unityagents
import unitysim
from unityagents import UnityEnvironment, UnityEnvironmentException
from unityagents.launcher import write_launcher

RECORDER = Path(__file__).with_name("record.py")
record = runpy.run_path(str(RECORDER))["record"]
WHOLE_EPISODES = pytest.mark.parametrize(
    ("simulator", "steps"),
    [
        ("Reacher20", 1010),
        ("Tennis", 200),
        ("Banana", 310),
        ("Crawler", 200),
        ("VisualBanana", 310),
        ("Soccer", 610),
    ],
)


@pytest.fixture
def record_with_original(port):
    python = os.environ.get("UNITYAGENTS_ORIGINAL_PYTHON")
    if not python:
        pytest.skip("set UNITYAGENTS_ORIGINAL_PYTHON to a Python that has unityagents==0.4.0")
    if sys.platform == "win32":
        pytest.skip("on Windows the original starts only an .exe, and a launcher is a script")

    def run(launcher, steps):
        subprocess.run([python, RECORDER, launcher, str(port), str(steps)], check=True, timeout=300)
        result = json.loads(Path("record.json").read_text())
        assert result["package"] != unityagents.__file__
        return result["game"]

    return run


def assert_same(first, second):
    for index, (one, other) in enumerate(zip(first, second, strict=True)):
        assert one == other, f"entry {index}"


@WHOLE_EPISODES
def test_our_client_gets_the_simulators_results_from_the_player(simulator, steps, tmp_path, port):
    in_process = record(f"sim:{simulator}", port, steps)
    brain = unitysim.make(simulator).brain.name
    assert any("bool True" in entry[brain]["local_done"] for entry in in_process[1:])
    assert_same(record(write_launcher(simulator, tmp_path), port, steps), in_process)


@WHOLE_EPISODES
def test_the_original_client_gets_them_too(record_with_original, simulator, steps, tmp_path, port):
    original = record_with_original(write_launcher(simulator, tmp_path), steps)
    assert_same(original, record(f"sim:{simulator}", port, steps))


def test_both_clients_read_several_brains_and_cameras_alike(record_with_original, stand_in, port):
    assert_same(record_with_original(stand_in("soccer"), 8), record(stand_in("soccer"), port, 8))


def test_arrays_and_a_first_config_are_the_same_over_the_wire(tmp_path, port):
    actions = np.random.default_rng(0).uniform(-1, 1, (5, 1, 4))
    launcher = write_launcher("Reacher1", tmp_path / "a folder's name")
    with (
        UnityEnvironment(launcher, base_port=port, no_graphics=True) as wire,
        UnityEnvironment("sim:Reacher1") as simulator,
    ):
        games = [
            [env.reset_arrays(config={"goal_size": 2}), *map(env.step_arrays, actions)]
            for env in (wire, simulator)
        ]
        for outcomes in zip(*games, strict=True):
            for one, other in zip(*outcomes, strict=True):
                np.testing.assert_array_equal(one, other, strict=True)
        assert games[0][0].observations.flags.writeable
        with pytest.raises(UnityEnvironmentException, match=r"(?s)exit code 1.*goal_size"):
            wire.reset(config={"goal_size": -1})


def test_a_launcher_needs_a_real_simulator(tmp_path):
    with pytest.raises(ValueError, match="no simulator called 'Walker'"):
        write_launcher("Walker", tmp_path)


def test_a_cameras_pictures_are_the_same_arrays_over_the_wire(tmp_path, port):
    with UnityEnvironment(write_launcher("VisualBanana", tmp_path), base_port=port) as wire:
        sent = wire.reset_arrays().observations
    np.testing.assert_array_equal(sent, unitysim.make("VisualBanana").reset()[0], strict=True)
