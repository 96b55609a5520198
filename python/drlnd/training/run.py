"""A run's results, and the two files that hold them: scores.csv and summary.json."""

import csv
import io
import math
import time
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from drlnd.files import user_path
from drlnd.settings import Settings
from drlnd.tasks.task import WINDOW
from drlnd.training.folder import CONFIG, SCORES, SUMMARY, numbered_runs
from drlnd.training.recipe import Recipe, task_in
from drlnd.training.stored_json import RUN_VERSION, read_json
lazy from drlnd.learning.agent import BaseAgent


def in_episodes(scores: list[float]) -> str:
    return "1 episode" if len(scores) == 1 else f"{len(scores)} episodes"


def first_at(target: float | None, scores: list[float]) -> int | None:
    """The number of the first episode that scored the target."""
    target = math.inf if target is None else target
    return next((number for number, it in enumerate(scores, 1) if it >= target), None)


class Stored(Settings):
    """What is read back from summary.json. The rest of it follows from the scores."""

    model_config = ConfigDict(extra="ignore")

    target: float | None = None
    goal: float | None = None
    interrupted: bool = False
    conditions: list[str] = []
    uncounted: int = 0
    diagnosis: list[str] = []
    code: dict[str, str] = {}
    task: str | None
    environment: str | None
    started: float
    saved: float


@dataclass(repr=False)
class Run:
    """What `train` returns. The lists hold one entry for each episode, from the first."""

    folder: Path
    target: float | None
    scores: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # of training, when the episode was counted
    steps: list[int] = field(default_factory=list)  # likewise
    metrics: dict[str, list[float]] = field(default_factory=dict)  # NaN where there was none
    solved_episode: int | None = None  # where a full window first reached the target
    interrupted: bool = False
    seconds_in: dict[str, float] = field(default_factory=dict)  # since the run was last resumed
    agent: Any = None
    goal: float | None = None  # the average that it was asked for, in place of the target
    conditions: list[str] = field(default_factory=list)  # whatever its scores must be read with
    uncounted: int = 0  # the first episodes, played before a curriculum's last lesson
    diagnosis: list[str] = field(default_factory=list)  # that it is not learning, and then why
    recipe: dict[str, Any] = field(default_factory=dict)  # as in config.json
    code: dict[str, str] = field(default_factory=dict)  # digests; format version 1 has none
    task: str | None = None
    environment: str | None = None  # in words
    started: float = field(default_factory=time.time)  # in seconds since 1970
    saved: float = 0  # likewise

    def __fspath__(self) -> str:
        """A run serves wherever its folder does."""
        return str(self.folder)

    @property
    def first_at_target(self) -> int | None:
        return first_at(self.target, self.scores)

    @property
    def label(self) -> str:
        return self.folder.resolve().name

    @property
    def average(self) -> float | None:
        """The mean of the last 100 scores, or of all while there are fewer."""
        window = self.scores[-WINDOW:]
        return math.fsum(window) / len(window) if window else None

    def has_reached(self, score: float | None) -> bool:
        """Whether the last window is full, and averages at least `score`."""
        average = self.average if len(self.scores) - self.uncounted >= WINDOW else None
        return score is not None and average is not None and average >= score

    def add(self, score: float, seconds: float, steps: int, metrics: dict[str, float]) -> None:
        for values in self.metrics.values():
            values.append(math.nan)
        self.scores.append(score)
        self.note(**metrics)
        self.seconds.append(seconds)
        self.steps.append(steps)
        if self.solved_episode is None and self.has_reached(self.target):
            self.solved_episode = len(self.scores)

    def note(self, /, **metrics: float) -> None:
        """Add metrics to the latest episode."""
        for name, value in metrics.items():
            if name not in self.metrics:
                self.metrics[name] = [math.nan] * len(self.scores)
            self.metrics[name][-1] = value

    def summary(self) -> dict[str, Any]:
        summary = {
            "version": RUN_VERSION,
            "solved_episode": self.solved_episode,
            "first_at_target": self.first_at_target,
            "episodes": len(self.scores),
            "average": self.average,
            "seconds": self.seconds[-1] if self.seconds else 0.0,
            "seconds_in": self.seconds_in,
        }
        summary |= {name: getattr(self, name) for name in Stored.model_fields}
        if self.agent is not None and isinstance(agent := self.agent, BaseAgent):
            ratio = agent.updates / max(1, agent.steps * agent.num_agents)
            summary |= {"steps": agent.steps, "updates": agent.updates}
            summary |= {"updates_per_transition": ratio, "view": agent.config.view}
        return summary

    def table(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["episode", "score", "seconds", "steps", *self.metrics])
        rows = zip(self.scores, self.seconds, self.steps, *self.metrics.values(), strict=True)
        for episode, (score, seconds, steps, *metrics) in enumerate(rows, 1):
            cells = ("" if math.isnan(value) else f"{value:.6g}" for value in metrics)
            writer.writerow([episode, score, f"{seconds:.3f}", steps, *cells])
        return text.getvalue()

    def __repr__(self) -> str:
        ending = f"solved at episode {self.solved_episode}" if self.solved_episode else "not solved"
        ending = ending if self.target is not None else "no target"
        ending += ", not learning" if self.diagnosis else ""
        if self.goal is not None:
            met = "reached" if self.has_reached(self.goal) else "NOT reached"
            ending += f", goal of {self.goal:g} {met}"
        ending += f" ({'; '.join(self.conditions)})" if self.conditions else ""
        average = "" if self.average is None else f", last average {self.average:.2f}"
        taken = f" in {self.seconds[-1]:.1f} s" if self.seconds else ""
        stopped = "Stopped after " if self.interrupted else ""
        count = in_episodes(self.scores)
        return f"{stopped}{count}{taken}: {ending}{average}. Saved in {self.folder}"

    def __str__(self) -> str:
        return "\n".join([repr(self), *self.diagnosis])


def load_run(folder: str | PathLike) -> Run:
    """The results of the run in a folder, without its agent."""
    folder = user_path(folder)
    if not (folder / SUMMARY).is_file():
        raise ValueError(f"{folder} is not a run folder: it has no {SUMMARY}.")
    run = Run(folder, **dict(read_summary(folder)), recipe=_recipe_in(folder))
    with (folder / SCORES).open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        try:
            for row in rows:
                if int(row.pop("episode")) != len(run.scores) + 1:
                    raise ValueError("the episodes are out of order")
                counts = float(row.pop("score")), float(row.pop("seconds")), int(row.pop("steps"))
                run.add(*counts, {name: float(cell) for name, cell in row.items() if cell})
        except (KeyError, TypeError, ValueError, csv.Error) as error:
            raise ValueError(
                f"Line {rows.line_num} of {folder / SCORES} is not as drlnd wrote it: {error}."
            ) from None
    return run


def read_summary(folder: Path) -> Stored:
    path, summary = folder / SUMMARY, read_json(folder / SUMMARY)
    if "task" not in summary:  # format version 1
        env, changed = _recipe_in(folder).get("env"), path.stat().st_mtime
        summary |= {"task": task_in(env), "environment": env, "started": changed, "saved": changed}
    try:
        return Stored(**summary)
    except ValueError as error:
        raise ValueError(f"{path} is not as drlnd wrote it: {error}") from None


def _recipe_in(folder: Path) -> dict[str, Any]:
    """Scores can be plotted without it, and it may have been edited for another run."""
    try:
        return Recipe.read(folder / CONFIG).model_dump(mode="json")
    except OSError, ValueError:
        return {}


def latest_run(name: str) -> Run | None:
    """The newest run saved as runs/<name>-<number>, if there is one."""
    saved = [path for _, path in sorted(numbered_runs(name).items()) if (path / SUMMARY).is_file()]
    return load_run(saved[-1]) if saved else None
