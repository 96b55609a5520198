"""Refusing a setting that would have no effect, and so seem not to matter."""

from collections.abc import Sequence

from drlnd.learning.agent import BaseConfig
from drlnd.settings import as_typed
from drlnd.tasks.task import Task
from drlnd.training.presets import PRESETS


def check_none_idle(configs: Sequence[BaseConfig]) -> None:
    """For a run, or for a study's variants, where a setting need only matter in one."""
    idle = [config.idle_settings() for config in configs]
    for config, switches in zip(configs, idle, strict=True):
        for name, switch in switches.items():
            if all(name in each for each in idle) and not _is_left_over(config, name):
                raise ValueError(
                    f"{name}={as_typed(getattr(config, name))} would have no effect, because "
                    f"{switch}={getattr(config, switch)}."
                )


def check_schedules_can_start(config: BaseConfig, task: Task) -> None:
    if isinstance(score := config.schedules_from_score, float) and score > task.highest_score:
        raise ValueError(
            f"With schedules_from_score={score:g} no schedule would ever start: {task.name} "
            f"scores at most {task.highest_score:g}."
        )


def _is_left_over(config: BaseConfig, name: str) -> bool:
    """From the defaults or a preset, as when a student only flips the switch."""
    values = [preset.recipe.settings.get(name) for preset in PRESETS.values()]
    return getattr(config, name) in [type(config).model_fields[name].default, *values]
