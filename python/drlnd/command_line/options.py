"""`--name value` options for a Settings class. The class itself reads and checks the values."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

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


def read_lists(
    words: Sequence[str], flag: str, least: int = 1
) -> tuple[dict[str, list[str | None]], list[str]]:
    """Each `FLAG NAME VALUE ...`, and the other words. argparse takes -1e-3 for an option."""
    groups: list[list[str]] = []
    others = current = list[str]()
    for word in words:
        option, _, name = word.partition("=")
        if option == flag:
            groups.append(current := [name] if name else [])
        else:
            current = others if word.startswith("--") else current
            current.append(word)
    lists: dict[str, list[str | None]] = {}
    for group in groups:
        if len(group) < 1 + least:
            raise ValueError(f"{flag} needs a setting and its values, as in {flag} tau 1e-3 1e-2.")
        lists.setdefault(group[0].replace("-", "_"), []).extend(map(_value, group[1:]))
    return lists, others


def _value(text: str) -> str | None:
    return None if text.lower() == "none" else text
