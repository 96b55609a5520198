"""What each command does: one call into drlnd, and its result as a sentence and as JSON.

The imports are lazy, so that `drlnd --help` and a refusal wait for none of them.
"""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import drlnd
from drlnd.command_line.options import read_changes, read_lists
from drlnd.files import output_path, user_path
lazy from drlnd.front import train_recipe
lazy from drlnd.showing.figures import FORMATS, save_figure
lazy from drlnd.studies.results import is_bundle, is_study
lazy from drlnd.tasks.builds import fetch as fetch_build
lazy from drlnd.training.differences import differences
lazy from drlnd.training.presets import PRESETS
lazy from drlnd.training.recipe import Recipe
lazy from drlnd.training.run import Run
lazy from drlnd.training.trusting import check_may_run

INTERRUPTED = 130


class Result(NamedTuple):
    text: str
    fields: dict[str, Any]
    status: int = 0


def chosen_recipe(given: Namespace) -> Recipe | None:

    if given.preset and given.config:
        raise ValueError("Give a preset or --config, not both.")
    if given.config:
        recipe = Recipe.read(user_path(given.config))
        if not given.trust:
            check_may_run(recipe, given.config, () if given.help else read_changes(given.settings))
        return recipe
    return drlnd.find_preset(given.preset) if given.preset else None


def train(given: Namespace) -> Result:
    recipe = chosen_recipe(given)
    if recipe is None:
        raise ValueError("Give a preset first, which `drlnd presets` lists, or --config FILE.")
    recipe = recipe.with_changes(**read_changes(given.settings))

    return _of_run(train_recipe(recipe, given.out, (given.preset or "").rpartition(":")[2]))


def resume(given: Namespace) -> Result:
    names = "env", "episodes", "steps", "score", "accept_edits", "trust"
    return _of_run(drlnd.resume(given.folder, **{name: getattr(given, name) for name in names}))


def _of_run(run: Run) -> Result:
    text = f'{run}\nContinue with: drlnd resume "{run.folder}"' if run.interrupted else str(run)
    return Result(text, run.summary() | {"folder": str(run.folder)}, INTERRUPTED * run.interrupted)


def _of_many_runs(given: Namespace, words: list[str], *names: str) -> dict[str, Any]:
    """The keywords for a study or a search: its own options, and the settings in `words`."""
    if not given.preset:
        raise ValueError("Give a preset first, which `drlnd presets` lists.")
    options = {name: getattr(given, name) for name in ("out", "workers", "scheduler", *names)}
    changes = read_changes(words)
    for name in changes.keys() & {"preset", "progress", "vary", "ranges", "choices"}:
        raise ValueError(f"There is no setting called {name}.")  # it would pass for an argument
    return changes | options | {"seeds": ",".join(given.seeds)}


def tune(given: Namespace) -> Result:
    ranges, others = read_lists(given.settings, "--range", least=0)
    choices, others = read_lists(others, "--choose")
    options = _of_many_runs(given, others, "trials", "minutes", "episodes")
    fresh_seeds = ",".join(given.fresh_seeds)
    result = drlnd.tune(given.preset, ranges, choices=choices, fresh_seeds=fresh_seeds, **options)
    fields = {
        "folder": str(result.folder),
        "interrupted": result.interrupted,
        "trials": [trial.model_dump() for trial in result.trials],
        "command": result.command if result.best else None,
        "rerun": result.rerun.rows[0].to_json() if result.rerun else None,
    }
    status = INTERRUPTED if result.interrupted else int(not result.best)
    return Result(f"Saved in {result.folder}.\n{result}", fields, status)


def study(given: Namespace) -> Result:
    factors, others = read_lists(given.settings, "--vary")
    result = drlnd.study(given.preset, factors, **_of_many_runs(given, others, "one_at_a_time"))
    rows, folder, interrupted = result.rows, result.folder, result.interrupted
    table = [row.to_json() for row in rows]
    fields = {"folder": str(folder), "interrupted": interrupted, "table": table}
    status = INTERRUPTED if interrupted else int(any(row.failed for row in rows))
    return Result(f"{result}\nSaved in {folder}.", fields, status)


def evaluate(given: Namespace) -> Result:
    result = drlnd.evaluate(given.env, given.path, given.episodes, **_playing(given))
    spread = {"mean": result.mean, "deviation": result.deviation, "episodes": len(result.scores)}
    return Result(str(result), spread | asdict(result))


def watch(given: Namespace) -> Result:
    out = given.out or _unused("watch", ".gif")
    drlnd.watch(given.env, given.path, out=out, **_playing(given))
    return Result(f"Wrote {out}", {"out": str(out)})


def export(given: Namespace) -> Result:
    out = drlnd.export(given.path, given.out or _unused("policy", ".onnx"), forward=given.forward)
    return Result(f"Wrote {out}", {"out": str(out)})


def _playing(given: Namespace) -> dict[str, Any]:
    return {
        name: getattr(given, name)
        for name in ("against", "seed", "reset_parameters", "forward", "ignore_wrappers")
    }


def plot(given: Namespace) -> Result:

    out = output_path(given.out or _unused("scores", ".png"), FORMATS)
    if any(is_study(it) or is_bundle(it) for it in given.folders):
        save_figure(drlnd.plot_study(*map(drlnd.load_study, given.folders)), out)
    else:
        save_figure(drlnd.plot_scores(*given.folders), out)
    return Result(f"Wrote {out}", {"out": str(out)})


def runs(given: Namespace) -> Result:
    table = drlnd.runs(given.task, folder=given.folder)
    rows = [
        run.summary() | {"folder": str(run.folder), "differs": differs}
        for run, differs in zip(table, differences(table), strict=True)
    ]
    return Result(repr(table), {"runs": rows})


def report(given: Namespace) -> Result:
    out = drlnd.report(given.run, given.out, env=given.env, episodes=given.episodes)
    return Result(str(out), {"out": str(out)})


def presets(given: Namespace) -> Result:

    width = max(map(len, PRESETS))
    lines = [
        f"{name:{width}}  {about} ({recipe.env}, view {recipe.settings.get('view')})"
        for name, (about, recipe, _) in PRESETS.items()
    ]
    fields = {
        name: {"about": about} | recipe.to_json() for name, (about, recipe, _) in PRESETS.items()
    }
    return Result("\n".join(lines), fields)


def fetch(given: Namespace) -> Result:

    executable = fetch_build(given.task, given.folder)
    return Result(f"The build is at {executable}", {"executable": str(executable)})


def _unused(stem: str, suffix: str) -> Path:
    """A file name that we chose ourselves must not replace anything."""
    path, number = Path(stem + suffix), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}{suffix}")
    return path
