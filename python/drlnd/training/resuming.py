"""Continuing a run, if it is still the same run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from drlnd.files import user_path
from drlnd.policies.checkpoints import load_weights
from drlnd.policies.tensor_file import read_tensors
from drlnd.tasks.arena import Arena, Environment
from drlnd.training import sources, version_1
from drlnd.training.callbacks import Callback
from drlnd.training.calls import Calls
from drlnd.training.folder import CODE, CONFIG, STATE, locked
from drlnd.training.loop import Training
from drlnd.training.recipe import Recipe
from drlnd.training.run import Run
from drlnd.training.saving import check_nothing_is_lost
from drlnd.training.starting import make_agent, open_for, with_settings
from drlnd.training.stored_json import check_version, write_json
from drlnd.training.trusting import code_named_by
from drlnd.trust import trust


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
    accept_edits: bool = False,
) -> Run:
    """Continue the run in `folder` to the goal of `recipe`, which is otherwise its own."""
    with locked(folder):
        state = _read_state(folder)
        check_nothing_is_lost(folder, state)
        with open_for(env, recipe) as arena:
            if state:
                _check_same_environment(folder, state, recipe, arena)
            agent = make_agent(recipe, arena) if agent is None else agent
            recipe, code = with_settings(recipe, agent), sources.sources_of(agent)
            if not state and recipe.start_from:  # it died before its first save
                load_weights(agent, recipe.start_from)
            digests = sources.digests(code)
            edited = sources.changed(state.get("code", digests), digests) if state else ""
            training = Training(arena, Calls(agent, arena.shape), recipe, folder, digests)
            if state:
                _restore(training, state)
            del state  # it holds a copy of the replay buffer
            if edited:
                _take_up_edits(training, edited, code, accept_edits)
            recipe = training.recipe.replace(env=arena.name)
            trust(code_named_by(recipe).values())
            if training.goal.is_met(training.run, training.steps):
                print("This run is already at its goal; give a further one to go on.")
            else:
                write_json(folder / CONFIG, recipe.to_json())
            return training.train(callbacks)


def check_can_resume(folder: Path) -> None:
    """As far as the folder itself goes."""
    with locked(folder):
        check_nothing_is_lost(folder, _read_state(folder))


def _check_same_environment(
    folder: Path, state: dict[str, Any], recipe: Recipe, arena: Arena
) -> None:
    was, now = state.get("environment"), arena.identity
    if was is None:  # format version 1 has only its name, and a build's may change
        was, now = recipe.env, arena.name or arena.description
        if was is None or not any(name.startswith(("sim:", "gym:")) for name in (was, now)):
            return
    if was != now:
        raise ValueError(
            f"{folder} does not fit this environment: it was trained on {was}, and its scores "
            f"would be mixed with those of {now}. Start a new run with --start-from {folder}."
        )


def _take_up_edits(training: Training, edited: str, code: sources.Sources, accepted: bool) -> None:
    folder, episode = training.folder, len(training.run.scores) + 1
    if not accepted:
        raise ValueError(
            f"The code has changed since {folder} was trained, in {edited}. The run's own is in "
            f"{folder / CODE}. Put it back, or go on with the new by --accept-edits (in Python, "
            "accept_edits=True)."
        )
    sources.write_sources(folder / f"{CODE}-from-episode-{episode}", code)
    reasons = training.recipe.unrepeatable, f"its code was changed at episode {episode}"
    training.recipe = training.recipe.replace(unrepeatable=", and ".join(filter(None, reasons)))


def _read_state(folder: Path) -> dict[str, Any] | None:
    if not (path := folder / STATE).exists():
        return None
    state = read_tensors(path)
    if not (isinstance(state, dict) and state.keys() >= {"version", "agent", "loop"}):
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
