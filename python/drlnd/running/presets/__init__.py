"""Recipes by name."""

from drlnd.running.presets import ddpg, dqn, ppo, tennis
from drlnd.running.recipe import Recipe
from drlnd.settings import suggestion

PRESETS = ddpg.PRESETS | ppo.PRESETS | tennis.PRESETS | dqn.PRESETS


def find_preset(name: str) -> Recipe:
    if name not in PRESETS:
        raise ValueError(f"There is no preset called {name}{suggestion(name, PRESETS)}")
    return PRESETS[name].recipe
