"""A course graduate's folder, with its own ddpg_agent.py, model.py and training loop."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import drlnd
from drlnd.command_line import main


@pytest.fixture
def folder(root, tmp_path):
    return shutil.copytree(root / "tests" / "solution-2019", tmp_path / "p2 contrôle")


def python(folder, *arguments, **variables):
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | variables
    options = {"capture_output": True, "text": True, "timeout": 300}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, **options)


def test_it_runs_unedited_and_drlnd_plays_its_checkpoint(folder, capsys):
    child = python(folder, "train.py", UNITYAGENTS_SIMULATOR="Reacher20")
    assert child.returncode == 0, child.stderr
    assert "Number of agents: 20" in child.stdout
    first, second = map(float, re.findall(r"Score: (\S+)", child.stdout))
    assert first + second > 0
    assert re.search("UNITYAGENTS_SIMULATOR.*Reacher20", child.stderr)
    assert "Traceback" not in child.stderr  # as from a clean-up at exit

    checkpoint = folder / "checkpoint_actor.pth"
    assert main(["evaluate", str(checkpoint), "--episodes", "1", "--json"]) == 0
    printed = capsys.readouterr()
    assert "Reacher20" in json.loads(printed.out)["env"]

    # The forward pass that evaluate chose is the one in the graduate's model.py.
    actor = runpy.run_path(str(folder / "model.py"))["Actor"](33, 4, seed=0)
    actor.load_state_dict(torch.load(checkpoint, map_location="cpu"))
    policy = drlnd.load_policy(checkpoint, re.search(r'Using "(.+?)"', printed.err)[1])
    states = np.random.default_rng(0).standard_normal((50, 33), np.float32)
    assert policy.act(states) == pytest.approx(actor(torch.tensor(states)).detach(), abs=1e-5)


def test_training_a_preset_there_names_the_file_that_hides_ours(folder):
    script = """
from drlnd.command_line import main
for words in ("reacher20 --agent absent:Agent", "reacher20-d4pg", "reacher20"):
    print(main(["train", *words.split()]))
"""
    child = python(folder, "-c", script)
    assert child.stdout.split() == ["1", "1", "1"]
    absent, d4pg, ddpg = child.stderr.splitlines()
    assert "ddpg_agent.py in this folder hides drlnd's own" in ddpg
    assert "ddpg_agent.py in this folder hides drlnd's own" in d4pg  # which imports it
    assert absent == "drlnd: The agent absent:Agent cannot be imported: No module named 'absent'."
    assert not (folder / "runs").exists()
