"""The table of a user's runs."""

from os import PathLike
from typing import Any

from drlnd.files import user_path
from drlnd.tables import as_html, as_text
from drlnd.training.choosing import saved_runs
from drlnd.training.differences import differences
from drlnd.training.folder import RUNS
from drlnd.training.run import Run

HEADING = "run", "what differs", "episodes", "first at target", "solved", "score", "time", "note"
METHOD = "Score: the average of the last 100 training episodes."


class Runs(list[Run]):
    """A list of runs, from the oldest, that prints as their table."""

    notes: list[str]

    def __repr__(self) -> str:
        return as_text(self._cells(), self.notes)

    def _repr_html_(self) -> str:
        return as_html(self._cells(), self.notes)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _cells(self) -> list[Any]:
        return [HEADING, *map(_row, self, differences(self), strict=True)]


def runs(task: str | None = None, *, folder: str | PathLike = RUNS) -> Runs:
    """The runs in `folder`, or those of one task, such as "Reacher"."""
    folder = user_path(folder)
    if folder != RUNS and not folder.is_dir():
        raise ValueError(f"There is no folder at {folder}.")
    found, problems = saved_runs(task, folder)
    table = Runs(found)
    table.notes = [METHOD if found else f"There is no run in {folder} yet.", *problems]
    return table


def _row(run: Run, differs: list[str]) -> list[str]:
    states = {"stopped": run.interrupted, "not learning": run.diagnosis}
    return [
        run.label,
        ", ".join(differs) or "-",
        str(len(run.scores)),
        str(run.first_at_target or "-"),
        str(run.solved_episode or "-"),
        "-" if run.average is None else f"{run.average:.2f}",
        f"{run.seconds[-1]:.1f} s" if run.seconds else "-",
        "; ".join([*(state for state in states if states[state]), *run.conditions]),
    ]
