"""Deep reinforcement learning for the Unity projects of Udacity's course."""

# Lazy, so that `drlnd --help` does not wait for torch.
from drlnd.showing.kernel import kernel_shell, shorten_refusals
from drlnd.tasks.gymnasium_envs import register
lazy from drlnd.front import resume, study, train, train_or_continue, train_preset, tune
lazy from drlnd.learning.agent import BaseAgent, BaseConfig, DivergedError
lazy from drlnd.policies.acting import predict
lazy from drlnd.policies.checkpoints import load_policy, load_weights, saved_config
lazy from drlnd.policies.export import export
lazy from drlnd.policies.network import Network
lazy from drlnd.policies.shipped import shipped
lazy from drlnd.policies.translator import Translator
lazy from drlnd.showing.plots import plot_metrics, plot_scores
lazy from drlnd.showing.progress import ShowProgress
lazy from drlnd.showing.reports import report
lazy from drlnd.showing.runs_table import runs
lazy from drlnd.showing.study_plot import plot_study
lazy from drlnd.showing.tensorboard import TensorBoard
lazy from drlnd.showing.watching import watch
lazy from drlnd.studies.results import load_study
lazy from drlnd.tasks.arena import sizes
lazy from drlnd.tasks.pixels import Pixels
lazy from drlnd.tasks.task import TASKS
lazy from drlnd.tasks.views import Mirror, View
lazy from drlnd.training.callbacks import Callback
lazy from drlnd.training.choosing import choose_run
lazy from drlnd.training.evaluation import EvaluateEvery, evaluate
lazy from drlnd.training.presets import find_preset
lazy from drlnd.training.recipe import Recipe
lazy from drlnd.training.reloading import RELOADER
lazy from drlnd.training.run import latest_run, load_run

__all__ = [
    "TASKS",
    "BaseAgent",
    "BaseConfig",
    "Callback",
    "DivergedError",
    "EvaluateEvery",
    "Mirror",
    "Network",
    "Pixels",
    "Recipe",
    "ShowProgress",
    "TensorBoard",
    "Translator",
    "View",
    "choose_run",
    "evaluate",
    "export",
    "find_preset",
    "latest_run",
    "load_policy",
    "load_run",
    "load_study",
    "load_weights",
    "plot_metrics",
    "plot_scores",
    "plot_study",
    "predict",
    "report",
    "resume",
    "runs",
    "saved_config",
    "shipped",
    "sizes",
    "study",
    "train",
    "train_or_continue",
    "train_preset",
    "tune",
    "watch",
]

register()
if _shell := kernel_shell():
    shorten_refusals(_shell)
    RELOADER.follow(_shell)
