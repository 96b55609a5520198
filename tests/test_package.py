import ast
import os
import subprocess
import sys
import zipfile

import pytest

import drlnd

LAYERS = ["unitysim", "unityagents", "drlnd"]


def test_the_wheel_keeps_checkpoints_inside_the_package_and_finds_them_there(root, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(build, cwd=root, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall(tmp_path / "site")
    assert {"ddpg_agent.py", "ppo_model.py", "unitysim/__init__.py"} <= set(names)
    assert all(name.startswith("drlnd/trained/") for name in names if name.endswith(".pth"))
    script = "import drlnd; print(drlnd.shipped('reacher20')); print(drlnd.shipped('tennis'))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    found = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=tmp_path)
    for folder in os.fsdecode(found).splitlines():
        assert folder.startswith(str(tmp_path / "site"))
        drlnd.load_policy(folder)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_go_one_way(package, root):
    above = LAYERS[LAYERS.index(package) + 1 :] + [path.stem for path in root.glob("*.py")]
    forbidden = {*above, *(["torch", "gymnasium"] if package != "drlnd" else [])}
    for path in (root / "python" / package).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        modules += [it.name for node in nodes if isinstance(node, ast.Import) for it in node.names]
        assert not forbidden & {module.split(".")[0] for module in modules if module}, path
