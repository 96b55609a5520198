"""A search for the settings that learn soonest, on a study's executors."""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

from pydantic import Field

from drlnd.files import check_writable, user_path
from drlnd.settings import Count, Positive, Settings
from drlnd.studies import grid
from drlnd.studies.executors import open_executor
from drlnd.studies.running import Watcher, resolved, run_study
from drlnd.studies.tuning.adviser import Adviser
from drlnd.studies.tuning.ranges import Ranges, read_ranges
from drlnd.studies.tuning.record import RECORD, Record, Search, Tuning
from drlnd.studies.tuning.trials import Trials
from drlnd.training.folder import RUNS, locked, new_folder
from drlnd.training.interruption import Interruption
from drlnd.training.presets import PRESETS, find_preset

MAX_TRIALS = 2000


class Budget(Settings):
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)]
    minutes: Positive | None
    episodes: Count


def run_search(
    preset: str,
    ranges: Ranges,
    choices: Mapping[str, Iterable[Any]],
    changes: dict[str, Any],
    *,
    trials: int,
    minutes: float | None,
    episodes: int | None,
    seeds: Iterable[int] | str,
    fresh_seeds: Iterable[int] | str,
    out: str | Path | None,
    workers: int | None,
    scheduler: str | None,
    on_trial: Callable[[Tuning], None],
    watcher: Watcher,
) -> Tuning:
    """As `drlnd.tune` describes."""
    began, seeds, fresh_seeds = monotonic(), grid.read_seeds(seeds), grid.read_seeds(fresh_seeds)
    if {*seeds} & {*fresh_seeds}:
        raise ValueError("The fresh seeds must differ from those that the search chooses on.")
    (start,) = grid.expand(find_preset(preset), {}, changes, False, 1)
    if episodes is None and preset not in PRESETS:
        raise ValueError("Say how long a trial is, with --episodes.")
    episodes = PRESETS[preset].rises_by if episodes is None else episodes
    budget = Budget(trials=trials, minutes=minutes, episodes=episodes)
    recipe = start.recipe.with_changes(max_episodes=budget.episodes)
    spans = read_ranges(recipe.config(), ranges, choices, changes)
    for name, span in spans.items():
        for value in span.extremes:
            recipe.with_changes(**{name: value}).config()
    Adviser(spans, [])  # says at once if Optuna is missing
    check_writable(RUNS if out is None else user_path(out))

    with Interruption() as stop, open_executor(workers, scheduler, trials) as (executor, width):
        ((written_out, code, _),) = resolved(executor, [recipe], stop)
        search = Search(recipe=written_out, code=code, ranges=spans, episodes=episodes, seeds=seeds)
        folder = _folder(out, preset, search)
        with locked(folder) if (folder / RECORD).exists() else new_folder(folder, ""):
            earlier = Record.read(folder)
            # A trial that diverged would do so again. Any other failure may have been mended.
            kept = [it for it in earlier.trials if it.status != "failed"] if earlier else []
            record = Record(search=search, trials=kept)
            record.write(folder)
            tuning = Tuning(folder, preset, changes, search, record.trials)
            deadline = began + 60 * (budget.minutes or math.inf)
            for trial in Trials(tuning, executor, stop).run(budget.trials, deadline, width):
                with stop.shielded():
                    record.trials.append(trial)
                    record.write(folder)
                on_trial(tuning)
    tuning.interrupted = stop.requested
    if tuning.best and not tuning.interrupted:
        asked = repr((tuning.best.values, fresh_seeds)).encode()
        place = folder / f"rerun-{hashlib.sha256(asked).hexdigest()[:8]}"
        settings = tuning.settings | {"max_episodes": budget.episodes}
        tuning.rerun = run_study(
            preset, {}, settings, fresh_seeds, False, place, workers, scheduler, watcher
        )
        tuning.interrupted = tuning.rerun.interrupted
    return tuning


def _folder(out: str | Path | None, preset: str, search: Search) -> Path:
    """`out`, or else the first of the usual ones that holds this search, or nothing."""
    base = f"{preset.rpartition(':')[2]}-tuning"
    usual = (RUNS / (f"{base}-{number}" if number > 1 else base) for number in itertools.count(1))
    for folder in usual if out is None else [user_path(out)]:
        record = Record.read(folder)
        if not (record and record.trials) or record.search == search:
            return folder
    differs = [name for name, value in search if value != getattr(record and record.search, name)]
    raise ValueError(f"{folder} holds a search with other {' and '.join(differs)}; choose another.")
