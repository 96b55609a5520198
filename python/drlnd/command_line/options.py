"""`--name value` options for a Settings class. The class itself reads and checks the values."""

import argparse
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from drlnd.running.recipe import Recipe
from drlnd.settings import Settings
from drlnd.studies.grid import as_typed

BARE = "on"  # an option with no value: true for a switch, and refused for anything else


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")


def read_changes(words: Sequence[str]) -> dict[str, Any]:
    """`--lr-actor 1e-3 --view=None --prioritised` as names and values."""
    changes: dict[str, Any] = {}
    name = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            name = name.replace("-", "_")
            changes[name] = value if equals else BARE
        elif name is None:
            raise ValueError(f"{word!r} belongs to no option; settings are given as --name value.")
        else:  # several words are one value, as in --hidden-sizes 128 64
            changes[name] = word if changes[name] == BARE else f"{changes[name]},{word}"
    return {name: _value(text) for name, text in changes.items()}


def read_factors(words: Sequence[str]) -> tuple[dict[str, list[str | None]], list[str]]:
    """Each `--vary NAME VALUE ...`, and the other words. argparse takes -1e-3 for an option."""
    groups: list[list[str]] = []
    others = current = list[str]()
    for word in words:
        option, _, name = word.partition("=")
        if option == "--vary":
            groups.append(current := [name] if name else [])
        else:
            current = others if word.startswith("--") else current
            current.append(word)
    factors: dict[str, list[str | None]] = {}
    for group in groups:
        if len(group) < 2:
            raise ValueError("--vary needs a setting and its values, as in --vary tau 1e-3 1e-2.")
        factors.setdefault(group[0].replace("-", "_"), []).extend(map(_value, group[1:]))
    return factors, others


def _value(text: str) -> str | None:
    return None if text.lower() == "none" else text


def settings_help(recipe: Recipe | None) -> str:
    """The run's options and, once the agent is known, its settings, with their present values."""
    own = [name for name in Recipe.model_fields if name != "settings"]
    if recipe is None:
        hint = "`drlnd train PRESET --help` also lists the agent's settings."
        return f"run options:\n{_lines(Recipe, own, {})}\n\n{hint}"
    config = recipe.agent_type().config_type(**recipe.settings)
    return (
        f"run options:\n{_lines(Recipe, own, dict(recipe))}\n\n"
        "agent settings (a schedule is a number, or step:value,step:value):\n"
        f"{_lines(type(config), type(config).model_fields, dict(config))}"
    )


def _lines(kind: type[Settings], names: Iterable[str], values: dict[str, Any]) -> str:
    lines = []
    for name in names:
        value = as_typed(values[name]) if name in values else "VALUE"
        lines.append(f"  --{name.replace('_', '-')} {value}")
        lines.append(f"        {kind.model_fields[name].description or ''}")
    return "\n".join(lines)
