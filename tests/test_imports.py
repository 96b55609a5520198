"""Imports go one way: agents -> drlnd -> unityagents -> unitysim."""

import ast
import sys
from importlib.util import resolve_name

import pytest

PARTS = {"drlnd.learning", "drlnd.settings", "drlnd.stateful"}
MATHS = {"numpy", "numba", "torch", "pydantic"}
# All that each layer may import besides the standard library and itself.
ALLOWED = {
    "unitysim": {"numpy", "numba"},
    "unityagents": {"unitysim", "numpy", "grpc", "google.protobuf", "psutil", "pydantic", "PIL"},
    # An agent, and what it is made of, knows no files, plots or environments.
    "drlnd.learning": PARTS
    | MATHS
    | {"drlnd.tasks.task", "drlnd.tasks.views", "psutil", "threadpoolctl"},
    "drlnd.tasks.views": {"numpy", "numba"},
}


def imports(source, package):
    """The full name of everything imported, in functions too, or by a literal `import_module`."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)
            case ast.Call(
                func=ast.Name("import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(name), *_],
            ):
                yield name


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def breaches(module, source, algorithms):
    """What a module imports but must not. `algorithms` are the modules at the top."""
    layer = next((layer for layer in ALLOWED if within(module, [layer])), None)

    def is_allowed(name):
        if within(name, sys.stdlib_module_names):
            return True
        if "._" in name:  # another module's private name
            return False
        if module in algorithms:
            return within(name, PARTS | MATHS | algorithms)
        if layer:
            return within(name, ALLOWED[layer] | {layer})
        if within(module, ["drlnd.tasks"]) and within(name, ["drlnd.training", "drlnd.showing"]):
            return False
        return not within(name, algorithms)

    return [name for name in imports(source, module.rpartition(".")[0]) if not is_allowed(name)]


def test_imports_go_one_way(root):
    top = {path.stem: path for path in [*root.glob("*_agent.py"), *root.glob("*_model.py")]}
    modules = top | {
        ".".join(path.relative_to(root / "python").with_suffix("").parts): path
        for path in root.glob("python/**/*.py")
    }
    assert {"ddpg_agent", "drlnd.training.loop", "unitysim.__init__"} <= modules.keys()
    found = {name: breaches(name, path.read_bytes(), set(top)) for name, path in modules.items()}
    assert not {name: found[name] for name in found if found[name]}


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("unitysim.tennis", "import unityagents"),
        ("unitysim.tennis", "import scipy"),
        ("unityagents.brain", "def later():\n    import torch"),
        ("unityagents.brain", "from drlnd import train"),
        ("drlnd.training.loop", "from ddpg_agent import Agent"),
        ("drlnd.training.loop", "importlib.import_module('ddpg_agent')"),
        ("drlnd.learning.agent", "from ..running import folder"),
        ("drlnd.tasks.task", "from drlnd import showing"),
        ("drlnd.showing.study_plot", "from drlnd.showing.plots import _draw_run"),
        ("ddpg_agent", "import unityagents"),
        ("ddpg_agent", "from drlnd.showing.plots import plot_scores"),
    ],
)
def test_an_import_the_wrong_way_is_noticed(module, source):
    assert breaches(module, source, {"ddpg_agent"})
