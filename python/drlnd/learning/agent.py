"""What every agent has besides its algorithm: checked input, a clock, metrics, a saved state."""

from abc import ABC, abstractmethod
from time import perf_counter
from typing import Annotated, Any, ClassVar, Generic, TypeVar, cast

import numpy as np
import torch
from pydantic import AfterValidator, Field

from drlnd.learning.continuity import Continuity
from drlnd.learning.experience import CONTINUES, Step, add_to, as_rows, endings_of
from drlnd.learning.networks import seeded
from drlnd.learning.policy import Network, Policy, as_array
from drlnd.learning.schedule import Schedule, value_at
from drlnd.learning.threads import torch_threads
from drlnd.learning.translator import Bounds
from drlnd.settings import Settings
from drlnd.stateful import Stateful
from drlnd.tasks.task import task_with_sizes
from drlnd.tasks.views import find_view

MAX_AGENTS = 200_000


def _usable(device: str) -> str:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):  # torch raises each, by backend
        raise ValueError("torch has no such device on this machine") from None
    return device


class BaseConfig(Settings):
    """The settings that every algorithm has."""

    view: Annotated[str, AfterValidator(lambda name: find_view(name).name)] | None = None
    """Task knowledge: what the networks see of an observation. None is the textbook agent."""
    normalise: bool = True
    """Without a view, standardise observations by their running mean and deviation."""
    schedules_from_score: float | None = None
    """Schedules wait at their step 0 until an episode has scored this."""
    dones_are_time_limits: bool | None = None
    """Whether `dones` without `truncated` are time limits. None: only in Reacher and Banana."""
    threads: Annotated[int, Field(ge=1, le=256)] = 1
    """Threads for torch. Results differ with it, and small networks gain nothing from more."""
    device: Annotated[str, AfterValidator(_usable)] = "cpu"
    """Where the networks learn. For networks this small the CPU is faster than "cuda"."""


AnyConfig = TypeVar("AnyConfig", bound=BaseConfig)


class BaseAgent(Stateful, ABC, Generic[AnyConfig]):
    """An algorithm fills in `build`, `choose`, `observe` and `networks`.

    Every attribute that has a `state_dict` is saved for resuming, as are those named in `saved`.
    """

    config_type: ClassVar[type[BaseConfig]]
    config: AnyConfig
    discrete: bool = False  # whether `action_size` counts choices
    saved: ClassVar[tuple[str, ...]] = (
        "random",
        "steps",
        "updates",
        "clock",
        "clock_runs",
        "returns",
        "sums",
    )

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
    ) -> None:
        """`team_size` neighbouring rows play together, as the two rackets of a court do."""
        self.config = config or self.config_type()  # type: ignore[assignment]
        if type(self.config) is not self.config_type:  # a subclass's own settings would be ignored
            raise TypeError(f"config must be a {self.config_type}, not a {type(config)}.")
        if not 1 <= num_agents <= MAX_AGENTS:
            raise ValueError(f"num_agents must be from 1 to {MAX_AGENTS:,}, not {num_agents}.")
        if not 0 <= random_seed < 2**31:
            raise ValueError(f"random_seed must be from 0 to 2**31 - 1, not {random_seed}.")
        self.state_size, self.action_size = int(state_size), int(action_size)
        self.num_agents, self.team_size = int(num_agents), team_size
        self.action_bounds, self.random_seed = action_bounds, int(random_seed)
        self.discrete = self.discrete if discrete is None else discrete
        self.action_width = 1 if self.discrete else self.action_size  # the numbers in one action
        self.device = torch.device(self.config.device)
        self.random = np.random.default_rng(random_seed)
        self.steps = self.updates = self.clock = 0
        self.learning_seconds = 0.0
        self.clock_runs = self.config.schedules_from_score is None
        self.returns = np.zeros(num_agents)  # of the episodes under way
        self.sums: dict[str, list[float]] = {}  # each metric's total and count
        self._dones_are_time_limits = self.config.dones_are_time_limits
        if self._dones_are_time_limits is None:
            task = task_with_sizes(state_size, action_size)
            self._dones_are_time_limits = task is not None and task.ends_only_by_time
        self._no_endings = bytes(num_agents)
        self._under_way = False  # whether a step has been taken since episodes last began
        self._continuity = Continuity(MAX_AGENTS)
        with seeded(self.random_seed):
            self.build()

    @abstractmethod
    def build(self) -> None:
        """Make the networks, optimisers and memory."""

    @abstractmethod
    def choose(self, states: np.ndarray) -> np.ndarray:
        """Exploring raw actions for float32 (num_agents, state_size) observations."""

    @abstractmethod
    def observe(self, step: Step) -> None:
        """Remember one step, and learn if it is time."""

    @abstractmethod
    def networks(self) -> dict[str, Network]:
        """What is saved as checkpoint_<name>.pth. The one called "actor" is a `Policy`."""

    @property
    def policy(self) -> Policy:
        return cast(Policy, self.networks()["actor"])

    def begin_episodes(self, rows: np.ndarray | slice) -> None:
        """These rows are about to start new episodes."""

    def score(self, returns: np.ndarray) -> float:
        """What `schedules_from_score` is compared with, when rows end with these returns."""
        return float(returns.mean())

    def act(self, states: Any, add_noise: bool = True) -> Any:
        """Raw actions for raw observations: one agent's, or a row for each agent."""
        rows = as_array(states)
        if add_noise:
            actions = self.choose(as_rows("states", rows, (self.num_agents, self.state_size)))
        else:
            actions = self.policy.act(rows)
        return actions if np.ndim(states) > 1 else actions[0]

    def step(
        self,
        states: Any,
        actions: Any,
        rewards: Any,
        next_states: Any,
        dones: Any,
        *,
        truncated: Any = None,
        final: bool = False,
    ) -> None:
        """Take in one step of every agent.

        `truncated` says which episodes ran into a time limit. Unity then sends the next
        episode's first observation, so that transition is dropped, unless `final` says that
        `next_states` holds the episode's true last one.
        """
        rows = self.num_agents
        step = Step(
            as_rows("states", states, (rows, self.state_size)),
            as_rows("actions", actions, (rows, self.action_width)),
            as_rows("rewards", rewards, (rows,)),
            as_rows("next_states", next_states, (rows, self.state_size)),
            self._endings(dones, truncated, final),
        )
        if self._continuity.is_broken_by(step):
            self.reset()
        self._continuity.expected = step.next_states.tobytes()
        if torch.get_num_threads() == self.config.threads:
            self.take(step)
        else:
            with torch_threads(self.config.threads):
                self.take(step)

    def take(self, step: Step) -> None:
        """`step`, for our own loop, whose arrays need no checking."""
        self.steps += 1
        self.clock += self.clock_runs
        self._under_way = True
        add_to(self.returns, step.rewards)
        updates, start = self.updates, perf_counter()
        self.observe(step)
        if self.updates > updates:
            self.learning_seconds += perf_counter() - start
        if step.endings.tobytes() != self._no_endings:
            self._finish_episodes(step.endings != CONTINUES)

    def reset(self) -> None:
        """Say that new episodes begin, whether or not the last ones reported `done`."""
        self._finish_episodes(slice(None))

    def now(self, schedule: Schedule) -> float:
        """A schedule's present value."""
        return value_at(schedule, self.clock)

    def record(self, **metrics: float) -> None:
        for name, value in metrics.items():
            total = self.sums.setdefault(name, [0.0, 0])
            total[0] += value
            total[1] += 1

    def take_metrics(self) -> dict[str, float]:
        """The mean of each metric recorded since the last call."""
        sums, self.sums = self.sums, {}
        return {name: total / count for name, (total, count) in sums.items()}

    def saved_names(self) -> tuple[str, ...]:
        parts = [name for name, part in vars(self).items() if hasattr(part, "state_dict")]
        return (*parts, *self.saved)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._continuity.expected, self._under_way = None, False

    def _endings(self, dones: Any, truncated: Any, final: bool) -> np.ndarray:
        dones = as_rows("dones", dones, (self.num_agents,), bool)
        if truncated is None:
            truncated = dones & self._dones_are_time_limits
        truncated = as_rows("truncated", truncated, (self.num_agents,), bool)
        return endings_of(dones, truncated, final)

    def _finish_episodes(self, rows: np.ndarray | slice) -> None:
        threshold = None if self.clock_runs else self.config.schedules_from_score
        if threshold is not None and self._under_way:
            self.clock_runs = self.score(self.returns[rows]) >= threshold
        self.returns[rows] = 0
        self._continuity.expected, self._under_way = None, False
        self.begin_episodes(rows)
