"""What a student does with several runs: compare, choose, continue, diagnose and hand in."""

import pytest

import drlnd

QUICK = {"hidden_sizes": (16,), "batch_size": 16, "update_every": 50}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train():
    def train(preset="reacher1", **changes):
        goal = {} if changes.keys() & {"steps", "episodes"} else {"episodes": 1}
        return drlnd.train_preset(preset, progress=False, **QUICK | goal | changes)

    return train
