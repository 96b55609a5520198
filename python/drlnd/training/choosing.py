"""Finding the user's runs, and choosing one of them."""

import math
from os import PathLike, fspath
from pathlib import Path

from drlnd.files import user_path
from drlnd.policies import shipped as shipping
from drlnd.settings import suggestion
from drlnd.tasks.task import TASKS
from drlnd.training.folder import RUNS, SUMMARY
from drlnd.training.run import Run, load_run, read_summary

WORDS = "latest", "mine", "best", "shipped"


def saved_runs(task: str | None, folder: Path = RUNS) -> tuple[list[Run], list[str]]:
    """Those of a task, or all, from the oldest; and what is wrong with any that do not open."""
    runs, problems, tasks = [], [], set(TASKS)
    for path in sorted(folder.glob(f"*/{SUMMARY}")):
        try:
            tasks.add(own := read_summary(path.parent).task or "")
            if task is None or own.lower() == task.lower():
                runs.append(load_run(path.parent))
        except (OSError, ValueError) as error:
            problems.append(f"Left out: {error}")
    if task is not None and task.lower() not in map(str.lower, tasks):
        raise ValueError(f"There is no task called {task}{suggestion(task, tasks)}")
    return sorted(runs, key=lambda run: run.started), problems


def find_run(which: Run | str | PathLike) -> Run:
    """By its folder, or by its name in runs/."""
    if isinstance(which, Run):
        return which
    name = fspath(which).strip()
    paths = user_path(name), RUNS / name, user_path(name.replace("\\", "/"))
    if path := next((it for it in paths if name and (it / SUMMARY).is_file()), None):
        return load_run(path)
    if name and paths[0].is_dir():
        return load_run(paths[0])  # which says what it lacks
    known = [*WORDS, *(path.parent.name for path in RUNS.glob(f"*/{SUMMARY}"))]
    raise ValueError(f"There is no run called {name!r}{suggestion(Path(name).name, known)}")


def choose_run(
    which: Run | str | PathLike = "latest", task: str | None = None, *, shipped: str | None = None
) -> Path:
    """The folder of the "latest" run, the "best", a named one or the "shipped" agent. Says which.

    `task`, such as "Reacher", keeps to that task's runs. `shipped` names its trained agent, which
    also stands in while there is no run yet.
    """
    word = which.strip().lower() if isinstance(which, str) else ""
    usual = next(
        (it.shipped for it in TASKS.values() if it.name.lower() == str(task).lower()), None
    )
    shipped = word.removeprefix(shipping.PREFIX) if shipping.PREFIX in word else shipped or usual
    if word.partition(":")[0] != "shipped":
        if run := own_run(which, task):
            title = f"your {word.replace('mine', 'latest')} run" if word in WORDS else "your run"
            print(f"Loading {title}, {run.label}. {run!r}")
            return run.folder
        if not shipped:
            raise ValueError(f"There is no run with an episode in {RUNS.absolute()} yet.")
        print("You have no run with an episode yet.", end=" ")
    if not shipped:
        raise ValueError("Say which shipped agent, as in shipped:reacher20.")
    folder = shipping.shipped(shipped)
    print(f"Loading the shipped agent, {shipped}: its scores are not yours.")
    return folder


def own_run(which: Run | str | PathLike, task: str | None) -> Run | None:
    """None if the latest or the best is asked for, and no run has an episode."""
    word = which.strip().lower() if isinstance(which, str) else ""
    if word not in WORDS:
        run = find_run(which)
        if task and run.task and run.task.lower() != task.lower():
            raise ValueError(f"{run.label} is a run of {run.task}, not of {task}.")
        return run
    runs, problems = saved_runs(task)
    for problem in problems:
        print(problem)
    runs = [run for run in runs if run.scores]
    if word != "best":
        return max(runs, key=lambda run: run.saved, default=None)
    if len(tasks := sorted({str(run.task) for run in runs})) > 1:
        raise ValueError(f"Scores of {' and '.join(tasks)} cannot be compared; name the task.")
    return min(reversed(runs), key=_rank, default=None)


def _rank(run: Run) -> tuple[bool, float, float]:
    """A changed task or a head start makes solving easy, so those runs come last."""
    return bool(run.conditions), run.solved_episode or math.inf, -(run.average or 0)
