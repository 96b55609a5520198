import socket
import sys
from pathlib import Path

import pytest

from unityagents.launcher import write_script


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STAND_IN_NOTES", str(tmp_path))
    monkeypatch.delenv("UNITYAGENTS_SIMULATOR", raising=False)


@pytest.fixture
def stand_in(tmp_path):
    """Writes a launcher for one of the stand-in player's scenes."""

    def write(scene="plain"):
        program = Path(__file__).with_name("stand_in.py")
        return write_script([sys.executable, str(program), scene], tmp_path, scene)

    return write


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
