"""What the agents that learn from a replay buffer share: its settings, and when to learn."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from drlnd.learning.agent import BaseAgent, BaseConfig
from drlnd.learning.prioritised_replay import PrioritisedReplay
from drlnd.learning.replay import ReplayBuffer
from drlnd.learning.schedule import PeriodSchedule, RatioSchedule, ShareSchedule
from drlnd.settings import BatchSize, Count, Positive, Share, Whole
from drlnd.stateful import Stateful

Steps = Annotated[int, Field(ge=1, le=1000)]


class OffPolicyConfig(BaseConfig):
    """How experience is kept and replayed."""

    gamma: Share = 0.95
    """The discount: how much a reward one step later is worth."""
    n_step: Steps = 3
    """Steps of real reward in a target before the network's estimate takes over."""
    reward_scale: Positive = 10.0
    """Rewards are multiplied by this for learning. Scores stay as they are."""
    buffer_size: Count = 100_000
    """Transitions kept for replay, of all agents together."""
    batch_size: BatchSize = 192
    """Transitions in one update."""
    learning_starts: Whole = 0
    """Transitions gathered before the first update; at least one batch in any case."""
    update_every: PeriodSchedule = 4
    """Steps between rounds of learning (a schedule). A step moves all agents."""
    updates_per_transition: RatioSchedule | None = None
    """Rounds keep to this ratio for any number of agents (a schedule). None: one update each."""
    prioritised: bool = False
    """Replay transitions with large errors more often."""
    priority_alpha: Share = 0.6
    """How strongly: 0 is uniform replay."""
    priority_beta: ShareSchedule = 0.5
    """How fully importance weights undo the bias of that (a schedule)."""

    def idle_settings(self) -> dict[str, str]:
        idle = () if self.prioritised else ("priority_alpha", "priority_beta")
        return dict.fromkeys(idle, "prioritised")

    @model_validator(mode="after")
    def _buffer_holds_a_batch(self) -> Self:
        if self.buffer_size < self.batch_size:
            raise ValueError(
                f"buffer_size={self.buffer_size} cannot hold batch_size={self.batch_size}."
            )
        return self


def replay_buffer(agent: BaseAgent, team_size: int = 1) -> ReplayBuffer:
    """A uniform or a prioritised one, as the agent's settings ask. A row may hold a team."""
    config = agent.config
    sizes = config.buffer_size, team_size * agent.state_size, team_size * agent.action_width
    settings = config.pick("n_step", "gamma") | {"num_agents": agent.num_agents // team_size}
    settings["pixels"] = agent.pixels
    if config.prioritised:
        return PrioritisedReplay(
            *sizes, alpha=config.priority_alpha, random=agent.random, **settings
        )
    return ReplayBuffer(*sizes, random=agent.random, **settings)


class Pace(Stateful):
    """Spreads updates over the steps, in rounds."""

    saved = ("waited", "owed")

    def __init__(self) -> None:
        self.waited = 0  # steps since the last round
        self.owed = 0.0  # the fraction of an update left over from it

    def updates_due(self, agent: BaseAgent, stored: int) -> int:
        """Ask once at each step. None are due until enough transitions have been `stored`."""
        config = agent.config
        if stored < config.batch_size or stored < config.learning_starts:
            return 0
        self.waited += 1
        if self.waited < agent.now(config.update_every):
            return 0
        ratio = config.updates_per_transition and agent.now(config.updates_per_transition)
        self.owed += ratio * self.waited * agent.num_agents if ratio else 1
        due = math.floor(self.owed + 1e-9)
        self.waited, self.owed = 0, self.owed - due
        return due
