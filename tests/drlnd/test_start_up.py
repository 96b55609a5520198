import subprocess
import sys

import pytest

HEAVY = {"torch", "numba", "matplotlib", "grpc", "PIL", "pydantic"}


@pytest.mark.parametrize(
    ("words", "also_absent"),
    [(["-m", "drlnd", "--help"], set()), (["-c", "import unityagents"], {"gymnasium"})],
    ids=["drlnd --help", "import unityagents"],
)
def test_starting_loads_no_heavy_library(words, also_absent):
    command = [sys.executable, "-X", "importtime", *words]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "unityagents" in loaded
    assert not loaded & (HEAVY | also_absent)
