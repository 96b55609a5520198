"""The functions that run something and show it: each hands `showing`'s callbacks to the work."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from drlnd.files import user_path
lazy from drlnd.showing.progress import ShowProgress
lazy from drlnd.showing.study_progress import ShowStudy, show_trial
lazy from drlnd.showing.tensorboard import TensorBoard
lazy from drlnd.studies.results import Study
lazy from drlnd.studies.running import run_study
lazy from drlnd.studies.tuning import run_search
lazy from drlnd.studies.tuning.ranges import Ranges
lazy from drlnd.studies.tuning.record import Tuning
lazy from drlnd.tasks.arena import Environment
lazy from drlnd.training import resuming, starting
lazy from drlnd.training.callbacks import AnyCallback, Callback, as_callback
lazy from drlnd.training.calls import Epsilon
lazy from drlnd.training.continuing import start_or_resume
lazy from drlnd.training.diagnosis import Diagnosis
lazy from drlnd.training.presets import find_preset
lazy from drlnd.training.recipe import Recipe
lazy from drlnd.training.reloading import RELOADER
lazy from drlnd.training.run import Run
lazy from drlnd.training.trusting import check_may_run


def train(
    env: Environment,
    agent: Any,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    score: float | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    callbacks: Iterable[AnyCallback] = (),
    epsilon: Epsilon | None = None,
    **options: Any,
) -> Run:
    """Train until the task is solved, or else until `episodes`, `steps` or an average `score`.

    The agent is anything with the course's `act` and `step`. If its `act` takes `eps`, `epsilon`
    gives that from the number of episodes played. `options` are the other fields of a `Recipe`.

    The run is saved in `out`, by default a new folder under runs/. Ctrl+C, or a notebook's stop
    button, saves the run and returns it.
    """
    recipe = starting.recipe_for(agent, episodes=episodes, steps=steps, score=score, **options)
    RELOADER.check(agent)
    shown = _with_ours(callbacks, recipe, progress)
    return starting.start(recipe, out, shown, env=env, agent=agent, epsilon=epsilon)


def train_or_continue(
    env: Environment,
    agent: Any,
    *,
    progress: bool = True,
    callbacks: Iterable[AnyCallback] = (),
    epsilon: Epsilon | None = None,
    **options: Any,
) -> Run:
    """As `train` with a new agent, unless that very run was begun and has not reached its goal.

    That is the latest run of this task and algorithm, if its settings and code are the same. Then
    the agent takes over its state, and goes on in its folder.
    """
    if "out" in options:
        raise ValueError(
            "train_or_continue chooses its own folder; use train or resume with yours."
        )
    recipe = starting.recipe_for(agent, **options)
    RELOADER.check(agent)
    return start_or_resume(recipe, _with_ours(callbacks, recipe, progress), env, agent, epsilon)


def train_preset(
    preset: str,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    callbacks: Iterable[AnyCallback] = (),
    **changes: Any,
) -> Run:
    """Train a preset, with `changes` to its recipe (`seed`, `episodes`) or its agent's settings."""
    recipe = find_preset(preset).with_changes(**changes)
    return train_recipe(recipe, out, preset.rpartition(":")[2], progress, callbacks)


def train_recipe(
    recipe: Recipe,
    out: str | Path | None = None,
    name: str | None = None,
    progress: bool = True,
    callbacks: Iterable[AnyCallback] = (),
) -> Run:
    RELOADER.check()
    return starting.start(recipe, out, _with_ours(callbacks, recipe, progress), name=name)


def resume(
    folder: str | Path,
    *,
    env: Environment | None = None,
    agent: Any = None,
    episodes: int | None = None,
    steps: int | None = None,
    score: float | None = None,
    progress: bool = True,
    callbacks: Iterable[AnyCallback] = (),
    accept_edits: bool = False,
    trust: bool = False,
) -> Run:
    """Continue a run, to its own goal or a new one. Counts include what was played before.

    On a simulator the scores are exactly those of an unbroken run. The agent is `run.agent`. If
    the first one was changed after it was built, give a new one with those changes as `agent`.

    `accept_edits` goes on although the agent's code has changed. `trust` lets someone else's run
    import the modules, and launch the build, that it names.
    """
    goal = {"episodes": episodes, "steps": steps, "score": score}
    RELOADER.check(agent)
    recipe = resuming.saved_recipe(folder)
    if not trust:
        given = {"env": env, "agent": agent}
        check_may_run(recipe, folder, [name for name in given if given[name] is not None])
    recipe = recipe.with_changes(**{key: goal[key] for key in goal if goal[key] is not None})
    shown = _with_ours(callbacks, recipe, progress)
    return resuming.resume(
        user_path(folder), recipe, shown, env=env, agent=agent, accept_edits=accept_edits
    )


def study(
    preset: str,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    seeds: Iterable[int] | str = (0, 1, 2),
    one_at_a_time: bool = False,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **changes: Any,
) -> Study:
    """Train a preset with each combination of the values in `vary`, once for each seed.

    With `one_at_a_time`, each value is tried on its own, beside the preset itself. `changes` apply
    to every run. The runs use every core, or `workers` of them, or the cluster of a Dask
    `scheduler`. Results go to `out`, by default runs/<preset>-study, and runs that are already
    there are skipped. Ctrl+C, or a notebook's stop button, returns what has finished.
    """
    grid = {} if vary is None else vary, changes, seeds, one_at_a_time
    return run_study(preset, *grid, out, workers, scheduler, ShowStudy(progress))


def tune(
    preset: str,
    ranges: Ranges = (),
    *,
    choices: Mapping[str, Iterable[Any]] | None = None,
    trials: int = 40,
    minutes: float | None = None,
    episodes: int | None = None,
    seeds: Iterable[int] | str = (0, 1),
    fresh_seeds: Iterable[int] | str = (1000, 1001, 1002),
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **changes: Any,
) -> Tuning:
    """Search for the settings with the highest mean score over a run's first `episodes`.

    `ranges` are `{setting: (low, high)}`, or names alone for their usual ranges, and `choices` are
    `{setting: [values]}`. A trial runs one choice of settings on each of the `seeds`, unless it
    begins badly. No trial begins once there are `trials` in `out`, or after `minutes`. The best is
    then run on `fresh_seeds`. The rest is as for `study`.
    """
    return run_search(
        preset,
        ranges,
        choices or {},
        changes,
        trials=trials,
        minutes=minutes,
        episodes=episodes,
        seeds=seeds,
        fresh_seeds=fresh_seeds,
        out=out,
        workers=workers,
        scheduler=scheduler,
        on_trial=show_trial if progress else lambda tuning: None,
        watcher=ShowStudy(progress),
    )


def _with_ours(callbacks: Iterable[AnyCallback], recipe: Recipe, progress: bool) -> list[Callback]:
    given = [as_callback(callback) for callback in callbacks]
    ours = {TensorBoard: recipe.tensorboard, ShowProgress: progress}
    wanted = [kind for kind in ours if ours[kind] and not any(type(it) is kind for it in given)]
    return [Diagnosis(), *given, *(kind() for kind in wanted)]
