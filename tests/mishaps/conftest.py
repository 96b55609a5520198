"""Ordinary mishaps. None may lose work, or give a number that means something else."""

import pytest

import drlnd


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train():
    """A preset, made small and quick."""

    def train(preset="reacher1", **changes):
        quick = {"hidden_sizes": (16,), "batch_size": 16, "update_every": 50, "progress": False}
        return drlnd.train_preset(preset, **quick | changes)

    return train


@pytest.fixture
def contents():
    def contents(folder):
        return {it: it.read_bytes() for it in folder.rglob("*.*") if it.name != ".lock"}

    return contents
