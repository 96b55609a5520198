"""A recipe with a line about it."""

from typing import Any, NamedTuple

from drlnd.training.recipe import Recipe


class Preset(NamedTuple):
    about: str
    recipe: Recipe
    rises_by: int  # by this episode its score has left the floor, with time to spare


def preset(about: str, algorithm: str, env: str, rises_by: int, **settings: Any) -> Preset:
    """`settings` are the recipe's and the agent's. The rest keep their defaults."""
    recipe = Recipe(agent=f"{algorithm}_agent:Agent", env=env).with_changes(**settings)
    return Preset(about, recipe, rises_by)
