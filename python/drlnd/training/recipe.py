"""Everything that decides a run: a preset, and the content of a run's config.json."""

import importlib
import re
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from drlnd.settings import Count, Frames, PictureSize, ResetParameters, Seed, Settings
from drlnd.tasks.task import TASKS
from drlnd.training.stored_json import RUN_VERSION, read_json
from unityagents.executable import task_named_in
lazy from drlnd.learning.agent import BaseAgent, BaseConfig

GOALS = ("episodes", "steps", "score")


class Recipe(Settings):
    """A run stops when solved, unless `episodes`, `steps` or `score` says otherwise."""

    agent: Annotated[str, Field(pattern=r"^\w[\w.]*:[\w.<>]+$")]
    """The agent's class, as module:Class."""
    env: str | None
    """A simulator (sim:Reacher20), a Unity build's path, or gym:Pendulum-v1."""
    seed: Seed = 0
    """Seeds the agent and the environment."""
    env_seed: Seed | None = None
    """Another seed for the environment."""
    reset_parameters: ResetParameters = {}
    """Unity's reset parameters, such as goal_size=4,goal_speed=2."""
    frames: Frames = None
    """In a task that shows pictures: how many of the latest the agent sees. None is 3."""
    picture_size: PictureSize = None
    """They are shrunk until their longest side has at most this many pixels. None is 28."""
    episodes: Count | None = None
    """Stop after this many episodes, solved or not."""
    steps: Count | None = None
    """Stop after this many steps, solved or not. A step moves all agents."""
    score: float | None = None
    """Stop when the 100-episode average reaches this, in place of the task's target."""
    max_episodes: Count | None = None
    """Give up on the score after this many episodes. None is the task's own limit."""
    start_from: str | Path | None = None
    """A run folder or an actor's checkpoint whose weights the agent starts with."""
    tensorboard: bool = False
    """Also log to the run folder for TensorBoard."""
    unrepeatable: Annotated[str | None, Field(exclude_if=lambda reason: reason is None)] = None
    """Why a run's config.json would not repeat it. Give None to train a new agent all the same."""
    settings: dict[str, Any] = {}
    """The agent's own Config."""

    def agent_type(self) -> type[BaseAgent]:

        module, name = self.agent.split(":")
        try:
            found = getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError, SyntaxError) as error:
            problem = f"The agent {self.agent} cannot be imported: {error}"
        else:
            if isinstance(found, type) and issubclass(found, BaseAgent):
                return found
            problem = (
                f"{self.agent} does not extend drlnd.BaseAgent, so build it yourself and give it "
                "to drlnd.train"
            )
        if file := _file_hiding_ours(module):
            problem += f"; {file} in this folder hides drlnd's own, so rename it or work elsewhere"
        raise ValueError(f"{problem}.")

    def config(self) -> BaseConfig:
        return self.agent_type().config_type(**self.settings)

    def with_changes(self, /, **changes: Any) -> Recipe:
        """A copy with changes to the recipe's own fields and the agent's settings alike."""
        names = changes.keys() & type(self).model_fields.keys() - {"settings"}
        own = {name: changes.pop(name) for name in names}
        if names & set(GOALS):  # a new goal replaces the old one, whatever its kind
            own = dict.fromkeys(GOALS) | own
        if "episodes" in names:
            own.setdefault("max_episodes", None)
        recipe, kept = self.replace(**own), self.settings
        if recipe.agent != self.agent:  # another agent takes over only the settings that it has
            known = recipe.agent_type().config_type.model_fields
            kept = {name: value for name, value in kept.items() if name in known}
        # A score means nothing in another task. A build whose name tells none may be the same.
        if self.env and task_in(recipe.env) not in (task_in(self.env), None):
            kept = {name: it for name, it in kept.items() if name != "schedules_from_score"}
        if changes.get("view") and kept.get("normalise"):
            kept = kept | {"normalise": None}
        return recipe.replace(settings=kept | changes)

    @property
    def environment_seed(self) -> int:
        return self.seed if self.env_seed is None else self.env_seed

    def to_json(self) -> dict[str, Any]:
        return {"version": RUN_VERSION} | self.model_dump(mode="json")

    @classmethod
    def read(cls, path: Path) -> Recipe:
        fields = read_json(path)
        try:
            recipe = cls(**fields)
            return recipe.replace(settings=current_settings(recipe.settings))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def current_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Format version 1 wrote normalise=True under a view, where it meant nothing."""
    return (
        stored | {"normalise": None} if stored.get("view") and stored.get("normalise") else stored
    )


def task_in(env: str | None) -> str | None:
    """The task's name, such as Reacher or Pendulum, if the environment's name tells it."""
    if found := task_named_in(env or ""):
        return next(name for name in TASKS if name.lower() == found)
    return re.split(r"-v\d|\*", env)[0][4:] if env and env.startswith("gym:") else None


def _file_hiding_ours(module: str) -> str | None:
    """A course solution's files are called what ours are, and the working directory comes first."""
    here = Path.cwd().resolve()
    elsewhere = [entry for entry in sys.path if Path(entry).resolve() != here]
    # The module's own file, or else one that it imported before it failed.
    for name in (module, *sys.modules):
        is_here = name.endswith(("_agent", "_model")) and (here / f"{name}.py").is_file()
        if is_here and PathFinder.find_spec(name, elsewhere):
            return f"{name}.py"
    return None
