import os
import subprocess
import sys
import zipfile

import drlnd


def test_the_wheel_keeps_checkpoints_inside_the_package_and_finds_them_there(root, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(build, cwd=root, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall(tmp_path / "site")
    assert {"ddpg_agent.py", "ppo_model.py", "unitysim/__init__.py"} <= set(names)
    assert all(name.startswith("drlnd/trained/") for name in names if name.endswith(".pth"))
    script = "import drlnd; print(drlnd.shipped('reacher20')); print(drlnd.shipped('tennis'))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PYTHONIOENCODING": "utf-8"}
    found = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=tmp_path)
    for folder in found.decode().splitlines():
        assert folder.startswith(str(tmp_path / "site"))
        drlnd.load_policy(folder)
