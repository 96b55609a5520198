"""What every agent has besides its algorithm: checked input, a clock, metrics, a saved state."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import torch
from pydantic import AfterValidator, Field, model_validator

from drlnd.learning.continuity import Continuity
from drlnd.learning.experience import CONTINUES, Dones, Step, add_to, as_rows, clipped, endings_of
from drlnd.learning.schedule import Schedule, value_at
from drlnd.settings import Settings
from drlnd.stateful import Stateful
from drlnd.tasks.pixels import Pixels
from drlnd.tasks.task import REACHER, task_with_sizes
from drlnd.tasks.views import find_view

MAX_AGENTS = 200_000
Bounds = tuple[Any, Any]  # the lowest and the highest action: numbers, or one for each dimension
SAVED_KINDS = int, float, np.generic, np.ndarray, torch.Tensor, np.random.Generator
# What an agent is built with, and so need not save.
FIXED = """
    state_size action_size action_width discrete low high reach num_agents team_size random_seed
    _dones_are_time_limits _under_way
""".split()


class DivergedError(ArithmeticError):
    """Learning has produced something that is not a number."""


def checked_bounds(bounds: Bounds, size: int) -> tuple[np.ndarray, np.ndarray]:
    low, high = (np.full(size, bound, np.float32) for bound in bounds)
    if not (np.isfinite([low, high]).all() and (low < high).all()):
        raise ValueError(f"action_bounds must be finite and rising, not {bounds}.")
    return low, high


def _usable(device: str) -> str:
    try:
        torch.zeros(1, device=device).cpu()
    except RuntimeError, AssertionError, ImportError:  # torch raises each, by backend
        raise ValueError("torch has no such device on this machine") from None
    return device


class BaseConfig(Settings):
    """The settings that every algorithm has."""

    view: Annotated[str, AfterValidator(lambda name: find_view(name) and name)] | None = None
    """Task knowledge: what the networks see of an observation. None is the textbook agent."""
    normalise: bool | None = None
    """Standardise observations by their running mean and deviation. None: unless a view is on."""
    schedules_from_score: float | Literal["auto"] | None = None
    """Schedules wait at their step 0 until an episode has scored this. "auto": only in Reacher."""
    dones_are_time_limits: bool | None = None
    """Whether `dones` without `truncated` are time limits. None: only in Reacher and Banana."""
    threads: Annotated[int, Field(ge=1, le=256)] = 1
    """Threads for torch. Results differ with it, and small networks gain nothing from more."""
    device: Annotated[str, AfterValidator(_usable)] = "cpu"
    """Where the networks learn. For networks this small the CPU is faster than "cuda"."""

    @model_validator(mode="after")
    def _one_scales_observations(self) -> Self:
        if self.normalise and self.view:
            raise ValueError("normalise=True would have no effect: a view scales its own features.")
        return self

    def idle_settings(self) -> dict[str, str]:
        """The settings that have no effect, each with the one that switches it off."""
        return {}


class BaseAgent[AnyConfig: BaseConfig](Stateful):
    """An algorithm adds its networks and parts in `__init__`, and writes `act` and `step`.

    Resuming restores every attribute that is a number, an array, a tensor or a NumPy generator,
    or has a `state_dict`; and the lists and dictionaries named in `saved`.
    """

    config_type: ClassVar[type[BaseConfig]]
    config: AnyConfig
    discrete: bool = False  # whether `action_size` counts choices
    pauses: ClassVar[bool] = False  # whether schedules wait again after each lower score

    def __init__(
        self,
        state_size: int,
        action_size: int,
        *,
        num_agents: int = 1,
        random_seed: int = 0,
        config: AnyConfig | None = None,
        action_bounds: Bounds = (-1, 1),
        discrete: bool | None = None,
        team_size: int = 1,
        pixels: Pixels | None = None,
    ) -> None:
        """`team_size` neighbouring rows play together, as the two rackets of a court do.

        `pixels` says that a state is a stack of pictures.
        """
        task, self.pixels = task_with_sizes(state_size, action_size), pixels
        self.config = self._own_config(config, is_reacher=task is REACHER)
        if not 1 <= num_agents <= MAX_AGENTS:
            raise ValueError(f"num_agents must be from 1 to {MAX_AGENTS:,}, not {num_agents}.")
        if not 0 <= random_seed < 2**31:
            raise ValueError(f"random_seed must be from 0 to 2**31 - 1, not {random_seed}.")
        self.state_size, self.action_size = int(state_size), int(action_size)
        self.num_agents, self.team_size = int(num_agents), team_size
        self.action_bounds, self.random_seed = action_bounds, int(random_seed)
        self.low, self.high = checked_bounds(action_bounds, self.action_size)
        self.reach = (self.high - self.low) / 2  # what an output or a noise of 1 stands for
        self.discrete = self.discrete if discrete is None else discrete
        self.action_width = 1 if self.discrete else self.action_size  # the numbers in one action
        self.device = torch.device(self.config.device)
        self.random = np.random.default_rng(random_seed)
        self.steps = self.updates = self.clock = 0
        self.actor_waits = 0  # until that update, so that a new critic can catch up with it
        self.clock_runs = self.config.schedules_from_score is None
        self.returns = np.zeros(num_agents)  # of the episodes under way
        self.sums: dict[str, list[float]] = {}  # each metric's total and count
        self._dones_are_time_limits = self.config.dones_are_time_limits
        if self._dones_are_time_limits is None:
            self._dones_are_time_limits = task is not None and task.ends_only_by_time
        self._no_endings = bytes(num_agents)
        self._under_way = False  # whether a step has been taken since episodes last began
        self._continuity = Continuity(MAX_AGENTS)

    def reset(self) -> None:
        """Say that new episodes begin, whether or not the last ones reported `done`."""
        self._finish_episodes(slice(None))

    def begin_episodes(self, rows: np.ndarray | slice) -> None:
        """These rows are about to start new episodes: after a `done`, or a `reset`."""

    def count_step(
        self,
        states: Any,
        actions: Any,
        rewards: Any,
        next_states: Any,
        dones: Any,
        *,
        truncated: Any = None,
        final: bool = False,
    ) -> Step:
        """The first thing in `step`: checks its arguments, and moves the clock on.

        `truncated` says which episodes ran into a time limit. Unity then sends the next
        episode's first observation, so that transition is dropped, unless `final` says that
        `next_states` holds the episode's true last one.
        """
        rows = self.num_agents
        told = dones.endings if isinstance(dones, Dones) and truncated is None else None
        step = Step(
            as_rows("states", states, (rows, self.state_size)),
            as_rows("actions", actions, (rows, self.action_width)),
            as_rows("rewards", rewards, (rows,)),
            as_rows("next_states", next_states, (rows, self.state_size)),
            self._endings(dones, truncated, final) if told is None else told,
        )
        if told is None:  # a hand-written loop may start new episodes without a word
            if self._continuity.is_broken_by(step):
                self.reset()
            self._continuity.expected = step.next_states.tobytes()
        self.steps += 1
        self.clock += self.clock_runs
        self._under_way = True
        add_to(self.returns, step.rewards)
        if step.endings.tobytes() != self._no_endings:
            self._finish_episodes(step.endings != CONTINUES)
        return step

    def clip(self, actions: np.ndarray) -> np.ndarray:
        """`np.clip` to the task's bounds."""
        return clipped(actions, self.low, self.high)

    def now(self, schedule: Schedule) -> float:
        """A schedule's present value."""
        return value_at(schedule, self.clock)

    def follow_schedule(self, optimizer: torch.optim.Optimizer, schedule: Schedule) -> None:
        """Set the learning rate, unless it was given another: by hand, or by a torch scheduler."""
        for group in optimizer.param_groups:
            if group["lr"] == group.get("scheduled_lr", value_at(schedule, 0)):
                group["lr"] = group["scheduled_lr"] = self.now(schedule)

    def score(self, returns: np.ndarray) -> float:
        """What `schedules_from_score` is compared with, when rows end with these returns."""
        return float(returns.mean())

    def record(self, **metrics: float | torch.Tensor) -> None:
        """Each becomes a column of scores.csv. A loss that is not a number stops the run."""
        for name, metric in metrics.items():
            value = metric.item() if isinstance(metric, torch.Tensor) else float(metric)
            if name.endswith("loss") and not math.isfinite(value):
                raise DivergedError(f"A loss became {value}")
            total = self.sums.setdefault(name, [0.0, 0])
            total[0] += value
            total[1] += 1

    def take_metrics(self) -> dict[str, float]:
        """The mean of each metric recorded since the last call."""
        sums, self.sums = self.sums, {}
        return {name: total / count for name, (total, count) in sums.items()}

    def saved_names(self) -> tuple[str, ...]:
        parts = [
            name
            for name, part in vars(self).items()
            if hasattr(part, "state_dict") or isinstance(part, SAVED_KINDS)
        ]
        return (*(name for name in parts if name not in FIXED), "sums", *self.saved)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in {*self.saved_names()} - state.keys():
            raise ValueError(f"its agent had no {name}.")
        for name, stored in state.items():
            self.restore(name, stored)
        self._continuity.expected, self._under_way = None, False

    def _own_config(self, config: BaseConfig | None, is_reacher: bool) -> Any:
        """Reloading a module makes its classes anew, so a `Config` is known by its name."""
        kind, config = self.config_type, config or self.config_type()
        if repr(type(config)) != repr(kind):  # a subclass's own settings would be ignored
            raise TypeError(f"config must be a {kind}, not a {type(config)}.")
        config = kind(**config.pick(*config.model_fields_set))
        if config.schedules_from_score == "auto":
            return config.replace(schedules_from_score=REACHER.target if is_reacher else None)
        return config

    def _endings(self, dones: Any, truncated: Any, final: bool) -> np.ndarray:
        dones = as_rows("dones", dones, (self.num_agents,), bool)
        if truncated is None:
            truncated = dones & self._dones_are_time_limits
        truncated = as_rows("truncated", truncated, (self.num_agents,), bool)
        return endings_of(dones, truncated, final)

    def _finish_episodes(self, rows: np.ndarray | slice) -> None:
        threshold, may_change = self.config.schedules_from_score, self.pauses or not self.clock_runs
        if isinstance(threshold, float) and may_change and self._under_way:
            self.clock_runs = self.score(self.returns[rows]) >= threshold
        self.returns[rows] = 0
        self._continuity.expected, self._under_way = None, False
        self.begin_episodes(rows)
