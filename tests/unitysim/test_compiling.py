import shutil
import subprocess
import sys
from pathlib import Path

import unitysim

CALLER = """
from unitysim.compiling import compiled
from unitysim.algebra import HALF

@compiled
def half():
    return HALF

print(half(), sum(half.stats.cache_hits.values()))
"""


def test_the_cache_serves_until_the_algebra_is_edited(tmp_path):
    package = shutil.copytree(
        Path(unitysim.__file__).parent,
        tmp_path / "unitysim",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (tmp_path / "caller.py").write_text(CALLER)

    def run():
        command = [sys.executable, "caller.py"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert run() == ["0.5", "0"]
    assert run() == ["0.5", "1"]
    with (package / "algebra.py").open("a") as file:
        file.write("HALF = Real(0.25)\n")
    assert run() == ["0.25", "0"]
