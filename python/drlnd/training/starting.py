"""Starting a run."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from drlnd.learning.agent import BaseAgent
from drlnd.policies.checkpoints import load_weights
from drlnd.tasks.arena import Arena, Environment, open_arena
from drlnd.tasks.pixels import recorded, sight_in
from drlnd.training import sources
from drlnd.training.callbacks import Callback
from drlnd.training.calls import Calls, Epsilon, is_agent
from drlnd.training.folder import CODE, CONFIG, new_folder
from drlnd.training.head_start import head_start
from drlnd.training.idle_settings import check_none_idle, check_schedules_can_start
from drlnd.training.loop import Training
from drlnd.training.recipe import Recipe
from drlnd.training.run import Run
from drlnd.training.saving import write_weights
from drlnd.training.stored_json import write_json
from drlnd.training.trusting import code_named_by
from drlnd.trust import trust


def recipe_for(agent: Any, **options: Any) -> Recipe:
    """The recipe of a run whose agent is already built."""
    if not is_agent(agent):
        raise TypeError(f"train needs an agent, with act and step methods, and not {agent!r:.80}.")
    if "seed" in options:
        raise ValueError("train takes no seed; give it to the agent and to the environment.")
    name = f"{type(agent).__module__}:{type(agent).__qualname__}"
    seed = agent.random_seed if isinstance(agent, BaseAgent) else 0
    sight = sight_in(recorded(agent.pixels)) if isinstance(agent, BaseAgent) else {}
    return Recipe(agent=name, env=None, seed=seed, **sight | options)


def start(
    recipe: Recipe,
    out: str | Path | None = None,
    callbacks: Sequence[Callback] = (),
    *,
    name: str | None = None,
    env: Environment | None = None,
    agent: Any = None,
    epsilon: Epsilon | None = None,
    in_study: bool = False,
) -> Run:
    """Train by the recipe, which also makes the environment and the agent unless they are given.

    Without `out`, the run's folder is called after `name`, or else its task and agent.
    """
    if agent is None:
        recipe.config()  # refused before a build is launched
        if recipe.unrepeatable:
            raise ValueError(
                f"This recipe would not repeat its run, because {recipe.unrepeatable}. To train "
                "a new agent with its settings, add --unrepeatable None."
            )
    with open_for(env, recipe) as arena:
        is_given, agent = agent is not None, make_agent(recipe, arena) if agent is None else agent
        calls = Calls(agent, arena.shape, epsilon)
        check_can_start(agent, arena)
        if isinstance(agent, BaseAgent) and not in_study:  # a study checks all its variants at once
            check_none_idle([agent.config])
        weights, unrepeatable = head_start(agent, arena) if is_given else ({}, None)
        if recipe.start_from:
            load_weights(agent, recipe.start_from)
        recipe = as_run(recipe, arena, agent).replace(unrepeatable=unrepeatable)
        trust(code_named_by(recipe).values())
        with new_folder(out, name or usual_name(arena, agent)) as folder:
            if weights and not recipe.start_from:
                write_weights(folder, "start", weights)
                recipe = recipe.replace(start_from=(folder / "start_actor.pth").as_posix())
            write_json(folder / CONFIG, recipe.to_json())
            code = sources.sources_of(agent)
            sources.write_sources(folder / CODE, code)
            return Training(arena, calls, recipe, folder, sources.digests(code)).train(callbacks)


def as_run(recipe: Recipe, arena: Arena, agent: Any) -> Recipe:
    """With all that the agent and the environment were built with."""
    recipe = with_settings(recipe, agent).replace(env=arena.name)
    recipe = recipe.replace(**sight_in(arena.policy_settings))
    if not (unity := arena.unity):
        return recipe
    env_seed = None if unity.seed == recipe.seed else unity.seed % 2**31
    return recipe.replace(env_seed=env_seed, reset_parameters=arena.parameters)


def usual_name(arena: Arena, agent: Any) -> str:
    return f"{arena.task.name}-{type(agent).__module__.removesuffix('_agent').strip('_')}"


def make_agent(recipe: Recipe, arena: Arena) -> BaseAgent:
    arena.check_can_show(recipe.frames, recipe.picture_size)
    return recipe.agent_type()(**arena.shape, random_seed=recipe.seed, config=recipe.config())


def check_can_start(agent: Any, arena: Arena) -> None:
    if isinstance(agent, BaseAgent):
        # Only an agent that has been told of teams relies on them.
        checked = [key for key in arena.shape if key != "team_size" or agent.team_size > 1]
        arena.check_fits("The agent", **{key: getattr(agent, key) for key in checked})
        check_schedules_can_start(agent.config, arena.task)


def with_settings(recipe: Recipe, agent: Any) -> Recipe:
    settings = agent.config.model_dump(mode="json") if isinstance(agent, BaseAgent) else {}
    return recipe.replace(settings=settings)


def open_for(env: Environment | None, recipe: Recipe) -> AbstractContextManager[Arena]:
    env = recipe.env if env is None else env
    if env is None:
        raise ValueError("This run's environment cannot be opened by name, so give it as env.")
    options = recipe.pick("reset_parameters", "frames", "picture_size")
    return open_arena(env, recipe.environment_seed, **options)
