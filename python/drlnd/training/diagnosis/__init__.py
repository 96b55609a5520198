"""Noticing that a run is not learning, and saying why."""

from collections import deque
from statistics import fmean, variance

import numpy as np

from drlnd.tasks.task import WINDOW, Task
from drlnd.training.callbacks import Callback
from drlnd.training.diagnosis.symptoms import symptoms
from drlnd.training.diagnosis.yardstick import Yardstick
lazy from drlnd.training.loop import Training

FEWEST_EPISODES = 5
RISE = 0.15  # of the way from a random agent's score to the target
STEPS_BETWEEN_SAMPLES, SAMPLES, ROWS = 13, 200, 4


class Diagnosis(Callback):
    """Keeps `run.diagnosis` up to date. It only looks, so the run goes as it would without it.

    A low score alone proves nothing: some good recipes start slowly. So it is set against the
    nearest preset, whose pace is known, and the more there is to blame, the sooner it counts.
    """

    def on_start(self, training: Training) -> None:
        self.yardstick: Yardstick | None = None
        self.states: deque[np.ndarray] = deque([training.episodes.states[:ROWS].copy()], SAMPLES)
        self.first, self.looked_at = training.keeper.latest, training.keeper.latest
        self.symptoms: list[str] = []

    def on_step(self, training: Training) -> None:
        if training.steps % STEPS_BETWEEN_SAMPLES == 0:
            self.states.append(training.episodes.states[:ROWS].copy())

    def on_episode(self, training: Training) -> None:
        run = training.run
        flat = len(run.scores) >= FEWEST_EPISODES and flat_line(run.scores, training.arena.task)
        run.diagnosis = self._explain(training, flat) if flat else []

    def _explain(self, training: Training, flat: str) -> list[str]:
        self.yardstick = yardstick = self.yardstick or Yardstick.of(training.agent, training.arena)
        lateness = len(training.run.scores) / yardstick.rises_by
        if lateness < 1 and not yardstick.far_settings:
            return []
        if self.looked_at is not training.keeper.latest:
            self.looked_at = training.keeper.latest
            self.symptoms = symptoms(training, self.first, np.concatenate(self.states))
        causes = yardstick.far_settings + self.symptoms
        if not (self.symptoms and yardstick.far_settings) and lateness < (1 if causes else 3):
            return []
        causes = causes or ["Nothing that drlnd measures explains it. Try another seed."]
        return [f"This run is not learning: {flat}.", *(f"- {cause}" for cause in causes)]


def flat_line(scores: list[float], task: Task) -> str | None:
    """In words, if the latest scores are hardly above a beginner's."""
    count = min(max(len(scores) // 4, FEWEST_EPISODES), WINDOW)
    first, last = scores[:count], scores[-count:]
    words = f"its last {count} episodes average {(average := fmean(last)):.2f}"
    if task.random_score is not None and task.target is not None:
        risen = average >= task.random_score + RISE * (task.target - task.random_score)
        return None if risen else f"{words}, and the target is {task.target:g}"
    error = ((variance(first) + variance(last)) / count) ** 0.5
    if average > fmean(first) + 2 * error or (task.target is not None and average >= task.target):
        return None
    return f"{words}, and its first {count} averaged {fmean(first):.2f}"
