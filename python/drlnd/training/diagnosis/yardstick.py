"""The preset that is most like a run, and the settings in which the run is far from it."""

import math
from typing import Any, NamedTuple

import unitysim
from drlnd.learning.agent import BaseAgent
from drlnd.learning.schedule import value_at
from drlnd.settings import readable
from drlnd.tasks.arena import Arena
from drlnd.tasks.task import WINDOW
from drlnd.training.presets import PRESETS
from drlnd.training.recipe import task_in

FAR = 8  # times higher or lower
MOST_NAMED = 3
DECAYS = "gamma", "gae_lambda", "epsilon_decay"  # these count by their horizon, 1 / (1 - value)
NOT_LEARNING = "threads", "schedules_from_score"


class Yardstick(NamedTuple):
    rises_by: float  # the episode by which such a run should have left the floor
    far_settings: list[str]  # as sentences, the farthest first

    @classmethod
    def of(cls, agent: Any, arena: Arena) -> Yardstick:
        task = arena.task.name
        presets = {name: it for name, it in PRESETS.items() if task_in(it.recipe.env) == task}
        kinds = [f"{kind.__module__}:{kind.__qualname__}" for kind in type(agent).__mro__]
        agents = {preset.recipe.agent for preset in presets.values()}
        kind = next((it for it in kinds if it in agents), None)
        if not (kind and isinstance(agent, BaseAgent)):
            return cls(max((it.rises_by for it in presets.values()), default=WINDOW), [])

        own = dict(agent.config)
        defaults = {name: it.default for name, it in type(agent.config).model_fields.items()}
        rivals = {
            name: defaults | preset.recipe.settings
            for name, preset in presets.items()
            if preset.recipe.agent == kind
        }

        def distance(name: str) -> float:
            gaps = [min(_ratio(key, own[key], rivals[name][key]), FAR) for key in own]
            return math.log(math.prod(gaps) * _arms_ratio(name, arena) ** 0.5)

        name = min(rivals, key=distance)
        ratios = {key: _ratio(key, own[key], rivals[name][key]) for key in own}
        far = [
            f"{key} is {_told(own[key])}, where the preset {name} has {_told(rivals[name][key])}."
            for key in sorted(ratios, key=lambda key: -ratios[key])
            # What another preset switches off can be done without.
            if ratios[key] >= FAR and (own[key] or all(it[key] for it in rivals.values()))
        ]
        return cls(presets[name].rises_by * _arms_ratio(name, arena), far[:MOST_NAMED])


def _told(value: Any) -> str:
    return f"{value_at(value, 0):g} at first" if isinstance(value, dict) else readable(value)


def _arms_ratio(preset: str, arena: Arena) -> float:
    """Where all arms share an episode, it teaches more the more there are."""
    if not arena.task.pooled:
        return 1
    arms = unitysim.make(str(PRESETS[preset].recipe.env).removeprefix("sim:")).agents
    return max(arms / arena.rows, arena.rows / arms)


def _ratio(name: str, ours: Any, theirs: Any) -> float:
    """How many times larger one is than the other. A choice that differs counts as twice."""
    first, second = (_size(name, value) for value in (ours, theirs))
    if first is None or second is None or name in NOT_LEARNING:
        return 1 if ours == theirs else 2
    low, high = sorted((abs(first), abs(second)))
    return 1 if low == high else high / low if low else FAR


def _size(name: str, value: Any) -> float | None:
    match value:
        case dict() if all(isinstance(step, int) for step in value):
            return value_at(value, 0)
        case tuple() if value and isinstance(value[0], int):
            return min(value)
        case int() | float() if not isinstance(value, bool):
            return 1 / max(1 - value, 1e-6) if name in DECAYS else value
    return None
