"""What tells runs apart: their settings, their task and their code."""

from collections.abc import Mapping, Sequence
from typing import Any

from drlnd.settings import readable
from drlnd.training.run import Run

Facts = dict[str, Any]
NOT_FACTS = "settings", "reset_parameters", "tensorboard", "unrepeatable"


def facts_of(recipe: Mapping[str, Any]) -> Facts:
    """A recipe, as in config.json, in one flat dictionary."""
    own = {name: value for name, value in recipe.items() if name not in NOT_FACTS}
    return own | recipe.get("reset_parameters", {}) | recipe.get("settings", {})


def differing(facts: Facts, others: Facts) -> list[str]:
    """A setting that only one has is newer than the other, which could not have changed it."""
    return [name for name in facts if others.get(name, facts[name]) != facts[name]]


def in_words(facts: Facts, names: Sequence[str]) -> list[str]:
    return [f"{name}={readable(facts[name])}" for name in names]


def differences(runs: Sequence[Run]) -> list[list[str]]:
    """For each run, where it departs from the oldest of its task and agent.

    That one lists its own values of whatever the others changed.
    """
    found: list[list[str]] = [[] for _ in runs]
    families: dict[tuple[str | None, str | None], list[int]] = {}
    for index in sorted(range(len(runs)), key=lambda index: runs[index].started):
        families.setdefault((runs[index].task, runs[index].recipe.get("agent")), []).append(index)
    for (_, agent), members in families.items():
        for index, words in zip(members, _within([runs[it] for it in members]), strict=True):
            found[index] = [agent.removesuffix(":Agent")] if agent and len(families) > 1 else []
            found[index] += words
    return found


def _within(family: list[Run]) -> list[list[str]]:
    """The first is the oldest."""
    facts = [facts_of(run.recipe) for run in family]
    names = [differing(each, facts[0]) for each in facts]
    varied = {name for each in names for name in each}
    names[0] = [name for name in facts[0] if name in varied]
    words = list(map(in_words, facts, names, strict=True))
    for file in dict.fromkeys(file for run in family for file in run.code):
        versions = list(dict.fromkeys(run.code[file] for run in family if file in run.code))
        for run, each in zip(family, words, strict=True):
            if file in run.code and (edit := versions.index(run.code[file])):
                each.append(f"edit {edit} of {file}")
            elif run is family[0] and len(versions) > 1:
                each.append(f"the first {file}")
    return words
