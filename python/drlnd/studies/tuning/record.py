"""A search's folder, and what a search returns. Nothing here needs Optuna."""

import math
import shlex
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from drlnd.settings import Settings, as_typed
from drlnd.studies.intervals import SMOOTHING
from drlnd.studies.results import Outcome, Study, read_record
from drlnd.studies.tuning.ranges import Range
from drlnd.tables import as_html, as_text
from drlnd.training.run import first_at
from drlnd.training.stored_json import RUN_VERSION, write_json

RECORD = "tuning.json"


class Search(Settings):
    """What is asked. Trials of two different searches cannot be compared."""

    recipe: dict[str, Any]  # with every default written out
    code: dict[str, str]
    ranges: dict[str, Range]
    episodes: int
    seeds: list[int]


class Trial(Settings):
    """One choice of settings. The first is the starting one, which changes nothing."""

    values: dict[str, str | None]
    scores: list[float] = []  # one for each seed that it was run on
    status: Literal["finished", "pruned", "diverged", "failed"] = "finished"
    cause: str | None = None

    @property
    def score(self) -> float:
        return fmean(self.scores) if self.scores else -math.inf


class Record(Settings):
    """The content of tuning.json."""

    search: Search
    trials: list[Trial]

    def write(self, folder: Path) -> None:
        write_json(folder / RECORD, {"version": RUN_VERSION} | self.model_dump(mode="json"))

    @classmethod
    def read(cls, folder: Path) -> Record | None:
        return read_record(cls, path) if (path := folder / RECORD).is_file() else None


def mean_score(run: Outcome, episodes: int) -> float:
    """The area under its curve. One that stopped early, being solved, goes on as it ended."""
    scores = run.scores[:episodes]
    return fmean(scores + [fmean(scores[-SMOOTHING:])] * (episodes - len(scores)))


@dataclass(repr=False)
class Tuning:
    """What `tune` returns. It prints as its outcome."""

    folder: Path
    preset: str
    changes: dict[str, Any]
    search: Search
    trials: list[Trial]
    interrupted: bool = False
    rerun: Study | None = None  # of the best settings, on fresh seeds

    @property
    def best(self) -> Trial | None:
        finished = [trial for trial in self.trials if trial.status == "finished"]
        return max(finished, key=lambda trial: trial.score, default=None)

    @property
    def settings(self) -> dict[str, Any]:
        """The changes to the preset, as `drlnd.train_preset` takes them."""
        return self.changes | (self.best.values if self.best else {})

    @property
    def command(self) -> str:
        options = (
            f"--{name.replace('_', '-')}={as_typed(it)}" for name, it in self.settings.items()
        )
        return shlex.join(["drlnd", "train", self.preset, *options])

    def __repr__(self) -> str:
        rows, notes = self._table()
        return as_text(rows, notes) if rows else "\n".join(notes)

    def _repr_html_(self) -> str | None:
        rows, notes = self._table()
        return as_html(rows, notes) if rows else None

    def _table(self) -> tuple[list[list[str]], list[str]]:
        notes = ["Stopped. Run it again to go on."] * self.interrupted
        if not self.best:
            return [], [*notes, f"None of {len(self.trials)} trials has finished."]
        pruned = sum(trial.status == "pruned" for trial in self.trials)
        notes.append(
            f"The best of {len(self.trials)} trials ({pruned} pruned) averaged "
            f"{self.best.score:.4g} over its first {self.search.episodes} episodes, on the "
            "seeds that it was chosen on. To train with its settings:"
        )
        runs = self.rerun.runs(self.rerun.plan.variants[0]) if self.rerun else []
        heading = ["fresh seed", "mean score", "first at target", "solved"]
        return [heading, *map(self._row, runs)] if runs else [], [*notes, self.command]

    def _row(self, run: Outcome) -> list[str]:
        if run.failed or not run.scores:
            return [str(run.seed), run.cause or "no episode", "", ""]
        first = first_at(run.target, run.scores) or ""
        mean = f"{mean_score(run, self.search.episodes):.4g}"
        return [str(run.seed), mean, str(first), str(run.solved_episode or "")]
