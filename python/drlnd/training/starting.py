"""Starting and resuming runs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from drlnd.files import user_path
from drlnd.learning.agent import BaseAgent
from drlnd.policies.checkpoints import load_weights
from drlnd.policies.tensor_file import read_tensors
from drlnd.tasks.arena import Arena, Environment, open_arena
from drlnd.training import version_1
from drlnd.training.callbacks import Callback
from drlnd.training.calls import Calls, Epsilon, is_agent
from drlnd.training.folder import CONFIG, STATE, locked, new_folder
from drlnd.training.loop import Training
from drlnd.training.recipe import Recipe
from drlnd.training.run import Run
from drlnd.training.stored_json import check_version, write_json


def recipe_for(agent: Any, **options: Any) -> Recipe:
    """The recipe of a run whose agent is already built."""
    if not is_agent(agent):
        raise TypeError(f"train needs an agent, with act and step methods, and not {agent!r:.80}.")
    if "seed" in options:
        raise ValueError("train takes no seed; give it to the agent and to the environment.")
    name = f"{type(agent).__module__}:{type(agent).__qualname__}"
    seed = agent.random_seed if isinstance(agent, BaseAgent) else 0
    return Recipe(agent=name, env=None, seed=seed, **options)


def start(
    recipe: Recipe,
    out: str | Path | None = None,
    callbacks: Sequence[Callback] = (),
    *,
    name: str | None = None,
    env: Environment | None = None,
    agent: Any = None,
    epsilon: Epsilon | None = None,
) -> Run:
    """Train by the recipe, which also makes the environment and the agent unless they are given.

    Without `out`, the run's folder is called after `name`, or else its task and agent.
    """
    if agent is None:
        recipe.config()  # refused before a build is launched
    with _open(env, recipe) as arena:
        agent = make_agent(recipe, arena) if agent is None else agent
        calls = Calls(agent, arena.shape, epsilon)
        prepare_agent(agent, recipe, arena)
        recipe = _with_settings(recipe, agent).replace(env=arena.name)
        if unity := arena.unity:
            recipe = recipe.replace(
                env_seed=None if unity.seed == recipe.seed else unity.seed % 2**31,
                reset_parameters=dict(unity.reset_parameters),
            )
        algorithm = type(agent).__module__.removesuffix("_agent").strip("_")
        with new_folder(out, name or f"{arena.task.name}-{algorithm}") as folder:
            write_json(folder / CONFIG, recipe.to_json())
            return Training(arena, calls, recipe, folder).train(callbacks)


def saved_recipe(folder: str | Path) -> Recipe:
    if not (path := user_path(folder) / CONFIG).is_file():
        raise ValueError(f"{path.parent} is not a run folder: it has no {CONFIG}.")
    return Recipe.read(path)


def resume(
    folder: Path,
    recipe: Recipe,
    callbacks: Sequence[Callback] = (),
    *,
    env: Environment | None = None,
    agent: Any = None,
) -> Run:
    """Continue the run in `folder` to the goal of `recipe`, which is otherwise its own."""
    with locked(folder):
        state = _read_state(folder)
        with _open(env, recipe) as arena:
            agent = make_agent(recipe, arena) if agent is None else agent
            recipe = _with_settings(recipe, agent)
            if not state and recipe.start_from:  # it died before its first save
                load_weights(agent, recipe.start_from)
            training = Training(arena, Calls(agent, arena.shape), recipe, folder)
            if state:
                _restore(training, state)
            del state  # it holds a copy of the replay buffer
            if training.has_reached_goal():
                print("This run is already at its goal; give a further one to go on.")
            else:
                write_json(folder / CONFIG, recipe.replace(env=arena.name).to_json())
            return training.train(callbacks)


def make_agent(recipe: Recipe, arena: Arena) -> BaseAgent:
    return recipe.agent_type()(**arena.shape, random_seed=recipe.seed, config=recipe.config())


def prepare_agent(agent: Any, recipe: Recipe, arena: Arena) -> None:
    """Refuse a run that cannot start, and give the agent the weights that it starts from."""
    if isinstance(agent, BaseAgent):
        # Only an agent that has been told of teams relies on them.
        checked = [key for key in arena.shape if key != "team_size" or agent.team_size > 1]
        arena.check_fits("The agent", **{key: getattr(agent, key) for key in checked})
    if recipe.start_from:
        load_weights(agent, recipe.start_from)


def _with_settings(recipe: Recipe, agent: Any) -> Recipe:
    settings = agent.config.model_dump(mode="json") if isinstance(agent, BaseAgent) else {}
    return recipe.replace(settings=settings)


def _open(env: Environment | None, recipe: Recipe) -> AbstractContextManager[Arena]:
    env = recipe.env if env is None else env
    if env is None:
        raise ValueError("This run's environment cannot be opened by name, so give it as env.")
    return open_arena(env, recipe.environment_seed, reset_parameters=recipe.reset_parameters)


def _read_state(folder: Path) -> dict[str, Any] | None:
    if not (path := folder / STATE).exists():
        return None
    state = read_tensors(path)
    if not (isinstance(state, dict) and state.keys() >= {"version", "agent"}):
        raise ValueError(f"{path} is not a run's state, but some other file that torch saved.")
    check_version(state["version"], path)
    if state["agent"] is None:
        raise ValueError(
            f"{folder} cannot be resumed exactly: its agent does not extend drlnd.BaseAgent, so "
            "its memory and optimisers were not saved. Train the same agent again, or a new one "
            f'with start_from="{folder.as_posix()}".'
        )
    return state


def _restore(training: Training, state: dict[str, Any]) -> None:
    try:
        is_old = state["version"] == 1
        training.restore(version_1.upgraded(state, training.agent) if is_old else state)
    except (KeyError, TypeError, IndexError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"{training.folder / STATE} does not fit the run's {CONFIG}, agent and environment: "
            f"{error}"
        ) from None
