import pickle
import zipfile
from collections import deque

import numpy as np
import pytest
import torch
from torch import nn

from drlnd.policies.tensor_file import Skipped, read_tensors

both_formats = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint.pth"


def save(content, path, zipped):
    torch.save(content, path, _use_new_zipfile_serialization=zipped)


def refusal(path):
    with pytest.raises((ValueError, OSError)) as caught:
        read_tensors(path)
    message = str(caught.value)
    assert str(path) in message and "\n" not in message and message.endswith(".")
    return message


@both_formats
def test_tensors_and_plain_data_come_back(path, zipped):
    save({"weights": [torch.arange(3.0)], "episode": 7, "name": "é"}, path, zipped)
    content = read_tensors(path)
    assert content.pop("weights")[0].tolist() == [0, 1, 2]
    assert content == {"episode": 7, "name": "é"}


def test_the_old_format_keeps_every_precision_and_shared_storage(path):
    kinds = [
        "float64",
        "int64",
        "float32",
        "int32",
        "float16",
        "bfloat16",
        "int16",
        "int8",
        "uint8",
        "bool",
    ]
    whole = torch.arange(12.0).reshape(3, 4)
    saved = {kind: torch.arange(5).to(getattr(torch, kind)) for kind in kinds}
    saved |= {"whole": whole, "column": whole[:, 2], "empty": torch.zeros(0)}
    save(saved, path, zipped=False)
    content = read_tensors(path)
    torch.testing.assert_close(content, saved, rtol=0, atol=0)
    assert content["column"].data_ptr() == content["whole"][0, 2].data_ptr()


@both_formats
@pytest.mark.parametrize("device", ["cuda:1", "mps"])
def test_an_accelerators_tensors_arrive_on_the_cpu(path, zipped, device, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: device)
    save(torch.arange(3.0), path, zipped)
    assert device.encode() in path.read_bytes()
    tensor = read_tensors(path)
    assert tensor.device.type == "cpu" and tensor.tolist() == [0, 1, 2]


@both_formats
def test_numpy_values_beside_the_weights_are_skipped(path, zipped):
    scores = {"best": np.float64(3), "all": np.arange(3), "window": deque([1.0, 2.0], maxlen=100)}
    save({"weight": torch.ones(2), **scores}, path, zipped)
    allowed = set(torch.serialization.get_safe_globals())
    content = read_tensors(path)
    assert content["weight"].tolist() == [1, 1] and content["window"] == [1, 2]
    assert isinstance(content["best"], Skipped) and isinstance(content["all"], Skipped)
    assert set(torch.serialization.get_safe_globals()) == allowed


def test_numpy_1_had_other_names(path):
    save({"best": np.float64(3)}, path, zipped=False)
    path.write_bytes(path.read_bytes().replace(b"numpy._core", b"numpy.core"))
    assert isinstance(read_tensors(path)["best"], Skipped)


@both_formats
def test_a_file_cut_anywhere_is_called_cut_short(path, zipped):
    save(nn.Linear(8, 8).state_dict(), path, zipped)
    whole = path.read_bytes()
    for length in [*range(1, len(whole), 7), len(whole) - 1]:
        path.write_bytes(whole[:length])
        assert "cut short" in refusal(path), length


@both_formats
def test_a_whole_model_is_refused(path, zipped):
    save(nn.Sequential(nn.Linear(33, 4)), path, zipped)
    message = refusal(path)
    assert "Sequential" in message and "state_dict()" in message


@both_formats
@pytest.mark.parametrize("hidden", [False, True], ids=["bare", "in an array"])
def test_a_pickle_that_would_run_code_is_not_run(path, zipped, hidden):
    marker = path.with_name("marker")

    class Touches:
        def __reduce__(self):
            return open, (str(marker), "w")

    save({"extra": np.array([Touches()]) if hidden else Touches()}, path, zipped)
    assert "could run code" in refusal(path)
    assert not marker.exists()
    torch.load(path, weights_only=False)["extra"]  # our own file, to show that it does run
    assert marker.exists()


def test_a_missing_file_and_a_folder(path):
    assert "no file" in refusal(path)
    assert "no file" in refusal(path.parent)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        (b"<!DOCTYPE html><html>", "not a checkpoint"),
        (pickle.dumps({"scores": [1.0]}), "not a checkpoint"),
    ],
)
def test_other_kinds_of_file(path, content, cause):
    path.write_bytes(content)
    assert cause in refusal(path)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        (["scores.npy"], "not a checkpoint"),
        (["model/data.pkl", "model/constants.pkl"], "TorchScript"),
        (["model/data.pkl"], "damaged"),
    ],
)
def test_other_kinds_of_archive(path, members, cause):
    with zipfile.ZipFile(path, "w") as archive:
        for name in members:
            archive.writestr(name, "?")
    assert cause in refusal(path)
