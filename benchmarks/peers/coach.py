"""The callback that keeps a peer to our schedules, times its learning, and ends its run."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from peers.environment import SimulatorEnv

# These change nothing by themselves, or are the peer's own choice.
IDLE = {"priority_alpha", "priority_beta", "noisy_sigma", "threads", "device"}


class Settings(dict[str, Any]):
    """Our agent's settings. They note which of them are read, so that none is lost unnoticed."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        self.unread = {name for name, value in settings.items() if value} - IDLE

    def __getitem__(self, name: str) -> Any:
        self.unread.discard(name)
        return super().__getitem__(name)


class Coach(BaseCallback):
    """`learn` takes the place of the model's `train`, which it may call, and counts the updates."""

    learn: Callable[..., int]

    def __init__(self, env: SimulatorEnv, settings: Settings, job: dict[str, Any]) -> None:
        super().__init__()
        self.env, self.settings, self.job = env, settings, job
        self.threshold = settings["schedules_from_score"]
        self.clock_start = 0 if self.threshold is None else math.inf
        self.scores: list[float] = []
        self.seconds: list[float] = []  # of training, when each episode was counted
        self.updates, self.learning_seconds, self.finished = 0, 0.0, False

    def now(self, name: str) -> float:
        """A schedule's present value."""
        schedule = self.settings[name]
        if not isinstance(schedule, dict):
            return schedule
        clock = max(0, self.env.steps - self.clock_start)
        return float(np.interp(clock, [int(step) for step in schedule], [*schedule.values()]))

    def _on_training_start(self) -> None:
        self.model.train = self.timed_learning
        self.model._update_info_buffer = lambda *_: None  # it visits every row, only for the logs
        self.start = time.perf_counter()

    def timed_learning(self, **arguments: Any) -> None:
        start = time.perf_counter()
        self.updates += self.learn(**arguments)
        self.learning_seconds += time.perf_counter() - start

    def _on_step(self) -> bool:
        env, scores = self.env, self.scores
        if self.clock_start == math.inf and env.best_return >= self.threshold:
            self.clock_start = env.steps
        while episode := env.episodes[len(scores)]:  # in the order in which they began
            scores.append(episode[1])
            self.seconds.append(time.perf_counter() - self.start)
            window = scores[-self.job["window"] :]
            full = len(window) == self.job["window"]
            self.finished = full and math.fsum(window) / len(window) >= env.task.target
            if self.finished or len(scores) == env.task.max_episodes:
                return False
        return time.time() < self.job["deadline"]

    def _on_training_end(self) -> None:
        self.training_seconds = time.perf_counter() - self.start
