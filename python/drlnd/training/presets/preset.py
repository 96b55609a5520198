"""A recipe with a line about it."""

from typing import Any, NamedTuple

from drlnd.training.recipe import Recipe


class Preset(NamedTuple):
    about: str
    recipe: Recipe


def preset(about: str, algorithm: str, env: str, **settings: Any) -> Preset:
    """`settings` are the recipe's and the agent's. The rest keep their defaults."""
    return Preset(about, Recipe(agent=f"{algorithm}_agent:Agent", env=env).with_changes(**settings))
