"""Running a study, through any `Executor`."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from drlnd.files import check_writable, user_path
from drlnd.running.folder import RUNS, locked, new_folder
from drlnd.running.interruption import Interruption
from drlnd.running.presets import find_preset
from drlnd.settings import as_typed
from drlnd.showing.study_progress import StudyProgress
from drlnd.studies import grid, worker, writing
from drlnd.studies.executors import open_executor
from drlnd.studies.grid import Plan, Variant
from drlnd.studies.results import PLAN, Outcome, Study, gather, is_study, read_plan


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
    vary, seeds = {} if vary is None else vary, grid.read_seeds(seeds)
    points = grid.expand(find_preset(preset), vary, changes, one_at_a_time, len(seeds))
    folder = RUNS / f"{preset}-study" if out is None else user_path(out)
    claimed = claim(folder)
    with (
        Interruption() as stop,
        open_executor(workers, scheduler, len(points) * len(seeds)) as executor,
    ):
        checking = executor.submit(worker.resolve, [point.recipe for point in points])
        if not list(_as_completed([checking], stop)):
            raise KeyboardInterrupt
        recipes: dict[str, dict[str, Any]] = {}
        variants: list[Variant] = []
        for point, recipe in zip(points, checking.result(), strict=True):
            variant = grid.make_variant(point.factor, recipe, list(vary))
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
        with claimed:
            result = gather(folder, plan)
            writing.write_plan(result)
            try:
                _run(result, recipes, executor, stop, progress)
            finally:
                executor.shutdown(wait=False)
                writing.write_reports(result)
    return result


def claim(folder: Path) -> AbstractContextManager[Path]:
    """Refuses an unusable folder at once, but makes and locks it only on entry."""
    check_writable(folder)
    if is_study(folder):
        read_plan(folder)  # someone else's study.json, or a later version's, is not overwritten
        return locked(folder)
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise ValueError(f"{folder} is not empty and has no {PLAN}; choose another folder.")
    return new_folder(folder, "")


def _run(
    result: Study,
    recipes: dict[str, dict[str, Any]],
    executor: Executor,
    stop: Interruption,
    show: bool,
) -> None:
    runs: dict[Future, tuple[Variant, dict[str, Any]]] = {}
    for seed in result.plan.seeds:  # seed by seed, so that half a study shows every variant
        for variant in result.plan.variants:
            earlier = result.outcomes.get((variant.key, seed))
            # A run that diverged would do so again. Any other failure may have been mended.
            if earlier is None or earlier.status == "failed":
                recipe = recipes[variant.key] | {"seed": seed}
                runs[executor.submit(worker.play, recipe)] = variant, recipe

    progress = StudyProgress(result, len(runs)) if show else None
    import_module("matplotlib.figure")  # now, not when every worker is idle
    for future in _as_completed(list(runs), stop):
        variant, recipe = runs[future]
        if isinstance(future.exception(), KeyboardInterrupt):
            stop.requested = True
            continue
        if error := future.exception():  # the worker itself is gone
            outcome = Outcome(status="failed", cause=_cause(error), recipe=recipe)
        else:
            outcome = Outcome(**future.result(), recipe=recipe)
        writing.write_run(result, variant, outcome)
        result.outcomes[variant.key, outcome.seed] = outcome
        del runs[future]
        if progress:
            progress.add(variant, outcome)
    result.interrupted = bool(runs)


def _cause(error: BaseException) -> str:
    # Dask's message goes on to name hosts, which have no place in a folder that gets shared.
    if type(error).__name__ == "KilledWorker":
        return "Its workers died again and again, perhaps for lack of memory."
    return worker.explain(error)


def _as_completed(futures: list[Future], stop: Interruption) -> Iterator[Future]:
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
