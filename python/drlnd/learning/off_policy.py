"""What the agents that learn from a replay buffer share: when to learn, and from what."""

from abc import abstractmethod
from typing import Annotated, Any, Self, TypeVar

import torch
from pydantic import Field, model_validator
from torch import Tensor

from drlnd.learning.agent import BaseAgent, BaseConfig
from drlnd.learning.experience import Batch, Step
from drlnd.learning.prioritised_replay import PrioritisedReplay
from drlnd.learning.replay import ReplayBuffer, Sample
from drlnd.learning.schedule import PeriodSchedule, ShareSchedule
from drlnd.settings import BatchSize, Count, Positive, Share, Whole

Steps = Annotated[int, Field(ge=1, le=1000)]


class OffPolicyConfig(BaseConfig):
    """How experience is kept and replayed."""

    gamma: Share = 0.9
    """The discount: how much a reward one step later is worth."""
    n_step: Steps = 3
    """Steps of real reward in a target before the network's estimate takes over."""
    reward_scale: Positive = 50.0
    """Rewards are multiplied by this for learning. Scores stay as they are."""
    buffer_size: Count = 100_000
    """Transitions kept for replay, of all agents together."""
    batch_size: BatchSize = 192
    """Transitions in one update."""
    learning_starts: Whole = 0
    """Transitions gathered before the first update; at least one batch in any case."""
    update_every: PeriodSchedule = 4
    """Steps between rounds of learning (a schedule). A step moves all agents."""
    updates_per_transition: Annotated[float, Field(gt=0, le=1000)] | None = None
    """Rounds keep to this ratio, however many agents there are. None: one update a round."""
    prioritised: bool = False
    """Replay transitions with large errors more often."""
    priority_alpha: Share = 0.6
    """How strongly: 0 is uniform replay."""
    priority_beta: ShareSchedule = 0.5
    """How fully importance weights undo the bias of that (a schedule)."""

    @model_validator(mode="after")
    def _buffer_holds_a_batch(self) -> Self:
        if self.buffer_size < self.batch_size:
            raise ValueError(
                f"buffer_size={self.buffer_size} cannot hold batch_size={self.batch_size}."
            )
        return self


AnyConfig = TypeVar("AnyConfig", bound=OffPolicyConfig)


class OffPolicyAgent(BaseAgent[AnyConfig]):
    """Stores every step in `memory`, and calls `learn` on batches drawn from it."""

    saved = (*BaseAgent.saved, "waited", "owed")

    def __init__(self, state_size: int, action_size: int, **arguments: Any) -> None:
        super().__init__(state_size, action_size, **arguments)
        config = self.config
        sizes = config.buffer_size, self.state_size, self.action_width
        settings = config.pick("n_step", "gamma")
        settings.update(num_agents=self.num_agents, random=self.random)
        self.memory = (
            PrioritisedReplay(*sizes, alpha=config.priority_alpha, **settings)
            if config.prioritised
            else ReplayBuffer(*sizes, **settings)
        )
        self.waited = 0  # steps since the last round
        self.owed = 0.0  # updates, with the fraction left over from the last round

    @abstractmethod
    def learn(self, batch: Batch) -> Tensor:
        """Make one update, and return the errors, with the batch as their last axis."""

    def observe(self, step: Step) -> None:
        config = self.config
        self.memory.add(step)
        if self.memory.added < max(config.batch_size, config.learning_starts):
            return
        self.waited += 1
        if self.waited >= self.now(config.update_every):
            ratio = config.updates_per_transition
            self.owed += ratio * self.waited * self.num_agents if ratio else 1
            self.waited = 0
            while self.owed > 1 - 1e-9:
                self.owed -= 1
                self.replay()

    def replay(self) -> None:
        """Learn from one batch."""
        self.updates += 1
        memory, config = self.memory, self.config
        if isinstance(memory, PrioritisedReplay):
            sample = memory.sample(config.batch_size, self.now(config.priority_beta))
            errors = self.learn(self.translate(sample)).detach().abs()
            memory.reprioritise(sample.slots, torch.atleast_2d(errors).mean(0).cpu().numpy())
        else:
            self.learn(self.translate(memory.sample(config.batch_size)))

    def translate(self, sample: Sample) -> Batch:
        """A raw sample as the networks see it. The normaliser learns from it on the way."""
        translator = self.policy.translator
        if translator.view and translator.view.mirror:
            # Odd and even rows in turn: a draw by priority puts a transition in the same row.
            half = slice(self.updates % 2, None, 2)
            translator.view.mirror.reflect(
                sample.states[half], sample.actions[half], sample.next_states[half]
            )
        if translator.normaliser:
            translator.normaliser.update(sample.states)
        arrays = [
            translator.features(sample.states),
            translator.outputs(sample.states, sample.actions),
            sample.rewards * self.config.reward_scale,
            translator.features(sample.next_states),
            sample.discounts,
        ]
        if sample.weights is not None:
            arrays.append(sample.weights)
        return Batch(*(torch.as_tensor(array, device=self.device) for array in arrays))

    def reset(self) -> None:
        super().reset()
        self.memory.close_windows()
