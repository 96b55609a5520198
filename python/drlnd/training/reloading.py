"""In a notebook, the code that runs is the code on disk: an edited file is imported again."""

import importlib
import linecache
import sys
from contextlib import suppress
from pathlib import Path
from traceback import format_exception_only
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakSet

from drlnd.training import sources

# Other modules hold on to these, so only a restart replaces them.
PARTS = "drlnd.learning.", "drlnd.tasks.views."


class Reloader:
    def __init__(self) -> None:
        self.namespace: dict[str, Any] = {}
        self.parts: dict[str, str] = {}  # each one's text as it was imported
        self.replaced: WeakSet[Any] = WeakSet()  # classes and functions from before an edit
        self.retired: WeakSet[Any] = WeakSet()  # those of them that it was more than comments for
        self.problem: str | None = None  # why the code in memory is not that on disk

    def follow(self, shell: Any) -> None:
        """`shell` is IPython's."""
        self.namespace = shell.user_ns
        shell.events.register("pre_run_cell", self.reload)
        shell.events.register("post_run_cell", self.note)

    def note(self, *_: object) -> None:
        """Remember the text of whatever has just been imported."""
        for name, module in sys.modules.copy().items():
            if sources.is_algorithm(name):
                sources.add(module, {})
            elif name.startswith(PARTS) and name not in self.parts:
                self.parts[name] = sources.on_disk(module) or ""

    def reload(self, *_: object) -> None:
        self.problem = None
        texts = sources.imported()
        edits = {name: sources.on_disk(sys.modules[name]) or texts[name] for name in texts}
        if not (edited := [name for name in texts if edits[name] != texts[name]]):
            return
        files = " and ".join(f"{name}.py" for name in edited)
        old = {name: sys.modules[name] for name in _with_importers(edited, texts)}
        try:
            new = _import_again(old)
        except Exception as error:  # it is the student's code that runs
            sys.modules.update(old)
            self.problem = f"Since {files} was edited, it cannot be imported:\n{_told(error)}"
            print(self.problem, file=sys.stderr)
            return
        self.replaced.update(self._rebind(old, new))
        if any(sources.meaning(edits[name]) != sources.meaning(texts[name]) for name in edited):
            self.retired.update(it for it in self.replaced if getattr(it, "__module__", "") in old)
            print(f"Using the edited {files}.")
        self.note()

    def check(self, agent: object = None) -> None:
        """Refuse to train code that is no longer the code on disk."""
        if self.problem:
            raise ValueError(self.problem)
        for name, text in self.parts.items():
            now = sources.on_disk(sys.modules[name]) or text
            if now != text and sources.meaning(now) != sources.meaning(text):
                raise ValueError(f"{name} has been edited; restart the kernel to train with that.")
        if self.retired and agent is not None:
            for code in filter(self.retired.__contains__, sources.code_of(agent)):
                raise ValueError(
                    f"This agent has {code.__module__}.{code.__qualname__} from before your edit. "
                    "Run the cells that define and build it again."
                )

    def _rebind(self, old: dict[str, ModuleType], new: dict[str, ModuleType]) -> list[Any]:
        """Point the notebook's names at the new code. Returns the old."""
        successors: dict[Any, Any] = {old[name]: new[name] for name in old}
        for name, module in old.items():
            for key, thing in vars(module).items():
                if isinstance(thing, type | FunctionType) and thing.__module__ == name:
                    successors[thing] = vars(new[name]).get(key, thing)
        for key, thing in self.namespace.items():
            if isinstance(thing, type | FunctionType | ModuleType) and thing in successors:
                self.namespace[key] = successors[thing]
        return list(successors)


def _with_importers(names: list[str], texts: dict[str, str]) -> list[str]:
    importers = [it for it in texts if it not in names and {*sources.imports(texts[it])} & {*names}]
    return _with_importers(names + importers, texts) if importers else names


def _import_again(modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
    for name, module in modules.items():
        del sys.modules[name]
        linecache.checkcache(module.__file__)
        # Python's cache misses an edit of the same length within the same second.
        with suppress(OSError):
            Path(getattr(module.__spec__, "cached", None) or "").unlink()
    importlib.invalidate_caches()
    return {name: importlib.import_module(name) for name in modules}


def _told(error: Exception) -> str:
    return "".join(format_exception_only(error)).rstrip()


RELOADER = Reloader()
