"""Deep reinforcement learning for the Unity projects of Udacity's course."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from drlnd.tasks.gymnasium_envs import register

if TYPE_CHECKING:
    from drlnd.learning.agent import BaseAgent as BaseAgent
    from drlnd.learning.agent import BaseConfig as BaseConfig
    from drlnd.learning.optimizer import DivergedError as DivergedError
    from drlnd.running.checkpoints import load_policy as load_policy
    from drlnd.running.checkpoints import load_weights as load_weights
    from drlnd.running.checkpoints import saved_config as saved_config
    from drlnd.running.evaluation import evaluate as evaluate
    from drlnd.running.presets import find_preset as find_preset
    from drlnd.running.run import latest_run as latest_run
    from drlnd.running.run import load_run as load_run
    from drlnd.running.shipped import shipped as shipped
    from drlnd.running.training import resume as resume
    from drlnd.running.training import train as train
    from drlnd.running.training import train_preset as train_preset
    from drlnd.running.watching import watch as watch
    from drlnd.showing.plots import plot_metrics as plot_metrics
    from drlnd.showing.plots import plot_scores as plot_scores
    from drlnd.showing.study_plot import plot_study as plot_study
    from drlnd.studies.results import load_study as load_study
    from drlnd.studies.running import study as study
    from drlnd.tasks.task import TASKS as TASKS

# Imported on first use, so that `drlnd --help` does not wait for torch.
_HOMES = {
    "learning.agent": ("BaseAgent", "BaseConfig"),
    "learning.optimizer": ("DivergedError",),
    "running.checkpoints": ("load_policy", "load_weights", "saved_config"),
    "running.evaluation": ("evaluate",),
    "running.presets": ("find_preset",),
    "running.run": ("latest_run", "load_run"),
    "running.shipped": ("shipped",),
    "running.training": ("resume", "train", "train_preset"),
    "running.watching": ("watch",),
    "showing.plots": ("plot_metrics", "plot_scores"),
    "showing.study_plot": ("plot_study",),
    "studies.results": ("load_study",),
    "studies.running": ("study",),
    "tasks.task": ("TASKS",),
}
__all__ = [name for names in _HOMES.values() for name in names]

register()


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"drlnd.{home}"), name)
    raise AttributeError(f"module 'drlnd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
