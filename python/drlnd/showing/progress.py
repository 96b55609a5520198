"""Live progress of a run: a curve in a notebook, a bar in a terminal, a few lines in a log."""

import math
import sys
from collections import deque
from collections.abc import Sequence
from statistics import median_low
from time import monotonic

import numpy as np
lazy from IPython.display import display
lazy from tqdm import tqdm

from drlnd.showing.kernel import kernel_shell
from drlnd.showing.live_curve import live_output
from drlnd.showing.plots import running_average
from drlnd.tasks.task import WINDOW
from drlnd.training.callbacks import Callback
from drlnd.training.run import Run
lazy from drlnd.training.loop import Training

STEPS_BETWEEN_LOOKS = 1000  # at the clock, within an episode
REFRESH_SECONDS = 0.5
LONGEST_PAUSE = 2  # seconds; or one refresh that a busy machine held up would freeze the curve
MOST_OVERHEAD = 0.02  # refreshing slows down before it takes more of the run's time than this
FORECAST_EPISODES = 20_000
# The first episodes say little of the pace: code is still being loaded, and agents learn most.
SETTLING_EPISODES, SETTLING_SECONDS = 10, 10


class ShowProgress(Callback):
    """The live curve, bar or lines of a run."""

    def on_start(self, training: Training) -> None:
        goal = training.goal
        self._progress = Progress(training.run, goal.episodes, goal.average, goal.steps)

    def on_step(self, training: Training) -> None:
        if training.steps % STEPS_BETWEEN_LOOKS == 0:
            self._progress.update(training.steps)

    def on_episode(self, training: Training) -> None:
        self._progress.update(training.steps)

    def on_end(self, training: Training) -> None:
        self._progress.close()


class Progress:
    """Shows `run` while it grows: to `episodes` or `steps`, or until its average is `until`."""

    def __init__(
        self,
        run: Run,
        episodes: int | None,
        until: float | None = None,
        steps: int | None = None,
    ) -> None:
        self.run, self.episodes, self.until, self.steps = run, episodes, until, steps
        self._started = self._next_refresh = monotonic()
        self._first_update: tuple[float, int] | None = None
        self._steps_per_second, self._has_warned = 0.0, False
        self._earlier_episodes = len(self.run.scores)
        self._times = [self._started]  # and then the end of each episode since
        self._forecasts: deque[int] = deque(maxlen=5)  # one alone swings with the latest scores
        self._view: _Notebook | _Terminal | _Log
        if kernel_shell():
            self._view = _Notebook(self.run)
        else:
            self._view = _Terminal(self.run) if sys.stderr.isatty() else _Log()

    def update(self, steps: int) -> None:
        """Notes the environment steps so far. Cheap enough to call after every episode."""
        now = monotonic()
        while len(self._times) <= len(self.run.scores) - self._earlier_episodes:
            self._times.append(now)
        # A resumed run brings its earlier steps along, so speed is counted from the first call.
        if self._first_update is None:
            self._first_update = now, steps
        since, earlier_steps = self._first_update
        if now > since:
            self._steps_per_second = (steps - earlier_steps) / (now - since)
        if now >= self._next_refresh:
            self._refresh(steps)
            pause = max(REFRESH_SECONDS, (monotonic() - now) / MOST_OVERHEAD)
            self._next_refresh = now + min(pause, LONGEST_PAUSE)

    def close(self) -> None:
        self._warn()
        self._view.close(self._describe(f"took {duration(monotonic() - self._started)}"))

    def _refresh(self, steps: int) -> None:
        played, pace = len(self.run.scores), _recent_pace(self._times)
        by_steps = self.steps and played * self.steps // max(steps, 1)
        last, bound = min(filter(None, (self.episodes, by_steps)), default=1), "about"
        if self.until is not None and pace is not None:
            forecast = forecast_solved_episode(self.run.scores, self.until)
            self._forecasts.append(forecast or sys.maxsize)
            solved = median_low(self._forecasts)
            last, bound = (solved, "about") if solved <= last else (last, "up to")
        time_left = ""
        if pace is not None:
            time_left = f"{bound} {duration(max(last - played, 0) * pace)} left"
        self._view.show(self._describe("" if self.run.diagnosis else time_left), last)
        self._warn()

    def _warn(self) -> None:
        if self.run.diagnosis and not self._has_warned:
            self._view.warn("\n".join(self.run.diagnosis))
        self._has_warned = bool(self.run.diagnosis)

    def _describe(self, time: str) -> str:
        recent = self.run.scores[-WINDOW:]
        parts = [f"episode {len(self.run.scores):,}"]
        if len(recent):
            parts += [f"score {recent[-1]:.2f}", f"average {sum(recent) / len(recent):.2f}"]
        if self._steps_per_second:
            parts.append(f"{self._steps_per_second:,.0f} steps/s")
        parts += ["not learning"] * bool(self.run.diagnosis)
        return " | ".join([*parts, time] if time else parts)


def _recent_pace(times: Sequence[float]) -> float | None:
    """Seconds an episode, from the start and each episode's end. None while it is too early.

    Over the last quarter of them: few while the pace still changes, and many once it is steady.
    """
    episodes = len(times) - 1
    if episodes < SETTLING_EPISODES and times[-1] - times[0] < SETTLING_SECONDS:
        return None
    recent = math.ceil(episodes / 4)
    return (times[-1] - times[-1 - recent]) / recent


def forecast_solved_episode(scores: Sequence[float], until: float) -> int | None:
    """Where the 100-episode average reaches `until` if scores keep to their trend, if it does."""
    if len(scores) == 0:
        return None
    # A straight line through the later half, since the start of a run says little about its end.
    recent = np.asarray(scores[len(scores) // 2 :][-5 * WINDOW :], dtype=float)
    offsets = np.arange(len(recent)) - (len(recent) - 1) / 2
    slope = max(offsets @ recent / (offsets @ offsets), 0.0) if len(recent) > 1 else 0.0
    future = recent.mean() + slope * (offsets[-1] + np.arange(1, FORECAST_EPISODES))
    window = np.asarray(scores[-WINDOW:], dtype=float)
    reached = np.flatnonzero(running_average(np.append(window, future))[WINDOW - 1 :] >= until)
    return max(len(scores), WINDOW) + int(reached[0]) if len(reached) else None


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


class _Log:
    """Plain lines, ever further apart."""

    def __init__(self) -> None:
        self._gap = 5.0
        self._due = monotonic() + self._gap

    def show(self, line: str, last_episode: int) -> None:
        if monotonic() >= self._due:
            print(line, file=sys.stderr)
            self._gap = min(2 * self._gap, 600)
            self._due = monotonic() + self._gap

    def warn(self, text: str) -> None:
        print(text, file=sys.stderr)

    def close(self, line: str) -> None:
        print(line, file=sys.stderr)


class _Terminal:
    """One line, rewritten in place, with a bar that fills towards the expected last episode."""

    def __init__(self, run: Run) -> None:

        self._run = run
        self._bar = tqdm(total=1, bar_format="{desc} {bar}", dynamic_ncols=True, leave=False)

    def show(self, line: str, last_episode: int) -> None:
        self._bar.n = min(len(self._run.scores) / max(last_episode, 1), 1)
        self._bar.set_description_str(line)

    def warn(self, text: str) -> None:
        self._bar.write(text, file=sys.stderr)

    def close(self, line: str) -> None:
        self._bar.close()
        print(line, file=sys.stderr)


class _Notebook:
    """One output, replaced in place. Its plain text serves wherever HTML is not shown."""

    def __init__(self, run: Run) -> None:

        self._run = run
        self._handle = display(self._bundle("starting", WINDOW), raw=True, display_id=True)

    def show(self, line: str, last_episode: int) -> None:
        # Room to grow into, but not so much that a distant end squeezes the curve into a corner.
        room = max(WINDOW, 2 ** len(self._run.scores).bit_length())
        self._handle.update(self._bundle(line, min(last_episode, room)), raw=True)

    def warn(self, text: str) -> None:
        """It already stands under the curve."""

    def close(self, line: str) -> None:
        self.show(line, len(self._run.scores))

    def _bundle(self, line: str, last_episode: int) -> dict[str, str]:
        lines = [line, *self._run.diagnosis]
        html = live_output(self._run, lines, last_episode)
        return {"text/html": html, "text/plain": "\n".join(lines)}
