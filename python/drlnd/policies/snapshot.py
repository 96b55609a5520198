"""Noticing, in a few microseconds, that a network's `forward` may now compute something else."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from operator import attrgetter, call, itemgetter
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from torch import Tensor, nn

# Code that nobody edits while it runs.
LIBRARIES = "torch", "numpy", "drlnd.learning", "drlnd.policies"
# A `forward` that names one of these does something that no graph holds.
SIDE_EFFECTS = {"breakpoint", "print", "random", "time"}
# Most of a module's attributes are torch's tables for other purposes, which only cost time.
NOT_FORWARD = re.compile(r"_(backward_|(load_)?state_dict_|forward_\w*hooks_|non_persistent_)")
Reading = tuple[list[Any], list[Any]]


class Snapshot:
    """All that `forward` can reach: modules, their hooks and attributes, code, and globals.

    It notes which objects these are, and where each tensor's memory lies, but not what is in it.
    """

    def __init__(self, network: nn.Module) -> None:
        self.has_side_effects = False  # such as a hook's, or a `print`
        self._containers: list[dict | list | set] = []
        self._empty: list[dict | list | set] = []  # most are, and that is quicker to check
        self._readers: list[Callable[[], Any]] = []
        self._seen: set[int] = set()
        self._visit(network)
        self._first = self.read()

    def read(self) -> Reading:
        return [it.copy() for it in self._containers], list(map(call, self._readers))

    def holds(self, reading: Reading | None = None) -> bool:
        """Whether all is as it was at first, or at another `read`."""
        copies, values = reading or self._first
        try:  # Python takes an object to equal itself without asking it, which makes this quick
            same = self._containers == copies and not any(self._empty)
            return same and list(map(call, self._readers)) == values
        except Exception:  # a name is gone, or two different arrays were compared
            return False

    def _visit(self, thing: Any) -> None:
        if id(thing) in self._seen:
            return
        self._seen.add(id(thing))
        match thing:
            case Tensor():
                self._readers.append(thing.data_ptr)
            case nn.Module():
                self._visit_module(thing)
            case dict() | list() | set():
                (self._containers if thing else self._empty).append(thing)
                self._visit_each(thing.values() if isinstance(thing, dict) else thing)
            case tuple():
                self._visit_each(thing)
            case MethodType():
                self._visit_each([thing.__func__, thing.__self__])
            case partial():
                self._visit_each([thing.func, thing.args, thing.keywords])
            case FunctionType() if _is_editable(thing):
                self._visit_function(thing)
            case ModuleType() | FunctionType() | type():
                pass
            case _ if _is_editable(type(thing)) and hasattr(thing, "__dict__"):
                self._visit(vars(thing))

    def _visit_each(self, things: Iterable[Any]) -> None:
        for thing in things:
            self._visit(thing)

    def _visit_module(self, module: nn.Module) -> None:
        self._containers.append(vars(module))
        attributes = [it for name, it in vars(module).items() if not NOT_FORWARD.match(name)]
        self._visit_each(attributes)
        # torch keeps a module's hooks in dictionaries, by number.
        tables = (table for table in attributes if isinstance(table, dict))
        for key, hook in chain.from_iterable(table.items() for table in tables):
            self.has_side_effects |= isinstance(key, int) and callable(hook)
        self._visit_methods(type(module), ["forward"])

    def _visit_methods(self, kind: type, names: Collection[str]) -> None:
        """Those methods, and the ones that they name in turn."""
        for base in filter(_is_editable, kind.__mro__):
            if id(base) not in self._seen:
                self._seen.add(id(base))
                self._readers.append(partial(tuple, vars(base).values()))
            for name in names:
                method = vars(base).get(name)
                method = getattr(method, "fget", getattr(method, "__func__", method))
                is_new = id(method) not in self._seen
                self._visit(method)
                if is_new and isinstance(method, FunctionType):
                    self._visit_methods(kind, set(_names(method.__code__)))

    def _visit_function(self, function: FunctionType) -> None:
        names = set(_names(function.__code__))
        self.has_side_effects |= not SIDE_EFFECTS.isdisjoint(names)
        # Reloading a module in a notebook gives the same function new code.
        self._readers.append(partial(attrgetter("__code__"), function))
        self._watch_names(function.__globals__, names)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is empty
                self._visit(cell.cell_contents)
                self._readers.append(partial(attrgetter("cell_contents"), cell))

    def _watch_names(self, space: dict[str, Any], names: set[str]) -> None:
        if not (used := sorted(names & space.keys())):
            return
        self._readers.append(partial(itemgetter(*used), space))
        for value in itemgetter(*used, used[0])(space):
            self._visit(value)
            if isinstance(value, ModuleType) and _is_editable(value):  # as in `settings.SCALE`
                self._watch_names(vars(value), names.difference(used))


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code uses."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_editable(code: Any) -> bool:
    home = code.__name__ if isinstance(code, ModuleType) else code.__module__ or "__main__"
    in_library = f"{home}.".startswith(tuple(f"{library}." for library in LIBRARIES))
    return not (in_library or home.partition(".")[0] in sys.stdlib_module_names - {"__main__"})
