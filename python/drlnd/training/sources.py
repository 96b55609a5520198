"""The code that a run's agent is made of: its files, and whether they have changed."""

import ast
import hashlib
import inspect
import sys
import sysconfig
import textwrap
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from drlnd.files import write_bytes
lazy from drlnd.policies.holdings import networks_of

Sources = dict[str, str]  # by file name
PACKAGE = Path(__file__).parent.parent
PARTS = "drlnd's parts and views"
LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_read: dict[str, tuple[Any, str]] = {}  # each module's spec when it was first used, and its text


def sources_of(agent: object) -> Sources:
    """The files of its classes and its view, and the user's own files that those import."""
    sources: Sources = {}
    for code in code_of(agent):
        module = sys.modules.get(code.__module__)
        if code.__module__ != "__main__":
            add(module, sources)
        else:  # a script or a notebook also holds what has nothing to do with the agent
            sources["__main__.py"] = sources.get("__main__.py", "") + _definition(code)
    return sources


def digests(sources: Sources) -> dict[str, str]:
    """The same whatever the comments, docstrings and layout."""
    texts = {name: meaning(text) for name, text in sources.items()} | {PARTS: _parts()}
    return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}


def changed(before: dict[str, str], now: dict[str, str]) -> str:
    """The names whose digests differ, as words; empty if none does."""
    return " and ".join(name for name in before | now if before.get(name) != now.get(name))


def write_sources(folder: Path, sources: Sources) -> None:
    for name, text in sources.items():
        folder.mkdir(exist_ok=True)
        write_bytes(folder / Path(name).name, text.encode())


def code_of(agent: object) -> list[Any]:
    layers = [layer for network in networks_of(agent).values() for layer in network.modules()]
    things = [agent, *vars(agent).values(), *layers] if hasattr(agent, "__dict__") else [agent]
    functions = [it for layer in layers for it in vars(layer).values() if inspect.isfunction(it)]
    return list(dict.fromkeys([*(kind for it in things for kind in type(it).__mro__), *functions]))


def add(module: ModuleType | None, sources: Sources) -> None:
    if not (module and _is_users(module)) or (name := f"{module.__name__}.py") in sources:
        return
    # Once read, it is kept: Python too runs what it imported, whatever is saved over the file.
    if _read.get(module.__name__, (None,))[0] is not module.__spec__ and (text := on_disk(module)):
        _read[module.__name__] = module.__spec__, text
    if module.__name__ in _read:
        sources[name] = _read[module.__name__][1]
        for other in imports(sources[name]):
            add(sys.modules.get(other), sources)


def imported() -> dict[str, str]:
    """The text of each module that has been read, by its name."""
    specs = {name: getattr(sys.modules.get(name), "__spec__", None) for name in _read}
    return {name: text for name, (spec, text) in _read.items() if spec and spec is specs[name]}


def on_disk(module: ModuleType) -> str | None:
    with suppress(OSError, SyntaxError, UnicodeError), tokenize.open(str(module.__file__)) as file:
        return file.read()
    return None


def is_algorithm(module: str) -> bool:
    return module.endswith(("_agent", "_model")) and "." not in module


def _is_users(module: ModuleType) -> bool:
    """The algorithms at the top count as the user's, also where a wheel has put them."""
    name, file = module.__name__, Path(getattr(module, "__file__", None) or "")
    if file.suffix != ".py" or name.partition(".")[0] in ("drlnd", "unityagents", "unitysim"):
        return False
    return is_algorithm(name) or not any(map(file.is_relative_to, LIBRARIES))


def imports(source: str) -> Iterator[str]:
    for node in ast.walk(_parsed(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def _definition(code: Any) -> str:
    """A notebook keeps the text of functions, but not of classes."""
    methods = filter(inspect.isfunction, vars(code).values()) if inspect.isclass(code) else [code]
    with suppress(OSError, TypeError):
        return "".join(
            f"# {it.__qualname__}\n{textwrap.dedent(inspect.getsource(it))}\n" for it in methods
        )
    return ""


def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:  # as a lambda's line may be, or a file in the middle of an edit
        return ast.Module([ast.Assign([], ast.Constant(source), lineno=1)], [])


@cache
def meaning(source: str) -> str:
    tree = _parsed(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                it
                for it in body
                if not (isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant))
            ]
    return ast.unparse(tree)


@cache
def _parts() -> str:
    files = sorted([*PACKAGE.glob("learning/*.py"), *PACKAGE.glob("tasks/views/*.py")])
    return "".join(file.read_text(encoding="utf-8") for file in files)
