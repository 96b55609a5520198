"""Starting and resuming runs."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from drlnd.files import user_path
from drlnd.learning.agent import BaseAgent
from drlnd.running.checkpoints import load_weights
from drlnd.running.folder import CONFIG, STATE, locked, new_folder
from drlnd.running.loop import Training
from drlnd.running.presets import find_preset
from drlnd.running.recipe import Recipe
from drlnd.running.run import Run
from drlnd.running.stored_json import check_version, write_json
from drlnd.running.tensor_file import read_tensors
from drlnd.showing.tensorboard import summary_writer
from drlnd.tasks.arena import Arena, Environment, open_arena


def train(
    env: Environment,
    agent: BaseAgent,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    score: float | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    **options: Any,
) -> Run:
    """Train until the task is solved, or else until `episodes`, `steps` or an average `score`.

    The run is saved in `out`, by default a new folder under runs/. Ctrl+C, or a notebook's stop
    button, saves the run and returns it. `options` are the other fields of a `Recipe`.
    """
    if not isinstance(agent, BaseAgent):
        raise TypeError(f"train needs an agent that extends BaseAgent, not {type(agent).__name__}.")
    if "seed" in options:
        raise ValueError("train takes no seed; give it to the agent and to the environment.")
    recipe = Recipe(
        agent=f"{type(agent).__module__}:{type(agent).__qualname__}",
        env=None,
        seed=agent.random_seed,
        episodes=episodes,
        steps=steps,
        score=score,
        **options,
    )
    with _open(env, recipe) as arena:
        return _start(arena, agent, recipe, out, None, progress)


def train_preset(
    preset: str, *, out: str | Path | None = None, progress: bool = True, **changes: Any
) -> Run:
    """Train a preset, with `changes` to its recipe (`seed`, `episodes`) or its agent's settings."""
    return train_recipe(find_preset(preset).with_changes(**changes), out, preset, progress)


def train_recipe(
    recipe: Recipe, out: str | Path | None = None, name: str | None = None, progress: bool = True
) -> Run:
    """Without `out`, the run's folder is called after `name`, or else its task and agent."""
    recipe.agent_type().config_type(**recipe.settings)  # refused before a build is launched
    with _open(None, recipe) as arena:
        agent = make_agent(recipe, arena)
        return _start(arena, agent, recipe, out, name, progress)


def resume(
    folder: str | Path,
    *,
    env: Environment | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    score: float | None = None,
    progress: bool = True,
) -> Run:
    """Continue a run, to its own goal or a new one. Counts include what was played before.

    On a simulator the scores are exactly those of an unbroken run. The agent is `run.agent`.
    """
    folder = user_path(folder)
    if not (folder / CONFIG).is_file():
        raise ValueError(f"{folder} is not a run folder: it has no {CONFIG}.")
    with locked(folder):
        recipe = Recipe.read(folder / CONFIG)
        goal = {"episodes": episodes, "steps": steps, "score": score}
        recipe = recipe.with_changes(**{key: goal[key] for key in goal if goal[key] is not None})
        has_state = (folder / STATE).exists()
        with _open(env, recipe) as arena:
            agent = make_agent(recipe, arena)
            if not has_state and recipe.start_from:  # it died before its first save
                load_weights(agent, recipe.start_from)
            training = Training(arena, agent, recipe, folder)
            if has_state:
                _restore(training)
            if training.has_reached_goal():
                print("This run is already at its goal; give a further one to go on.")
            else:
                write_json(folder / CONFIG, recipe.replace(env=arena.name).to_json())
            return training.train(progress)


def _open(env: Environment | None, recipe: Recipe) -> AbstractContextManager[Arena]:
    env = recipe.env if env is None else env
    if env is None:
        raise ValueError("This run's environment cannot be opened by name, so give it as env.")
    return open_arena(env, recipe.environment_seed, reset_parameters=recipe.reset_parameters)


def make_agent(recipe: Recipe, arena: Arena) -> BaseAgent:
    agent_type = recipe.agent_type()
    config = agent_type.config_type(**recipe.settings)
    return agent_type(**arena.shape, random_seed=recipe.seed, config=config)


def prepare_agent(agent: BaseAgent, recipe: Recipe, arena: Arena) -> None:
    """Refuse a run that cannot start, and give the agent the weights that it starts from."""
    # Only an agent that has been told of teams relies on them.
    checked = [key for key in arena.shape if key != "team_size" or agent.team_size > 1]
    arena.check_fits("The agent", **{key: getattr(agent, key) for key in checked})
    if recipe.tensorboard:
        summary_writer()
    if recipe.start_from:
        load_weights(agent, recipe.start_from)


def _start(
    arena: Arena,
    agent: BaseAgent,
    recipe: Recipe,
    out: str | Path | None,
    name: str | None,
    show: bool,
) -> Run:
    prepare_agent(agent, recipe, arena)
    recipe = recipe.replace(env=arena.name, settings=agent.config.model_dump(mode="json"))
    if unity := arena.unity:
        recipe = recipe.replace(
            env_seed=None if unity.seed == recipe.seed else unity.seed % 2**31,
            reset_parameters=dict(unity.reset_parameters),
        )
    algorithm = type(agent).__module__.removesuffix("_agent").strip("_")
    with new_folder(out, name or f"{arena.task.name}-{algorithm}") as folder:
        write_json(folder / CONFIG, recipe.to_json())
        training = Training(arena, agent, recipe, folder)
        training.save()
        return training.train(show)


def _restore(training: Training) -> None:
    path = training.folder / STATE
    state = read_tensors(path)  # it holds a copy of the replay buffer, so it must not be kept
    if not (isinstance(state, dict) and "version" in state):
        raise ValueError(f"{path} is not a run's state, but some other file that torch saved.")
    check_version(state["version"], path)
    try:
        training.restore(state)
    except (KeyError, TypeError, IndexError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"{path} does not fit the run's {CONFIG} and environment: {error}"
        ) from None
