"""Recipes by name."""

from drlnd.naming import find_named
from drlnd.settings import suggestion
from drlnd.training.presets import challenges, ddpg, dqn, ppo, raw, sac, tennis
from drlnd.training.recipe import Recipe

PRESETS = frozendict(
    item for it in (ddpg, sac, ppo, tennis, dqn, raw, challenges) for item in it.PRESETS.items()
)


def find_preset(name: str) -> Recipe:
    """One of ours by its name, or anyone's as module:NAME."""
    if name in PRESETS:
        return PRESETS[name].recipe
    if ":" not in name:
        raise ValueError(f"There is no preset called {name}{suggestion(name, PRESETS)}")
    if not isinstance(recipe := find_named(name), Recipe):
        raise ValueError(f"{name} is not a drlnd.Recipe.")
    return recipe
