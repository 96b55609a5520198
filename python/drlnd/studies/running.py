"""Running a study, through any `Executor`."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from drlnd.files import user_path
from drlnd.settings import as_typed
from drlnd.studies import folders, grid, worker, writing
from drlnd.studies.executors import open_executor
from drlnd.studies.grid import Plan, Variant
from drlnd.studies.results import Outcome, Study, gather
from drlnd.training.folder import CODE, RUNS
from drlnd.training.interruption import Interruption
from drlnd.training.presets import find_preset
from drlnd.training.recipe import Recipe
from drlnd.training.sources import Sources, write_sources


class Watcher(Protocol):
    """Is told how a study goes, while its folder is locked."""

    def on_start(self, study: Study, to_do: int) -> None: ...
    def on_run(self, variant: Variant, run: Outcome) -> None: ...
    def on_end(self, study: Study) -> None: ...


def run_study(
    preset: str,
    vary: Mapping[str, Iterable[Any]],
    changes: Mapping[str, Any],
    seeds: Iterable[int] | str,
    one_at_a_time: bool,
    out: str | Path | None,
    workers: int | None,
    scheduler: str | None,
    watcher: Watcher,
) -> Study:
    """As `drlnd.study` describes."""
    seeds = grid.read_seeds(seeds)
    points = grid.expand(find_preset(preset), vary, changes, one_at_a_time, len(seeds))
    folder = RUNS / f"{preset.rpartition(':')[2]}-study" if out is None else user_path(out)
    folders.claim(folder)
    with (
        Interruption() as stop,
        open_executor(workers, scheduler, len(points) * len(seeds)) as (executor, _),
    ):
        checked = resolved(executor, [point.recipe for point in points], stop)
        recipes: dict[str, dict[str, Any]] = {}
        variants: list[Variant] = []
        files: Sources = {}
        for point, (recipe, code, sources) in zip(points, checked, strict=True):
            variant = grid.make_variant(point.factor, recipe, list(vary), code)
            files |= sources
            if variant.key not in recipes:  # 1e-3 and "0.001", or a value that the preset has
                recipes[variant.key] = recipe
                variants.append(variant)
        plan = Plan(
            preset=preset,
            changes={name: as_typed(value) for name, value in changes.items()},
            factors=list(vary),
            one_at_a_time=one_at_a_time,
            seeds=seeds,
            variants=variants,
        )
        folder = folders.first_that_fits(folder, plan) if out is None else folder
        with folders.claim(folder):
            whole, result = gather(folder, folders.plan_to_keep(folder, plan)), gather(folder, plan)
            with stop.shielded():
                writing.write_plan(whole)
                write_sources(folder / CODE, files)
            try:
                _run(result, recipes, executor, stop, watcher)
            finally:
                with stop.shielded():
                    executor.shutdown(wait=False)
                    whole.outcomes |= result.outcomes
                    whole.interrupted = result.interrupted
                    writing.write_tables(whole)
                    watcher.on_end(whole)
    return result


def _run(
    result: Study,
    recipes: dict[str, dict[str, Any]],
    executor: Executor,
    stop: Interruption,
    watcher: Watcher,
) -> None:
    runs: dict[Future, tuple[Variant, dict[str, Any]]] = {}
    for seed in result.plan.seeds:  # seed by seed, so that half a study shows every variant
        for variant in result.plan.variants:
            earlier = result.outcomes.get((variant.key, seed))
            # A run that diverged would do so again. Any other failure may have been mended.
            if earlier is None or earlier.status == "failed":
                recipe = recipes[variant.key] | {"seed": seed}
                runs[executor.submit(worker.play, recipe, variant.code or {})] = variant, recipe

    watcher.on_start(result, len(runs))
    for future in as_completed(list(runs), stop):
        variant, recipe = runs[future]
        if isinstance(future.exception(), KeyboardInterrupt):
            stop.requested = True
            continue
        outcome = outcome_of(future, recipe)
        writing.write_run(result, variant, outcome)
        result.outcomes[variant.key, outcome.seed] = outcome
        del runs[future]
        watcher.on_run(variant, outcome)
    result.interrupted = bool(runs)


def resolved(
    executor: Executor, recipes: list[Recipe], stop: Interruption
) -> list[worker.Resolved]:
    """The recipes, checked by a worker."""
    for checking in as_completed([executor.submit(worker.resolve, recipes)], stop):
        return checking.result()
    raise KeyboardInterrupt


def outcome_of(future: Future, recipe: dict[str, Any]) -> Outcome:
    if error := future.exception():  # the worker itself is gone
        return Outcome(status="failed", cause=_cause(error), recipe=recipe)
    return Outcome(**future.result(), recipe=recipe)


def _cause(error: BaseException) -> str:
    # Dask's message goes on to name hosts, which have no place in a folder that gets shared.
    if type(error).__name__ == "KilledWorker":
        return "Its workers died again and again, perhaps for lack of memory."
    return worker.explain(error)


def as_completed(futures: list[Future], stop: Interruption) -> Iterator[Future]:
    """After an interrupt, only those that had already ended."""
    ended: SimpleQueue[Future] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left = len(futures)
    while left and not (stop.requested and ended.empty()):
        with suppress(Empty):
            future = ended.get(timeout=0.2)
            if future.cancelled() or isinstance(future.exception(), CancelledError):
                raise ConnectionError(
                    "The scheduler was lost; finished runs are kept, so start the study again."
                )
            left -= 1
            yield future
